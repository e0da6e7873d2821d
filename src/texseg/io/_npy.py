"""NumPy's .npy files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from texseg.io._header import Header, Stored

_MAX_IMPLIED_BANDS = 4


@contextmanager
def open_npy(path: Path) -> Iterator[Stored]:
    """Open an array. Mapping it reads only the header, and never unpickles."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    has_bands = array.ndim > 2 and array.shape[-1] <= _MAX_IMPLIED_BANDS
    axes = ("YXC" if has_bands else "YX").rjust(array.ndim, "?")
    header = Header(format="NumPy", shape=array.shape, axes=axes, dtype=array.dtype)
    yield Stored(header, lambda: np.load(path, allow_pickle=False))
