"""Writing a plane a window at a time, in any order. The file appears only once it is complete.

Each opener yields an object that takes ``output[rows, columns] = values``. A window starts at
multiples of `TILE`, and ends at one or at the edge.
"""

import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from texseg._atomic import atomic_path
from texseg.io import _write
from texseg.io._header import PixelSize, Window
from texseg.io._read import ImageFile
from texseg.pictures import RGB

TILE = 256
_CENTIMETRES = {"nm": 1e-7, "µm": 1e-4, "mm": 0.1, "cm": 1.0, "m": 100.0, "inch": 2.54}


def open_output(
    path: str | os.PathLike[str],
    shape: tuple[int, int],
    *,
    highest_id: int | None,
    like: ImageFile | None = None,
    colours: Mapping[int, RGB] | None = None,
    overwrite: bool = False,
) -> AbstractContextManager[Any]:
    """Open a file of labels up to `highest_id` or, if that is None, of confidence."""
    _write.check_target(path, shape, like)
    path, suffix = Path(path), _write.suffix(path)
    dtype = np.dtype(np.float32 if highest_id is None else np.uint16)
    if suffix == ".zarr":
        from texseg.io._zarr import new_zarr

        return new_zarr(path, shape, dtype, "YX", overwrite)
    if suffix == ".npy":
        return _open_npy(path, shape, dtype, overwrite)
    if suffix == ".png":
        return _open_png(path, np.zeros(shape, dtype), colours, overwrite)
    palette = None if highest_id is None else _write.label_palette(highest_id, colours)
    dtype = dtype if palette is None else np.min_scalar_type(len(palette) - 1)
    return _open_tiff(path, shape, dtype, like, palette, overwrite)


@contextmanager
def _open_png(
    path: Path, whole: NDArray[Any], colours: Mapping[int, RGB] | None, overwrite: bool
) -> Iterator[NDArray[Any]]:
    """A PNG has no tiles, so it is gathered in memory."""
    yield whole
    if whole.dtype.kind == "f":
        _write.write_confidence(path, whole, overwrite=overwrite)
    else:
        _write.write_labels(path, whole, colours=colours, overwrite=overwrite)


class _NpyRows:
    """Writes rows where they belong. Through a memory map, a full disk would kill the process."""

    def __init__(self, file: BinaryIO, shape: tuple[int, int], dtype: "np.dtype[Any]") -> None:
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        self._file, self._start, self._width, self._dtype = file, file.tell(), shape[1], dtype

    def __setitem__(self, window: Window, values: NDArray[Any]) -> None:
        for y, row in enumerate(np.ascontiguousarray(values, self._dtype), window[0].start):
            self._file.seek(self._start + (y * self._width + window[1].start) * row.itemsize)
            self._file.write(row.data)


@contextmanager
def _open_npy(
    path: Path, shape: tuple[int, int], dtype: "np.dtype[Any]", overwrite: bool
) -> Iterator[_NpyRows]:
    with atomic_path(path, overwrite=overwrite) as scratch, scratch.open("wb") as file:
        yield _NpyRows(file, shape, dtype)


class _TiffTiles:
    """Appends compressed tiles to a file, and notes where each lies."""

    def __init__(self, file: BinaryIO, grid: tuple[int, ...], dtype: "np.dtype[Any]") -> None:
        self._file, self._dtype = file, dtype
        self._flat: dict[int, bytes] = {}  # Most tiles of labels hold one id throughout.
        self.offsets, self.sizes = np.zeros((2, *grid), np.uint64)

    def __setitem__(self, window: Window, values: NDArray[Any]) -> None:
        for row, column in np.ndindex(_tile_counts(values.shape)):
            part = values[row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE]
            place = window[0].start // TILE + row, window[1].start // TILE + column
            self.offsets[place] = self._file.tell()
            self.sizes[place] = self._file.write(self._encode(part))

    def _encode(self, part: NDArray[Any]) -> bytes:
        if part.dtype.kind == "f" or part.min() != part.max():
            return self._deflate(part)
        if part.flat[0] not in self._flat:
            self._flat[part.flat[0]] = self._deflate(np.full((TILE, TILE), part.flat[0]))
        return self._flat[part.flat[0]]

    def _deflate(self, part: NDArray[Any]) -> bytes:
        tile = np.zeros((TILE, TILE), self._dtype)
        tile[: part.shape[0], : part.shape[1]] = part
        return zlib.compress(tile.data, 1)


@contextmanager
def _open_tiff(
    path: Path,
    shape: tuple[int, int],
    dtype: "np.dtype[Any]",
    like: ImageFile | None,
    palette: NDArray[np.uint8] | None,
    overwrite: bool,
) -> Iterator[_TiffTiles]:
    """tifffile takes tiles only row by row, so it writes none, and is told of them afterwards."""
    import tifffile

    from texseg.io._tiff_options import tiff_options

    like = like and replace(like, pixel_size=_in_centimetres(like.pixel_size))
    options = tiff_options(shape, dtype, like, palette=palette)
    options |= {"bigtiff": True, "tile": (TILE, TILE), "shape": shape, "dtype": dtype}
    with atomic_path(path, overwrite=overwrite) as scratch:
        tifffile.imwrite(scratch, repeat(b""), **options)
        with scratch.open("ab") as file:
            tiles = _TiffTiles(file, _tile_counts(shape), dtype)
            yield tiles
        with tifffile.TiffFile(scratch, mode="r+") as tiff:
            tags = tiff.pages.first.tags
            for name, values in (("TileOffsets", tiles.offsets), ("TileByteCounts", tiles.sizes)):
                tags[name].overwrite(values.ravel().tolist(), dtype=tifffile.DATATYPE.LONG8)


def _tile_counts(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(-(-length // TILE) for length in shape)


def _in_centimetres(size: PixelSize | None) -> PixelSize | None:
    """Other units need ImageJ's dialect, which has neither tiles nor BigTIFF."""
    if size is None or size.unit not in _CENTIMETRES:
        return None
    factor = _CENTIMETRES[size.unit]
    return PixelSize(size.height * factor, size.width * factor, "cm")
