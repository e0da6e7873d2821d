import numpy as np
import pytest
from oracles import histogram as oracle

from texseg import histograms

RNG = np.random.default_rng(0)
IMAGE = RNG.normal([90, 120, 60], 20, (45, 600, 3))
MASK = RNG.random(IMAGE.shape[:2]) > 0.2
MASK[10:40, 100:150] = False


def test_responses_fall_in_the_oracles_bins():
    own = [RNG.normal(size=shape) for shape in ((1, 1), (3, 5), (4, 2))]
    bank = [*histograms.default_filters(3), histograms.gradient(30, tone=1), *own]
    responses = histograms.bin_responses(IMAGE, filters=bank)
    for item, edges, codes in zip(responses.filters, responses.edges, responses.codes, strict=True):
        expected = np.searchsorted(edges, oracle.response(IMAGE, item))
        assert np.mean(codes == expected) > 0.999, item
        assert np.bincount(codes.ravel(), minlength=11).min() > 0.02 * codes.size


@pytest.mark.parametrize(("bins", "window", "stride"), [(11, 9, 4), (2, 1, 5), (33, 101, 11)])
def test_dense_histograms_match_counting(bins, window, stride):
    responses = histograms.bin_responses(IMAGE, bins=bins, mask=MASK)
    dense = responses.dense(window, stride=stride)
    assert dense.shape == (*IMAGE[::stride, ::stride].shape[:2], 11, bins)
    for i, j in np.ndindex(dense.shape[:2]):
        expected = oracle.window(responses.codes, bins, i * stride, j * stride, window)
        assert np.abs(dense[i, j] - expected).max() < 1e-6


def test_windows_and_regions_match_counting():
    responses = histograms.bin_responses(IMAGE, mask=MASK)
    assert np.array_equal(responses.codes[3] == 255, ~MASK)
    np.testing.assert_allclose(
        responses.window(3, 590, 29), oracle.window(responses.codes, 11, 3, 590, 29)
    )
    region = IMAGE[:, :, 0] > 100
    np.testing.assert_allclose(
        responses.region(region), oracle.histogram(responses.codes[:, region], 11)
    )


def test_shared_edges_make_images_comparable():
    first = histograms.bin_responses(IMAGE[:, :300])
    same, other = (
        histograms.bin_responses(gain * IMAGE[:, 300:], bins=first.edges) for gain in (1, 2)
    )
    assert histograms.chi_squared(first.region(), same.region()) < 0.01
    assert histograms.chi_squared(first.region(), other.region()) > 0.2


def test_chi_squared():
    a, b = [[1, 0, 0], [0.5, 0.5, 0]], [[0, 1, 0], [0.5, 0.5, 0]]
    assert histograms.chi_squared([a, b], b).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 1}, "bins"),
        ({"bins": np.zeros((2, 5))}, "bins has shape"),
        ({"bins": [[2, 1]], "filters": [[[1]]]}, "rise"),
        ({"filters": []}, "filters"),
        ({"filters": [[1, 2]]}, "weights has shape"),
        ({"filters": [[[np.nan]]]}, "finite"),
        ({"filters": [histograms.intensity(tone=3)]}, "tone"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        histograms.bin_responses(IMAGE, **options)
