"""A model withstands what does not part its classes, and reports on held-out seeds."""

import math

import numpy as np
import pytest
from scipy import ndimage

import texseg
from benchmarks.datasets import strokes
from texseg import synth

pytestmark = pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")

SIDE = 320
MARKED, NEW = (synth.split_layout(SIDE, rng=rng) for rng in (1, 2))
NEW = NEW.T
SEGMENTER = texseg.TextureSegmenter()


def grain(rng, sigma=1.0):
    """Return blurred noise, of mean 0 and deviation 1. Two sigmas make it run one way."""
    field = ndimage.gaussian_filter(np.random.default_rng(rng).normal(size=(SIDE, SIDE)), sigma)
    return field / field.std()


def fit_and_draw(first, second):
    """Fit to a mosaic of two textures, each a function of a seed, and draw a new mosaic of them."""
    marked, new = (
        120 + 25 * np.where(layout == 1, first(rng), second(rng + 1))
        for layout, rng in [(MARKED, 0), (NEW, 2)]
    )
    return SEGMENTER.fit(marked, seeds=strokes(MARKED)), new


def accuracy(model, image, truth=NEW):
    return np.mean(model.predict(image).labels == truth)


@pytest.fixture(scope="module")
def streaks_and_spots():
    """The streaks also run one way and are brighter, which a model need not rely on."""
    return fit_and_draw(lambda rng: grain(rng, (0.8, 5)) + 0.4, lambda rng: grain(rng, 2.5))


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: 0.7 * image,
        lambda image: image + 30,
        lambda image: 120 + 1.4 * (image - 120),
        lambda image: ndimage.gaussian_filter(image, 1),
        lambda image: np.random.default_rng(0).normal(image, 7),
        lambda image: np.where(np.random.default_rng(0).random(image.shape) < 2e-4, 1e6, image),
    ],
    ids=["same", "darker", "brighter", "contrast", "blur", "noise", "hot pixels"],
)
def test_a_model_withstands_another_shot(streaks_and_spots, change):
    model, image = streaks_and_spots
    assert model.withstands == ("exposure", "focus", "noise", "rotation")
    assert accuracy(model, change(image)) > 0.95


@pytest.mark.parametrize("angle", [20, 45, 90, 135])
def test_a_model_withstands_a_turn(streaks_and_spots, angle):
    model, image = streaks_and_spots
    middle = np.s_[48:-48, 48:-48]
    truth = ndimage.rotate(NEW, angle, reshape=False, order=0)[middle]
    assert accuracy(model, ndimage.rotate(image, angle, reshape=False)[middle], truth) > 0.94


@pytest.mark.parametrize(
    ("cue", "first", "second"),
    [
        ("exposure", grain, lambda rng: grain(rng) + 0.8),
        ("exposure", grain, lambda rng: 0.65 * grain(rng)),
        ("focus", grain, lambda rng: ndimage.gaussian_filter(grain(rng), 1)),
        ("noise", grain, lambda rng: grain(rng) + 0.35 * grain(rng + 9, 0)),
        ("rotation", lambda rng: grain(rng, (1, 3)), lambda rng: grain(rng, (3, 1))),
    ],
    ids=["brightness", "contrast", "focus", "noise", "direction"],
)
def test_a_cue_that_parts_the_classes_is_kept(cue, first, second):
    model, image = fit_and_draw(first, second)
    assert cue not in model.withstands
    assert accuracy(model, image) > 0.95


def test_validation_is_low_for_the_classes_that_are_alike():
    layout = np.repeat([1, 2, 3], 110)[None].repeat(SIDE, 0)[:, :SIDE]
    image = np.choose(layout - 1, [grain(0, 3), grain(1), grain(2)])
    model = SEGMENTER.fit(image, seeds=strokes(layout) * 5)
    scores = texseg.Model.from_bytes(model.to_bytes()).validation
    assert scores == model.validation and list(scores) == [5, 10, 15]
    assert scores[5] > 0.9 and max(scores[10], scores[15]) < 0.7


def test_validation_holds_out_whole_images():
    """Each image alone is easy, but one has its ids the other way round."""
    images = [np.where(MARKED == 1, grain(k), grain(k + 5, 3)) for k in range(4)]
    seeds = [strokes(MARKED)] * 4
    assert min(SEGMENTER.fit(images, seeds=seeds).validation.values()) > 0.9
    seeds[2] = strokes(3 - MARKED)
    model = SEGMENTER.fit(images, seeds=seeds)
    assert max(model.validation.values()) < 0.8
    assert model._weakest[0] == 2 and model._weakest[1] < 0.2


def test_validation_says_nothing_without_seeds_to_hold_out():
    image, seeds = np.where(MARKED == 1, grain(0), grain(1, 3)), strokes(MARKED)
    seeds[seeds == 2], seeds[160, -20] = 0, 2
    model = SEGMENTER.fit(image, seeds=seeds)
    assert math.isnan(model.validation[2]) and model.withstands == ()
    assert SEGMENTER.fit(image).validation == SEGMENTER.fit(image, seeds=1).validation == {}
