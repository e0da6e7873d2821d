"""Opening an image to paint on, and storing strokes."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texseg import _budget
from texseg._inputs import MAX_BANDS_WITHOUT_AXIS, check_seeds
from texseg.io import ImageFile
from texseg.io._encoders import Layout
from texseg.io._header import Selection
from texseg.io._names import has_shapes
from texseg.io._open import open_stored, read_header
from texseg.io._write import open_output
from texseg.painting._strokes import Box, Strokes, as_box, extent
from texseg.painting._views import WHOLE_PIXELS, Marked, calibrated
from texseg.pictures import RGB, class_colours
from texseg.tiled import _files

_SIDE = 2048  # Strokes go to and from a file in squares of this size.


class StrokesFile(NamedTuple):
    """What a file of strokes holds."""

    strokes: Strokes
    names: Mapping[int, str]
    colours: Mapping[int, RGB]


def open_levels(path: Path, selection: Selection) -> list[ImageFile]:
    """Open each level of an image, or the selected one. What is large stays in the file."""
    selection = selection._replace(axes=selection.axes or missing_axes(path, selection.series))
    memory = _budget.parse_memory(None)
    header = read_header(path, selection)
    if len(header.levels) > 1 and selection.level is None:
        choices = [selection._replace(level=level) for level in range(len(header.levels))]
        levels = [_files.open_image(path, choice, True, memory) for choice in choices]
        return levels if header.pixel_size else calibrated(levels, None)
    whole = not _budget.is_large(header.pixels, header.pixel_bytes)
    return [_files.open_image(path, selection, False, memory, whole)]


def missing_axes(path: Path, series: int | None, bands: int = 1) -> str | None:
    """Guess the axes of a file that does not name them all. In a viewer a wrong guess shows."""
    with open_stored(path, Selection(series=series)) as stored:
        shape, axes = stored.header.shape, stored.header.axes
    return guess_axes(shape, axes.replace("S", "C"), bands) if "?" in axes else None


def guess_axes(shape: Sequence[int], known: str, bands: int = 1) -> str:
    """Replace each "?". A short axis, or one of `bands` entries, is C; the last other one is Z."""
    letters = list(known)
    for at in reversed([at for at, letter in enumerate(known) if letter == "?"]):
        choices = "CZT" if shape[at] <= MAX_BANDS_WITHOUT_AXIS or shape[at] == bands else "ZTC"
        letters[at] = next((letter for letter in choices if letter not in letters), "?")
    return "".join(letters)


def write_strokes(
    path: Path,
    marked: Marked,
    names: Mapping[int, str],
    colours: Mapping[int, RGB],
    overwrite: bool,
) -> None:
    """Write strokes as `io.write_labels` would, without holding them all as one array."""
    strokes = marked.strokes
    palette = class_colours(max([255, *strokes.ids]), colours)
    tiled = strokes.shape[-2] * strokes.shape[-1] > WHOLE_PIXELS
    layout = Layout(strokes.shape, marked.axes, strokes.dtype, palette, True, tiled, names)
    with open_output(path, layout, marked.image, overwrite) as put:
        for place in _places(strokes.shape, _SIDE if tiled else max(strokes.shape)):
            put(place, strokes[place])


def read_strokes(
    path: Path,
    levels: Sequence[ImageFile],
    names: Mapping[int, str],
    colours: Mapping[int, RGB],
) -> StrokesFile:
    """Read seeds for the level whose size they have, or else for the first."""
    like = levels[0]
    if len({level.shape for level in levels}) > 1 and not has_shapes(path):
        with open_stored(path) as stored:
            like = next((x for x in levels if x.shape[-2:] == stored.header.plane), like)
    file = _files.open_seeds(path, like, _budget.parse_memory(None), colours, names, None)
    shape = tuple(file.ids.shape)
    if shape != like.shape:
        raise ValueError(f"{path} has shape {shape}, but the image has {like.shape}")
    strokes = Strokes(shape)
    for place in _places(shape, _SIDE):
        box: Box = as_box(place, shape)[0]
        values: Any = file.ids[place]
        strokes = strokes.painted(box, check_seeds(values, values.shape).reshape(extent(box)))
    return StrokesFile(strokes, file.names, file.colours)


def _places(shape: tuple[int, ...], side: int) -> list[tuple[Any, ...]]:
    spans = ([slice(at, min(at + side, n)) for at in range(0, n, side)] for n in shape[-2:])
    return [(*position, *window) for position, *window in product(np.ndindex(shape[:-2]), *spans)]
