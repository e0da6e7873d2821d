"""Measuring and drawing labels that an earlier run left in a file."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from texseg import _budget
from texseg._context import Progress, new_context
from texseg._inputs import check_seeds
from texseg._metadata import check_names
from texseg._model import Model
from texseg._result import Result
from texseg._units import PixelSize
from texseg.io._encoders import TILE
from texseg.io._header import Decoded, Header, Selection
from texseg.io._interpret import arrange
from texseg.io._marks import marks_header
from texseg.io._open import decode, open_stored
from texseg.io._windows import FileArray, has_windows
from texseg.tiled import _files
from texseg.tiled._labeller import Keeper
from texseg.tiled._legend import Legend
from texseg.tiled._measures import Polygons, RegionRows
from texseg.tiled._outputs import new_overlay
from texseg.tiled._run import Pieces, run
from texseg.tiled._segment import Segmentation, described
from texseg.tiled._source import Source
from texseg.tiled._spacing import joined
from texseg.tiled._table import mean_confidence
from texseg.tiled._tiles import Tiling

_TILE_BYTES = 2**24  # Of pixels.


def measure_stored(
    image: Path,
    labels: Path,
    confidence: Path | None,
    *,
    progress: Progress,
    model: Model | None = None,
    mask: Any = None,
    overlay: Path | None = None,
    view: str = "tints",
    regions: Any = None,
    polygons: Path | None = None,
    pixel_size: PixelSize | None = None,
    volume: bool | None = None,
    names: Mapping[int, str] | None = None,
    reject_unknown: bool = False,
    memory: int | None = None,
    _preview: bool = False,
    **options: Any,
) -> Segmentation:
    """Make what `segment` makes of its labels, but for the model's verdict.

    It takes the arguments of `segment`, and ignores those that only bear on labelling.
    """
    selection = Selection(*map(options.get, Selection._fields))
    memory, keep_rgb = _budget.parse_memory(memory), model is not None and model.bands == 3
    source = Source.of(
        _files.open_image(image, selection, keep_rgb, memory, None), mask, memory=memory
    )
    source = joined(source, pixel_size, volume, model)
    if source.voxel and pixel_size and source.voxel.unit:
        pixel_size = source.voxel
    plane = math.prod(source.shape[-2:])
    tiled = _budget.is_large(plane, source.pixel_bytes) and not source.stack
    source = described(source, pixel_size, tiled)
    names = {**(model.names if model else {}), **check_names(names)}
    legend = Legend(model.classes if model else (), names, model.colours if model else {})
    drawn = new_overlay(overlay, view, source, tiled, legend.colours, _preview)
    rows = regions and RegionRows(regions, source, legend, source.pixel_size, bool(confidence))
    most = _TILE_BYTES // source.pixel_bytes
    side = TILE * max(math.isqrt(most) // TILE, 1) if tiled else max(source.shape)
    tiling = Tiling(source.shape, side, 0, max(most // plane, 1))
    keep = Keeper(("labels",), source.shape, drawn.step if drawn else None)
    with ExitStack() as files:
        maps = [p and files.enter_context(_open_map(p, source)) for p in (labels, confidence)]
        tallies = run(
            source,
            partial(_stored_pieces, keep, tiling, maps[0], maps[1]),
            {},
            legend,
            tiled=tiled,
            overwrite=False,
            progress=progress,
            overlay=drawn,
            regions=rows,
            polygons=Polygons(polygons, source, legend) if polygons else None,
        )
    ids = sorted({*legend.classes, *(i for tally in tallies for i in tally.areas)})
    legend = Legend.of_classes(ids, names, legend.colours)
    table = [
        row
        for plane, tally in zip(source.slices(), tallies, strict=True)
        for row in tally.rows(plane, legend, source.pixel_size, reject_unknown)
    ]
    return Segmentation(
        maps={"labels": labels},
        table=table,
        model=model,
        colours={},
        source=source.file,
        warning=None,
        novelty_score=None,
        _confidence=mean_confidence(tallies) if confidence else None,
        _preview=drawn and drawn.preview,
    )


@contextmanager
def _open_map(path: Path, source: Source) -> Iterator[Any]:
    """Open a file that has a value for each pixel, and leave them in it where that can be."""
    with open_stored(path) as stored:
        header = marks_header(stored.header, source.file)
        values: Any = None if has_windows(stored, header) else _bare(header, *decode(stored))[0]
    with ExitStack() as files:
        if values is None:
            values = files.enter_context(closing(FileArray(path, header, _bare)))
        shape = source.stack + source.shape
        if values.shape != shape:
            raise ValueError(f"has shape {shape}, but {path} has {values.shape}; delete that file")
        yield values


def _bare(header: Header, samples: Any, mask: Any) -> Decoded:
    return arrange(header, samples)[..., 0, 0], None


def _stored_pieces(
    keep: Keeper, tiling: Tiling, labels: Any, confidence: Any, plane: Source, progress: Progress
) -> Pieces:
    for tile in tiling:
        image, place = plane.read(tile.core), (*plane.position, *tile.core)
        ids = check_seeds(labels[place], image.shape, "the file of labels")
        sureness = None if confidence is None else np.asarray(confidence[place], np.float32)
        result = Result._from_labels(new_context(1), image, ids, confidence=sureness)
        yield keep(image, result, tile)
