"""Running tiles through Dask, which does all the scheduling, and redoes what a worker loses."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from texseg._extras import import_extra
from texseg.tiled._labeller import Labeller
from texseg.tiled._source import Source, join
from texseg.tiled._tiles import Tile, Tiling

_GATHERED_TILES = 16

T = TypeVar("T")


def lazy_labels(labeller: Labeller, source: Source, tiling: Tiling) -> Any:
    """Return the labels of a Dask array as another, with a chunk for each tile."""
    da = import_extra("dask.array")
    pixels = source.pixels
    pixels = pixels[..., None] if pixels.ndim == 2 else da.moveaxis(pixels, source.channel_axis, 2)
    masks = (da.asanyarray(mask)[..., None] for mask in source.masks)
    depth = {axis: tiling.margin * (len(sizes) > 1) for axis, sizes in enumerate(tiling.chunks)}
    windows = [
        da.overlap.overlap(array.rechunk((*tiling.chunks, -1)), depth, "none", allow_rechunk=False)
        for array in (pixels, *masks)
    ]
    return da.map_blocks(
        partial(_label_block, labeller, tiling),
        *windows,
        chunks=(*tiling.chunks, 1),
        meta=np.empty((0, 0, 0), np.uint16),
    )[..., 0]


def _label_block(
    labeller: Labeller, tiling: Tiling, pixels: Any, *masks: Any, block_id: tuple[int, ...]
) -> NDArray[np.uint16]:
    image = join(pixels, -1, *(mask[..., 0] for mask in masks))
    return labeller.label(image, tiling[block_id]).labels[..., None]


def store(labels: Any, out: Any, tiling: Tiling) -> None:
    """Compute lazy labels. Workers write a Zarr array themselves; all else is written here."""
    dask = import_extra("dask")
    if type(out).__module__.startswith("zarr") and _is_shared(out):
        # No two tasks may write to one stored chunk.
        units = out.shards or out.chunks
        chunks = tuple(-(-tiling.side // unit) * unit for unit in units)
        labels.rechunk(chunks).store(out, lock=False)
        return
    blocks = zip(tiling, labels.to_delayed().flat, strict=True)
    while batch := list(islice(blocks, _GATHERED_TILES)):
        tiles, delayed = zip(*batch, strict=True)
        for tile, values in zip(tiles, dask.compute(*delayed), strict=True):
            out[tile.core] = values


def _is_shared(array: Any) -> bool:
    """A worker would write to its own copy of an array that lies in memory."""
    return not isinstance(array.store, import_extra("zarr.storage").MemoryStore)


def on_cluster(
    address: str, task: Callable[[Source, Tile], T], source: Source, tiling: Tiling
) -> Iterator[T]:
    """Yield the task's result for each tile, as they arrive. Each worker reads its own windows."""
    distributed = import_extra("distributed")
    with distributed.Client(address, set_as_default=False) as client:
        futures = (client.submit(task, source.only(t.window), t, pure=False) for t in tiling)
        running = distributed.as_completed(loop=client.loop)
        # Only so many are asked for at a time, or results would pile up faster than they are saved.
        running.update(list(islice(futures, max(2 * sum(client.nthreads().values()), 8))))
        for future in running:
            running.update(list(islice(futures, 1)))
            try:
                yield future.result()
            except (distributed.KilledWorker, CancelledError) as error:
                raise OSError(f"the cluster at {address} gave up a tile: {error}") from error
            future.release()
