"""Textures of filtered impulse noise (Spann 1985, section 2.4.1)."""

import numpy as np
from numpy.typing import NDArray

from texseg._inputs import check_number
from texseg.synth._checks import MAX_LENGTH, Rng, Shape, as_shape


def impulse_texture(
    shape: Shape,
    *,
    rate: float = 0.1,
    width: float = 4.0,
    eccentricity: float = 1.0,
    direction: float = 0.0,
    mean: float = 128.0,
    std: float = 32.0,
    rng: Rng = None,
) -> NDArray[np.float64]:
    """Scatter elliptical Gaussian grains at random. The texture tiles without a seam.

    Parameters
    ----------
    shape : int or (int, int)
    rate : float
        The chance that a pixel holds a grain (R). Sparse grains stay distinct; dense ones merge.
    width : float
        A grain's width in pixels, between the points where it falls to a tenth (wL).
    eccentricity : float
        A grain's length over its width (e), at least 1.
    direction : float
        The angle of the long axis (d), in degrees anticlockwise from the horizontal.
    mean, std : float
        The mean and standard deviation that the texture is scaled to.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) float64 array
    """
    shape = as_shape(shape)
    check_number("rate", rate, 0, 1)
    check_number("width", width, 0.01, MAX_LENGTH)
    check_number("eccentricity", eccentricity, 1, MAX_LENGTH)
    check_number("direction", direction, -360, 360)
    down, right = np.ix_(*(np.fft.fftfreq(side, 1 / side) for side in shape))
    cos, sin = np.cos(np.radians(direction)), np.sin(np.radians(direction))
    along, across = right * cos - down * sin, right * sin + down * cos
    grain = 0.1 ** ((across**2 + (along / eccentricity) ** 2) * (2 / width) ** 2)
    impulses = np.random.default_rng(rng).random(shape) < rate
    texture = np.fft.irfft2(np.fft.rfft2(impulses) * np.fft.rfft2(grain), shape)
    return rescale(texture, mean, std)


def rescale(texture: NDArray[np.float64], mean: float, std: float) -> NDArray[np.float64]:
    """Give a texture a mean and, unless it is flat, a standard deviation."""
    check_number("mean", mean, -1e30, 1e30)
    check_number("std", std, 0, 1e30)
    deviation = texture.std()
    gain = std / deviation if deviation > 1e-9 * np.abs(texture).max() else 0.0
    return np.asarray((texture - texture.mean()) * gain + mean)
