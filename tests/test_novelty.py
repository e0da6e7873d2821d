"""The map of novelty, inspection, and the warning of unfamiliar images."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots, fitted_model, mosaic, texture
from scipy import ndimage

import texseg
from texseg import synth
from texseg._evidence import Evidence

SEGMENTER = texseg.TextureSegmenter()
NEW_LAYOUT = synth.voronoi_layout((300, 260), 3, spread=3, rng=5)
NEW_IMAGE = mosaic(NEW_LAYOUT, rng=5)
FOREIGN = NEW_IMAGE.copy()
FOREIGN[20:140, 20:140] = texture(3, 120)
TINTS = np.array([[0, 0, 0], [1.0, 0.7, 0.3], [0.6, 1.0, 0.4], [1.0, 0.4, 0.6]])

pytestmark = pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")


def with_bands(image, bands=12):
    noise = np.random.default_rng(0).normal(0, 2, (*image.shape, bands))
    return image[..., None] * np.linspace(0.5, 1, bands) + noise


FITS = {
    "labels": fitted_model,
    "dots": lambda: SEGMENTER.fit(IMAGE, seeds=dots(LAYOUT, [1, 2, 3])),
    "samples": lambda: SEGMENTER.fit([texture(k, 200) for k in range(3)], seeds=[1, 2, 3]),
    "unseeded": lambda: SEGMENTER.fit(IMAGE),
    "one class": lambda: SEGMENTER.fit([IMAGE, IMAGE[::-1, ::-1]], seeds=[1, 1]),
    "quick": lambda: SEGMENTER.segment(IMAGE).model,
    "quick, seeded": lambda: SEGMENTER.segment(IMAGE, seeds=LAYOUT).model,
}


@pytest.fixture(scope="module", params=FITS)
def model(request):
    return FITS[request.param]()


def cause_of(model, image, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(image, **options)
    assert len(caught) <= 1 and all(each.filename == __file__ for each in caught)
    return caught[0].message.cause if caught else None


def test_a_new_texture_is_above_one_and_known_ones_are_below(model):
    known, foreign = (model.predict(image, novelty=True) for image in (NEW_IMAGE, FOREIGN))
    assert (known.novelty.shape, known.novelty.dtype) == (NEW_IMAGE.shape, np.float32)
    assert np.mean(known.novelty > 1) < 0.02
    assert np.mean(foreign.novelty[45:115, 45:115] > 1) > 0.9
    assert foreign.novelty_score == foreign.novelty.max() == foreign._evidence.score


def test_rejection_is_a_threshold_on_the_map_which_changes_no_label(model):
    plain, mapped = model.predict(FOREIGN), model.predict(FOREIGN, novelty=True)
    assert plain.novelty is None and plain.novelty_score is None
    assert np.array_equal(plain.labels, mapped.labels)
    rejecting = model.predict(FOREIGN, reject_unknown=True, confidence=True)
    assert np.array_equal(rejecting.labels, plain.labels * (mapped.novelty <= 1))
    assert np.array_equal(rejecting.confidence == 0, mapped.novelty > 1)


def test_a_mask_is_not_novel_and_what_lies_under_it_does_not_count(model):
    mask = np.ones(FOREIGN.shape, bool)
    mask[20:140, 20:140] = mask[:, 201:206] = False
    result, other = (model.predict(each, mask=mask, novelty=True) for each in (FOREIGN, NEW_IMAGE))
    assert np.array_equal(result.novelty, other.novelty)
    assert not result.novelty[~mask].any() and result.novelty[mask].all()
    assert np.mean(result.novelty > 1) < 0.02
    assert model.predict(FOREIGN, mask=mask & False, novelty=True).novelty_score == 0


def test_tiles_give_the_map_and_the_evidence_of_the_whole(model):
    image = np.tile(FOREIGN, 5)[:, :1243]
    mask = np.ones(image.shape, bool)
    mask[100:170, 600:700] = False
    whole = model.predict(image, mask=mask, novelty=True, threads=1)
    cut, total = 5 * model.grid, Evidence()
    for window, inner in [
        (np.s_[:, : cut + model.halo], np.s_[:, :cut]),
        (np.s_[:, cut - model.halo :], np.s_[:, model.halo :]),
    ]:
        part = model.predict(image[window], mask=mask[window], novelty=True, _inner=inner)
        assert np.array_equal(part.novelty[inner], whole.novelty[window][inner])
        total += part._evidence
    assert total == whole._evidence != Evidence()


def test_ordinary_images_raise_no_warning(model):
    assert cause_of(model, NEW_IMAGE) is None
    for k in range(3):
        assert cause_of(model, texture(k, 200, rng=9)) is None


def test_many_bands():
    fitted = SEGMENTER.fit(with_bands(IMAGE), seeds=LAYOUT, channel_axis=-1)
    image = with_bands(NEW_IMAGE)
    image[20:140, 20:140, ::2] += 20
    novelty = fitted.predict(image, channel_axis=-1, novelty=True).novelty
    assert novelty[45:115, 45:115].min() > 1 and np.mean(novelty[180:] > 1) < 0.02


def test_many_classes():
    layout = np.arange(1, 21).reshape(4, 5).repeat(64, 0).repeat(64, 1)
    image = np.random.default_rng(0).normal(10 * layout, 2)
    fitted = SEGMENTER.fit(image, seeds=layout)
    assert np.mean(fitted.predict(image, novelty=True).novelty > 1) < 0.05
    assert fitted.predict(texture(0, 100) * 1.0, novelty=True).novelty.min() > 1


@pytest.mark.parametrize("rng", range(3))
def test_a_texture_that_was_left_unmarked_is_novel(rng):
    image = mosaic(LAYOUT, rng)
    fitted = SEGMENTER.fit(image, seeds=dots(LAYOUT, [1, 2]))
    inside = [ndimage.binary_erosion(np.equal(LAYOUT, k), iterations=24) for k in (1, 2, 3)]
    novel = fitted.predict(image, novelty=True).novelty > 1
    assert [novel[each].mean().round() for each in inside] == [0, 0, 1]


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (20, 20)])
def test_tiny_and_flat_images(shape):
    flat = np.full(shape, 9, np.uint8)
    fitted = SEGMENTER.fit([flat], seeds=[1])
    assert fitted.predict(flat, novelty=True).novelty_score < 1
    assert fitted.predict(texture(0, 64), novelty=True).novelty_score > 1


def test_a_model_of_format_1_has_no_novelty_and_gives_no_warning():
    old = texseg.load_model(Path(__file__).parent / "data/format1/grey_seeded.model")
    image = np.zeros((100, 100), old.dtype)
    assert cause_of(old, image) is None
    with pytest.raises(ValueError, match=r"format 1.*fit it again"):
        old.predict(image, novelty=True)


class TestInspection:
    @pytest.fixture(scope="class")
    @staticmethod
    def good():
        images = [texture(1, 256, rng) for rng in range(4)]
        masks = np.ones((4, 256, 256), bool)
        images[0][50:90, 50:90] = masks[0, 50:90, 50:90] = 0
        return SEGMENTER.fit(images, seeds=[1] * 4, masks=list(masks))

    def test_good_samples_score_under_one(self, good):
        images = [texture(1, 256, rng) for rng in range(10, 30)]
        assert max(good.predict(image, novelty=True).novelty_score for image in images) < 1

    @pytest.mark.parametrize("defect", ["spot", "scratch", "turned", "masked in the fit"])
    def test_a_defect_scores_over_one_where_it_lies(self, good, defect):
        image = texture(1, 256, 10)
        where, look = {
            "spot": (np.s_[100:110, 130:140], 255),
            "scratch": (np.s_[60:160, 130:132], 20),
            "turned": (np.s_[90:130, 110:150], texture(2, 40)),
            "masked in the fit": (np.s_[90:130, 110:150], 0),
        }[defect]
        image[where] = look
        result = good.predict(image, novelty=True)
        assert result.novelty[where].max() > 1 and cause_of(good, image) is None
        result = np.array(result.novelty)
        result[tuple(slice(span.start - 28, span.stop + 28) for span in where)] = 0
        assert result.max() < 1


class TestWarning:
    @staticmethod
    def tinted(image, layout):
        return (image[..., None] * TINTS[layout]).astype(np.uint16)

    @pytest.fixture(scope="class", params=["seeded", "unseeded"])
    @classmethod
    def coloured(cls, request):
        seeds = LAYOUT if request.param == "seeded" else None
        return SEGMENTER.fit(cls.tinted(IMAGE, LAYOUT), seeds=seeds)

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            (lambda image: image, None),
            (lambda image: image * 257, "value range"),
            (lambda image: image // 16, "value range"),
            (lambda image: image[..., ::-1], "band order"),
            (lambda image: image[..., [1, 1, 1]], "new texture"),
        ],
    )
    def test_the_cause_is_named(self, coloured, change, cause):
        assert cause_of(coloured, change(self.tinted(NEW_IMAGE, NEW_LAYOUT))) == cause

    def test_a_value_range_that_is_given_is_no_cause(self):
        fitted = fitted_model()
        assert cause_of(fitted, NEW_IMAGE / 255, value_range=(0, 1)) is None
        assert cause_of(fitted, NEW_IMAGE / 255, value_range=(0, 255)) == "value range"

    def test_another_magnification_is_named(self):
        fitted = SEGMENTER.fit(IMAGE)
        assert cause_of(fitted, ndimage.zoom(NEW_IMAGE, 2, order=1)) == "magnification"

    def test_the_warning_pickles(self, coloured):
        with pytest.warns(texseg.UnfamiliarImageWarning, match="likely to be wrong") as caught:
            coloured.predict(np.zeros((99, 99, 3), np.uint16))
        assert pickle.loads(pickle.dumps(caught[0].message)).cause == "value range"
