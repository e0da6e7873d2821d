"""Recognising a file by its content, and decoding it whole."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from texseg.io._header import Header, Stored, UnusableFileError

_SIGNATURES = {
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "BMP": rb"BM",
    "WebP": rb"RIFF....WEBP",
    "PNM": rb"P[1-6f]\s",
    "NumPy": rb"\x93NUMPY",
}


@contextmanager
def open_stored(path: Path, series: int | None = None) -> Iterator[Stored]:
    """Open a file and check its header. Any fault inside the block is reported with the path."""
    with path.open("rb") as file:
        start = file.read(16)
    name = next((n for n, magic in _SIGNATURES.items() if re.match(magic, start, re.DOTALL)), None)
    if name is None:
        cause = f"is not one of the formats {', '.join(_SIGNATURES)}" if start else "is empty"
        raise ValueError(f"{path}: {cause}")
    try:
        with _opener(path, name, series) as stored:
            stored.header.check()
            yield stored
    except (ImportError, MemoryError):
        raise
    except UnusableFileError as error:
        raise ValueError(f"{path}: {error}") from None
    except Exception as error:  # The libraries raise many kinds of error for a damaged file.
        raise ValueError(f"{path}: cannot be decoded as {name} ({error})") from error


def decode(stored: Stored) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Return all the samples as the header describes them, and the file's own mask."""
    header = stored.header
    _check_memory(header)
    samples = stored.decode().reshape(header.shape)
    samples = samples.astype(header.dtype.newbyteorder("="), copy=False)
    return samples, stored.decode_mask() if stored.decode_mask else None


def _opener(path: Path, name: str, series: int | None) -> AbstractContextManager[Stored]:
    if name == "TIFF":
        from texseg.io._tiff import open_tiff

        return open_tiff(path, series)
    if name == "NumPy":
        from texseg.io._npy import open_npy

        return open_npy(path)
    from texseg.io._pillow import open_picture

    return open_picture(path, name)


def _check_memory(header: Header) -> None:
    if not hasattr(os, "sysconf"):
        return  # Windows does not overcommit, so the allocation fails at once by itself.
    needed = math.prod(header.shape) * header.dtype.itemsize
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > memory:
        raise UnusableFileError(
            f"declares shape {header.shape}, which takes {needed / 1e9:,.0f} GB; "
            f"this machine has {memory / 1e9:,.0f} GB"
        )
