"""Recognising a file by its content, and decoding it."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from texseg._identity import is_zarr
from texseg._machine import allowed_cores, machine_bytes
from texseg.io._header import (
    DEFAULT,
    Decoded,
    Header,
    Index,
    Selection,
    Stored,
    UnusableFileError,
    check_choice_of,
)
lazy from texseg.io._gdal import through_gdal
lazy from texseg.io._npy import open_npy
lazy from texseg.io._pillow import open_picture
lazy from texseg.io._tiff import open_tiff
lazy from texseg.io._zarr import open_zarr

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
def open_stored(path: Path, selection: Selection = DEFAULT) -> Iterator[Stored]:
    """Open a file and check its header. Any fault inside the block is reported with the path."""
    name = _format_name(path)
    with naming_faults(path, name), ExitStack() as files:
        if name == "TIFF":
            stored = files.enter_context(open_tiff(path, selection))
        elif name in ("Zarr", "NumPy"):
            stored = open_zarr(path, selection) if name == "Zarr" else open_npy(path)
        else:
            stored = files.enter_context(open_picture(path, name))
        stored.header.check()
        check_choice_of("level", selection.level or 0, len(stored.header.levels) or 1, "level")
        if stored.has_gdal_tags or (name not in ("Zarr", "NumPy") and sidecars(path)):
            stored = through_gdal(path, stored, selection.level or 0)
        yield stored


@contextmanager
def naming_faults(path: Path, format_name: str) -> Iterator[None]:
    """Report what goes wrong in decoding as a ValueError that names the file."""
    try:
        yield
    except ImportError, MemoryError:
        raise
    except UnusableFileError as error:
        raise ValueError(f"{path}: {error}") from None
    except Exception as error:  # The libraries raise many kinds of error for a damaged file.
        cause = error.__cause__ or error
        raise ValueError(f"{path}: cannot be decoded as {format_name} ({cause})") from error


def sidecars(path: Path) -> list[Path]:
    """Return the files beside an image in which a GIS looks for its place, nodata or mask."""
    kind, stem = path.suffix[1:], os.path.splitext(path)[0]
    endings = [f".{kind}{more}" for more in (".aux.xml", ".msk", "w")]
    endings += [f".{kind[:1]}{kind[-1:]}w", ".wld", ".tab", ".rpb", "_rpc.txt"]
    names = {stem + case for ending in endings for case in (ending, ending.lower(), ending.upper())}
    return [Path(name) for name in sorted(names) if os.path.isfile(name)]


def read_header(path: Path, selection: Selection = DEFAULT) -> Header:
    """Describe a file, with every axis named, and decode nothing."""
    with open_stored(path, selection) as stored:
        return stored.header.selected(selection)


def decode(stored: Stored, index: Index | None = None, threads: int | None = None) -> Decoded:
    """Return samples as the header describes them, by default all, and the file's own mask."""
    header, index = stored.header, index or stored.header.index()
    shape = tuple(span.stop - span.start for span in index)
    needed = math.prod(shape) * header.dtype.itemsize
    # Windows does not tell, nor overcommit, so there the allocation fails at once by itself.
    if needed > 2**26 and needed > (memory := machine_bytes() or needed):
        raise UnusableFileError(
            f"declares shape {header.shape}, which takes {needed / 1e9:,.1f} GB; "
            f"this machine has {memory / 1e9:,.1f} GB"
        )
    stored.check()
    samples, mask = stored.decode(index, threads or allowed_cores())
    if header.data_bar:
        rows, columns = (index[header.axes.index(axis)] for axis in "YX")
        above = np.arange(rows.start, rows.stop) < header.plane[0] - header.data_bar
        mask = above[:, None] & (
            np.ones(columns.stop - columns.start, bool) if mask is None else mask
        )
    return samples.reshape(shape).astype(header.dtype.newbyteorder("="), copy=False), mask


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
