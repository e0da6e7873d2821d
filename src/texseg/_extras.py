"""Importing the libraries that only an extra installs."""

from importlib import import_module
from typing import Any

_EXTRAS = {"nibabel": "volumes", "mrcfile": "volumes", "pyogrio": "geo"}


def import_extra(name: str) -> Any:
    """Import a library of an extra, or say how to install it."""
    try:
        return import_module(name)
    except ImportError as error:
        library = name.partition(".")[0]
        extra = _EXTRAS.get(library)
        packages = f"'texseg[{extra}]'" if extra else "'dask[array]' distributed zarr"
        raise ImportError(f"this needs {name}; install it with: pip install {packages}") from error
