"""The default method's features, as a value."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from texseg import _core
from texseg._context import new_context
from texseg._inputs import check_image
from texseg._texture import TextureSegmenter


class Grid(NamedTuple):
    """Features at the nodes of a regular grid, as `texseg_feature_grid` in texseg.h."""

    values: NDArray[np.float32 | np.int16]  # (z, y, x, features), with any strides
    quantum: float  # the unit of integer values, or 0
    step: tuple[float, float, float]  # in pixels
    weights: NDArray[np.float32] | None  # (z, y, x), packed
    mask: NDArray[np.uint8] | None  # (z, y, x), packed
    names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Features:
    """What the default method's classifier sees of an image. It is immutable, and it pickles.

    Each feature is held at its own resolution. ``numpy.asarray`` interpolates them all linearly
    at each pixel, and gives a new (H, W, F) float32 array, with zeros where pixels do not count.

    Attributes
    ----------
    names : tuple of str
        One for each of the F features.
    """

    _grids: tuple[Grid, ...]
    _valid: NDArray[np.bool_]
    _threads: int | None

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each feature, in the order of the array's last axis."""
        return tuple(name for grid in self._grids for name in grid.names)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("features are interpolated into a new array, so copy cannot be False")
        context = new_context(self._threads)
        out = np.empty((1, *self._valid.shape, len(self.names)), np.float32)
        start = 0
        for grid in self._grids:
            stop = start + len(grid.names)
            _core.upsample_grid(context, grid, self._valid, out[..., start:stop])
            start = stop
        return np.asarray(out[0], dtype)

    def __repr__(self) -> str:
        height, width = self._valid.shape
        return f"<Features: {height} x {width}, {len(self.names)} features>"


def extract_features(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    scale: float | None = None,
    ignore_brightness: bool = False,
    threads: int | None = None,
) -> Features:
    """Extract the default method's features, to look at or for a classifier of your own.

    Parameters
    ----------
    image, mask, channel_axis
        As in `TextureSegmenter.segment`.
    scale, ignore_brightness, threads
        As in `TextureSegmenter`.

    Returns
    -------
    Features
        Their scaling is chosen from this image, so those of two images are not comparable.

    Examples
    --------
    >>> features = extract_features(np.eye(40))
    >>> features.names[0]
    'luminance.mean'
    >>> np.asarray(features).shape == (40, 40, len(features.names))
    True
    """
    segmenter = TextureSegmenter(scale=scale, ignore_brightness=ignore_brightness, threads=threads)
    checked, context = check_image(image, mask, channel_axis), new_context(threads)
    grids = _core.extract_features(context, checked, segmenter._settings())
    return Features(
        _grids=tuple(Grid(**fields) for fields in grids),
        _valid=_core.valid_pixels(context, checked),
        _threads=threads,
    )
