import numpy as np
import pytest

from texseg import synth

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 7), np.uint8)


def test_autocorrelation_matches_its_defining_sums():
    image = IMAGE.astype(float)
    circular, biased = synth.autocorrelation(IMAGE), synth.autocorrelation(IMAGE, circular=False)
    padded = np.pad(image, 7)
    for lag in [(0, 0), (1, 3), (-2, 5), (5, -6)]:
        assert circular[lag] == pytest.approx((image * np.roll(image, lag, (0, 1))).mean())
        assert biased[lag] == pytest.approx((padded * np.roll(padded, lag, (0, 1))).sum() / 42)


def test_the_periodogram_is_the_transform_of_the_autocorrelation():
    assert synth.periodogram(IMAGE) == pytest.approx(np.fft.fft2(synth.autocorrelation(IMAGE)).real)


@pytest.mark.parametrize("distribution", ["uniform", "two-point"])
@pytest.mark.parametrize("shape", [(32, 40), (33, 40), (32, 41), (33, 41, 3), (1, 300)])
def test_phase_randomisation_keeps_amplitudes_and_mean(shape, distribution):
    image = np.random.default_rng(1).random(shape)
    drawn = synth.randomize_phase(image, distribution=distribution, rng=0)
    np.testing.assert_allclose(synth.periodogram(drawn), synth.periodogram(image), atol=1e-10)
    np.testing.assert_allclose(drawn.mean(axis=(0, 1)), image.mean(axis=(0, 1)))
    assert abs(np.corrcoef(drawn.ravel(), image.ravel())[0, 1]) < 0.25
    assert np.array_equal(drawn, synth.randomize_phase(image, distribution=distribution, rng=0))


def test_the_added_phases_follow_the_distribution():
    image = np.random.default_rng(1).random((64, 64))
    for distribution, shares in (("uniform", [0.25] * 4), ("two-point", [0.5, 0, 0.5, 0])):
        drawn = synth.randomize_phase(image, distribution=distribution, rng=0)
        quarter = np.round(np.angle(np.fft.fft2(drawn) / np.fft.fft2(image)) / (np.pi / 2)) % 4
        assert [(quarter == n).mean() for n in range(4)] == pytest.approx(shares, abs=0.03)


def test_colours_stay_correlated_wherever_the_bands_are():
    image = np.stack([IMAGE, 9 - 2.0 * IMAGE])
    drawn = synth.randomize_phase(image, channel_axis=0, rng=0)
    np.testing.assert_allclose(drawn[1], 9 - 2 * drawn[0], atol=1e-9)


def test_missing_pixels_are_refused():
    with pytest.raises(ValueError, match="every pixel"):
        synth.randomize_phase([[1, np.nan]])
