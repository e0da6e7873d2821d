"""Images, masks and seeds that stay in their files, and are decoded a window at a time."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg.io._header import Decoded, Header, Index, Position, Stored, Window
from texseg.io._interpret import displayed_plane, is_grey, stored_window
from texseg.io._open import decode, naming_faults, open_stored

_MAX_PIECE_BYTES = 2**26  # A file of larger pieces is better decoded once, whole.
_SCAN_BYTES = 2**23
_SLAB_BYTES = 2**27  # Kept of a stack whose chunks span several slices.

Convert = Callable[[Header, NDArray[Any], NDArray[Any] | None], Decoded]


def has_windows(stored: Stored, header: Header) -> bool:
    """Tell whether a file lies in pieces that are worth decoding one by one."""
    most = max(
        _MAX_PIECE_BYTES, bool(header.stack_axes) * math.prod(header.plane) * header.pixel_bytes
    )
    return stored.piece is not None and math.prod(stored.piece) * header.dtype.itemsize <= most


def split_key(key: Any, shape: tuple[int, ...]) -> tuple[Position, Window, Any]:
    """Part an index into slices, a window and bands. `shape` is the image's without its bands."""
    *parts, bands = (*(key if isinstance(key, tuple) else (key,)), *[slice(None)] * 5)[
        : len(shape) + 1
    ]
    spans: list[Any] = []
    for axis, (part, length) in enumerate(zip(parts, shape, strict=True)):
        if isinstance(part, slice) and part.step in (None, 1):
            spans.append(slice(*part.indices(length)[:2]))
        elif isinstance(part, int | np.integer) and axis < len(shape) - 2:
            spans.append(range(length)[part])
        else:
            raise TypeError("an image in a file takes slices, rows and columns with no step")
    return tuple(spans[:-2]), (spans[-2], spans[-1]), bands


class FileArray:
    """Stands in for an array: picking slices of a stack, or rows and columns, decodes them.

    It pickles, and threads can share it. `convert` turns the stored samples and mask of a window
    into upright values and their mask.
    """

    def __init__(self, path: Path, header: Header, convert: Convert) -> None:
        self.path, self.header, self.convert = path.absolute(), header, convert
        self._ahead: tuple[Index, Decoded] | None = None
        self._open: tuple[int, threading.Lock, AbstractContextManager[Stored], Stored] | None = None
        with open_stored(path, header.selection) as stored:
            self._piece = dict(zip(header.axes, stored.piece or header.shape, strict=True))
        self.piece_bytes = math.prod(stored.piece or header.shape) * header.dtype.itemsize
        self._stack = tuple(header.shape[header.axes.index(axis)] for axis in header.stack_axes)
        corner, _ = self.read(np.s_[0:1, 0:1], position=(0,) * len(self._stack))
        self.shape = self._stack + displayed_plane(header) + corner.shape[2:]
        self.dtype, self.ndim = corner.dtype, len(self.shape)
        self.close()

    def __getitem__(self, key: Any) -> NDArray[Any]:
        position, window, bands = split_key(key, self.shape[: len(self._stack) + 2])
        values, mask = self.read(window, position=position)
        if mask is not None:
            values = np.ma.array(values, mask=np.broadcast_to(~mask.T, values.T.shape).T)
        return values[..., bands] if self.ndim > len(self._stack) + 2 else values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        raise TypeError(f"{self.path} is read by windows; use texseg.tiled, or io.read_image")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ahead": None, "_open": None}

    def close(self) -> None:
        """Let go of the file, and of what was read ahead, until the next read."""
        self._ahead = self._open = None

    def read(
        self, window: Window, threads: int = 1, spare: int = 0, position: Position = ()
    ) -> Decoded:
        """Return a window's values and mask, keeping up to `spare` bytes for the next one."""
        header = self.header
        index, ahead = header.index(stored_window(header, window), position), self._ahead
        if not (ahead and all(map(_holds, ahead[0], index, strict=True))):
            self._ahead = ahead = None
            wider = self._widened(index, spare)
            ahead = wider, self._decode(wider, threads)
            self._ahead = ahead if wider != index else None
        held, (samples, mask) = ahead
        part = tuple(
            slice(s.start - h.start, s.stop - h.start) for s, h in zip(index, held, strict=True)
        )
        mask = (
            None
            if mask is None
            else mask[part[header.axes.index("Y")], part[header.axes.index("X")]]
        )
        values, mask = self.convert(header, samples[part], mask)
        kept = tuple(slice(None) if isinstance(at, slice) else 0 for at in position)
        return values[kept], None if mask is None else mask[kept]

    def scan(self) -> Iterator[Decoded]:
        """Read the whole image, a window after another."""
        height, width = displayed_plane(self.header)
        pixels = max(_SCAN_BYTES, 4 * self.piece_bytes) // self.header.pixel_bytes
        wide = width if self._piece["X"] >= self.header.plane[1] else min(width, math.isqrt(pixels))
        tall = max(pixels // wide, 1)
        for at, y, x in product(
            np.ndindex(self._stack), range(0, height, tall), range(0, width, wide)
        ):
            yield self.read(np.s_[y : min(y + tall, height), x : min(x + wide, width)], position=at)

    def is_all_grey(self) -> bool:
        """Tell whether some pixels count, and all of those have three equal bands."""
        verdicts = (
            is_grey(*window) for window in self.scan() if window[1] is None or window[1].any()
        )
        return (
            self.shape[len(self._stack) + 2 :] == (3,) and next(verdicts, False) and all(verdicts)
        )

    def _widened(self, index: Index, spare: int) -> Index:
        """Add what is decoded anyway: the further slices of a chunk, or the rest of a strip."""
        axis = next((a for a in self.header.stack_axes[::-1] if self._piece[a] > 1), "X")
        at, piece = self.header.axes.index(axis), self._piece[axis]
        span, length = index[at], self.header.shape[at]
        if axis == "X" and piece < length:
            return index
        nbytes = math.prod(s.stop - s.start for s in index) * self.header.dtype.itemsize
        reach = (spare if axis == "X" else _SLAB_BYTES) * (span.stop - span.start) // max(nbytes, 1)
        stop = max(span.stop, min(span.start + reach, (span.start // piece + 1) * piece, length))
        return (*index[:at], slice(span.start, stop), *index[at + 1 :])

    def _decode(self, index: Index, threads: int) -> Decoded:
        if not self._stack:
            with open_stored(self.path, self.header.selection) as stored:
                return decode(stored, index, threads)
        # A stack stays open, since opening it goes through all its pages. Dropping it closes it.
        kept = self._open
        if kept is None or kept[0] != os.getpid():
            opener = open_stored(self.path, self.header.selection)
            self._open = kept = os.getpid(), threading.Lock(), opener, opener.__enter__()
        with kept[1], naming_faults(self.path, self.header.format):
            return decode(kept[3], index, threads)


def _holds(outer: slice, inner: slice) -> bool:
    return bool(outer.start <= inner.start and inner.stop <= outer.stop)
