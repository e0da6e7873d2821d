"""Seeds and masks that are made a window at a time, so that none of full size is ever held."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from texseg.io._header import Window
from texseg.io._windows import split_key


class StandIn(ABC):
    """Is sliced as an array is. Its `note` says what it is made from, for the reading's line."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, note: str) -> None:
        self.shape, self.dtype, self.ndim, self.note = shape, np.dtype(dtype), len(shape), note

    @abstractmethod
    def draw(self, position: tuple[int, ...], window: Window, out: NDArray[Any]) -> None:
        """Put a window of one slice into `out`, which holds zeros."""

    def __getitem__(self, key: Any) -> NDArray[Any]:
        position, window, _ = split_key(key, self.shape)
        runs = [range(at.start, at.stop) if isinstance(at, slice) else [at] for at in position]
        out = np.zeros([*map(len, runs), *(span.stop - span.start for span in window)], self.dtype)
        for index, at in zip(np.ndindex(out.shape[:-2]), product(*runs), strict=True):
            if out.size:
                self.draw(at, window, out[index])
        return out[tuple(slice(None) if isinstance(at, slice) else 0 for at in position)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)


class Resized(StandIn):
    """Marks of another size than the image's. A pixel takes the value at its centre."""

    def __init__(self, marks: Any, plane: tuple[int, ...]) -> None:
        *stack, height, width = marks.shape
        super().__init__((*stack, *plane), marks.dtype, f"scaled from {width} x {height}")
        self._marks = marks

    def draw(self, position: tuple[int, ...], window: Window, out: NDArray[Any]) -> None:
        rows, columns = (
            (2 * np.arange(span.start, span.stop) + 1) * own // (2 * length)
            for span, own, length in zip(
                window, self._marks.shape[-2:], self.shape[-2:], strict=True
            )
        )
        spans = (slice(int(at[0]), int(at[-1]) + 1) for at in (rows, columns))
        if (part := self._marks[(*position, *spans)]).any():
            out[...] = part.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)


class SomeSlices(StandIn):
    """Seeds on some slices of a Z stack."""

    def __init__(self, slices: Mapping[int, Any], shape: tuple[int, ...]) -> None:
        super().__init__(shape, np.uint16, f"on {len(slices)} slice{'s' * (len(slices) > 1)}")
        self._slices = slices

    def draw(self, position: tuple[int, ...], window: Window, out: NDArray[Any]) -> None:
        if position[0] in self._slices:
            out[...] = self._slices[position[0]][window]
