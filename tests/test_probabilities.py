"""Each pixel's probability of each class."""

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots

import texseg

IDS = [40, 7, 300]
SEEDS = dots(LAYOUT, IDS)
MASK = np.add(*np.indices(LAYOUT.shape)) % 150 > 12


@pytest.fixture(scope="module")
def model():
    return texseg.TextureSegmenter().fit(IMAGE, seeds=SEEDS)


def likeliest(result):
    return np.array(result.model.classes)[result.probabilities.argmax(axis=2)] * result.mask


@pytest.mark.parametrize("mask", [None, MASK], ids=["whole", "masked"])
@pytest.mark.parametrize("how", ["found", "one", "many", "seeded", "predicted"])
def test_labels_are_the_likeliest_class(model, how, mask):
    run = model.predict if how == "predicted" else texseg.segment
    options = {
        "one": {"n_classes": 1},
        "many": {"n_classes": 30},
        "seeded": {"seeds": np.where(np.arange(330) % 20, 0, np.array([0, *IDS])[LAYOUT])},
    }.get(how, {})
    plain = run(IMAGE, mask=mask, confidence=True, **options)
    result = run(IMAGE, mask=mask, confidence=True, probabilities=True, **options)
    assert plain.probabilities is None
    assert np.array_equal(result.labels, plain.labels)
    assert np.array_equal(result.confidence, plain.confidence)

    chances = result.probabilities
    assert (chances.shape, chances.dtype) == ((*IMAGE.shape, len(result.model.classes)), np.float32)
    assert chances.min() >= 0
    np.testing.assert_allclose(chances.sum(axis=2), result.mask, atol=1e-5)
    free = np.broadcast_to(options.get("seeds", 0) == 0, IMAGE.shape)
    assert np.array_equal(likeliest(result)[free], result.labels[free])


def test_probabilities_are_lower_where_labels_are_wrong(model):
    result = model.predict(IMAGE, probabilities=True)
    wrong = result.labels != np.array([0, *IDS])[LAYOUT]
    doubt = 1 - result.probabilities.max(axis=2)
    assert doubt[wrong].mean() > 4 * doubt[~wrong].mean()


def test_constraints_leave_a_models_probabilities_alone(model):
    free = model.predict(IMAGE, probabilities=True)
    bound = model.predict(IMAGE, probabilities=True, min_size=40000, seeds=(SEEDS == 7) * 40)
    assert not np.array_equal(bound.labels, free.labels)
    assert np.array_equal(bound.probabilities, free.probabilities)


def test_a_class_that_min_size_removes_has_no_column():
    result = texseg.segment(IMAGE, min_size=IMAGE.size, probabilities=True)
    assert result.model.classes == (1,)
    assert np.array_equal(result.probabilities, np.ones((*IMAGE.shape, 1)))


def test_probabilities_of_an_image_of_which_nothing_counts(model):
    nothing = np.zeros(IMAGE.shape, bool)
    assert texseg.segment(IMAGE, mask=nothing, probabilities=True).probabilities.shape[2] == 0
    assert not model.predict(IMAGE, mask=nothing, probabilities=True).probabilities.any()


def test_a_part_gets_the_probabilities_of_the_whole(model):
    image = np.tile(IMAGE, (1, 3))
    whole = model.predict(image, probabilities=True).probabilities
    part = model.predict(image[:, model.grid :], probabilities=True).probabilities
    assert part[:, model.halo :].size
    assert np.array_equal(part[:, model.halo :], whole[:, model.grid + model.halo :])
