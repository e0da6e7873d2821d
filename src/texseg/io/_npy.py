"""NumPy's .npy files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from texseg.io._header import Decoded, Header, Pieces, Stored

_MAX_IMPLIED_BANDS = 4


@contextmanager
def open_npy(path: Path) -> Iterator[Stored]:
    """Open an array. Mapping it reads only the header, and never unpickles."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    axes = implied_axes(array.shape)
    header = Header(format="NumPy", shape=array.shape, axes=axes, dtype=array.dtype)

    def decode(index: tuple[slice, ...], threads: int) -> Decoded:
        return np.array(array[index]), None

    pieces = Pieces((1,) * array.ndim, decode)
    yield Stored(header, lambda: np.load(path, allow_pickle=False), pieces=pieces)


def implied_axes(shape: tuple[int, ...]) -> str:
    """Name the axes of a bare array, as far as its shape does."""
    has_bands = len(shape) > 2 and shape[-1] <= _MAX_IMPLIED_BANDS
    return ("YXC" if has_bands else "YX").rjust(len(shape), "?")
