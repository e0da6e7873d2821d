"""Keeping to ``--memory``: what goes by tiles, what is read whole, and what is refused."""

import math
from pathlib import Path
from typing import Any

import click

from texseg import _budget, io
from texseg.io import _windows
from texseg.io._header import Header
from texseg.io._open import open_stored
from texseg.io._read import marks_header

_STACK_BYTES = 16  # For each pixel of a stack: its mask, labels, confidence and overlay.
_STROKE_BYTES = 32  # For each pixel of a file of strokes, while its colours are sorted out.


def _parse(context: click.Context, option: click.Parameter, text: str | None) -> int:
    try:
        return _budget.parse_memory(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a size, such as 500MB or 2GB") from None


memory_option = click.option(
    "--memory",
    metavar="SIZE",
    callback=_parse,
    help="The most to use, such as 500MB. It never changes a label. [default: half the machine's]",
)


def is_large(header: Header) -> bool:
    """Tell whether a file is one plane, too large to be segmented at once."""
    return not header.stack_axes and _budget.is_large(header.pixels, header.pixel_bytes)


def whole_bytes(header: Header, method: str, scale: float | None, confidence: bool) -> int:
    """Estimate what it takes to read and label a file in one piece."""
    each = _budget.working_bytes(header.pixel_bytes, scale, confidence)
    if method != "default":
        each += 16 + 4 * math.prod(header.shape) // header.pixels
    stack = header.pixels * (2 * header.pixel_bytes + _STACK_BYTES) if header.stack_axes else 0
    return each * math.prod(header.plane) + stack


def open_large(
    path: Path, axes: str | None, series: int | None, keep_rgb: bool, memory: int
) -> io.ImageFile:
    """Open a large image, which only some formats can leave in the file."""
    with open_stored(path, series) as stored:
        header = stored.header.named(axes)
        by_windows = _windows.has_windows(stored, header)
    if not by_windows:
        _require_whole(path, header.pixels * (3 * header.pixel_bytes + 1), memory)
    return io.open_image(path, axes=axes, series=series, keep_rgb=keep_rgb)


def read_mask(path: Path, memory: int) -> Any:
    """Read a mask or, if it is large, stand in for it."""
    header, by_windows = _look(path)
    if by_windows:
        return _windows.open_mask(path, header)
    _require_whole(path, header.pixels * (3 * header.pixel_bytes + 2), memory)
    return io.read_mask(path)


def read_seeds(path: Path, memory: int, colours: Any = None) -> io.LabelFile:
    """Read seeds or, if they are large and hold ids, stand in for them."""
    header, by_windows = _look(path)
    ids: Any = _windows.open_seeds(path, header) if by_windows else None
    if ids is not None:
        return io.LabelFile(ids, dict(colours or {}))
    _require_whole(path, header.pixels * _STROKE_BYTES, memory, "save class ids as a tiled TIFF")
    return io.read_seeds(path, colours=colours)


def _look(path: Path) -> tuple[Header, bool]:
    with open_stored(path) as stored:
        header = marks_header(stored.header)
        many = header.pixels > _budget.LARGE_PIXELS // 8
        return header, many and _windows.has_windows(stored, header)


def _require_whole(
    path: Path, needed: int, memory: int, other_way: str = "save it as a tiled TIFF"
) -> None:
    _budget.require(needed, memory, f"{path}: reading it whole", other_way)
