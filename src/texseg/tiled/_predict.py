"""Labelling an image of any size, into memory or into a file."""

import os
from contextlib import nullcontext
from typing import Any

import numpy as np

from texseg._budget import parse_memory
from texseg._model import Model
from texseg.io._write_tiles import open_output
from texseg.tiled import _dask
from texseg.tiled._labeller import Labeller
from texseg.tiled._source import Source, is_dask


def predict(
    model: Model,
    image: Any,
    *,
    out: Any = None,
    mask: Any = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
    reject_unknown: bool = False,
    min_size: int | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    tile_size: int | None = None,
    overwrite: bool = False,
) -> Any:
    """Label an image tile by tile. The labels are those of `Model.predict` on the whole of it.

    Parameters
    ----------
    model : Model
    image : array, path or ImageFile
        An array may be of NumPy (a memmap too), Zarr or Dask. A path is opened by `io.open_image`.
    out : path or (H, W) array, optional
        Where the labels go. A .tif is a tiled BigTIFF with the georeferencing of the image's file.
        It, or a .zarr or .npy, appears only once it is complete.
    mask : (H, W) array, optional
        True where pixels count.
    channel_axis, value_range, reject_unknown : optional
        As in `Model.predict`.
    min_size : int, optional
        In place of the model's. It is applied in fixed blocks of 2048 pixels a side, each with a
        margin of ``model.halo + 2 * sqrt(min_size)``, rounded up to a multiple of ``model.grid``.
    threads : int, optional
        For each tile. By default all cores, but one for a Dask array, whose tiles run side by side.
    memory : int or str, optional
        The budget of the process, such as "500MB", not counting arrays that are passed in or
        returned. By default half the machine's memory, of which tiles seldom need 1 GB.
    tile_size : int, optional
        In place of the size that `memory` allows. It is rounded up to one that gives exact labels.
    overwrite : bool
        Replace the file `out` if it exists.

    Returns
    -------
    (H, W) uint16 array
        A lazy Dask array if the image is one. With `out`, that is returned, and has been written.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model is a {type(model).__name__}; it must be a Model, as fit returns")
    source = Source.of(image, mask, None, channel_axis, keep_rgb=model.bands == 3)
    lazy = is_dask(source.pixels)
    options = {"value_range": value_range, "reject_unknown": reject_unknown, "min_size": min_size}
    labeller = Labeller(model, options | {"threads": 1 if lazy and threads is None else threads})
    tiling, spare = labeller.plan(source, parse_memory(memory), on_dask=lazy, side=tile_size)
    if out is None and lazy:
        return _dask.lazy_labels(labeller, source, tiling)
    out = np.empty(source.shape, np.uint16) if out is None else out
    with _open(out, source, model.classes[-1], overwrite) as labels:
        if lazy:
            _dask.store(_dask.lazy_labels(labeller, source, tiling), labels, tiling)
        else:
            for tile in tiling:
                labels[tile.core] = labeller.read_and_label(source, tile, spare).labels
    return out


def _open(out: Any, source: Source, highest_id: int, overwrite: bool) -> Any:
    if isinstance(out, str | os.PathLike):
        return open_output(
            out, source.shape, highest_id=highest_id, like=source.file, overwrite=overwrite
        )
    if getattr(out, "shape", None) != source.shape:
        raise ValueError(f"out must be a path, or an array of the image's shape, {source.shape}")
    if not np.can_cast(np.min_scalar_type(highest_id), out.dtype):
        raise ValueError(f"out has dtype {out.dtype}, which cannot hold ids up to {highest_id}")
    for array in (source.pixels, *source.masks):
        in_memory = isinstance(array, np.ndarray) and isinstance(out, np.ndarray)
        if out is array or (in_memory and np.may_share_memory(out, array)):
            raise ValueError("out is the image or its mask, which is never overwritten")
    return nullcontext(out)
