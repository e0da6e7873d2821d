"""Physical sizes, and the many spellings of their units."""

import math
import re
from dataclasses import dataclass
from typing import Any

# Other names of time units. A symbol stands for itself.
TIME_SYMBOLS = {"sec": "s", "second": "s", "msec": "ms", "millisecond": "ms", "usec": "µs"}
TIME_SYMBOLS |= {"microsecond": "µs", "minute": "min", "hr": "h", "hour": "h"}
METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
METRES |= {"km": 1e3, "inch": 0.0254, "ft": 0.3048}
_SYMBOLS = {"pico": "p", "nano": "n", "micro": "µ", "milli": "m", "centi": "c", "kilo": "k", "": ""}
_SPELLINGS = {f"{p}met{end}": f"{s}m" for p, s in _SYMBOLS.items() for end in ("er", "re")}
_SPELLINGS |= dict.fromkeys(("micron", "um", "\N{GREEK SMALL LETTER MU}m"), "µm")
_SPELLINGS |= {"angstrom": "Å", "å": "Å", "in": "inch", "foot": "ft", "us survey foot": "US ft"}


@dataclass(frozen=True)
class PixelSize:
    """The physical size of a pixel, and the distance between Z slices where it is known."""

    height: float
    width: float
    unit: str
    depth: float | None = None

    def __str__(self) -> str:
        return f"{self.width:.6g} x {self.height:.6g} {self.unit}".rstrip()


def in_words(size: PixelSize) -> str:
    """Say what a pixel's size is, and how far apart the slices are."""
    apart = f"{size.depth or 0:.6g} {size.unit}".rstrip()
    return f"pixel size {size}" + f", slices {apart} apart" * bool(size.depth)


def unit_name(unit: object) -> str:
    """Return a unit's usual symbol. ImageJ writes other characters than ASCII as escapes."""
    name = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), str(unit))
    return _SPELLINGS.get(name.lower().removesuffix("s"), name)


def converted(length: Any, unit: object, to: str) -> float | None:
    """Return a length in another unit, or None if it is no length or cannot be converted."""
    unit = unit_name(unit)
    if not isinstance(length, int | float) or not 0 < length < math.inf:
        return None
    if unit in METRES and to in METRES and unit != to:
        return float(f"{length * METRES[unit] / METRES[to]:.14g}")
    return float(length) if unit == to else None


def size_of(
    y: tuple[Any, Any], x: tuple[Any, Any], z: tuple[Any, Any] = (0, "")
) -> PixelSize | None:
    """Join a length and a unit for each axis into a size in the unit of X, if they make one."""
    unit = unit_name(x[1])
    height, width, depth = (converted(*step, unit) for step in (y, x, z))
    is_physical = unit.lower() not in ("", "none", "pixel", "pixels", "px")
    return PixelSize(height, width, unit, depth) if height and width and is_physical else None


def parse_size(text: str) -> PixelSize:
    """Read one length, such as "12nm", or three for Z, Y and X."""
    pattern = r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)\s*"
    found = [re.fullmatch(pattern, entry) for entry in text.split(",")]
    # Two are refused, since 1,5um is more likely a decimal comma.
    if len(found) in (1, 3) and len(parts := list(filter(None, found))) == len(found):
        *others, x = ((float(part[1]), part[2] or parts[-1][2]) for part in parts)
        size = size_of(others[1], x, others[0]) if others else size_of(x, x)
        if size and size.unit in METRES and bool(size.depth) == bool(others):
            return size
    raise ValueError(
        f"{text!r} is not a length such as 12nm or 0.5um, nor three for Z,Y,X "
        f"such as 50,4.6,4.6nm, in {', '.join(METRES)}"
    )


def size_from_dots_per_cm(x: float, y: float) -> PixelSize | None:
    """Turn a resolution into a size, unless it is what programs write when they have none."""
    is_default = x in (28, 37, 38) or any(abs(x * 2.54 - dpi) < 0.1 for dpi in (1, 72, 96))
    return (
        size_of((1 / y, "cm"), (1 / x, "cm")) if x and y and not (is_default and x == y) else None
    )
