"""Importing the libraries that only the ``dask`` extra installs."""

from importlib import import_module
from typing import Any


def import_extra(name: str) -> Any:
    """Import Dask, distributed or Zarr, or say how to install them."""
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f"this needs {name}; install it with: pip install 'dask[array]' distributed zarr"
        ) from error
