"""Which images count as large, and how much memory a run may take."""

import math
import re
from numbers import Integral

from texseg._machine import machine_bytes

LARGE_PIXELS = 2**25
LARGE_BYTES = 2**28
PROGRAM_BYTES = 120 * 10**6  # Python, the libraries, and what does not grow with the image.
FIT_BYTES = 60 * 10**6  # What fitting takes beside the examples and the one in hand.
SEED_BYTES = 8  # What seeds add for each pixel: they, a checked copy, and the distances from them.
PHASES = 4  # The most that are found unasked. They take the pixel classifier, as seeds do,
PHASE_BYTES = 24  # and so much more for each pixel, since the analysis is kept.

_MAX_CHANNELS = 8  # The core reduces more bands to these, and keeps their spectra beside them.
_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_UNKNOWN_MACHINE = 16 * 10**9


def is_large(pixels: int, pixel_bytes: int) -> bool:
    """Tell whether an image goes by tiles. No budget has a say, so none changes a label."""
    return pixels > LARGE_PIXELS or pixels * pixel_bytes > LARGE_BYTES


def working_bytes(
    pixel_bytes: int, bands: int, scale: float | None, seeded: int = 0, *, marked: bool = True
) -> int:
    """Estimate what the default method takes for each pixel, the pixel itself included.

    `seeded` is the number of classes that seeds mark. Two or more bring in the pixel classifier.
    An image that is `marked` itself also needs the distances from each class's seeds.
    """
    is_finest = bool(scale and scale < 8)  # That scale has four times the cells.
    if seeded < 2:
        return (48 if is_finest else 14) + 2 * pixel_bytes
    channels = min(bands, _MAX_CHANNELS)
    pyramid = 32 + 7 * channels + is_finest * (26 + 2 * channels)
    spectra = 2.5 * bands * (bands > channels)
    return math.ceil(pyramid + spectra + (2.3 if marked else 1.4) * seeded) + 2 * pixel_bytes


def parse_memory(memory: int | str | None) -> int:
    """Turn a size such as "500MB", "2G" or "1.5 GiB" into bytes. None is half the machine's."""
    if memory is None:
        return (machine_bytes() or _UNKNOWN_MACHINE) // 2
    if isinstance(memory, Integral):
        return int(memory)
    size = re.fullmatch(r"(\d*\.?\d+) ?(?:([kmgt])(i)?)?b?", str(memory).strip().lower())
    if size is None:
        raise ValueError(f"memory={memory} is not a size, such as 500MB or 2GB")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** _UNITS[size[2] or ""])


def require(needed: int, memory: int, purpose: str, other_way: str = "") -> None:
    """Refuse work whose arrays take `needed` bytes, if that breaks the budget."""
    megabytes = -(-(needed + PROGRAM_BYTES) // 10**7) * 10
    if needed + PROGRAM_BYTES > memory:
        raise ValueError(
            f"{purpose} takes about {megabytes:,} MB, over the budget of {memory / 1e6:,.0f} MB; "
            f"set memory={megabytes}MB{other_way and ', or ' + other_way}"
        )
