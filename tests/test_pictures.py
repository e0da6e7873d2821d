import numpy as np
import pytest

from texseg import pictures

LABELS = np.repeat([[1] * 6 + [2] * 4], 8, axis=0)
RAMP = np.linspace(0, 1, 80).reshape(8, 10)


def test_class_colours_are_distinct_and_fixed_by_id():
    colours = pictures.class_colours(255)
    assert len(np.unique(colours, axis=0)) == 256
    assert np.array_equal(pictures.class_colours(3), colours[:4])
    assert pictures.class_colours(65535)[1:].any(axis=1).all()


@pytest.mark.parametrize(
    "image", [(RAMP * 900 + 3000).astype(np.uint16), RAMP * 1e-9, (RAMP * 20).astype(np.uint8)]
)
def test_any_range_is_stretched_to_be_seen(image):
    assert np.abs(pictures.to_rgb(image)[..., 1] - RAMP * 255).max() < 14


def test_ordinary_pictures_keep_their_values():
    image = (np.dstack([RAMP, RAMP.T.reshape(8, 10), RAMP / 2]) * 200).astype(np.uint8)
    assert np.array_equal(pictures.to_rgb(image), image)


def test_invalid_pixels_are_black_and_do_not_spoil_the_stretch():
    image = RAMP.copy()
    image[0, :2] = np.nan, -3e38
    rgb = pictures.to_rgb(image, mask=image != -3e38)
    assert not rgb[0, :2].any()
    assert 115 < rgb[4, 0, 0] < 140


@pytest.mark.parametrize("bands", [2, 3, 7])
def test_the_last_band_shows_whatever_its_scale(bands):
    image = np.zeros((8, 10, bands))
    image[..., 0], image[..., -1] = 1000 * RAMP[::-1], RAMP
    assert np.ptp(pictures.to_rgb(image)[..., min(bands, 3) - 1]) == 255


def test_the_overlay_tints_outlines_and_spares_unlabelled_pixels():
    image = np.full((8, 10), 100, np.uint8)
    image[0] = 200
    labels = LABELS * (np.arange(10) > 0)
    picture = pictures.overlay(image, labels, opacity=0.5, colours={1: (200, 0, 0)})
    assert picture[4, [0, 3, 5, 6]].tolist() == [
        [100] * 3,
        [150, 50, 50],
        [200, 0, 0],
        [86, 180, 233],
    ]


def test_mean_tones_and_dimming():
    image = np.where(LABELS == 1, 90, 180).astype(np.uint8)
    image[0] += 8
    assert pictures.mean_tones(image, LABELS)[3, [0, 9], 0].tolist() == [91, 181]
    assert pictures.dim_background(image, LABELS)[3, [0, 9], 0].tolist() == [30, 180]
    assert pictures.dim_background(image, LABELS, keep=1)[3, [0, 9], 0].tolist() == [90, 60]
    assert pictures.dim_background(image, LABELS % 2)[3, [0, 9], 0].tolist() == [90, 60]


def test_labels_of_another_size_are_refused():
    with pytest.raises(ValueError, match="labels has shape"):
        pictures.overlay(RAMP, LABELS.T)
