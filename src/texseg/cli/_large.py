"""Segmenting one large file, tile by tile."""

import math
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

from texseg import TextureSegmenter, _budget, _core, io
from texseg._context import new_context
from texseg.cli._paths import with_folder
from texseg.io._header import Window
from texseg.io._windows import FileArray
from texseg.io._write import suffix
from texseg.io._write_tiles import open_output
from texseg.tiled import _dask, _sample
from texseg.tiled._labeller import Labeller
from texseg.tiled._source import Source
from texseg.tiled._tiles import Tile, Tiling

if TYPE_CHECKING:
    from texseg.cli._job import Job

OVERLAY_SIDE = 2048
_FIT_BYTES = 100 * 10**6  # What fitting takes beside the sample.


class _Done(NamedTuple):
    """All that is kept of a tile. On a cluster, it is what a worker sends back."""

    core: Window
    maps: dict[str, Any]
    areas: NDArray[np.uint64]  # By id.
    sums: NDArray[np.float64]  # By id and band.
    valid: int
    reduced: tuple[NDArray[Any], ...]  # Pixels, mask and labels, if there is to be an overlay.


class _Reduced:
    """Gathers every `step`-th pixel of the image, its mask and its labels."""

    def __init__(self, source: Source) -> None:
        side = min(OVERLAY_SIDE, math.isqrt(2**24 // source.pixel_bytes))
        self.step = -(-max(source.shape) // side)
        shape = tuple(-(-length // self.step) for length in source.shape)
        self.pixels = np.zeros((*shape, source.bands), source.pixels.dtype)
        self.mask, self.labels = np.zeros(shape, bool), np.zeros(shape, np.uint16)
        self.nbytes = self.pixels.nbytes + 3 * self.mask.size

    def add(self, done: _Done) -> None:
        place = tuple(slice(-(-s.start // self.step), -(-s.stop // self.step)) for s in done.core)
        self.pixels[place], self.mask[place], self.labels[place] = done.reduced


def run(job: "Job", file: io.ImageFile, outputs: Mapping[str, Path]) -> list[tuple[Any, ...]]:
    """Write the outputs, and return a summary of each class, without its count of regions."""
    source = Source.of(file, job.mask, job.seeds.ids if job.seeds else None)
    arrays = (source.pixels, source.seeds, *source.masks)
    held = sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))
    model = job.model or _fit(job, source, held)
    labeller = Labeller(model, {**job.predict_options, "confidence": "confidence" in outputs})

    reduced = _Reduced(source) if "overlay" in outputs else None
    maps = {kind: path for kind, path in outputs.items() if kind != "overlay"}
    held += reduced.nbytes if reduced else 0
    held += sum(12 * math.prod(source.shape) for path in maps.values() if suffix(path) == ".png")
    tiling, spare = labeller.plan(source, job.memory, on_dask=bool(job.scheduler), held=held)
    step = reduced.step if reduced else None

    areas, valid = np.zeros(model.classes[-1] + 1, np.uint64), 0
    sums = np.zeros((len(areas), source.bands))
    with ExitStack() as stack:
        create = partial(open_output, like=file, colours=job.colours, overwrite=job.overwrite)
        highest = {"labels": model.classes[-1], "confidence": None}
        files = {
            kind: stack.enter_context(
                create(with_folder(path), source.shape, highest_id=highest[kind])
            )
            for kind, path in maps.items()
        }
        results = stack.enter_context(closing(_results(job, labeller, source, tiling, step, spare)))
        for done in stack.enter_context(_progress(results, len(tiling))):
            for kind, output in files.items():
                output[done.core] = done.maps.pop(kind)
            areas, sums, valid = areas + done.areas, sums + done.sums, valid + done.valid
            if reduced:
                reduced.add(done)
    if reduced:
        picture = job.draw(reduced.pixels, reduced.labels, mask=reduced.mask)
        io.write_image(with_folder(outputs["overlay"]), picture, overwrite=job.overwrite)
    return [
        (class_id, area, area / valid, None, tuple((sums[class_id] / area).tolist()))
        for class_id, area in enumerate(areas.tolist())
        if class_id and area
    ]


def _fit(job: "Job", source: Source, held: int) -> Any:
    sample_bytes = _sample.sample_pixels(source) * (source.pixel_bytes + 1)
    if isinstance(source.pixels, FileArray):
        held += source.pixels.piece_bytes
    _budget.require(held + sample_bytes + _FIT_BYTES, job.memory, "fitting a model")
    examples = _sample.sample(source, job.segmenter.scale)
    if not examples and source.seeds is None:
        # No pixel counts, so any model gives the zeros that a small image would get.
        blank = np.zeros((1, 1, source.bands), source.pixels.dtype)
        return TextureSegmenter().fit(blank, channel_axis=-1)
    return _sample.fit_examples(job.segmenter, source, examples)


def _results(
    job: "Job", labeller: Labeller, source: Source, tiling: Tiling, step: int | None, spare: int
) -> Any:
    if job.scheduler is None:
        return (_do(labeller, step, source, tile, spare) for tile in tiling)
    # Dask gives a worker a task for each of its cores.
    options = {**labeller.options, "threads": labeller.options["threads"] or 1}
    task = partial(_do, Labeller(labeller.model, options), step)
    return _dask.on_cluster(job.scheduler, task, source, tiling)


def _do(labeller: Labeller, step: int | None, source: Source, tile: Tile, spare: int = 0) -> _Done:
    image, labels, confidence = labeller.read_and_label(source, tile, spare)
    context = new_context(labeller.threads)
    areas, means = _core.class_means(context, image, labels, labeller.model.classes[-1] + 1)
    valid = _core.valid_pixels(context, image) if areas[0] else np.broadcast_to(True, labels.shape)
    reduced: tuple[NDArray[Any], ...] = ()
    if step:
        picks = tuple(slice(-span.start % step, None, step) for span in tile.core)
        reduced = tuple(array[picks].copy() for array in (image.pixels, valid, labels))
    sums = np.where(areas[:, None], means, 0.0) * areas[:, None].astype(float)
    count = int(np.count_nonzero(valid)) if areas[0] else labels.size
    maps = {"labels": labels, "confidence": confidence}
    return _Done(tile.core, maps, areas, sums, count, reduced)


def _progress(results: Iterable[_Done], count: int) -> Any:
    hidden = not sys.stderr.isatty()
    return click.progressbar(results, count, "tiles", hidden=hidden, show_pos=True, file=sys.stderr)
