"""Checking what a model remembers for people: names, colours and pixel size."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from texseg import _core
from texseg._context import new_context
from texseg._inputs import MAX_BANDS_WITHOUT_AXIS
from texseg._units import PixelSize, converted, unit_name
from texseg._xarray import is_data_array, named_dims, own_spacing
from texseg.pictures import RGB

type Spacing = float | Sequence[float] | PixelSize
type Colours = Mapping[int, Sequence[int] | str]

_MAX_NAME_BYTES = 255
# What a table, a terminal or XML cannot hold. The core refuses the same.
_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def is_text(text: str) -> bool:
    """Tell whether a model can keep this as a name or a unit."""
    return not _NOT_TEXT.search(text) and len(text.encode()) <= _MAX_NAME_BYTES


def check_names(names: Mapping[int, str] | None) -> dict[int, str]:
    """Return names by class id, without the empty ones."""
    checked = _by_id("names", names, '{1: "pore"}')
    for class_id, name in checked.items():
        if not isinstance(name, str):
            raise TypeError(f"the name of class {class_id} is {name!r}; it must be a string")
        if not is_text(name):
            raise ValueError(
                f"the name of class {class_id} must be one line of text, "
                f"of at most {_MAX_NAME_BYTES} bytes in UTF-8"
            )
    return {class_id: str(name) for class_id, name in checked.items() if name}


def check_colours(colours: Colours | None) -> dict[int, RGB]:
    """Return (red, green, blue) by class id."""
    checked = {}
    for class_id, colour in _by_id("colours", colours, "{1: (255, 0, 0)}").items():
        is_hex = isinstance(colour, str) and re.fullmatch("#[0-9a-fA-F]{6}", colour)
        levels = np.asarray(list(bytes.fromhex(colour[1:])) if is_hex else colour)
        if levels.shape != (3,) or levels.dtype.kind not in "iu" or (levels >> 8).any():
            raise ValueError(
                f"the colour of class {class_id} is {colour!r}; "
                'it must be three whole numbers from 0 to 255, or such as "#ff8000"'
            )
        checked[class_id] = tuple(levels.tolist())
    return checked


def check_spacing(spacing: Spacing | None) -> PixelSize | None:
    """Return a pixel size, with a depth if it is a voxel's. Bare numbers have the unit ""."""
    if spacing is None:
        return None
    sides: Any = spacing
    unit = ""
    if isinstance(spacing, PixelSize):
        sides, unit = sides_of(spacing), unit_name(spacing.unit)
    elif isinstance(spacing, Real):
        sides = (spacing, spacing)
    is_row = isinstance(sides, Sequence) or (isinstance(sides, np.ndarray) and sides.ndim == 1)
    if not (
        is_row
        and len(sides) in (2, 3)
        and all(isinstance(side, Real) and 0 < float(side) < math.inf for side in sides)
    ):
        raise ValueError(
            f"spacing is {spacing!r}; it must be two positive numbers, (y, x), "
            "or three for a volume, (z, y, x), or an io.PixelSize"
        )
    *depth, height, width = map(float, sides)
    return PixelSize(height, width, unit, *depth)


def sides_of(size: PixelSize) -> tuple[float, ...]:
    """Return the lengths along (y, x) or, if there is a depth, along (z, y, x)."""
    return (
        (size.height, size.width) if size.depth is None else (size.depth, size.height, size.width)
    )


def size_in(sides: Sequence[float] | None, unit: str | None) -> PixelSize | None:
    """Undo `sides_of`."""
    size = check_spacing(sides)
    return size and replace(size, unit=unit or "")


def size_for(
    spacing: Spacing | None, image: Any, channel_axis: int | None = None
) -> PixelSize | None:
    """Check the spacing of an image or a volume, which has a depth only for the latter.

    A file's `PixelSize` may come with one slice of its stack, and then loses its depth. A DataArray
    that is given no spacing has its own.
    """
    size = check_spacing(spacing)
    if is_data_array(image):
        dims = named_dims(image, channel_axis, bool(size and size.depth and image.ndim > 2))
        if "Z" not in dims and isinstance(spacing, PixelSize):
            return size and replace(size, depth=None)
        return size or own_spacing(image, dims)
    if size and size.depth and isinstance(spacing, PixelSize):
        shape = np.shape(image)
        has_bands = channel_axis is not None or (shape and shape[-1] <= MAX_BANDS_WITHOUT_AXIS)
        if len(shape) - bool(has_bands) < 3:
            return replace(size, depth=None)
    return size


def is_same_size(size: PixelSize, other: PixelSize) -> bool:
    """Tell whether two pixel sizes differ by no more than rounding or calibration does.

    A size without a unit is taken to have the other's.
    """
    unit, to = size.unit or other.unit, other.unit or size.unit
    pairs = ((size.height, other.height), (size.width, other.width))
    ratios = [(converted(side, unit, to) or math.inf) / own for side, own in pairs]
    return all(1 / _core.SPACING_RATIO <= ratio <= _core.SPACING_RATIO for ratio in ratios)


def is_same_depth(size: PixelSize, other: PixelSize) -> bool:
    """Tell the same of the steps between slices. One that is unknown is like any."""
    if not (size.depth and other.depth):
        return True
    step = PixelSize(size.depth, size.depth, size.unit)
    return is_same_size(step, PixelSize(other.depth, other.depth, other.unit))


def require_same_size(spacing: Spacing | None, fitted: PixelSize | None) -> None:
    """Refuse an image whose pixel size is known, and is not the one that a model was fitted at."""
    size = check_spacing(spacing)
    if size and fitted and not is_same_size(size, fitted):
        alike = size.unit and fitted.unit
        sides = [converted(side, size.unit, fitted.unit) for side in (size.height, size.width)]
        also = f" ({PixelSize(sides[0], sides[1], fitted.unit)})" if sides[0] and sides[1] else ""
        raise ValueError(
            f"the pixel size is {size}{also if alike and size.unit != fitted.unit else ''}, "
            f"but the model was fitted at {fitted}{' (no unit)' * bool(size.unit and not alike)}; "
            "resample the image, fit a model at this size, "
            "or label it as it is by model.with_metadata(spacing=None)"
        )
    if size and fitted and not is_same_depth(size, fitted):
        raise ValueError(
            f"the slices are {size.depth:.6g} {size.unit}".rstrip()
            + f" apart, but the model was fitted at {fitted.depth:.6g} {fitted.unit}".rstrip()
            + "; resample the volume, fit a model at this spacing, "
            "or label it as it is by model.with_metadata(spacing=None)"
        )


def copy_handle(
    handle: Any,
    classes: Sequence[int],
    names: Mapping[int, str],
    colours: Mapping[int, RGB],
    size: PixelSize | None,
) -> Any:
    """Copy a model of the core, with checked metadata in place of its own."""
    for option, given in (("names", names), ("colours", colours)):
        if unknown := sorted(set(given).difference(classes)):
            raise ValueError(
                f"{option} has class {unknown[0]}, "
                f"but the model's classes are {', '.join(map(str, classes))}"
            )
    if size and not is_text(size.unit):
        raise ValueError(f"the unit of the pixel size is {size.unit!r}; it must be plain text")
    return _core.with_metadata(
        new_context(1),
        handle,
        [names.get(i, "").encode() for i in classes],
        [int.from_bytes((255, *colours[i])) if i in colours else 0 for i in classes],
        (size.depth or 0, size.height, size.width) if size else (0, 0, 0),
        size.unit.encode() if size else b"",
    )


def _by_id(option: str, values: Any, example: str) -> dict[int, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping) or not all(isinstance(key, Integral) for key in values):
        raise TypeError(f"{option} must be a dict by class id, such as {example}")
    return {int(class_id): value for class_id, value in values.items()}
