"""Zarr arrays, and the full resolution of an OME-Zarr image."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from texseg._extras import import_extra
from texseg.io._header import Decoded, Header, Pieces, Stored, UnusableFileError
from texseg.io._npy import implied_axes

CHUNK = 1024
_AXES = {"t": "T", "time": "T", "z": "Z", "c": "C", "band": "C", "channel": "C", "y": "Y", "x": "X"}


@contextmanager
def open_zarr(path: Path) -> Iterator[Stored]:
    """Open an array. Its axes of length 1 are left out, as they are of a TIFF."""
    array, names = _find_array(import_extra("zarr").open(path, mode="r"))
    axes = "".join(_AXES.get(str(name).lower(), "?") for name in names)
    if axes.count("Y") != 1 or axes.count("X") != 1:
        axes = implied_axes(array.shape)
    kept = [i for i, length in enumerate(array.shape) if length > 1 or axes[i] in "YX"]
    header = Header(
        format="Zarr",
        shape=tuple(array.shape[i] for i in kept),
        axes="".join(axes[i] for i in kept),
        dtype=array.dtype,
    )

    def decode(index: tuple[slice, ...], threads: int) -> Decoded:
        spans = dict(zip(kept, index, strict=True))
        return array[tuple(spans.get(i, 0) for i in range(array.ndim))], None

    pieces = Pieces(tuple(array.chunks[i] for i in kept), decode)
    yield Stored(header, lambda: array[...], pieces=pieces)


def _find_array(node: Any) -> tuple[Any, Any]:
    """Return the array to read and the names of its axes."""
    if hasattr(node, "shape"):
        names = getattr(node.metadata, "dimension_names", None)
        return node, names or node.attrs.get("_ARRAY_DIMENSIONS", ())
    if pyramids := node.attrs.get("ome", node.attrs).get("multiscales"):
        axes = pyramids[0].get("axes", "tczyx")
        names = [axis["name"] if isinstance(axis, dict) else axis for axis in axes]
        return node[pyramids[0]["datasets"][0]["path"]], names
    raise UnusableFileError(f"is a group; give the path of an array in it: {', '.join(node)}")


@contextmanager
def new_zarr(
    path: Path, shape: tuple[int, ...], dtype: "np.dtype[Any]", axes: str, overwrite: bool
) -> Iterator[Any]:
    """Yield an array in a hidden folder, which is moved to `path` if the block succeeds."""
    zarr = import_extra("zarr")
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if target.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; pass overwrite=True to replace it")
    if target.exists() and not _is_array(zarr, target):
        raise FileExistsError(f"{path} exists and is not a Zarr array, so it is never replaced")
    scratch = target.with_name(f".texseg-{os.urandom(8).hex()}.part")
    chunks = [{"Y": CHUNK, "X": CHUNK, "C": shape[-1]}.get(axis, 1) for axis in axes]
    try:
        yield zarr.create_array(
            scratch / "new", shape=shape, dtype=dtype, chunks=chunks, dimension_names=axes.lower()
        )
        if target.exists():
            shutil.copymode(target, scratch / "new")
            target.rename(scratch / "old")
        (scratch / "new").rename(target)
    finally:
        if (scratch / "old").exists() and not target.exists():
            (scratch / "old").rename(target)
        shutil.rmtree(scratch, ignore_errors=True)


def _is_array(zarr: Any, path: Path) -> bool:
    try:
        zarr.open_array(path, mode="r")
    except (OSError, ValueError):
        return False
    return True
