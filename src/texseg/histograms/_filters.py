"""Descriptions of filters. The core builds and applies them."""

from collections.abc import Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from texseg import _core
from texseg._inputs import MAX_BANDS, check_choice, check_integer, check_number, real_array

MAX_FILTERS = 64
MAX_KERNEL_SIDE = 255


@dataclass(frozen=True)
class Filter:
    """One filter, as made by `intensity`, `gradient`, `laplacian`, `gabor` or `kernel`.

    Attributes
    ----------
    kind : str
    tone : int
        What is filtered. Tone 0 is the mean of the bands, and tone k is the k-th cosine across
        them. For RGB, tone 1 is red against blue and tone 2 is both against green.
    scale : float
        In pixels.
    angle : float
        In degrees, anticlockwise from the horizontal.
    weights : tuple of tuples
        A kernel's rows.
    """

    kind: str
    tone: int = 0
    scale: float = 0.0
    angle: float = 0.0
    weights: tuple[tuple[float, ...], ...] = ()

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, _core.FILTER_KINDS)
        check_integer("tone", self.tone, 0, MAX_BANDS - 1)
        check_number("angle", self.angle, -360, 360)


def intensity(*, tone: int = 0) -> Filter:
    """Take a tone as it is."""
    return Filter("intensity", tone)


def gradient(angle: float = 0.0, *, tone: int = 0) -> Filter:
    """Take the difference between neighbouring pixels, along `angle` degrees."""
    return Filter("gradient", tone, angle=angle)


def laplacian(sigma: float, *, tone: int = 0) -> Filter:
    """Take the Laplacian of a Gaussian of `sigma` pixels."""
    check_number("sigma", sigma, 0.5, 40)
    return Filter("laplacian", tone, sigma)


def gabor(wavelength: float, angle: float = 0.0, *, tone: int = 0) -> Filter:
    """Take an even Gabor filter, whose wave of `wavelength` pixels runs along `angle` degrees."""
    check_number("wavelength", wavelength, 2, 120)
    return Filter("gabor", tone, wavelength, angle)


def kernel(weights: ArrayLike, *, tone: int = 0) -> Filter:
    """Convolve with your own two-dimensional `weights`, as ``scipy.ndimage.convolve`` does."""
    array = real_array("weights", weights).astype(float)
    if array.ndim != 2 or array.size == 0 or max(array.shape) > MAX_KERNEL_SIDE:
        raise ValueError(
            f"weights has shape {array.shape}; it must have two axes of 1 to {MAX_KERNEL_SIDE}"
        )
    return Filter("kernel", tone, weights=tuple(map(tuple, array.tolist())))


def default_filters(bands: int = 1) -> tuple[Filter, ...]:
    """Return the default bank for an image with so many bands.

    It has the intensity, two gradients, two Laplacians and four Gabor filters of tone 0, and the
    intensity of up to seven more tones.
    """
    check_integer("bands", bands, 1, MAX_BANDS)
    return tuple(Filter(*fields) for fields in _core.default_filters(bands))


def check_filters(filters: Iterable[Filter | ArrayLike]) -> tuple[Filter, ...]:
    """Check a bank, in which a plain array stands for its `kernel`."""
    if isinstance(filters, str) or not isinstance(filters, Iterable):
        raise TypeError(f"filters is {filters!r}; it must be a list of filters or of kernels")
    bank = tuple(item if isinstance(item, Filter) else kernel(item) for item in filters)
    if not 1 <= len(bank) <= MAX_FILTERS:
        raise ValueError(f"filters holds {len(bank)} filters; it must hold 1 to {MAX_FILTERS}")
    return bank
