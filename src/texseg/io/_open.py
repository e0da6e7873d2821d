"""Recognising a file by its content, and decoding it."""

import math
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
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
from texseg.io._names import ending
lazy from texseg.io._folder import open_folder
lazy from texseg.io._gdal import through_gdal
lazy from texseg.io._mrc import open_mrc
lazy from texseg.io._nifti import open_nifti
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
    "NIfTI": rb".{344}n\+1\0|....n\+2\0",
    "MRC": rb".{208}MAP[ \0]",
}
_PICTURES = ("TIFF", "PNG", "JPEG", "BMP", "WebP", "PNM")  # Those that may have sidecars.
_WITH_SERIES = ("TIFF", "Zarr", "slices")  # Their readers check the choice of an image.
_MRC_SUFFIXES = (".mrc", ".mrcs", ".rec", ".st")  # Old files have no signature.
_GZIP = b"\x1f\x8b\x08"


class _NamedFaultError(ValueError):
    """A fault that names its file, which may be a slice of the folder that is being read."""


@contextmanager
def open_stored(path: Path, selection: Selection = DEFAULT) -> Iterator[Stored]:
    """Open a file and check its header. Any fault inside the block is reported with the path."""
    name, is_packed = _recognise(path)
    with naming_faults(path, name), ExitStack() as files:
        if name == "TIFF":
            stored = files.enter_context(open_tiff(path, selection))
        elif name in ("Zarr", "NumPy"):
            stored = open_zarr(path, selection) if name == "Zarr" else open_npy(path)
        elif name in ("NIfTI", "MRC"):
            stored = (open_mrc if name == "MRC" else open_nifti)(path, is_packed)
        elif name == "slices":
            stored = open_folder(path, partial(open_stored, selection=selection))
        else:
            stored = files.enter_context(open_picture(path, name))
        stored.header.check()
        if name not in _WITH_SERIES:
            check_choice_of("series", selection.series or 0, 1, "image")
        check_choice_of("level", selection.level or 0, len(stored.header.levels) or 1, "level")
        if stored.has_gdal_tags or (name in _PICTURES and sidecars(path)):
            stored = through_gdal(path, stored, selection.level or 0)
        yield stored


@contextmanager
def naming_faults(path: Path, format_name: str) -> Iterator[None]:
    """Report what goes wrong in decoding as a ValueError that names the file."""
    try:
        yield
    except ImportError, MemoryError, _NamedFaultError:
        raise
    except UnusableFileError as error:
        raise _NamedFaultError(f"{path}: {error}") from None
    except Exception as error:  # The libraries raise many kinds of error for a damaged file.
        cause = error.__cause__ or error
        raise _NamedFaultError(f"{path}: cannot be decoded as {format_name} ({cause})") from error


def sidecars(path: Path) -> list[Path]:
    """Return the files beside an image in which a GIS looks for its place, nodata or mask."""
    kind, stem = path.suffix[1:], os.path.splitext(path)[0]
    endings = [f".{kind}{more}" for more in (".aux.xml", ".msk", "w")]
    endings += [f".{kind[:1]}{kind[-1:]}w", ".wld", ".tab", ".rpb", "_rpc.txt"]
    endings += [".dbf", ".shx", ".prj", ".cpg"] * (kind.lower() == "shp")
    names = {stem + case for end in endings for case in (end, end.lower(), end.upper())}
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
        counted = np.ones(columns.stop - columns.start, bool) if mask is None else mask
        mask = above[:, None] & counted
    return samples.reshape(shape).astype(header.dtype.newbyteorder("="), copy=False), mask


def _recognise(path: Path) -> tuple[str, bool]:
    """Return a file's format, and whether gzip has packed it."""
    if path.is_dir():
        return "Zarr" if is_zarr(path) else "slices", False
    with path.open("rb") as file:
        start = file.read(4096)
    if is_packed := start.startswith(_GZIP):
        with suppress(zlib.error):
            start = zlib.decompressobj(31).decompress(start, 4096)
    for name in ("NIfTI", "MRC") if is_packed else _SIGNATURES:
        if re.match(_SIGNATURES[name], start, re.DOTALL):
            return name, is_packed
    if start and ending(path).lower().removesuffix(".gz") in _MRC_SUFFIXES:
        return "MRC", is_packed
    if is_packed:
        raise _NamedFaultError(f"{path}: is packed with gzip, and is not NIfTI or MRC; unpack it")
    cause = f"is not one of the formats {', '.join(_SIGNATURES)}" if start else "is empty"
    raise _NamedFaultError(f"{path}: {cause}")
