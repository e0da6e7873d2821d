"""The stages as values: features, probabilities and progress."""

import gc
import pickle
import threading

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots
from scipy import ndimage

import texseg

IDS = [40, 7, 300]
SEEDS = dots(LAYOUT, IDS)
MASK = np.add(*np.indices(LAYOUT.shape)) % 150 > 12


@pytest.fixture(scope="module")
def model():
    return texseg.TextureSegmenter().fit(IMAGE, seeds=SEEDS)


def likeliest(result):
    return np.array(result.model.classes)[result.probabilities.argmax(axis=2)] * result.mask


# ---- Features ----


@pytest.mark.parametrize("bands", [1, 2, 3, 9])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (37, 1), (45, 70)])
def test_each_feature_has_a_name_of_its_own(shape, bands):
    image = np.random.default_rng(0).random((*shape, bands))
    features = texseg.extract_features(image, channel_axis=2)
    values = np.asarray(features)
    assert (values.shape, values.dtype) == ((*shape, len(set(features.names))), np.float32)
    assert np.isfinite(values).all()


def test_names_say_what_the_features_measure():
    y, x = np.indices((96, 192))
    image = np.where(x < 96, 60 + 30 * np.sin(x), 160 + 30 * np.sin(y))
    features = texseg.extract_features(image, scale=8)
    values = np.asarray(features)
    rise = dict(zip(features.names, values[48, 160] - values[48, 32], strict=True))
    assert min(rise["luminance.mean"], rise["near.luminance.mean"]) > 0.5
    for order in ("d1", "d2"):
        assert rise[f"luminance.octave0.log_{order}_x"] < -0.5
        assert rise[f"luminance.octave0.log_{order}_y"] > 0.5


@pytest.mark.parametrize("scale", [4, 8, 32])
def test_the_array_is_the_linear_interpolation_of_the_grids(scale):
    features = texseg.extract_features(IMAGE[:90, :130], mask=MASK[:90, :130], scale=scale)
    expected = []
    for grid in features._grids:
        nodes = (np.indices((90, 130)) + 0.5) / grid.step[2] - 0.5
        weights = np.ones(grid.values.shape[:3]) if grid.weights is None else grid.weights
        counts = (weights[0] > 0).astype(float)
        total = ndimage.map_coordinates(counts, nodes, order=1, mode="nearest")
        for plane in np.moveaxis(grid.values[0] * (grid.quantum or 1), 2, 0):
            mean = ndimage.map_coordinates(plane * counts, nodes, order=1, mode="nearest")
            expected.append(mean / total.clip(1e-9) * MASK[:90, :130])
    np.testing.assert_allclose(np.asarray(features), np.stack(expected, axis=2), atol=1e-5)


def test_features_are_enough_for_a_classifier_of_ones_own():
    values = np.asarray(texseg.extract_features(IMAGE))[::3, ::3]
    truth = LAYOUT[::3, ::3]
    weights = np.linalg.lstsq(
        values[::4].reshape(-1, values.shape[2]), np.eye(4)[truth[::4].ravel()]
    )[0]
    assert np.mean((values @ weights).argmax(axis=2) == truth) > 0.93


def test_masked_values_have_no_effect_on_features():
    values = np.asarray(texseg.extract_features(IMAGE, mask=MASK))
    assert np.array_equal(values, texseg.extract_features(IMAGE * MASK, mask=MASK))
    assert not np.asarray(texseg.extract_features(np.full((20, 30), np.nan))).any()


def test_features_pickle_and_outlive_their_image():
    image = IMAGE.copy()
    features = texseg.extract_features(image)
    expected, copy = np.asarray(features), pickle.loads(pickle.dumps(features))
    image[:] = 0
    del image
    gc.collect()
    assert np.array_equal(features, expected)
    assert np.array_equal(copy, expected)
    assert copy.names == features.names
    with pytest.raises(ValueError, match="copy"):
        np.asarray(features, copy=False)


# ---- Probabilities ----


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


# ---- Progress ----

CALLS = {
    "segment": lambda model, **options: texseg.segment(IMAGE, min_size=50, **options),
    "seeded": lambda model, **options: texseg.segment(IMAGE, seeds=SEEDS, **options),
    "fit": lambda model, **options: texseg.TextureSegmenter().fit([IMAGE, IMAGE.T], **options),
    "predict": lambda model, **options: model.predict(IMAGE, probabilities=True, **options),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_progress_rises_to_one_on_the_calling_thread(model, call):
    reports = []
    call(model, progress=lambda share: reports.append((share, threading.get_ident())))
    shares, threads = zip(*reports, strict=True)
    assert len(shares) >= 4
    assert (np.diff([0, *shares]) > 0).all()
    assert shares[-1] == 1
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize("when", [0, 0.5, 1])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_exception_in_the_callback_cancels(model, call, when):
    late = []

    def stop(share):
        if share >= when:
            late.append(share)
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        call(model, progress=stop)
    assert len(late) == 1


def test_progress_ends_at_one_when_nothing_counts():
    shares = []
    texseg.segment(np.full((9, 9), np.nan), progress=shares.append)
    assert shares == [1]


@pytest.mark.parametrize("name", ["progress", "probabilities"])
def test_options_of_the_wrong_type_are_named(name):
    with pytest.raises(TypeError, match=name):
        texseg.segment(IMAGE, **{name: "yes"})
