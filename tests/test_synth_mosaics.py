import numpy as np
import pytest
from scipy import ndimage

from texseg import synth

SHAPE = (90, 121)
LAYOUTS = {
    "split": lambda rng: synth.split_layout(SHAPE, 3, rng=rng),
    "sector": lambda rng: synth.sector_layout(SHAPE, 3, rng=rng),
    "voronoi": lambda rng: synth.voronoi_layout(SHAPE, 3, spread=2, rng=rng),
    "blob": lambda rng: synth.blob_layout(SHAPE, [(40, 30), (50, 90)], 20, spread=2, rng=rng),
}


@pytest.mark.parametrize("draw", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts_are_seeded_and_hold_one_sizeable_region_a_class(draw):
    layout = draw(1)
    assert (layout.shape, layout.dtype) == (SHAPE, np.uint16)
    assert np.unique(layout).tolist() == [1, 2, 3]
    for class_id in (1, 2, 3):
        assert (layout == class_id).mean() > 0.05
        assert ndimage.label(layout == class_id, np.ones((3, 3)))[1] == 1
    assert np.array_equal(layout, draw(np.random.default_rng(1)))
    assert not np.array_equal(layout, draw(2))


def test_voronoi_classes_recur_when_there_are_more_regions():
    layout = synth.voronoi_layout(128, 4, n_regions=24, rng=0)
    assert sum(ndimage.label(layout == class_id)[1] for class_id in range(1, 5)) > 8


def test_a_boundary_has_the_spread_and_step_asked_for():
    offsets = synth.irregular_boundary(100_000, spread=5, step=1.5, rng=0)
    assert offsets.std() == pytest.approx(5, rel=0.05)
    assert np.diff(offsets).std() == pytest.approx(1.5, rel=0.02)
    assert not synth.irregular_boundary(9, spread=0).any()


def test_gaussian_fields_have_each_class_s_moments():
    layout = synth.split_layout(256, rng=0)
    image = synth.gaussian_fields(layout, [[100, 0], [130, 9]], [20, 45], rng=0)
    assert image[layout == 1].mean(axis=0) == pytest.approx([100, 0], abs=1)
    assert image[layout == 2].mean(axis=0) == pytest.approx([130, 9], abs=1)
    assert image[layout == 2].std(axis=0) == pytest.approx([45, 45], rel=0.02)
    assert np.array_equal(synth.gaussian_fields(layout, [1, 2], 0), layout)


def test_a_mosaic_crops_large_textures_and_mirrors_small_ones():
    large = np.arange(40, dtype=np.uint8).reshape(5, 8)
    small = np.array([[100, 101]], np.uint8)
    image = synth.mosaic([[1] * 5, [2] * 5], [large, small])
    assert image.dtype == np.uint8
    assert image.tolist() == [[0, 1, 2, 3, 4], [100, 101, 101, 100, 100]]


def test_an_impulse_grain_has_the_width_length_and_direction_asked_for():
    seed = next(s for s in range(99) if (np.random.default_rng(s).random(4096) < 2e-4).sum() == 1)
    for direction, long_axis in ((0, 1), (90, 0)):
        texture = synth.impulse_texture(
            64, rate=2e-4, width=7, eccentricity=3, direction=direction, rng=seed
        )
        grain = texture - texture.min() > 0.0999 * np.ptp(texture)
        assert grain.sum(axis=long_axis).max() == 21
        assert grain.sum(axis=1 - long_axis).max() == 7


def test_an_impulse_texture_at_45_degrees_rises_to_the_right():
    texture = synth.impulse_texture(64, eccentricity=4, direction=45, mean=5, std=2, rng=0)
    assert (texture.mean(), texture.std()) == pytest.approx((5, 2))
    rising, falling = texture[1:, :-1] - texture[:-1, 1:], texture[1:, 1:] - texture[:-1, :-1]
    assert rising.std() < falling.std() / 2


@pytest.mark.parametrize("rate", [0, 1])
def test_no_impulses_or_all_give_a_flat_texture(rate):
    assert (synth.impulse_texture((9, 7), rate=rate) == 128).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: synth.impulse_texture((0, 4)), "shape"),
        (lambda: synth.impulse_texture(8, rate=2), "rate"),
        (lambda: synth.voronoi_layout(8, 3, n_regions=2), "n_regions"),
        (lambda: synth.mosaic([[0, 1]], [np.ones((2, 2))]), "ids 1 to 1"),
        (lambda: synth.mosaic([[1, 2]], [np.ones((2, 2)), np.ones((2, 2, 3))]), "same bands"),
        (lambda: synth.gaussian_fields([[1, 2]], [0, 1], [1, 2, 3]), "stds"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("bands", [(), (1,), (3,)])
def test_a_mosaic_takes_each_pixel_from_its_mirrored_texture(bands, order):
    rng = np.random.default_rng(0)
    layout = synth.voronoi_layout((40, 50), 3, n_regions=7, rng=rng).astype(np.uint64)
    shapes = {(7, 9): "u1", (60, 1): ">i2", (40, 50): "f4", (3, 3): "u1"}
    textures = [rng.integers(0, 99, s + bands).astype(t, order) for s, t in shapes.items()]
    image = synth.mosaic(layout, textures)
    for class_id, texture in enumerate(textures, 1):
        whole = np.pad(texture, [(0, 50), (0, 50)] + [(0, 0)] * len(bands), "symmetric")
        assert np.array_equal(image[layout == class_id], whole[:40, :50][layout == class_id])
