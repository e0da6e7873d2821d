"""Textures of band-pass noise, and whole images rebuilt from them (Spann 1985, 6.3.1 and 6.3.2)."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.ndimage import find_objects
lazy from scipy.signal import fftconvolve

from texseg._inputs import check_integer
from texseg.filters import ProlateBank
from texseg.quadtree import MAX_OCTAVES, QuadtreeResult
from texseg.synth._checks import Rng, Shape, as_shape
from texseg.synth._textures import rescale

_REGIONS = 6
_CORRECTIONS = 30


def bandpass_texture(
    shape: Shape,
    region: int,
    *,
    octave: int = 1,
    mean: float = 128.0,
    std: float = 32.0,
    rng: Rng = None,
) -> NDArray[np.float64]:
    """Pass white noise through the symmetric form of one prolate filter (equation 6.15).

    Parameters
    ----------
    shape : int or (int, int)
    region : int
        Which of an octave's six filters, from 1, in the order of `texseg.filters.ProlateBank`.
    octave : int
        1 is the finest (H), 2 the next (G), and so on.
    mean, std : float
        The mean and standard deviation that the texture is scaled to.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) float64 array
    """
    check_integer("region", region, 1, _REGIONS)
    check_integer("octave", octave, 1, MAX_OCTAVES)
    kernel = _symmetric_kernels(ProlateBank(octaves=octave))[(octave - 1) * _REGIONS + region - 1]
    noise = np.random.default_rng(rng).standard_normal(np.add(as_shape(shape), len(kernel) - 1))
    return rescale(fftconvolve(noise, kernel, "valid"), mean, std)


def resynthesize(result: QuadtreeResult, *, rng: Rng = None) -> NDArray[np.float64]:
    """Draw a new image from nothing but a segmentation's labels and class means (equation 6.18).

    Each class is filled with noise that has its mean value, and its mean envelope in every
    band-pass filter. One noise field serves all bands, so the texture has no colour of its own.

    Parameters
    ----------
    result : QuadtreeResult
        From ``QuadtreeSegmenter(features="texture")``.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) or (H, W, bands) float64 array
        NaN where the result has no label.
    """
    if not isinstance(result, QuadtreeResult) or result.n_classes == 0:
        raise ValueError(f"result is {result!r}; it must be a quadtree result with some class")
    means = np.array([summary.mean for summary in result.summary()])
    features = result.class_features.reshape(*means.shape, -1)
    octaves, remainder = divmod(features.shape[2], _REGIONS + 1)
    if remainder:
        raise ValueError('result has no filter outputs; segment with features="texture"')
    bank = ProlateBank(octaves=octaves)
    weights = _weights(bank, features[..., ~bank.low_pass])
    kernels = _symmetric_kernels(bank)

    labels, margin = result.labels, kernels.shape[1] - 1
    noise = np.random.default_rng(rng).standard_normal(np.add(labels.shape, margin))
    image = np.full((*labels.shape, means.shape[1]), np.nan)
    for index, (rows, columns) in enumerate(find_objects(labels)):
        source = noise[rows.start : rows.stop + margin, columns.start : columns.stop + margin]
        inside = labels[rows, columns] == index + 1
        for band, kernel in enumerate(np.tensordot(weights[index], kernels, 1)):
            texture = fftconvolve(source, kernel, "valid") + means[index, band]
            np.copyto(image[rows, columns, band], texture, where=inside)
    return image if image.shape[2] > 1 else image[..., 0]


def _symmetric_kernels(bank: ProlateBank) -> NDArray[np.float64]:
    """Return the real kernel of each band-pass filter, all padded to one size."""
    kernels = bank.kernels()
    padded = [np.pad(2 * kernel.real, (len(kernels[-1]) - len(kernel)) // 2) for kernel in kernels]
    return np.stack(padded)[~bank.low_pass]


def _weights(bank: ProlateBank, envelopes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the filter weights that give unit noise some (classes, bands, filters) envelopes."""
    side = 16 * 2**bank.octaves
    responses = bank.frequency_responses((side, side))[~bank.low_pass]
    mirrored = np.roll(responses[:, ::-1, ::-1], 1, axis=(1, 2))
    symmetric, gains = (a.reshape(len(a), -1) for a in (responses + mirrored, responses**2))
    weights = 2 * envelopes / np.sqrt(np.pi * np.mean(gains**2, axis=1))  # Equation 6.30.
    # That takes the filters for disjoint. Cut to a finite size they overlap, so each also hears
    # its neighbours, and the weights must be corrected by what they would really give.
    for _ in range(_CORRECTIONS):
        for row in range(len(weights)):
            power = (weights[row] @ symmetric) ** 2 @ gains.T / side**2
            expected = np.sqrt(np.pi / 4 * power)  # The mean of a Rayleigh variable.
            weights[row] *= envelopes[row] / np.where(expected > 0, expected, 1)
    return np.asarray(weights)
