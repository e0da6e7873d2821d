"""Opening an image, a mask or seeds from a path, within the memory budget."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from texseg import _budget, io
from texseg.io._header import Header, Selection
from texseg.io._open import open_stored, read_header
from texseg.io._read import open_file, read_file
from texseg.io._windows import has_windows
from texseg.pictures import RGB
lazy from texseg.io import _marks

_STROKE_BYTES = 32  # For each pixel of a file of strokes, while its colours are sorted out.


def is_path(value: Any) -> bool:
    """Tell a file's name from an array."""
    return isinstance(value, str | os.PathLike)


def open_image(
    path: Any,
    selection: Selection,
    keep_rgb: bool,
    memory: int,
    whole: bool | None = False,
) -> io.ImageFile:
    """Open an image. Its pixels stay in the file, unless they are wanted `whole` or cannot.

    With None for that, it is read whole if it is neither large nor a stack.
    """
    if whole is None:
        header = read_header(Path(path), selection)
        whole = not (header.stack_axes or _budget.is_large(header.pixels, header.pixel_bytes))
    if whole:
        return read_file(Path(path), selection, keep_rgb)
    with open_stored(Path(path), selection) as stored:
        header = stored.header.selected(selection)
    if not has_windows(stored, header):
        _require_whole(path, header.pixels * (3 * header.pixel_bytes + 1), memory)
    return open_file(Path(path), selection, keep_rgb)


def open_mask(path: Any, like: io.ImageFile | None, memory: int) -> Any:
    """Read a mask or, if it is large, stand in for it."""
    header, by_windows = _look(Path(path), like)
    if by_windows:
        return _marks.open_mask(Path(path), header)
    _require_whole(path, header.pixels * (3 * header.pixel_bytes + 2), memory)
    return io.read_mask(path)


def open_seeds(
    path: Any, like: io.ImageFile | None, memory: int, colours: Mapping[int, RGB]
) -> io.LabelFile:
    """Read seeds or, if they are large and hold ids, stand in for them."""
    header, by_windows = _look(Path(path), like)
    if by_windows and (seeds := _marks.open_seeds(Path(path), header, colours)):
        return seeds
    _require_whole(path, header.pixels * _STROKE_BYTES, memory, "save class ids as a tiled TIFF")
    return io.read_seeds(path, colours=colours)


def _look(path: Path, like: io.ImageFile | None) -> tuple[Header, bool]:
    with open_stored(path) as stored:
        header = _marks.marks_header(stored.header, like)
    return header, header.pixels > _budget.LARGE_PIXELS // 8 and has_windows(stored, header)


def _require_whole(
    path: Any, needed: int, memory: int, other_way: str = "save it as a tiled TIFF"
) -> None:
    _budget.require(needed, memory, f"{path}: reading it whole", other_way)
