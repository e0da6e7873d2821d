"""What every segmenter promises."""

import multiprocessing
import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import texseg
from texseg import metrics, synth

SEGMENTERS = {
    "histogram": texseg.SpectralHistogramSegmenter(),
    "default": texseg.TextureSegmenter(),
    "quadtree texture": texseg.QuadtreeSegmenter(),
    "quadtree intensity": texseg.QuadtreeSegmenter(features="intensity"),
    "quadtree mean_variance": texseg.QuadtreeSegmenter(features="mean_variance"),
}

LAYOUT = synth.split_layout((200, 264), rng=0)
IMAGE = synth.gaussian_fields(LAYOUT, [40, 80], [4, 12], rng=0).clip(0, 127).astype(np.uint8)
ROWS, COLUMNS = np.indices(LAYOUT.shape)
MASKS = {
    "disc": np.hypot(ROWS - 100, COLUMNS - 132) < 95,
    "hole": np.hypot(ROWS - 90, COLUMNS - 60) > 40,
    "wedge": ROWS + COLUMNS > 110,
    "speckle": np.random.default_rng(0).random(LAYOUT.shape) > 0.1,
}


@pytest.fixture(params=SEGMENTERS.values(), ids=SEGMENTERS.keys())
def segmenter(request):
    return request.param


def unaligned(image):
    shifted = np.zeros(image.size * 8 + 1, np.uint8)[1:].view(float).reshape(image.shape)
    shifted[...] = image
    return shifted


def read_only(image):
    return np.broadcast_to(image, image.shape)


DTYPES = ["i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g", ">u2", ">f4", ">i8"]
FORMS = {
    **{dtype: lambda image, dtype=dtype: image.astype(dtype) for dtype in DTYPES},
    "fortran": np.asfortranarray,
    "reversed": lambda image: image[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda image: image.repeat(3, axis=1)[:, ::3],
    "one band": lambda image: image[:, :, None],
    "unaligned": unaligned,
    "read-only": read_only,
    "16 bits": lambda image: image * np.uint16(257),
    "tiny": lambda image: image * 1e-200,
    "huge": lambda image: image * np.float32(1e35),
    "float offset": lambda image: image * 1e-3 - 1e9,
    "integer offset": lambda image: image.astype(np.int64) + 2**62,
}


def test_a_clear_image_is_segmented(segmenter):
    result = segmenter.segment(IMAGE)
    assert result.labels.dtype == np.uint16
    assert result.classes.tolist() == [1, 2]
    assert np.count_nonzero(result.labels == 1) >= np.count_nonzero(result.labels == 2)
    assert metrics.accuracy(result.labels, LAYOUT) > 0.97


def test_the_form_of_the_pixels_does_not_matter(segmenter):
    expected = segmenter.segment(IMAGE).labels
    for name, form in FORMS.items():
        assert np.mean(segmenter.segment(form(IMAGE)).labels == expected) >= 0.99, name


def test_bands_may_lie_on_any_axis(segmenter):
    noise = np.random.default_rng(0).integers(0, 9, (*IMAGE.shape, 3), dtype=np.uint8)
    colour = IMAGE[:, :, None] + noise
    expected = segmenter.segment(colour).labels
    assert metrics.accuracy(expected, LAYOUT) > 0.97
    planar = np.moveaxis(colour, 2, 0).copy()
    np.testing.assert_array_equal(segmenter.segment(planar, channel_axis=0).labels, expected)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "f4", "f8"])
def test_column_major_pixels_and_masks_give_the_same_result(segmenter, dtype):
    image, mask = np.dstack([IMAGE, IMAGE // 2]).astype(dtype), MASKS["speckle"] & MASKS["hole"]
    expected = segmenter.segment(image, mask=mask)
    upside_down = np.asfortranarray(image[::-1])[::-1]
    result = segmenter.segment(upside_down, mask=np.asfortranarray(mask))
    np.testing.assert_array_equal(result.labels, expected.labels)
    for row in result.summary():
        inside = result.labels == row.id
        assert row.area == inside.sum()
        assert row.mean == pytest.approx(image[inside].mean(axis=0, dtype=float))


def test_labels_are_identical_at_any_thread_count_and_cpu_level(segmenter, monkeypatch):
    image, mask = np.tile(IMAGE, (2, 2)), np.tile(MASKS["hole"], (2, 2))
    expected = replace(segmenter, threads=1).segment(image, mask=mask).labels
    for threads, level in [(2, "avx512"), (3, "avx2"), (5, "baseline")]:
        monkeypatch.setenv("TEXSEG_CPU", level)
        labels = replace(segmenter, threads=threads).segment(image, mask=mask).labels
        np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS.keys())
def test_masked_pixels_get_zero_and_change_nothing(segmenter, mask):
    image = IMAGE.astype(float)
    result = segmenter.segment(image, mask=mask)
    assert not result.labels[~mask].any()
    np.testing.assert_array_equal(result.mask, mask)
    assert result.n_classes == 2
    assert metrics.accuracy(result.labels, LAYOUT * mask, ignore=0) > 0.96
    for other in (
        segmenter.segment(np.where(mask, image, 1e30), mask=mask),
        segmenter.segment(np.where(mask, image, np.nan)),
        segmenter.segment(np.where(mask, image, -np.inf)),
        segmenter.segment(np.ma.array(image * mask, mask=~mask)),
    ):
        np.testing.assert_array_equal(other.labels, result.labels)


@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS.keys())
def test_no_class_forms_along_the_rim(segmenter, mask):
    noise = np.random.default_rng(1).normal(100, 10, mask.shape)
    assert segmenter.segment(noise * mask, mask=mask).n_classes == 1


@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 3), (1, 500), (37, 41), (256, 256), (130, 90, 3), (700, 600)]
)
def test_featureless_images_are_one_class(segmenter, shape):
    for image in (
        np.full(shape, 7.5),
        np.zeros(shape, bool),
        np.random.default_rng(2).normal(size=shape),
    ):
        result = segmenter.segment(image)
        assert result.classes.tolist() == [1]
        assert np.mean(result.labels) > 0.99


def test_an_image_masked_everywhere_is_all_zeros(segmenter):
    for result in (
        segmenter.segment(IMAGE, mask=np.zeros(IMAGE.shape, bool)),
        segmenter.segment(np.full((9, 9), np.nan)),
    ):
        assert result.n_classes == 0
        assert not result.labels.any()
        assert result.summary() == []


@pytest.mark.parametrize(
    ("image", "options", "error", "message"),
    [
        (np.zeros((0, 5)), {}, ValueError, "empty"),
        (np.zeros((5, 5, 0)), {}, ValueError, "empty"),
        (np.zeros((5, 5), complex), {}, TypeError, "complex"),
        ("photo.png", {}, TypeError, "image is a str"),
        (np.zeros(5), {}, ValueError, r"shape \(5,\)"),
        (np.zeros((2, 5, 5, 3)), {}, ValueError, "shape"),
        (np.zeros((3, 8, 8)), {}, ValueError, "channel_axis"),
        (np.zeros((3, 8, 8)), {"channel_axis": 3}, ValueError, "channel_axis"),
        (np.zeros((2, 2, 1025)), {"channel_axis": 2}, ValueError, "1025 bands"),
        (np.zeros((5, 5)), {"mask": np.ones((5, 4))}, ValueError, "mask has shape"),
    ],
)
def test_bad_input_gets_a_clear_error(segmenter, image, options, error, message):
    with pytest.raises(error, match=message):
        segmenter.segment(image, **options)


def test_segmenters_and_results_pickle_and_threads_share_them(segmenter):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(pickle.loads(pickle.dumps(segmenter)).segment, [IMAGE] * 3))
    for result in pickle.loads(pickle.dumps(results)):
        np.testing.assert_array_equal(result, segmenter.segment(IMAGE))
        assert not result.labels.flags.writeable


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_after_fork(segmenter):
    segment, image = replace(segmenter, threads=2).segment, np.tile(IMAGE, (2, 2))
    expected = segment(image)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(segment, [image]).get(60), expected)


@pytest.mark.skipif(os.name != "posix", reason="needs interval timers")
def test_a_signal_handler_runs_during_the_work():
    """Python runs handlers between bytecodes too, but then the core would not be the raiser."""
    image = np.random.default_rng(0).integers(0, 256, (1500, 1500, 4), dtype=np.uint8)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            texseg.QuadtreeSegmenter(octaves=5, height=2, threads=1).segment(image)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert any(entry.name.endswith("interrupted") for entry in caught.traceback)
