"""`extra_features=`, with cheap functions. tests/deep has the real network."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import texseg
from texseg import metrics, synth, tiled
from texseg.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")


def hidden(layout, rng=0):
    """Noise in which only the lowest two bits tell the classes apart."""
    noise = np.random.default_rng(rng).integers(0, 64, layout.shape)
    return (4 * noise + layout).astype(np.uint8)


def low_bits(image):
    return np.stack([image & 1, image >> 1 & 1], axis=-1)


def coarse_bits(image):
    return low_bits(image)[::8, ::8]


coarse_bits.step = 8


def strokes(layout):
    seeds = np.zeros_like(layout)
    seeds[12::40] = layout[12::40]
    return seeds


LAYOUT, OTHER = (synth.voronoi_layout(160, 3, rng=rng) for rng in (0, 1))
IMAGE, SEEDS = hidden(LAYOUT), strokes(LAYOUT)


@pytest.fixture(scope="module")
def model():
    return texseg.TextureSegmenter(extra_features=coarse_bits).fit(IMAGE, seeds=SEEDS)


class Counted:
    calls = 0

    def __call__(self, image):
        self.calls += 1
        return coarse_bits(image)


@pytest.mark.parametrize(
    ("function", "least"),
    [
        (low_bits, 0.99),
        (coarse_bits, 0.93),
        (lambda image: image & 3, 0.99),
        (lambda image: low_bits(image)[::3, ::7], 0.94),
        (lambda image: low_bits(image).repeat(2, 0).repeat(2, 1), 0.99),
        (lambda image: low_bits(image) * [1e-20, 1e20] + [0, 1e21], 0.99),
    ],
)
def test_features_at_any_resolution_and_in_any_unit_tell_classes_apart(function, least):
    result = texseg.segment(IMAGE, seeds=SEEDS, extra_features=function, probabilities=True)
    assert np.mean(result.labels == LAYOUT) > least
    assert np.allclose(result.probabilities.sum(axis=-1), 1, atol=1e-5)
    assert np.array_equal(
        (result.probabilities.argmax(-1) + 1)[SEEDS == 0], result.labels[SEEDS == 0]
    )
    assert np.mean(result.model.predict(hidden(OTHER, 1)).labels == OTHER) > least - 0.03


def test_the_method_alone_cannot_tell_those_classes_apart():
    alone = texseg.TextureSegmenter().fit(IMAGE, seeds=SEEDS)
    assert np.mean(alone.predict(hidden(OTHER, 1)).labels == OTHER) < 0.6
    assert alone.extra_features is None
    with pytest.raises(ValueError, match="fitted without extra features"):
        alone.predict(IMAGE, extra_features=low_bits)


@pytest.mark.parametrize("length", [1, 12])
def test_one_point_or_stroke_a_class_is_enough(length):
    seeds = np.zeros_like(LAYOUT)
    for label in (1, 2, 3):
        y, x = ndimage.maximum_position(ndimage.distance_transform_edt(np.pad(LAYOUT, 1) == label))
        seeds[y, x : x + length] = label
    labels = texseg.segment(IMAGE, seeds=seeds, extra_features=coarse_bits).labels
    assert np.mean(labels == LAYOUT) > 0.9


def test_a_class_may_have_two_looks():
    halves = np.where(LAYOUT == 2, 2, 1)
    labels = texseg.segment(IMAGE, seeds=strokes(halves), extra_features=lambda a: a & 3).labels
    assert np.mean(labels == halves) > 0.99


@pytest.mark.parametrize("shape", [(10, 10, 64), (160, 160, 2), (1, 1, 1)])
@pytest.mark.parametrize("spread", [0, 1])
def test_useless_features_cost_no_accuracy(shape, spread):
    image = synth.gaussian_fields(LAYOUT, [0, 0, 0.5], [1, 1.5, 1], rng=0)
    useless = np.random.default_rng(0).normal(3, spread, shape)
    result = texseg.segment(image, seeds=SEEDS, extra_features=lambda _: useless)
    assert result.model.extra_weight == 0
    assert np.array_equal(result.labels, texseg.segment(image, seeds=SEEDS).labels)


@pytest.mark.parametrize("rng", range(4))
def test_features_that_only_tell_places_apart_get_little_say_on_other_images(rng):
    def blotches(image):
        noise = np.random.default_rng(rng + int(image[0, 0] * 1e6) % 1000).normal(size=(10, 10, 64))
        return ndimage.gaussian_filter(noise, (1, 1, 0))

    images = [
        synth.gaussian_fields(a, [0, 0, 0.5], [1, 1.5, 1], rng=n)
        for n, a in enumerate((LAYOUT, OTHER))
    ]
    model = texseg.TextureSegmenter(extra_features=blotches).fit(
        images, seeds=[SEEDS, strokes(OTHER)]
    )
    assert model.extra_weight < 0.5  # Useful ones get about 3.


@pytest.mark.parametrize("count", [None, 3])
def test_features_show_classes_without_seeds(count):
    segmenter = texseg.TextureSegmenter(n_classes=count, extra_features=coarse_bits)
    result = segmenter.segment(IMAGE)
    assert result.n_classes == 3 and metrics.accuracy(result, LAYOUT) > 0.92
    assert result.with_classes(2).n_classes == 2
    model = segmenter.fit([IMAGE, hidden(OTHER, 1)])
    assert metrics.accuracy(model.predict(hidden(OTHER, 2)), OTHER) > 0.92


@pytest.mark.parametrize("count", [None, 3, 4])
@pytest.mark.parametrize("shape", [(20, 20, 1), (10, 10, 64), (1, 1, 1)])
def test_noise_shows_no_classes(count, shape):
    image = synth.gaussian_fields(LAYOUT, [0, 0, 0], [1, 2, 4], rng=0)
    noise = np.random.default_rng(0).integers(0, 4, shape)
    labels = texseg.segment(image, n_classes=count, extra_features=lambda _: noise).labels
    assert np.mean(labels == texseg.segment(image, n_classes=count).labels) > 0.99


def test_a_volume_finds_classes_in_its_features():
    layout = np.stack([LAYOUT] * 3)
    result = texseg.segment(hidden(layout), spacing=(4, 1, 1), extra_features=coarse_bits)
    assert metrics.accuracy(result.labels[2], LAYOUT) > 0.9


def test_a_painter_calls_the_function_once():
    counted = Counted()
    painter = texseg.Painter(IMAGE, extra_features=counted)
    painter.update(None).with_classes(2)
    labels = painter.update(SEEDS).labels
    assert counted.calls == 1
    assert np.array_equal(labels, texseg.segment(IMAGE, seeds=SEEDS, extra_features=counted).labels)


def test_a_volume_goes_by_slices():
    layout = np.stack([LAYOUT] * 5)
    seeds = np.zeros_like(layout)
    seeds[2] = SEEDS
    counted = Counted()
    painter = texseg.Painter(hidden(layout), spacing=(1, 1, 1), extra_features=counted)
    first, second = painter.update(seeds), painter.update(seeds)
    assert counted.calls == 5
    assert np.mean(first.labels == layout) > 0.93
    assert np.array_equal(first.model.predict(hidden(layout)).labels[0], second.labels[0])


def test_the_function_sees_nothing_under_a_mask_and_cannot_change_the_image():
    def meddle(image):
        seen.append(image.copy())
        image[:] = 0
        return np.where(mask, seen[-1] & 3, np.nan)

    mask, seen = np.ones(IMAGE.shape, bool), []
    mask[50:90, 20:70] = False
    for image in (IMAGE.copy(), np.where(mask, IMAGE, 255)):
        labels = texseg.segment(image, mask=mask, seeds=SEEDS, extra_features=meddle).labels
        assert np.array_equal(image[mask], IMAGE[mask])
    assert np.array_equal(*seen)
    assert np.mean(labels == LAYOUT * mask) > 0.99


def test_an_image_of_another_range_is_converted_for_the_function(model):
    wide = model.predict(IMAGE * np.uint16(257), value_range=(0, 65535))
    assert np.mean(wide.labels == model.predict(IMAGE).labels) > 0.999


def test_tiles_match_the_whole_image(model):
    image = hidden(np.tile(OTHER, (1, 13))[:101, :2053])
    maps = np.empty(image.shape, np.float32)
    whole = model.predict(image, novelty=True)
    assert np.array_equal(tiled.predict(model, image, tile_size=512, novelty=maps), whole.labels)
    assert np.array_equal(maps, whole.novelty)


def test_a_model_file_names_the_function_and_holds_no_code(model, tmp_path, capsys):
    model.save(path := tmp_path / "bits.model")
    loaded, labels = texseg.load_model(path), model.predict(IMAGE).labels
    assert loaded.extra_features.endswith(".coarse_bits")
    with pytest.raises(ValueError, match=r"coarse_bits.*load_model as extra_features"):
        loaded.predict(IMAGE)
    for result in (
        loaded.predict(IMAGE, extra_features=coarse_bits),
        texseg.load_model(path, extra_features=coarse_bits).predict(IMAGE),
        pickle.loads(pickle.dumps(model.with_metadata(names={1: "a"}))).predict(IMAGE),
    ):
        assert np.array_equal(result.labels, labels)
    with pytest.raises(ValueError, match="1 extra features, but the model is fitted to 2"):
        loaded.predict(IMAGE, extra_features=lambda image: image)
    assert not main(["info", str(path)])
    assert "coarse_bits" in capsys.readouterr().out


def test_features_show_a_defect_that_the_method_alone_misses():
    good = [hidden(np.ones((160, 160), int), rng) for rng in range(3)]
    layout = np.ones((160, 160), int)
    layout[64:96, 64:96] = 2
    for function, is_seen in ((None, False), (coarse_bits, True), (np.zeros_like, False)):
        model = texseg.TextureSegmenter(extra_features=function).fit(good, seeds=[1] * 3)
        result = model.predict(hidden(layout, 5), novelty=True, reject_unknown=True)
        assert (result.novelty[72:88, 72:88] > 1).all() == is_seen
        assert np.array_equal(result.labels == 0, result.novelty > 1)
        assert result.novelty[:40].max() < 1


def test_useless_features_silence_no_alarm():
    good = [synth.impulse_texture(160, width=3, rng=rng) for rng in range(4)]
    good[3][50:110, 80:82] = 0
    over = [
        texseg.TextureSegmenter(extra_features=function)
        .fit(good[:3], seeds=[1] * 3)
        .predict(good[3], novelty=True)
        .novelty
        > 1
        for function in (None, np.zeros_like)
    ]
    assert over[0].any() and np.array_equal(*over)


@pytest.mark.parametrize(
    ("function", "error", "cause"),
    [
        ("dino", TypeError, "must be a function"),
        (texseg.deep.Dino, TypeError, r"such as texseg.deep.Dino\(\)"),
        (lambda image: None, TypeError, "is a NoneType"),
        (np.ravel, ValueError, r"shape \(25600,\).*must give \(h, w, F\)"),
        (lambda image: np.zeros((4, 4, 0)), ValueError, r"must give \(h, w, F\)"),
        (lambda image: np.zeros((384, 10, 10)), ValueError, "move the features' axis last"),
        (lambda image: np.zeros((2, 2, 5000)), ValueError, "1 to 4096"),
        (lambda image: np.full((4, 4, 2), np.nan), ValueError, "NaN.*replace"),
        (lambda image: np.full((4, 4, 2), 1e300), ValueError, "infinity"),
        (lambda image: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_bad_function_gets_an_error_that_says_what_to_do(function, error, cause):
    with pytest.raises(error, match=cause):
        texseg.segment(IMAGE, seeds=SEEDS, extra_features=function)
