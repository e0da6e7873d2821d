"""Seeds at pixel resolution: lines, particles and spectra."""

import numpy as np
import pytest
from model_files import sections
from oracles import fusion
from scenes import IMAGE, LAYOUT, dots, iou
from scipy import ndimage

import texseg
from texseg import metrics, synth

SIDE = 300
EIGHT = np.ones((3, 3))


def lines(width, slope=0.35):
    y, x = np.indices((SIDE, SIDE))
    return (y - slope * x) % 37 < width


def particles(rng):
    centres = np.ones((SIDE, SIDE), bool)
    centres[tuple(rng.integers(0, SIDE, (2, 160)))] = False
    distance, nearest = ndimage.distance_transform_edt(centres, return_indices=True)
    return distance < rng.uniform(2, 6, centres.shape)[tuple(nearest)]


def mark_a_few(inside):
    """Mark a quarter of the pieces as 2, and two rows of the ground as 1."""
    pieces = ndimage.label(inside, EIGHT)[0]
    seeds = np.where(inside & (pieces % 4 == 0) & (pieces < 40), 2, 0)
    clear = ~ndimage.binary_dilation(inside, iterations=2)
    seeds[70::150][clear[70::150]] = 1
    return seeds


@pytest.mark.parametrize("tone", [60, 190], ids=["dark", "bright"])
@pytest.mark.parametrize("kind", [1, 2, 3, 5, "particles"])
def test_marking_some_lines_or_particles_finds_the_others(kind, tone):
    rng = np.random.default_rng(3)
    inside = particles(rng) if kind == "particles" else lines(kind)
    image, seeds = rng.normal(np.where(inside, tone, 125), 9).astype(np.uint8), mark_a_few(inside)
    found = texseg.segment(image, seeds=seeds).labels == 2
    assert iou(found & (seeds == 0), inside & (seeds == 0)) > 0.9

    other = particles(rng) if kind == "particles" else lines(kind, -0.6)
    model = texseg.TextureSegmenter().fit(image, seeds=seeds)
    new = rng.normal(np.where(other, tone, 125), 9).astype(np.uint8)
    assert iou(model.predict(new).labels == 2, other) > 0.8


def test_borders_are_refined_for_regions_and_not_for_fine_structure():
    def skips_borders(image, seeds):
        model = texseg.segment(image, seeds=seeds).model
        return fusion.read(sections(model.to_bytes())[b"PIXL"], len(model.classes)).skips_borders

    inside = lines(5)
    assert skips_borders(np.random.default_rng(0).normal(10.0 * inside), mark_a_few(inside))
    assert not skips_borders(IMAGE, dots(LAYOUT, range(1, LAYOUT.max() + 1)))


def test_a_line_that_differs_only_in_colour_is_found():
    inside = lines(2)
    colours = np.where(inside[..., None], [170, 90, 115], [110, 140, 125])
    image, seeds = np.random.default_rng(0).normal(colours, 8).astype(np.uint8), mark_a_few(inside)
    assert iou(texseg.segment(image, seeds=seeds).labels == 2, inside) > 0.9


def test_a_class_that_shows_in_one_weak_band_of_many_is_found():
    """Twenty strong sources of clutter fill the principal components."""
    rng = np.random.default_rng(0)
    inside = particles(rng)[:160, :160]
    image = rng.normal(size=(160, 160, 20)) @ rng.normal(0, 10, (20, 60))
    image[..., 41] = rng.normal(3.0 * inside, 0.4)
    labels = texseg.segment(image, seeds=mark_a_few(inside), channel_axis=2).labels
    assert iou(labels == 2, inside) > 0.85


def test_a_mosaic_keeps_clean_borders():
    result = texseg.segment(IMAGE, seeds=dots(LAYOUT, [1, 2, 3]))
    assert metrics.accuracy(result, LAYOUT, match=False) > 0.985
    assert result.regions().max() <= 8


def test_smoothness_shortens_the_borders():
    layout = np.where(synth.impulse_texture(256, width=7, rng=0) > 128, 2, 1)
    image = synth.gaussian_fields(layout, [0, 1.5], 1, rng=0)
    seeds = np.zeros_like(layout)
    seeds[32::64] = layout[32::64]
    lengths = []
    for smoothness in (1, 3, 20):
        labels = texseg.segment(image, seeds=seeds, smoothness=smoothness).labels
        lengths.append(np.count_nonzero(np.diff(labels)))
    assert (np.diff(lengths) < 0).all(), lengths


def test_no_smoothness_leaves_a_mosaic_rougher():
    seeds = dots(LAYOUT, [1, 2, 3])
    rough, usual = (texseg.segment(IMAGE, seeds=seeds, smoothness=s).labels for s in (0, 1))
    assert np.count_nonzero(np.diff(rough)) > 1.1 * np.count_nonzero(np.diff(usual))


def test_confidence_is_the_probability_of_the_label():
    inside = lines(3)
    image, seeds = np.random.default_rng(0).normal(2.0 * inside), mark_a_few(inside)
    result = texseg.segment(image, seeds=seeds, confidence=True, probabilities=True)
    free = seeds == 0
    np.testing.assert_allclose(result.confidence[free], result.probabilities.max(2)[free], 1e-4)
    wrong = (result.labels == 2) != inside
    doubt = 1 - result.confidence
    assert doubt[wrong].mean() > 8 * doubt[~wrong].mean()


def test_min_size_joins_pixels_by_their_corners():
    """A diagonal line one pixel wide is one region to `regions`, and so to `min_size`."""
    inside = lines(1, slope=1)
    image, seeds = np.random.default_rng(0).normal(10.0 * inside), mark_a_few(inside)
    plain = texseg.segment(image, seeds=seeds)
    regions = plain.regions()
    large = np.bincount(regions.ravel())[regions] >= 100
    assert np.count_nonzero(large & inside & (seeds == 0)) > 1000
    sieved = texseg.segment(image, seeds=seeds, min_size=100)
    np.testing.assert_array_equal(sieved.labels[large], plain.labels[large])
    assert np.count_nonzero(sieved.labels != plain.labels) > 20


def test_every_cpu_and_thread_count_gives_the_same_result(monkeypatch):
    rng = np.random.default_rng(0)
    inside = particles(rng)[:, :271]
    image, seeds = rng.normal(inside[..., None] * [1, 2, 0]), mark_a_few(inside)

    def run(threads):
        segmenter = texseg.TextureSegmenter(threads=threads, smoothness=2)
        result = segmenter.segment(image, seeds=seeds, probabilities=True)
        return result.probabilities.tobytes(), segmenter.fit(image, seeds=seeds).to_bytes()

    expected = run(1)
    for cpu in ("baseline", "avx2", "avx512"):
        monkeypatch.setenv("TEXSEG_CPU", cpu)
        assert run(5) == expected, cpu
