"""Recognising a file by its content, and decoding it whole."""

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from texseg._machine import machine_bytes
from texseg.io._header import Decoded, Header, Stored, UnusableFileError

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
    name = _format_name(path)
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


def read_header(path: Path, axes: str | None = None, series: int | None = None) -> Header:
    """Describe a file, with every axis named, and decode nothing."""
    with open_stored(path, series) as stored:
        return stored.header.named(axes)


def is_zarr(path: Path) -> bool:
    """Tell whether a path is the folder of a Zarr array or group."""
    return any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def decode(stored: Stored) -> Decoded:
    """Return all the samples as the header describes them, and the file's own mask."""
    header = stored.header
    _check_memory(header)
    samples = stored.decode().reshape(header.shape)
    samples = samples.astype(header.dtype.newbyteorder("="), copy=False)
    return samples, stored.decode_mask() if stored.decode_mask else None


def _format_name(path: Path) -> str:
    if is_zarr(path):
        return "Zarr"
    with path.open("rb") as file:
        start = file.read(16)
    for name, magic in _SIGNATURES.items():
        if re.match(magic, start, re.DOTALL):
            return name
    cause = f"is not one of the formats {', '.join(_SIGNATURES)}" if start else "is empty"
    raise ValueError(f"{path}: {cause}")


def _opener(path: Path, name: str, series: int | None) -> AbstractContextManager[Stored]:
    if name == "TIFF":
        from texseg.io._tiff import open_tiff

        return open_tiff(path, series)
    if name == "Zarr":
        from texseg.io._zarr import open_zarr

        return open_zarr(path)
    if name == "NumPy":
        from texseg.io._npy import open_npy

        return open_npy(path)
    from texseg.io._pillow import open_picture

    return open_picture(path, name)


def _check_memory(header: Header) -> None:
    memory = machine_bytes()
    if memory is None:
        return  # Windows does not overcommit, so the allocation fails at once by itself.
    needed = math.prod(header.shape) * header.dtype.itemsize
    if needed > memory:
        raise UnusableFileError(
            f"declares shape {header.shape}, which takes {needed / 1e9:,.0f} GB; "
            f"this machine has {memory / 1e9:,.0f} GB"
        )
