"""Fitted models of the default method, and their files."""

import os
from dataclasses import dataclass, field
from math import inf, isfinite
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._atomic import atomic_path
from texseg._context import new_context
from texseg._inputs import Image, check_flag, check_image, check_integer, check_number
from texseg._result import Result

MAX_MIN_SIZE = 2**40
MAX_FILE_BYTES = 2**26  # ten times the largest model


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Labels any number of images with the same ids. It is immutable, and it pickles.

    Get one from `TextureSegmenter.fit`, `Result.model` or `load_model`.

    Attributes
    ----------
    classes : tuple of int
        The ids, rising.
    dtype : numpy.dtype
    bands : int
        Those of the images that it was fitted to.
    scale : int
        The size of texture that it looks at, in pixels.
    min_size : int or None
        As in `TextureSegmenter`.
    grid, halo : int
        Unless `min_size` applies, a part of an image that starts at multiples of `grid` gets the
        labels of the whole, but for `halo` pixels along its cut edges.
    """

    classes: tuple[int, ...]
    dtype: np.dtype[Any]
    bands: int
    scale: int
    min_size: int | None
    grid: int = field(repr=False)
    halo: int = field(repr=False)
    _handle: Any = field(repr=False)

    @classmethod
    def _from_handle(cls, handle: Any) -> Self:
        return cls(**handle.describe(), _handle=handle)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read a model from the bytes of its file."""
        return cls._from_handle(_core.load_model(new_context(1), data))

    def to_bytes(self) -> bytes:
        """Return the bytes of the model's file."""
        return bytes(self._handle.save())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, which is replaced whole or not at all."""
        with atomic_path(path) as scratch:
            scratch.write_bytes(self.to_bytes())

    def predict(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        confidence: bool = False,
        value_range: tuple[float, float] | None = None,
        reject_unknown: bool = False,
        min_size: int | None = None,
        threads: int | None = None,
    ) -> Result:
        """Label an image with the model's classes.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array
            With the model's number of bands and, unless `value_range` is given, its dtype.
        mask : (H, W) bool array, optional
            True where pixels count.
        channel_axis : int, optional
            The axis of the bands; needed for more than four.
        confidence : bool
            Also give each pixel's confidence.
        value_range : (float, float), optional
            The image's values of black and white, such as ``(0, 1)``.
        reject_unknown : bool
            Give 0 to pixels unlike every class.
        min_size : int, optional
            In place of the model's; 1 keeps every region.
        threads : int, optional
            By default, one for each core that the process may use.

        Returns
        -------
        Result
        """
        check_flag("reject_unknown", reject_unknown)
        check_integer("min_size", min_size, 1, MAX_MIN_SIZE, optional=True)
        settings = {
            "min_size": min_size or 0,
            "reject_unknown": bool(reject_unknown),
            **range_fields(value_range),
        }
        checked, context = check_image(image, mask, channel_axis), new_context(threads)
        labels, certainty = new_outputs(checked, confidence)
        _core.predict(context, self._handle, checked, settings, labels, certainty)
        return Result._from_labels(
            context, checked, labels, self.classes[-1], confidence=certainty, model=self
        )


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or ``texseg fit`` wrote.

    Raises
    ------
    ValueError
        If the file is no model, or is cut, damaged or from a newer version.
    """
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES)
    try:
        return Model.from_bytes(data)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def range_fields(value_range: tuple[float, float] | None) -> dict[str, float]:
    """Check a range of values, and give it as the core's settings."""
    if value_range is None:
        return {"value_low": 0.0, "value_high": 0.0}
    if np.shape(value_range) != (2,):
        raise ValueError(f"value_range is {value_range!r}; it must be two numbers, (black, white)")
    for value in value_range:
        check_number("value_range", value, -inf, inf)
    low, high = map(float, value_range)
    if not (low < high and isfinite(high - low)):
        raise ValueError(f"value_range is {value_range!r}; it must rise, and be finite")
    return {"value_low": low, "value_high": high}


def new_outputs(
    image: Image, confidence: bool
) -> tuple[NDArray[np.uint16], NDArray[np.float32] | None]:
    """Allocate the labels and, if it is asked for, the confidence."""
    check_flag("confidence", confidence)
    return np.empty(image.shape, np.uint16), np.empty(
        image.shape, np.float32
    ) if confidence else None
