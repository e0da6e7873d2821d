"""Images, masks and seeds that stay in their files, and are decoded a window at a time."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg.io import _read, _strokes
from texseg.io._header import Decoded, Header, Stored, Window
from texseg.io._interpret import displayed_plane, interpret, is_grey, stored_window, upright
from texseg.io._open import open_stored

_MAX_PIECE_BYTES = 2**26  # A file of larger pieces is better decoded once, whole.
_SCAN_BYTES = 2**23

Convert = Callable[[Header, NDArray[Any], NDArray[Any] | None], Decoded]


class FileArray:
    """Stands in for an array: slicing its rows and columns decodes them.

    It keeps no file open, so it pickles, and threads can share it. `convert` turns the stored
    samples and mask of a window into upright values and their mask.
    """

    def __init__(self, path: Path, series: int | None, header: Header, convert: Convert) -> None:
        self.path, self.series, self.header, self.convert = path.absolute(), series, header, convert
        self._ahead: tuple[Window, Decoded] | None = None
        with open_stored(path, series) as stored:
            piece = stored.pieces.shape if stored.pieces else header.shape
        self.piece_bytes = math.prod(piece) * header.dtype.itemsize
        self._in_strips = piece[header.axes.index("X")] >= header.plane[1]
        corner, _ = self.read(np.s_[0:1, 0:1])
        self.shape = displayed_plane(header) + corner.shape[2:]
        self.dtype, self.ndim = corner.dtype, corner.ndim

    def __getitem__(self, key: Any) -> NDArray[Any]:
        parts: tuple[Any, ...] = key if isinstance(key, tuple) else (key,)
        rows, columns, bands = (*parts, slice(None), slice(None))[:3]
        if not all(isinstance(s, slice) and s.step in (None, 1) for s in (rows, columns)):
            raise TypeError("an image in a file takes slices of rows and columns, with no step")
        rows, columns = slice(*rows.indices(self.shape[0])), slice(*columns.indices(self.shape[1]))
        values, mask = self.read((rows, columns))
        if mask is not None:
            values = np.ma.array(values, mask=np.broadcast_to(~mask.T, values.T.shape).T)
        return values[:, :, bands] if self.ndim == 3 else values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        raise TypeError(f"{self.path} is read by windows; use texseg.tiled, or io.read_image")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ahead": None}

    def read(self, window: Window, threads: int = 1, spare: int = 0) -> Decoded:
        """Return a window's values and mask, keeping up to `spare` bytes for the next one."""
        rows, columns = stored_window(self.header, window)
        ahead = self._ahead
        if not (ahead and _holds(ahead[0], rows, columns)):
            self._ahead = ahead = None
            # A strip is decoded across the whole image, so keep what the windows beside will need.
            reach = spare * self._in_strips // ((rows.stop - rows.start) * self.header.pixel_bytes)
            stop = min(max(columns.stop, columns.start + reach), self.header.plane[1])
            wider = rows, slice(columns.start, stop)
            ahead = wider, self._decode(wider, threads)
            self._ahead = ahead if stop > columns.stop else None
        (_, held), (samples, mask) = ahead
        part = slice(None), slice(columns.start - held.start, columns.stop - held.start)
        return self.convert(
            self.header, samples[self.header.index(part)], None if mask is None else mask[part]
        )

    def scan(self) -> Iterator[Decoded]:
        """Read the whole image, a window after another."""
        height, width = self.shape[:2]
        pixels = max(_SCAN_BYTES, 4 * self.piece_bytes) // self.header.pixel_bytes
        wide = width if self._in_strips else min(width, math.isqrt(pixels))
        tall = max(pixels // wide, 1)
        for top in range(0, height, tall):
            for left in range(0, width, wide):
                yield self.read(
                    np.s_[top : min(top + tall, height), left : min(left + wide, width)]
                )

    def _decode(self, window: Window, threads: int) -> Decoded:
        with open_stored(self.path, self.series) as stored:
            assert stored.pieces
            samples, mask = stored.pieces.decode(self.header.index(window), threads)
        return samples.astype(self.header.dtype.newbyteorder("="), copy=False), mask


def _holds(window: Window, rows: slice, columns: slice) -> bool:
    return window[0] == rows and window[1].start <= columns.start and columns.stop <= window[1].stop


def has_windows(stored: Stored, header: Header) -> bool:
    """Tell whether a file holds one plane, in pieces that are worth decoding one by one."""
    if stored.pieces is None or header.stack_axes:
        return False
    return math.prod(stored.pieces.shape) * header.dtype.itemsize <= _MAX_PIECE_BYTES


def open_image(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    series: int | None = None,
    keep_rgb: bool = False,
) -> _read.ImageFile:
    """Open an image for `texseg.tiled`, leaving its pixels in the file.

    A TIFF, .npy or Zarr image is decoded window by window, with the values that `read_image`
    gives. Any other, and a stack, is read whole. The arguments are those of `read_image`.

    Returns
    -------
    ImageFile
    """
    path = Path(path)
    with open_stored(path, series) as stored:
        header = stored.header.named(axes)
        by_windows = has_windows(stored, header)
    if not by_windows:
        return _read.read_image(path, axes=axes, series=series, keep_rgb=keep_rgb)
    pixels = FileArray(path, series, header, partial(_pixels, grey=False))
    grey = not keep_rgb and header.colour != "bands" and _is_all_grey(pixels)
    if grey:
        pixels = FileArray(path, series, header, partial(_pixels, grey=True))
    return _read.image_file(path, header, pixels, None, grey)


def open_mask(path: Path, header: Header) -> FileArray:
    """Stand in for `read_mask`, for a file that has windows."""
    by_index = header.palette is not None and not _is_all_grey(
        FileArray(path, None, header, partial(_pixels, grey=False))
    )
    return FileArray(path, None, header, partial(_mask, by_index=by_index))


def open_seeds(path: Path, header: Header) -> FileArray | None:
    """Stand in for `read_seeds` if a file holds ids. Paint can only be told apart in the whole."""
    shown = FileArray(path, None, header, partial(_pixels, grey=False))
    if header.alpha is not None or (header.palette is None and shown.ndim > 2):
        return None
    seeds = FileArray(path, None, header, _ids)
    for (ids, _), (pixels, _) in zip(seeds.scan(), shown.scan(), strict=True):
        if ids.any():
            return seeds if _strokes.are_ids(ids, np.atleast_3d(pixels), None) else None
    return seeds


def _is_all_grey(image: FileArray) -> bool:
    shown = ((pixels, mask) for pixels, mask in image.scan() if mask is None or mask.any())
    verdicts = (is_grey(*window) for window in shown)
    return image.shape[2:] == (3,) and next(verdicts, False) and all(verdicts)


def _pixels(header: Header, samples: NDArray[Any], mask: Any, *, grey: bool) -> Decoded:
    return _read.as_shown(header, *interpret(header, samples, mask), grey)


def _values(header: Header, samples: NDArray[Any], mask: Any, by_index: bool) -> Decoded:
    values, valid = interpret(header, samples, mask)
    return _read.palette_indices(header, samples)[..., None] if by_index else values, valid


def _mask(header: Header, samples: NDArray[Any], mask: Any, *, by_index: bool) -> Decoded:
    return _read.as_mask(header, *_values(header, samples, mask, by_index)), None


def _ids(header: Header, samples: NDArray[Any], mask: Any) -> Decoded:
    values, valid = _values(header, samples, mask, header.palette is not None)
    ids = values[..., 0] if valid is None else np.where(valid, values[..., 0], 0)
    return upright(header, ids), None
