"""Second-order statistics, and textures that share them (Spann 1985, sections 2.2.4 and 2.3)."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import fft

from texseg._inputs import check_choice, check_image
from texseg.synth._checks import Rng

_PLANE = (0, 1)


def periodogram(image: ArrayLike, *, channel_axis: int | None = None) -> NDArray[np.float64]:
    """Estimate the power spectrum of each band (equation 2.26).

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
        Its mean is kept, and appears at frequency zero.
    channel_axis : int, optional
        The axis of the bands; needed if it is not the last or there are over four.

    Returns
    -------
    float64 array of the image's shape
        In the order of `numpy.fft.fft2`. Its mean is the image's mean square.
    """
    bands = _as_bands(image, channel_axis)
    spectrum = fft.fft2(bands, axes=_PLANE, norm="ortho")
    return _like(image, spectrum.real**2 + spectrum.imag**2, channel_axis)


def autocorrelation(
    image: ArrayLike, *, circular: bool = True, channel_axis: int | None = None
) -> NDArray[np.float64]:
    """Estimate the autocorrelation of each band.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
        Subtract its mean first to get the autocovariance.
    circular : bool
        Treat the image as periodic (equation 2.24), which gives the inverse transform of the
        periodogram. Otherwise it is zero outside, which gives the biased estimate (2.22).
    channel_axis : int, optional

    Returns
    -------
    float64 array
        Entry ``[dy, dx]`` is that lag, and negative indices are negative lags. It has the image's
        size if circular, and otherwise (2H - 1, 2W - 1).
    """
    bands = _as_bands(image, channel_axis)
    height, width = bands.shape[:2]
    size = (height, width) if circular else (2 * height - 1, 2 * width - 1)
    spectrum = fft.rfft2(bands, size, axes=_PLANE)
    power = (spectrum.real**2 + spectrum.imag**2) / (height * width)
    return _like(image, fft.irfft2(power, size, axes=_PLANE), channel_axis)


def randomize_phase(
    image: ArrayLike,
    *,
    distribution: Literal["uniform", "two-point"] = "uniform",
    channel_axis: int | None = None,
    rng: Rng = None,
) -> NDArray[np.float64]:
    """Draw a new texture with the same amplitude spectrum and the same mean (section 2.3.2).

    One random phase is added at each frequency, the same in every band, so the bands stay
    correlated as they were. Edges and other local structure are lost.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
    distribution : {"uniform", "two-point"}
        Of the added phase: any angle, or one of 0 and π.
    channel_axis : int, optional
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    float64 array of the image's shape
        It is not clipped to the image's range.
    """
    check_choice("distribution", distribution, ("uniform", "two-point"))
    bands = _as_bands(image, channel_axis)
    height, width = bands.shape[:2]
    # The transform of real noise has uniform phases, with the symmetry that a real image needs.
    noise = fft.rfft2(np.random.default_rng(rng).standard_normal((height, width)))
    turn = noise / np.abs(noise) if distribution == "uniform" else np.sign(noise.real)
    # Frequencies that are their own opposites, the mean among them, must stay as they are.
    rows, columns = ([0] if side % 2 else [0, side // 2] for side in (height, width))
    turn[np.ix_(rows, columns)] = 1
    spectrum = fft.rfft2(bands, axes=_PLANE) * turn[..., None]
    return _like(image, fft.irfft2(spectrum, (height, width), axes=_PLANE), channel_axis)


def _as_bands(image: ArrayLike, channel_axis: int | None) -> NDArray[np.float64]:
    pixels, mask = check_image(image, None, channel_axis)
    if mask is not None or not np.isfinite(pixels).all():
        raise ValueError("image has masked, NaN or infinite pixels; a spectrum needs every pixel")
    return pixels.astype(np.float64, copy=False)


def _like(image: ArrayLike, bands: NDArray[Any], channel_axis: int | None) -> NDArray[np.float64]:
    """Put the bands back where the image had them."""
    if np.ndim(image) == 2:
        return bands[..., 0]
    return np.moveaxis(bands, 2, -1 if channel_axis is None else channel_axis)
