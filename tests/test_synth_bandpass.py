import numpy as np
import pytest

from texseg import QuadtreeSegmenter, metrics, synth
from texseg.filters import ProlateBank

BANK = ProlateBank()


@pytest.mark.parametrize("octave", [1, 2])
@pytest.mark.parametrize("region", range(1, 7))
def test_a_bandpass_texture_excites_its_own_filter_most(region, octave):
    texture = synth.bandpass_texture((64, 75), region, octave=octave, mean=3, std=2, rng=0)
    assert (texture.shape, texture.mean(), texture.std()) == (
        (64, 75),
        pytest.approx(3),
        pytest.approx(2),
    )
    envelopes = BANK.features(texture).mean(axis=(0, 1))[~BANK.low_pass]
    assert envelopes.argmax() == 6 * (octave - 1) + region - 1


@pytest.mark.parametrize("kind", ["bandpass", "white", "colour"])
def test_analysing_a_resynthesis_gives_the_class_means_back(kind):
    layout = synth.split_layout((512, 640), rng=0)
    if kind == "bandpass":
        textures = [synth.bandpass_texture(layout.shape, n, octave=n, rng=n) for n in (1, 2)]
        image = synth.mosaic(layout, textures)
    else:
        means = [100, 130] if kind == "white" else [[100, 20], [130, 90]]
        image = synth.gaussian_fields(layout, means, [10, 30], rng=0)
    segmenter = QuadtreeSegmenter(n_classes=2)
    first = segmenter.segment(image)
    drawn = synth.resynthesize(first, rng=1)
    second = segmenter.segment(drawn)

    scores = metrics.score(second, first)
    assert drawn.shape == image.shape
    assert scores.accuracy > 0.98
    for new, old in scores.matching.items():
        wanted, got = (
            r.class_features[i - 1].reshape(-1, len(BANK))[:, ~BANK.low_pass]
            for r, i in ((first, old), (second, new))
        )
        np.testing.assert_allclose(got, wanted, atol=0.07 * wanted.max())
        assert second.summary()[new - 1].mean == pytest.approx(first.summary()[old - 1].mean, abs=1)


def test_a_flat_image_stays_flat_and_masked_pixels_stay_out():
    mask = np.broadcast_to(np.arange(40) > 9, (40, 40))
    drawn = synth.resynthesize(QuadtreeSegmenter().segment(np.full((40, 40), 7), mask=mask))
    assert np.isnan(drawn[~mask]).all()
    assert drawn[mask] == pytest.approx(7, abs=1e-3)


def test_resynthesis_needs_texture_features():
    with pytest.raises(ValueError, match='features="texture"'):
        synth.resynthesize(QuadtreeSegmenter(features="intensity").segment(np.eye(32)))
