"""Spann's quadtree method, and quadtree smoothing alone.

References
----------
M. Spann, Texture Description and Segmentation in Image Processing, PhD thesis, Aston, 1985.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._context import check_threads, new_context
from texseg._inputs import check_choice, check_image, check_integer, check_number, check_seeds
from texseg._result import Result

__all__ = ["QuadtreeResult", "QuadtreeSegmenter", "build"]

MAX_HEIGHT = 12
MAX_CLASSES = 256
MAX_OCTAVES = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class QuadtreeResult(Result):
    """A `Result` of the quadtree method.

    Attributes
    ----------
    class_features : (n_classes, n_features) float64 array
        Each class's mean feature vector, in the image's units, band by band. Texture features are
        in the order of `texseg.filters.ProlateBank`.
    height : int
        The level that was clustered.
    window : float
        The clustering radius that gave the classes.
    levels : tuple of uint16 arrays, or None
        With ``keep_levels=True``, the labels of levels 0 to `height`. Above level 0, masked nodes
        carry a class too, and a class that vanished on the way down is 0.
    """

    class_features: NDArray[np.float64]
    height: int
    window: float
    levels: tuple[NDArray[np.uint16], ...] | None = None

    def strip(self, level: int) -> NDArray[np.bool_]:
        """Mark the nodes of a level that were classified afresh (equation 3.44)."""
        if self.levels is None:
            raise ValueError("strip needs the levels: pass keep_levels=True to segment")
        check_integer("level", level, 0, self.height)
        rows, columns = self.levels[level].shape
        if level == self.height:
            return np.zeros((rows, columns), bool)
        padded = np.pad(self.levels[level + 1], 1, mode="edge")
        around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
        border = np.asarray(np.ptp(around, axis=(2, 3)) > 0)
        return border.repeat(2, axis=0).repeat(2, axis=1)[:rows, :columns]


@dataclass(frozen=True, kw_only=True)
class QuadtreeSegmenter:
    """Find classes at the top of a quadtree, then bring their boundaries back down.

    Parameters
    ----------
    features : {"texture", "intensity", "mean_variance"}
        What tells classes apart: the prolate filter bank, the bands as they are, or each band's
        local mean and contrast.
    n_classes : int, optional
        How many classes to make. By default the count is found.
    height : int, optional
        The level that is clustered, whose nodes are 2**height pixels wide. Regions must be two
        nodes wide. By default 4: less for a small image, and more for a coarse texture or added
        octaves.
    window : float, optional
        The clustering radius, in standard deviations of the top nodes' noise. By default it grows
        until the classes settle.
    stop_level : int
        The lowest level at which boundaries are estimated. Below it they are interpolated.
    compactness : float
        The least compactness (d) of a thin region; a disc has 2.51. 0 keeps every region.
    octaves : int
        How many octaves the texture features span, with seven features each.
    threads : int, optional
        By default, one for each core that the process may use.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(size=(256, 256))
    >>> image[:, 100:] += 1
    >>> QuadtreeSegmenter(features="intensity").segment(image).n_classes
    2
    """

    features: Literal["texture", "intensity", "mean_variance"] = "texture"
    n_classes: int | None = None
    height: int | None = None
    window: float | None = None
    stop_level: int = 0
    compactness: float = 1.5
    octaves: int = 2
    threads: int | None = None

    def __post_init__(self) -> None:
        check_choice("features", self.features, _core.QUADTREE_FEATURES)
        check_integer("n_classes", self.n_classes, 1, MAX_CLASSES, optional=True)
        check_integer("height", self.height, 0, MAX_HEIGHT, optional=True)
        check_number("window", self.window, 0.001, 1e9, optional=True)
        check_integer("stop_level", self.stop_level, 0, MAX_HEIGHT)
        check_number("compactness", self.compactness, 0, 2.51)
        check_integer("octaves", self.octaves, 1, MAX_OCTAVES)
        check_threads(self.threads)

    def segment(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        keep_levels: bool = False,
    ) -> QuadtreeResult:
        """Segment an image.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array
        mask : (H, W) array, optional
            True where pixels count.
        channel_axis : int, optional
            The axis of the bands. Needed if it is not the last, or if there are more than four.
        keep_levels : bool
            Whether the result holds the labels of every level.

        Returns
        -------
        QuadtreeResult
        """
        checked, context = check_image(image, mask, channel_axis), new_context(self.threads)
        labels, features, upper, height, window = _core.quadtree_segment(
            context, checked, self, keep_levels
        )
        return QuadtreeResult._from_labels(
            context,
            checked,
            labels,
            class_features=features,
            height=height,
            window=window,
            levels=None if upper is None else (labels, *upper),
        )

    def refine(
        self,
        image: ArrayLike,
        coarse: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
    ) -> Result:
        """Bring your own coarse labels down to full resolution, by boundary estimation alone.

        Parameters
        ----------
        image, mask, channel_axis
            As for `segment`.
        coarse : integer array
            Ids from 1 to 256, in the shape of a level of the image's quadtree, such as that of
            ``image[::16, ::16]``. The result keeps them.

        Returns
        -------
        Result
        """
        checked, context = check_image(image, mask, channel_axis), new_context(self.threads)
        rows, columns = checked.shape
        shapes = [(-(-rows >> k), -(-columns >> k)) for k in range(MAX_HEIGHT + 1)]
        if np.shape(coarse) not in shapes:
            raise ValueError(
                f"coarse has shape {np.shape(coarse)}; it must be that of a quadtree level, "
                f"such as {shapes[3]} or {shapes[4]}"
            )
        height = shapes.index(np.shape(coarse))  # type: ignore[arg-type]
        ids = check_seeds(coarse, shapes[height], "coarse")
        labels = _core.quadtree_refine(context, checked, replace(self, height=height), ids)
        return Result._from_labels(context, checked, labels)


def build(
    image: ArrayLike,
    height: int = 4,
    *,
    channel_axis: int | None = None,
    threads: int | None = None,
) -> list[NDArray[Any]]:
    """Average an image up a quadtree (equation 3.2).

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
        Pixels that do not count, such as NaN, are filled from valid ones nearby.
    height : int
    channel_axis, threads : int, optional

    Returns
    -------
    list of arrays
        Levels 0 to `height`, with bands last. Level 0 is a view of the image; the others are
        float64, each with half the sides of the one before, rounded up.
    """
    check_integer("height", height, 0, MAX_HEIGHT)
    checked = check_image(image, None, channel_axis)
    levels = [checked.pixels, *_core.quadtree_build(new_context(threads), checked, height)]
    return [level[:, :, 0] for level in levels] if np.ndim(image) == 2 else levels
