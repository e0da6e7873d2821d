import numpy as np
import pytest
from oracles import histogram as oracle

from texseg import SpectralHistogramSegmenter, histograms, metrics, synth

DEFAULT = SpectralHistogramSegmenter()


def grains(layout):
    directions = (0, 60, 120, 30)[: layout.max()]
    textures = [
        synth.impulse_texture(
            layout.shape, width=3, eccentricity=4, direction=d, std=20 + d / 8, rng=d
        )
        for d in directions
    ]
    return synth.mosaic(layout, textures)


@pytest.mark.parametrize("border", [61, 64, 66])
def test_figure_1_equal_means_and_two_points(border):
    layout = np.tile(1 + (np.arange(128) >= border), (128, 1))
    image = synth.gaussian_fields(layout, [128, 128], [10, 40], rng=border)
    result = SpectralHistogramSegmenter(window=15).segment(image, points=[(64, 32), (64, 96)])
    assert np.mean(result.labels != layout) < 0.005


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_seeds_are_chosen_in_each_texture(count):
    layout = synth.voronoi_layout(256, count, rng=count)
    result = DEFAULT.segment(grains(layout))
    assert result.n_classes == count
    assert metrics.accuracy(result.labels, layout) > 0.97
    assert result.labels[tuple(result.seed_points.T)].tolist() == result.classes.tolist()


@pytest.mark.parametrize("wanted", [1, 2, 4])
def test_a_wanted_count_is_given(wanted):
    image = grains(synth.voronoi_layout(256, 3, rng=0))
    assert SpectralHistogramSegmenter(n_classes=wanted).segment(image).n_classes == wanted


def test_localisation_halves_the_error_on_a_curved_boundary():
    rows, columns = np.indices((192, 192))
    layout = 1 + (columns > 96 + 20 * np.sin(rows / 10))
    errors = [
        1
        - metrics.accuracy(
            SpectralHistogramSegmenter(localize=on).segment(grains(layout)).labels, layout
        )
        for on in (False, True)
    ]
    assert errors[1] < errors[0] / 2


def test_one_seed_cuts_out_its_texture_unless_all_are_assigned():
    layout = synth.blob_layout(256, [(80, 80), (190, 180)], 45)
    image = synth.gaussian_fields(layout, [0, 0, 0], [1, 3, 3], rng=0)
    result = DEFAULT.segment(image, points=[(80, 80)])
    assert np.mean((result.labels == 1) == (layout > 1)) > 0.99
    assert result.mask.all()
    assert (
        SpectralHistogramSegmenter(assign_all=True).segment(image, points=[(80, 80)]).labels.all()
    )


def test_growth_widens_a_region():
    image = np.random.default_rng(0).normal(size=(128, 384)) * np.geomspace(1, 30, 384)
    areas = [
        SpectralHistogramSegmenter(growth=growth).segment(image, points=[(64, 192)]).labels.sum()
        for growth in (1, 3, 9)
    ]
    assert areas[0] < areas[1] < areas[2]


def test_seeds_keep_their_ids_and_yield_only_to_the_mask():
    layout = synth.split_layout(160, rng=0)
    seeds, mask = np.zeros(layout.shape), np.ones(layout.shape, bool)
    seeds[70:90, 20:40], seeds[70:90, 120:140], seeds[10, 10] = 60000, 5, 5
    mask[70:75] = False
    result = DEFAULT.segment(grains(layout), seeds=seeds, mask=mask)
    assert result.classes.tolist() == [5, 60000]
    np.testing.assert_array_equal(result.labels[seeds > 0], (seeds * mask)[seeds > 0])
    assert np.mean(result.labels == np.where(layout == 1, 60000, 5) * mask) > 0.95


def test_own_kernels_decide_what_is_seen():
    layout = synth.split_layout(192, rng=0)
    image = np.random.default_rng(0).normal(size=layout.shape)
    image += 3 * (layout == 2) * np.sin(np.arange(192) * 2)
    counts = [
        SpectralHistogramSegmenter(filters=[kernel]).segment(image).n_classes
        for kernel in ([[1, -1]], [[1], [-1]])
    ]
    assert counts == [2, 1]


def test_the_result_holds_histograms_and_energy():
    image = grains(synth.sector_layout(128, 2, rng=0))
    result = DEFAULT.segment(image)
    codes = histograms.bin_responses(image).codes
    expected = [oracle.histogram(codes[:, result.labels == label], 11) for label in (1, 2)]
    np.testing.assert_allclose(result.histograms, expected)

    labels, terms = result.labels, result.energy_terms
    assert terms.area == np.count_nonzero(labels) == labels.size
    assert terms.boundary == 2 * sum(
        np.count_nonzero(np.diff(labels, axis=axis)) for axis in (0, 1)
    )
    assert terms.separation == pytest.approx(2 * histograms.chi_squared(*expected), rel=1e-4)
    windows = histograms.bin_responses(image).dense(29)[4::8, 4::8].repeat(8, 0).repeat(8, 1)
    misfit = histograms.chi_squared(windows, result.histograms[labels - 1]).sum()
    assert terms.misfit == pytest.approx(misfit, rel=1e-4)
    assert result.energy == pytest.approx(
        misfit - terms.separation + 0.6 * terms.boundary - terms.area
    )


@pytest.mark.parametrize(
    ("settings", "inputs", "message"),
    [
        ({"window": 30}, {}, "odd"),
        ({"seed_window": 15}, {}, "seed_window"),
        ({"n_classes": 3}, {"points": [(1, 1), (9, 9)]}, "n_classes is 3"),
        ({}, {"points": [(1, 40)]}, "outside"),
        ({}, {"points": [(1, 1), (1, 1)]}, "twice"),
        ({}, {"points": (1, 1)}, "pairs"),
        ({}, {"seeds": np.zeros((40, 40))}, "no pixel"),
        ({}, {"seeds": np.arange(1600).reshape(40, 40)}, "255"),
        ({}, {"seeds": np.eye(40), "mask": np.eye(40) == 0}, "masked"),
        ({}, {"seeds": np.eye(40), "points": [(1, 1)]}, "one or the other"),
    ],
)
def test_bad_input_is_named(settings, inputs, message):
    with pytest.raises(ValueError, match=message):
        SpectralHistogramSegmenter(**settings).segment(np.zeros((40, 40)), **inputs)
