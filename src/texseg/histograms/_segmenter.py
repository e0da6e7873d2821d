"""The spectral histogram method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._context import check_threads, new_context
from texseg._inputs import (
    check_flag,
    check_image,
    check_integer,
    check_number,
    check_seeds,
    real_array,
)
from texseg._result import Result
from texseg.histograms._filters import Filter, check_filters, default_filters
from texseg.histograms._responses import MAX_BINS, check_window

MAX_REGIONS = 255
SMALLEST_WINDOW = 9
USUAL_WINDOW = 29


class EnergyTerms(NamedTuple):
    """The four sums of equation 2, to weigh as you wish.

    Attributes
    ----------
    misfit : float
        Over labelled pixels, the distance from the local histogram to the region's.
    separation : float
        Over ordered pairs of regions, the distance between their histograms.
    boundary : float
        Over regions, the length of the boundary in pixel sides.
    area : float
        The labelled pixels.
    """

    misfit: float
    separation: float
    boundary: float
    area: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HistogramResult(Result):
    """A `Result` of the spectral histogram method. Its arrays follow the order of `classes`.

    Attributes
    ----------
    histograms : (n_classes, n_filters, bins) float64 array
        The spectral histogram of each class's pixels.
    filters : tuple of Filter
    edges : (n_filters, bins - 1) float64 array
        The responses that part the bins.
    seed_points : (n_classes, 2) int array
        The row and column of each class's chosen seed, or of its first given one.
    thresholds : (n_classes,) float64 array
        The distance (T_i) within which a window surely belongs to the class.
    energy : float
        Equation 2, with λ_R = λ_F = 1 and `smoothness` as λ_Γ.
    energy_terms : EnergyTerms
    window : int
        The side of the window that was used.
    """

    histograms: NDArray[np.float64]
    filters: tuple[Filter, ...]
    edges: NDArray[np.float64]
    seed_points: NDArray[np.intp]
    thresholds: NDArray[np.float64]
    energy: float
    energy_terms: EnergyTerms
    window: int


@dataclass(frozen=True, kw_only=True)
class SpectralHistogramSegmenter:
    """Grow regions from seeds by the histograms of filter responses round each pixel.

    Pixels that fit no region stay 0, so one seed cuts out a region of interest.

    Parameters
    ----------
    n_classes : int, optional
        How many classes to make. By default the count is found, or given by the seeds.
    window : int, optional
        The odd side, in pixels, of the window that a histogram is taken over (W(s)). It should
        span a few repeats of the texture. By default 29, or up to 57 for a coarse texture if
        neither seeds nor `seed_window` are given.
    assign_all : bool
        Whether every pixel gets a class, leaving no background.
    localize : bool
        Whether boundaries are refined by template matching.
    smoothness : float
        How much the neighbours' labels count against a window's own histogram (λ_Γ), 0 to 1.
    growth : float
        How far past its threshold a region grows into the background (λ_B), as a factor.
    bins : int
        How many bins each filter's histogram has.
    filters : list of Filter or of two-dimensional arrays, optional
        By default, `default_filters`.
    seed_window : int, optional
        The larger window that judges where a texture is even enough for a seed (W(a)). By default
        half as large again as `window`.
    scale_weight : float
        The weight, in that judgement, of the larger window against its corners (λ_A).
    novelty_weight : float
        The weight of being unlike the seeds chosen so far against being even (λ_C).
    seed_threshold : float
        The most unevenness that a seed may have (T_A), 0 to 2.
    threads : int, optional
        By default, one for each core that the process may use.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(size=(128, 128))
    >>> image[:, 64:] *= 4
    >>> SpectralHistogramSegmenter().segment(image, points=[(64, 32), (64, 96)]).n_classes
    2
    """

    n_classes: int | None = None
    window: int | None = None
    assign_all: bool = False
    localize: bool = True
    smoothness: float = 0.6
    growth: float = 3.0
    bins: int = 11
    filters: Sequence[Filter | ArrayLike] | None = None
    seed_window: int | None = None
    scale_weight: float = 0.2
    novelty_weight: float = 0.1
    seed_threshold: float = 0.4
    threads: int | None = None

    def __post_init__(self) -> None:
        check_integer("n_classes", self.n_classes, 1, MAX_REGIONS, optional=True)
        if self.window is not None:
            check_window("window", self.window, SMALLEST_WINDOW)
        check_flag("assign_all", self.assign_all)
        check_flag("localize", self.localize)
        for name in ("smoothness", "scale_weight", "novelty_weight"):
            check_number(name, getattr(self, name), 0, 1)
        check_number("growth", self.growth, 1, 1e6)
        check_integer("bins", self.bins, 2, MAX_BINS)
        check_number("seed_threshold", self.seed_threshold, 0, 2)
        check_threads(self.threads)
        if self.seed_window is not None:
            check_window("seed_window", self.seed_window, self.window or USUAL_WINDOW)
        if self.filters is not None:
            object.__setattr__(self, "filters", check_filters(self.filters))

    def segment(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        seeds: ArrayLike | None = None,
        points: ArrayLike | None = None,
        channel_axis: int | None = None,
    ) -> HistogramResult:
        """Segment an image, from given seeds or from ones that it chooses.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array
        mask : (H, W) array, optional
            True where pixels count.
        seeds : (H, W) integer array, optional
            Up to 255 class ids, which the result keeps, and 0 where unmarked.
        points : (n, 2) integer array, optional
            Seeds as (row, column) pairs instead, for classes 1 to n.
        channel_axis : int, optional
            The axis of the bands. Needed if it is not the last, or if there are more than four.

        Returns
        -------
        HistogramResult
        """
        checked, context = check_image(image, mask, channel_axis), new_context(self.threads)
        if seeds is not None and points is not None:
            raise ValueError("seeds and points are both given; pass one or the other")
        marks = None if seeds is None else check_seeds(seeds, checked.shape)
        if points is not None:
            marks = _mark_points(points, checked.shape)
        bank = (
            default_filters(checked.bands) if self.filters is None else check_filters(self.filters)
        )
        labels, regions, histograms, edges, sums, window = _core.histogram_segment(
            context, checked, marks, self, bank
        )
        terms = EnergyTerms(*sums)
        places = [(region["seed_y"], region["seed_x"]) for region in regions]
        return HistogramResult._from_labels(
            context,
            checked,
            labels,
            histograms=histograms,
            filters=bank,
            edges=edges,
            seed_points=np.array(places, np.intp).reshape(-1, 2),
            thresholds=np.array([region["threshold"] for region in regions]),
            energy=terms.misfit - terms.separation + self.smoothness * terms.boundary - terms.area,
            energy_terms=terms,
            window=window,
        )


def _mark_points(points: ArrayLike, shape: tuple[int, int]) -> NDArray[np.uint16]:
    places = real_array("points", points)
    if places.ndim != 2 or places.shape[1] != 2 or not 1 <= len(places) <= MAX_REGIONS:
        raise ValueError(
            f"points has shape {places.shape}; it must be 1 to {MAX_REGIONS} (row, column) pairs"
        )
    marks = np.zeros(shape, np.uint16)
    for number, place in enumerate(np.rint(places.astype(float)), 1):
        if not ((place >= 0) & (place < shape)).all():
            raise ValueError(f"points holds {place.tolist()}, outside the image's {shape}")
        at = tuple(place.astype(int))
        if marks[at]:
            raise ValueError(f"points holds {place.tolist()} twice")
        marks[at] = number
    return marks
