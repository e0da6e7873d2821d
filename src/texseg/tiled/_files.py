"""Opening an image, a mask or seeds from a path, within the memory budget."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from texseg import _budget, io
from texseg.io._header import Header, Selection
from texseg.io._names import has_shapes, is_folder
from texseg.io._open import open_stored, read_header
from texseg.io._read import open_file
from texseg.io._stand_ins import SomeSlices, StandIn
from texseg.io._windows import has_windows
from texseg.pictures import RGB
lazy from texseg.io import _marks
lazy from texseg.io._folder import painted_slices
lazy from texseg.io._rasterise import shapes_as_mask
lazy from texseg.io._reduced import slice_of, to_size_of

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
        return io.read_image(path, **selection._asdict(), keep_rgb=keep_rgb)
    with open_stored(Path(path), selection) as stored:
        header = stored.header.selected(selection)
    if not has_windows(stored, header):
        other_way = "unpack it" if Path(path).suffix == ".gz" else "save it as a tiled TIFF"
        _require_whole(path, header.pixels * (3 * header.pixel_bytes + 1), memory, other_way)
    return open_file(Path(path), selection, keep_rgb)


def as_file(image: Any, axes: str) -> io.ImageFile:
    """Describe an array as a file would be, for the files of marks that go with it."""
    order = sorted(range(len(axes)), key=lambda at: "TZYXC".index(axes[at]))
    pixels = image
    if order != sorted(order):  # Other arrays than NumPy's can only be sliced; their shape must do.
        whole = image if isinstance(image, np.ndarray) else np.broadcast_to(0, image.shape)
        pixels = whole.transpose(order)
    known: Any = {"axes": "".join(axes[at] for at in order), "pixel_size": None, "notes": ()}
    return io.ImageFile(path=Path("the image"), pixels=pixels, mask=None, **known)


def noting(file: io.ImageFile, **marks: Any) -> io.ImageFile:
    """Add to a file's notes what its seeds and its mask are made from."""
    notes = [f"{name} {made.note}" for name, made in marks.items() if isinstance(made, StandIn)]
    return replace(file, notes=(*file.notes, *notes)) if notes else file


def open_mask(path: Any, like: io.ImageFile, memory: int) -> Any:
    """Read a mask or, if it is large, reduced or made of shapes, stand in for it."""
    if has_shapes(path := Path(path)):
        return shapes_as_mask(path, like)
    header, by_windows = _look(path, like)
    if by_windows:
        return to_size_of(like, _marks.open_mask(path, header))
    _require_whole(path, header.pixels * (3 * header.pixel_bytes + 2), memory)
    return to_size_of(like, _marks.read_raster_mask(path, like))


def open_seeds(
    path: Any,
    like: io.ImageFile,
    memory: int,
    colours: Mapping[int, RGB],
    names: Mapping[int, str],
    class_field: str | None,
) -> io.LabelFile:
    """Read seeds or, unless they are paint of the image's size, perhaps stand in for them."""
    if has_shapes(path := Path(path)):
        return _marks.open_shapes(path, like, colours, names, class_field)
    is_part = like.slices and (is_folder(path) or not _look(path, like, True)[0].stack_axes)
    if is_part and (painted := painted_slices(path, like.slices)):
        slices: dict[int, Any] = {}
        seeds = io.LabelFile(np.empty(0), dict(colours))
        for z, file in painted.items():
            seeds = open_seeds(file, slice_of(like, z), memory, seeds.colours, names, None)
            if (slices.setdefault(z, seeds.ids)).shape != like.shape[1:]:
                raise ValueError(
                    f"{file} has shape {seeds.ids.shape}, but a slice has {like.shape[1:]}"
                )
        stand_in: Any = SomeSlices(slices, like.shape)
        return replace(seeds, ids=stand_in)
    header, by_windows = _look(path, like, may_be_copy=True)
    if not (found := _marks.open_seeds(path, header, colours) if by_windows else None):
        _require_whole(
            path, header.pixels * _STROKE_BYTES, memory, "save class ids as a tiled TIFF"
        )
        found = _marks.read_raster_seeds(path, like, colours)
    return replace(found, ids=to_size_of(like, found.ids))


def _look(path: Path, like: io.ImageFile, may_be_copy: bool = False) -> tuple[Header, bool]:
    with open_stored(path) as stored:
        header = _marks.marks_header(stored.header, like, may_be_copy)
    is_large = header.pixels > _budget.LARGE_PIXELS // 8
    return header, is_large and has_windows(stored, header) and not header.format.startswith("JPEG")


def _require_whole(
    path: Any, needed: int, memory: int, other_way: str = "save it as a tiled TIFF"
) -> None:
    _budget.require(needed, memory, f"{path}: reading it whole", other_way)
