"""Importing the libraries that only an extra installs."""

from importlib import import_module
from typing import Any

_EXTRAS = {
    **dict.fromkeys(("dask", "distributed", "zarr"), "dask"),
    **dict.fromkeys(("nibabel", "mrcfile"), "volumes"),
    **dict.fromkeys(("torch", "transformers", "safetensors", "huggingface_hub"), "deep"),
    "pyogrio": "geo",
}


def import_extra(name: str) -> Any:
    """Import a library of an extra, or say how to install it."""
    try:
        return import_module(name)
    except ImportError as error:
        extra = _EXTRAS[name.partition(".")[0]]
        advice = f"pip install 'texseg[{extra}]'"
        raise ImportError(f"this needs {name}; install it with: {advice}") from error
