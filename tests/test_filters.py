import numpy as np
import pytest
from oracles import quadtree as oracle

from texseg.filters import ProlateBank


@pytest.mark.parametrize("octave", [1, 2, 3, 5])
def test_kernels_are_built_from_slepian_sequences(octave):
    kernels = ProlateBank(octaves=octave).kernels()[-7:]
    np.testing.assert_allclose(kernels, oracle.kernels(octave, 8 * 2**octave - 1), atol=1e-9)


@pytest.mark.parametrize("shape", [(70, 301), (5, 9), (1, 1), (150, 3)])
def test_features_match_convolution(shape):
    image = np.random.default_rng(0).normal(50, 9, shape)
    expected = [plane for k in (1, 2) for plane in oracle.octave_features(image, k, 0)]
    features = ProlateBank().features(image)
    np.testing.assert_allclose(features, np.stack(expected, -1), rtol=1e-5, atol=1e-3)


def test_bands_are_filtered_apart():
    image = np.random.default_rng(0).normal([0, 100, -7], [1, 5, 2], (40, 40, 3))
    expected = np.dstack([ProlateBank().features(image[:, :, band]) for band in range(3)])
    np.testing.assert_allclose(ProlateBank().features(image), expected, rtol=1e-5, atol=1e-4)


def test_noise_gains_are_equal_and_constants_are_ignored():
    bank = ProlateBank(octaves=3)
    responses = bank.frequency_responses((128, 128))
    np.testing.assert_allclose((responses**2).mean(axis=(1, 2)), 1)
    np.testing.assert_allclose(responses[~bank.low_pass, 0, 0], 0, atol=1e-9)


def test_each_filter_answers_most_to_its_centre_frequency():
    bank = ProlateBank()
    rows, columns = np.indices((96, 96))
    for index in np.flatnonzero(~bank.low_pass):
        across, down = bank.centres[index]
        features = bank.features(np.cos(across * columns + down * rows))[48, 48]
        assert np.where(bank.low_pass, 0, features).argmax() == index
