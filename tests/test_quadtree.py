import numpy as np
import pytest
from oracles import quadtree as oracle

from texseg import QuadtreeSegmenter, metrics, quadtree, synth

INTENSITY = QuadtreeSegmenter(features="intensity")


def fields(layout, means, stds=1.0):
    return synth.gaussian_fields(layout, means, stds, rng=1)


def test_build_matches_block_means():
    image = np.random.default_rng(0).integers(0, 256, (77, 4201, 2), dtype=np.uint8)
    expected = image[:, :, 1].astype(float)
    for level in quadtree.build(image, 8):
        np.testing.assert_allclose(level[:, :, 1], expected, atol=1e-3)
        expected = oracle.halve(expected)


@pytest.mark.parametrize("features", ["intensity", "mean_variance", "texture"])
def test_stages_match_the_oracle(features):
    layout = synth.split_layout((150, 181), rng=2)
    image = fields(layout, [100, 112], [6, 14])
    result = QuadtreeSegmenter(features=features).segment(image, keep_levels=True)
    assert (result.n_classes, result.height) == (2, 4)

    top = result.levels[4]
    inside = [(top == label) & ~oracle.on_border(top) for label in (1, 2)]
    trees = oracle.feature_trees(image, features, 4)
    means = [[tree[4][nodes].mean() for tree in trees] for nodes in inside]
    np.testing.assert_allclose(result.class_features, means, rtol=1e-4)

    # The core samples the deviations, so a few close decisions may differ.
    expected = oracle.refine_two_classes(image, features, top, 4)
    assert np.count_nonzero(result.labels != expected) < 0.01 * result.strip(0).sum()
    refined = QuadtreeSegmenter(features=features).refine(image, top)
    np.testing.assert_array_equal(refined.labels, result.labels)


@pytest.mark.parametrize(("rho", "most"), [(4, 0.2), (1, 1), (0.5, 2)])
def test_gaussian_pair_of_section_4_2(rho, most):
    layout = synth.split_layout(256, rng=3)
    result = INTENSITY.segment(fields(layout, [135, 145], 10 / rho))
    assert result.n_classes == 2
    assert metrics.score(result.labels, layout).errors_per_boundary_point < most


def test_mean_and_variance_need_both_features():
    layout = synth.sector_layout(256, 3, rng=4)
    image = fields(layout, [100, 100, 130], [20, 45, 20])
    assert INTENSITY.segment(image).n_classes == 2
    result = QuadtreeSegmenter(features="mean_variance").segment(image)
    assert metrics.accuracy(result.labels, layout) > 0.99


def test_direction_alone_parts_textures():
    layout = synth.sector_layout(192, 3, rng=5)
    grains = [
        synth.impulse_texture(192, width=3, eccentricity=4, direction=d, rng=d)
        for d in (0, 45, 135)
    ]
    result = QuadtreeSegmenter().segment(synth.mosaic(layout, grains))
    assert metrics.accuracy(result.labels, layout) > 0.95


def test_a_texture_in_one_band_of_many_is_found():
    layout = synth.split_layout(192, rng=6)
    image = np.random.default_rng(0).normal(size=(6, 192, 192))
    image[4] *= layout
    result = QuadtreeSegmenter().segment(image, channel_axis=0)
    assert result.class_features.shape == (2, 6 * 14)
    assert metrics.accuracy(result.labels, layout) > 0.97


def test_objects_and_their_background_are_kept():
    layout = synth.blob_layout(256, [(64, 64), (64, 192), (180, 128)], 42, spread=2, rng=7)
    result = INTENSITY.segment(fields(layout, [0, 3, 1.5, 0.75]))
    assert result.n_classes == 4
    assert metrics.accuracy(result.labels, layout) > 0.98


def test_a_small_object_in_a_large_image_is_found():
    layout = synth.blob_layout(1500, [(400, 1000)], 30)
    assert INTENSITY.segment(fields(layout, [0, 2])).n_classes == 2


def test_noise_beside_a_flat_ground_is_one_class_each():
    layout = np.ones((256, 256), int)
    layout[:, 160:] = 2
    result = INTENSITY.segment(fields(layout, [0, 5], [0, 1]))
    assert metrics.accuracy(result.labels, layout) > 0.995


def test_compactness_rejects_a_bar_but_not_a_frame():
    bar, frame = np.ones((2, 320, 320), int)
    bar[128:160] = frame[32:288, 32:288] = 2
    frame[64:256, 64:256] = 1
    assert INTENSITY.segment(fields(bar, [0, 3])).n_classes == 1
    assert INTENSITY.segment(fields(frame, [0, 3])).n_classes == 2
    lenient = QuadtreeSegmenter(features="intensity", compactness=0)
    assert lenient.segment(fields(bar, [0, 3])).n_classes == 2


@pytest.mark.parametrize("wanted", [1, 2, 3, 4, 7])
def test_a_wanted_count_is_given(wanted):
    image = fields(synth.split_layout(256, 4, rng=8), [0, 1, 4, 9])
    result = QuadtreeSegmenter(features="intensity", n_classes=wanted).segment(image)
    assert result.n_classes == wanted


def test_a_wide_window_joins_near_classes():
    image = fields(synth.split_layout(256, 3, spread=0), [0, 1, 9])
    counts = [
        QuadtreeSegmenter(features="intensity", window=window).segment(image).n_classes
        for window in (3, 30, 300)
    ]
    assert counts == [3, 2, 1]


def test_stopping_early_costs_accuracy():
    layout = synth.split_layout(256, rng=9)
    image = fields(layout, [0, 4])
    errors = [
        metrics.score(
            QuadtreeSegmenter(features="intensity", stop_level=level).segment(image).labels, layout
        ).wrong_pixels
        for level in (0, 2, 4)
    ]
    assert errors[0] < errors[1] < errors[2]


def test_only_the_strip_changes_between_levels():
    result = INTENSITY.segment(fields(synth.split_layout(200, rng=1), [0, 1]), keep_levels=True)
    for level in range(result.height):
        labels = result.levels[level]
        changed = labels != oracle.double(result.levels[level + 1], labels.shape)
        assert changed.any()
        assert not (changed & ~result.strip(level)).any()


@pytest.mark.parametrize(
    "setting",
    [
        {"features": "colour"},
        {"height": 13},
        {"n_classes": 0},
        {"window": np.nan},
        {"octaves": 2.5},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises((ValueError, TypeError), match=next(iter(setting))):
        QuadtreeSegmenter(**setting)


def test_refine_names_a_wrong_shape():
    with pytest.raises(ValueError, match="coarse has shape"):
        INTENSITY.refine(np.zeros((64, 64)), np.ones((5, 5), int))
