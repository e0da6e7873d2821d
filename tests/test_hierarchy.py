"""`Result.with_classes`: another count of classes from the same analysis."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, alloy

import texseg
from texseg import _hierarchy, metrics


@pytest.mark.parametrize("image", [IMAGE, alloy()[0]], ids=["regions", "phases"])
def test_it_gives_what_segment_gives(image):
    result = texseg.segment(image, max_classes=3, confidence=True)
    for count in (5, 1, 2, 3):
        result = result.with_classes(count)
        direct = texseg.segment(image, n_classes=count, confidence=True)
        assert result.n_classes == count
        assert np.array_equal(result.labels, direct.labels)
        assert np.array_equal(result.confidence, direct.confidence)


def test_a_higher_count_splits_off_a_real_class():
    assert metrics.accuracy(texseg.segment(IMAGE, n_classes=2).with_classes(3), LAYOUT) > 0.97


def test_a_count_past_the_real_one_gives_no_sliver():
    shares = [each.share for each in texseg.segment(IMAGE).with_classes(5).summary()]
    assert min(shares) > 0.01


def test_it_outlives_the_image_a_painter_and_a_pickle():
    image, expected = IMAGE.copy(), texseg.segment(IMAGE, n_classes=2).labels
    results = [texseg.segment(image), texseg.Painter(image).update(None)]
    image[:] = 0
    gc.collect()
    for result in [*results, pickle.loads(pickle.dumps(results[0]))]:
        assert np.array_equal(result.with_classes(2).labels, expected)


def test_old_results_let_their_analysis_go_and_still_answer():
    results = [texseg.segment(IMAGE) for _ in range(_hierarchy.MAX_KEPT + 1)]
    assert [bool(each._hierarchy.analysis) for each in results[:2]] == [False, True]
    assert np.array_equal(*(each.with_classes(2).labels for each in results[:2]))
    last = weakref.ref(results.pop()._hierarchy)
    assert last() is None


def test_a_large_image_that_has_changed_is_refused(monkeypatch):
    monkeypatch.setattr(_hierarchy, "MAX_COPIED_BYTES", 1000)
    image = IMAGE.copy()
    result = texseg.segment(image)
    assert result.with_classes(2).n_classes == 2
    with pytest.raises(ValueError, match="pickled"):
        pickle.loads(pickle.dumps(result)).with_classes(2)
    image //= 2
    with pytest.raises(ValueError, match="has changed"):
        result.with_classes(2)


def test_it_needs_a_count_and_a_result_without_seeds():
    result = texseg.segment(IMAGE)
    with pytest.raises(ValueError, match="n_classes"):
        result.with_classes(0)
    for fixed in (result.model.predict(IMAGE), texseg.segment(IMAGE, seeds=LAYOUT)):
        with pytest.raises(ValueError, match="without seeds"):
            fixed.with_classes(2)
