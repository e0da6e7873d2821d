"""NumPy's .npy files."""

from pathlib import Path

import numpy as np

from texseg._inputs import MAX_BANDS_WITHOUT_AXIS
from texseg.io._header import Decoded, Header, Index, Stored


def open_npy(path: Path) -> Stored:
    """Open an array. Mapping it reads only the header, and never unpickles."""
    array = np.load(path, "r")
    header = Header(
        format="NumPy", shape=array.shape, axes=implied_axes(array.shape), dtype=array.dtype
    )

    def decode(index: Index, threads: int) -> Decoded:
        if index == header.index():
            return np.load(path), None
        # A map of its own, since the pages that one has touched count as memory in use.
        return np.array(np.load(path, "r")[index]), None

    return Stored(header, decode, (1,) * array.ndim)


def implied_axes(shape: tuple[int, ...]) -> str:
    """Name the axes of a bare array, as far as its shape does."""
    has_bands = len(shape) > 2 and shape[-1] <= MAX_BANDS_WITHOUT_AXIS
    return ("YXC" if has_bands else "YX").rjust(len(shape), "?")
