"""Spectral histograms of windows and regions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._context import new_context
from texseg._inputs import check_image, check_integer, check_mask, real_array
from texseg.histograms._filters import Filter, check_filters, default_filters

MAX_BINS = 64
MAX_WINDOW = 255


def check_window(name: str, window: Any, least: int) -> None:
    check_integer(name, window, least, MAX_WINDOW)
    if window % 2 == 0:
        raise ValueError(f"{name} is {window}; it must be odd, so that it has a centre")


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """An image's filter responses, sorted into bins by `bin_responses`.

    A spectral histogram is an (n_filters, bins) array whose rows sum to 1. It counts no masked
    pixel and none beyond the image; with no pixel to count it is all zeros.

    Attributes
    ----------
    codes : (n_filters, H, W) uint8 array
        Each response's bin, or 255 where the pixel does not count.
    edges : (n_filters, bins - 1) float64 array
        The responses that part the bins. The outer bins are open.
    filters : tuple of Filter
    threads : int or None
    """

    codes: NDArray[np.uint8]
    edges: NDArray[np.float64]
    filters: tuple[Filter, ...]
    threads: int | None = None

    @property
    def bins(self) -> int:
        """How many bins each filter has."""
        return self.edges.shape[1] + 1

    def window(self, row: int, column: int, window: int = 29) -> NDArray[np.float64]:
        """Return the spectral histogram of the odd square `window` centred on a pixel."""
        check_integer("row", row, 0, self.codes.shape[1] - 1)
        check_integer("column", column, 0, self.codes.shape[2] - 1)
        check_window("window", window, 1)
        rows, columns = (
            slice(max(int(at) - window // 2, 0), int(at) + window // 2 + 1) for at in (row, column)
        )
        codes = np.ascontiguousarray(self.codes[:, rows, columns])
        return self._count(codes, np.ones(codes.shape[1:], bool))

    def region(self, mask: ArrayLike | None = None) -> NDArray[np.float64]:
        """Return the spectral histogram of the pixels where `mask` is True, or of them all."""
        shape = self.codes.shape[1:]
        return self._count(
            self.codes, np.ones(shape, bool) if mask is None else check_mask(mask, shape)
        )

    def dense(self, window: int = 29, *, stride: int = 1) -> NDArray[np.float32]:
        """Return the spectral histograms of the windows centred on ``image[::stride, ::stride]``.

        Returns
        -------
        (ceil(H / stride), ceil(W / stride), n_filters, bins) float32 array
            The time taken does not depend on `window`.
        """
        check_window("window", window, 1)
        check_integer("stride", stride, 1, 2**31 - 1)
        context = new_context(self.threads)
        planes = _core.sliding_histograms(context, self.codes, self.bins, window, stride)
        return np.moveaxis(planes, 0, 2)

    def _count(self, codes: NDArray[np.uint8], inside: NDArray[np.bool_]) -> NDArray[np.float64]:
        labels = inside.astype(np.uint16, order="C")
        return _core.region_histogram(new_context(self.threads), codes, self.bins, labels)


def bin_responses(
    image: ArrayLike,
    *,
    filters: Iterable[Filter | ArrayLike] | None = None,
    bins: int | ArrayLike = 11,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    threads: int | None = None,
) -> Responses:
    """Filter an image and sort the responses into bins, ready for histograms.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
    filters : list of Filter or of two-dimensional arrays, optional
        By default, `default_filters`.
    bins : int or (n_filters, bins - 1) array
        How many bins to fit to this image, or their edges. To compare two images, pass the `edges`
        of the first.
    mask : (H, W) array, optional
    channel_axis, threads : int, optional

    Returns
    -------
    Responses

    Examples
    --------
    >>> responses = bin_responses(np.random.default_rng(0).random((64, 64)))
    >>> responses.dense(15, stride=4).shape
    (16, 16, 9, 11)
    """
    checked = check_image(image, mask, channel_axis)
    bank = default_filters(checked.bands) if filters is None else check_filters(filters)
    given = None
    if np.ndim(bins):
        given = real_array("bins", bins).astype(np.float64, order="C")
        if given.ndim != 2 or len(given) != len(bank):
            raise ValueError(f"bins has shape {given.shape}; edges must be ({len(bank)}, bins - 1)")
        bins = given.shape[1] + 1
    check_integer("bins", bins, 2, MAX_BINS)
    codes, edges = _core.bin_responses(new_context(threads), checked, bank, cast(int, bins), given)
    codes.flags.writeable = edges.flags.writeable = False
    return Responses(codes, edges, bank, threads)


def chi_squared(first: ArrayLike, second: ArrayLike) -> NDArray[np.floating[Any]]:
    """Return the χ² distance between spectral histograms, from 0 to 2.

    It is the mean over filters of the sum over bins of (a - b)² / (a + b).

    Parameters
    ----------
    first, second : (..., n_filters, bins) arrays
        Leading axes broadcast.
    """
    a, b = real_array("first", first), real_array("second", second)
    if a.ndim < 2 or a.shape[-2:] != b.shape[-2:]:
        raise ValueError(
            f"first and second have shapes {a.shape} and {b.shape}; both must end in "
            "(n_filters, bins)"
        )
    terms = np.subtract(a, b, dtype=np.result_type(a, b, np.float32)) ** 2
    totals = np.add(a, b, dtype=terms.dtype)
    np.divide(terms, totals, out=terms, where=totals != 0)
    return terms.sum(axis=-1).mean(axis=-1)
