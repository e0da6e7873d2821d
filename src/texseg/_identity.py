"""Deciding whether an output is an input, however either is named or wrapped."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
lazy import mmap

import numpy as np
from numpy.typing import NDArray

_CONTAINERS = (list, tuple, dict, set, frozenset, partial)
# Libraries whose objects hold other arrays or paths.
_WRAPPERS = ("dask", "xarray", "rioxarray", "tifffile", "texseg")


def overwritten_input(outputs: Iterable[Any], inputs: Iterable[Any]) -> Any:
    """Return the first output that would destroy some of an input, or None.

    Each may be a path, an array of any library, or an open image file.
    """
    written = [(output, place) for output in outputs for place in _places(output)]
    if not written:
        return None  # Nothing exists yet, so a large Dask graph need not be searched.
    places = list(_places(list(inputs)))
    paths = [place for place in places if isinstance(place, Path)]
    files = {_identity(path) for path in paths}
    folders = {_identity(folder) for folder in {p for path in paths for p in path.parents}}
    # Dask copies a memmap, and the copy keeps its type but not its file's name.
    copies = [p for p in places if isinstance(p, np.memmap) and p.base is None]
    for output, place in written:
        if isinstance(place, Path):
            # An OME-Zarr image keeps its label images in a folder of this name.
            around = [p for p in place.parents if place.relative_to(p).parts[0] != "labels"]
            clash = _identity(place) in folders or any(
                _identity(p) in files for p in [place, *around]
            )
            clash = clash or any(_holds(place, copy) for copy in copies)
        elif isinstance(place, np.ndarray):
            clash = any(isinstance(p, np.ndarray) and np.may_share_memory(p, place) for p in places)
        else:
            clash = any(isinstance(p, tuple) and p == place for p in places)
        if clash:
            return output
    return None


def refuse_overwriting(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """Raise if an output would destroy some of an input."""
    if (output := overwritten_input(outputs, inputs)) is not None:
        name = output if isinstance(output, str | os.PathLike) else "the output array"
        raise ValueError(f"{name} is an input, which is never overwritten")


def _places(value: Any) -> Iterator[Any]:
    """Yield where a value's data lies: resolved paths, arrays in memory, or keys of stores."""
    pending, seen = [value], {}
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type):
            continue
        seen[id(item)] = item
        library = type(item).__module__.partition(".")[0]
        if isinstance(item, str | os.PathLike):
            with suppress(ValueError, OSError):  # Not every string in a graph can be a path.
                path = Path(os.path.realpath(item))
                if path.is_file() or is_zarr(path):
                    yield path
        elif isinstance(item, np.ndarray):
            yield item
            pending += [item.base, getattr(item, "filename", None)]
        elif library == "zarr" and hasattr(item, "store_path"):
            root = getattr(item.store, "root", None) or getattr(item.store, "path", None)
            pending.append(root and (Path(root, item.path) if os.path.isdir(root) else root))
            pending.append(item.store)
            yield str(item.store), item.path
        elif library == "tifffile" and type(item).__name__ == "FileHandle":
            pending.append(item.path)
        elif library == "h5py" and hasattr(item, "file"):
            yield os.path.realpath(item.file.filename), item.name
        elif isinstance(item, _CONTAINERS) or library in _WRAPPERS:
            pending += gc.get_referents(item)


def _holds(path: Path, array: NDArray[Any]) -> bool:
    """Tell whether a file has all the bytes of an array in it."""
    if not path.is_file() or not 0 < array.nbytes <= path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(array.ravel("K").view(np.uint8).data) >= 0


def is_zarr(path: Path) -> bool:
    """Tell whether a path is the folder of a Zarr array or group."""
    return any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
