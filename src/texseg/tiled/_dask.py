"""Running tiles through Dask, which does all the scheduling, and redoes what a worker loses."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg._context import Progress
from texseg._evidence import Evidence
from texseg._extras import import_extra
from texseg._inputs import check_seeds
from texseg.io._windows import FileArray
from texseg.io._write import suffix
from texseg.tiled._files import is_path
from texseg.tiled._labeller import Labeller, Piece
from texseg.tiled._run import Pieces
from texseg.tiled._source import Source, join
from texseg.tiled._tiles import Tile, Tiling

_GATHERED_TILES, _GATHERED_BLOCKS = 16, 4


def lazy_labels(labeller: Labeller, source: Source, tiling: Tiling) -> Any:
    """Return the labels of a Dask array as another, with a chunk for each tile."""
    pieces = [_lazy_pieces(labeller, plane, tiling) for plane in source.slices()]
    return _labels_of(pieces, source, tiling)


def _labels_of(pieces: Sequence[Any], source: Source, tiling: Tiling) -> Any:
    options = {"chunks": tiling.chunks, "meta": np.empty((0,) * len(source.shape), np.uint16)}
    planes = [plane.map_blocks(_block_labels, **options) for plane in pieces]
    if not source.stack:
        return planes[0]
    return import_extra("dask.array").stack(planes).reshape(source.stack + source.shape)


def _block_labels(block: NDArray[Any]) -> Any:
    return block.item().maps["labels"]


def _block_evidence(block: NDArray[Any]) -> NDArray[Any]:
    return np.full(block.shape, block.item().evidence, object)


def _lazy_pieces(labeller: Labeller, source: Source, tiling: Tiling) -> Any:
    """Return a Dask array that holds the piece of each tile of a slice."""
    da = import_extra("dask.array")
    pixels, *marks = (
        da.asanyarray(array[index]) if isinstance(array, FileArray) else da.asanyarray(array)[index]
        for array, index in zip(source.arrays, source.indices(source.whole), strict=True)
        if array is not None
    )
    pixels, ndim = source.arranged(pixels), len(source.shape)
    margins = zip(tiling.margins, tiling.chunks, strict=True)
    depth = {axis: margin * (len(sizes) > 1) for axis, (margin, sizes) in enumerate(margins)}
    marks = [m if m.ndim == ndim else da.broadcast_to(m, source.shape) for m in marks]
    windows = [
        da.overlap.overlap(array.rechunk((*tiling.chunks, -1)), depth, "none", allow_rechunk=False)
        for array in (pixels, *(plane[..., None] for plane in marks))
    ]
    return da.map_blocks(
        partial(_label_block, labeller, tiling, source.seeds is not None),
        *windows,
        chunks=(1,) * (ndim + 1),
        meta=np.empty((0,) * (ndim + 1), object),
    )[..., 0]


def _label_block(
    labeller: Labeller,
    tiling: Tiling,
    seeded: bool,
    pixels: Any,
    *marks: Any,
    block_id: tuple[int, ...],
) -> NDArray[Any]:
    image = join(pixels, *(mask[..., 0] for mask in marks[seeded:]))
    seeds = check_seeds(marks[0][..., 0], image.shape) if seeded else None
    block = np.empty((1,) * pixels.ndim, object)
    block[(0,) * pixels.ndim] = labeller.label(image, seeds, tiling[block_id])
    return block


def store_zarr(labeller: Labeller, source: Source, tiling: Tiling, out: Any) -> list[Evidence]:
    """Have the workers write the labels, and return each slice's evidence."""
    pieces = [_lazy_pieces(labeller, plane, tiling) for plane in source.slices()]
    # No two tasks may write to one stored chunk.
    sides = (1,) * len(source.stack) + tiling.sides
    units = zip(sides, out.shards or out.chunks, strict=True)
    chunks = tuple(-(-side // unit) * unit for side, unit in units)
    labels = _labels_of(pieces, source, tiling).rechunk(chunks)
    evidence = [plane.map_blocks(_block_evidence, meta=plane._meta) for plane in pieces]
    _, *slices = import_extra("dask").compute(
        labels.store(out, lock=False, compute=False), *evidence
    )
    return [sum(tiles.flat, Evidence()) for tiles in slices]


def gathered(labeller: Labeller, tiling: Tiling, source: Source, progress: Progress) -> Pieces:
    """Label the tiles of a Dask array on its scheduler, and bring them here a few at a time."""
    dask, tiles = import_extra("dask"), iter(tiling)
    count = _GATHERED_BLOCKS if source.voxel else _GATHERED_TILES
    while batch := [(tile, *source.cut(tile.window)) for tile in islice(tiles, count)]:
        yield from dask.compute(
            *(
                dask.delayed(partial(_label_cut, labeller, t, rest))(parts)
                for t, rest, parts in batch
            )
        )


def _label_cut(labeller: Labeller, tile: Tile, rest: Source, parts: Sequence[Any]) -> Piece:
    return labeller.read_and_label(rest.with_parts(parts), tile)


def workers_write(out: Any) -> bool:
    """Tell whether there are workers, and a Zarr array that they can all reach.

    Dask's own threads do not count: after a failure they would go on writing to the removed folder.
    """
    if import_extra("dask.base").get_scheduler() is None:
        return False
    if is_path(out):
        return suffix(out) == ".zarr"
    is_zarr = type(out).__module__.startswith("zarr")
    return is_zarr and not isinstance(out.store, import_extra("zarr.storage").MemoryStore)


def on_cluster(
    address: str, labeller: Labeller, tiling: Tiling, source: Source, progress: Progress
) -> Pieces:
    """Label tiles on a cluster, and yield them as they arrive. Workers read their own windows."""
    # Dask gives a worker a task for each of its cores.
    options = {**labeller.options, "threads": labeller.options["threads"] or 1}
    task = partial(_label_cut, replace(labeller, options=options))
    distributed = import_extra("distributed")
    with distributed.Client(address, set_as_default=False) as client:
        futures = (client.submit(task, t, *source.cut(t.window), pure=False) for t in tiling)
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
