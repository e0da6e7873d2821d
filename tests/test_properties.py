"""Random shapes, dtypes, strides, masks, extreme values and settings, for the public functions.

Each case is drawn from its seed. A call may refuse only for a reason that its test lists.
"""

from contextlib import contextmanager

import numpy as np
import pytest
from matplotlib import pyplot

import texseg
from texseg import cluster, filters, histograms, io, metrics, pictures, plot, quadtree, synth, tiled
from texseg.cli import main

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
SIDES = [1, 2, 3, 7, 8, 9, 16, 31, 33, 64, 65, 90]


class Draw:
    """One case: an image, its mask, and further choices."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.shape = (self.pick(*SIDES), self.pick(*SIDES))
        if seed % 5 == 0:  # Tall and narrow, which the core transposes.
            self.shape = (1030, self.pick(1, 2, 5))
        self.image = self.scatter(self.pixels((*self.shape, *self.pick((), (), (2,), (3,), (4,)))))
        share = self.pick(None, None, 0.0, 0.02, 0.7)
        self.mask = None if share is None else self.scatter(self.rng.random(self.shape) < share)
        self.bands = self.image.reshape(*self.shape, -1)
        self.valid = np.isfinite(self.bands).all(axis=2) & (share is None or self.mask)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def settings(self, **choices):
        """Choose about half of the settings, and leave the rest at their defaults."""
        return {name: self.pick(*some) for name, some in choices.items() if self.pick(True, False)}

    def pixels(self, shape):
        dtype = np.dtype(self.pick(*DTYPES))
        pixels = self.rng.integers(0, self.pick(1, 2, 100, 100), shape).astype(dtype)
        if dtype.kind == "b":
            return pixels
        pixels[:, : shape[1] // 2] //= 8
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        extremes = [limits.min, limits.max]
        if dtype.kind == "f":
            extremes += [limits.smallest_subnormal, np.nan, np.inf, -np.inf]
        wild = self.rng.random(shape) < self.pick(0, 0, 0.01, 0.5, 1)
        pixels[wild] = self.rng.choice(np.array(extremes, dtype), wild.sum())
        return pixels.astype(dtype.newbyteorder(self.pick("<", ">")))

    def scatter(self, array):
        """Return the same values, read-only, in another layout."""
        steps = tuple(slice(None, None, self.pick(1, 1, -1, 2, -3)) for _ in array.shape)
        room = [side * abs(step.step) for side, step in zip(array.shape, steps, strict=True)]
        view = np.ones(room, array.dtype, order=self.pick("C", "F"))[steps]
        view[...] = array
        view.flags.writeable = False
        return view

    def plain(self):
        """Return the image packed, in native byte order, with other values under the mask."""
        image = self.image.astype(self.image.dtype.newbyteorder("="), order="C")
        if self.mask is not None:
            image[~self.mask] = 1
        return image

    def labels(self, highest=3):
        return self.scatter(
            self.rng.integers(0, highest + 1, self.shape).astype(self.pick("u1", "i8"))
        )

    def seeds(self):
        seeds = np.zeros(self.shape, np.uint16)
        places = self.rng.permutation(np.flatnonzero(self.valid))[:3]
        seeds.flat[places] = [7, 65535, 300][: len(places)]
        return seeds


@pytest.fixture(params=range(25))
def draw(request):
    return Draw(request.param)


@contextmanager
def may_refuse(*reasons):
    try:
        yield
    except ValueError as error:
        if not any(reason in str(error) for reason in reasons):
            raise


def check_segments(draw, segment, *, complete=True, **options):
    """Check a result against itself, the mask, and the result for the plain form of the image."""
    result = segment(draw.image, mask=draw.mask, **options)
    labels = result.labels
    np.testing.assert_array_equal(result.mask, draw.valid)
    assert not labels[~draw.valid].any()
    assert not complete or labels[draw.valid].all()
    assert set(np.unique(labels[labels > 0])) == set(result.classes)
    assert sum(entry.area for entry in result.summary()) == np.count_nonzero(labels)
    np.testing.assert_array_equal(result.regions() > 0, labels > 0)
    if result.confidence is not None:
        assert ((result.confidence >= 0) & (result.confidence <= 1)).all()
    np.testing.assert_array_equal(segment(draw.plain(), mask=draw.mask, **options).labels, labels)
    return result


def test_segment(draw):
    settings = draw.settings(
        n_classes=(1, 2, 5),
        scale=(1, 5.5, 1024),
        smoothness=(0, 100),
        min_size=(1, 50, 10**9),
        ignore_brightness=(True,),
    )
    with may_refuse("but all the pixels that count are equal", "cells at this scale"):
        result = check_segments(draw, texseg.segment, confidence=True, **settings)
        assert result.n_classes <= settings.get("n_classes", 255)


def test_seeds_keep_their_ids(draw):
    seeds = draw.seeds()
    for segmenter in (texseg.TextureSegmenter(), texseg.SpectralHistogramSegmenter()):
        with may_refuse("seeds marks no pixel"):
            labels = check_segments(draw, segmenter.segment, complete=False, seeds=seeds).labels
            np.testing.assert_array_equal(labels[seeds > 0], seeds[seeds > 0])


def test_models(draw):
    segmenter = texseg.TextureSegmenter(**draw.settings(scale=(2, 30), max_classes=(1, 2)))
    settings = draw.settings(reject_unknown=(True,), min_size=(1, 40), confidence=(True,))
    with may_refuse("every pixel is masked"):
        model = segmenter.fit([draw.image], masks=[draw.mask], value_range=(0, 100))
        model = texseg.Model.from_bytes(model.to_bytes())
        complete = "reject_unknown" not in settings
        result = check_segments(draw, model.predict, complete=complete, **settings)
        assert set(result.classes) <= set(model.classes)


def test_tiles(draw):
    settings = draw.settings(reject_unknown=(True,), min_size=(1,))
    seeds = draw.pick(None, draw.seeds())
    segmenter = texseg.TextureSegmenter(**draw.settings(scale=(2, 30)))
    with may_refuse("there is nothing to fit"):
        model = tiled.fit(draw.image, segmenter=segmenter, mask=draw.mask, seeds=seeds)
        labels = tiled.predict(model, draw.image, mask=draw.mask, tile_size=1, **settings)
        np.testing.assert_array_equal(
            labels, model.predict(draw.plain(), mask=draw.mask, **settings)
        )


def test_quadtree(draw):
    settings = draw.settings(
        features=("intensity", "mean_variance"),
        n_classes=(1, 2, 256),
        height=(0, 1, 3, 12),
        window=(0.001, 1, 1e9),
        stop_level=(1, 12),
        compactness=(0, 2.51),
        octaves=(1, 5),
    )
    segmenter = quadtree.QuadtreeSegmenter(**settings)
    result = check_segments(draw, segmenter.segment, keep_levels=True)
    assert result.n_classes <= settings.get("n_classes", 256)
    assert result.strip(0).shape == draw.shape


def test_quadtree_blocks(draw):
    height = draw.pick(1, 3, 12)
    levels = quadtree.build(draw.image, height)
    top = tuple(-(-side // 2**height) for side in draw.shape)
    assert levels[-1].shape[:2] == top
    refine = quadtree.QuadtreeSegmenter(features=draw.pick("texture", "intensity")).refine
    coarse = draw.rng.choice([2, 9], top)
    assert set(check_segments(draw, refine, coarse=coarse).classes) <= {2, 9}


def test_filter_bank(draw):
    bank = filters.ProlateBank(octaves=draw.pick(1, 2, 5))
    features = bank.features(draw.image, mask=draw.mask)
    assert features.size == draw.image.size * bank.octaves * 7
    np.testing.assert_array_equal(features, bank.features(draw.plain(), mask=draw.mask))


def test_histogram_segmenter(draw):
    settings = draw.settings(
        n_classes=(1, 2, 255),
        window=(9, 101, 255),
        assign_all=(True,),
        localize=(False,),
        smoothness=(0, 1),
        growth=(1, 1e6),
        bins=(2, 64),
        seed_threshold=(0, 2),
    )
    segmenter = histograms.SpectralHistogramSegmenter(**settings)
    result = check_segments(draw, segmenter.segment, complete=segmenter.assign_all)
    assert result.n_classes <= settings.get("n_classes", 255)


def test_histogram_blocks(draw):
    bank = [
        histograms.intensity(),
        histograms.gradient(draw.pick(-360, 0, 33)),
        histograms.laplacian(draw.pick(0.5, 40)),
        histograms.gabor(draw.pick(2, 9), draw.pick(0, 45)),
        histograms.kernel(draw.rng.normal(size=(draw.pick(1, 4), draw.pick(1, 9)))),
    ]
    bins, window = draw.pick(2, 11, 64), draw.pick(3, 29, 255)
    responses = histograms.bin_responses(draw.image, filters=bank, bins=bins, mask=draw.mask)
    assert ((responses.codes < bins) == draw.valid).all()
    whole, corner = responses.region(), responses.window(0, 0, window)
    np.testing.assert_allclose(whole.sum(axis=1), float(draw.valid.any()))
    dense = responses.dense(window, stride=draw.pick(1, 3, 1000))
    np.testing.assert_allclose(dense[0, 0], corner, atol=1e-6)
    assert 0 <= histograms.chi_squared(whole, corner) <= 2 + 1e-9


def test_clustering(draw):
    points = draw.bands[draw.valid][:200]
    weights = draw.pick(None, draw.rng.uniform(0.01, 100, len(points)))
    with may_refuse("points has shape (0,", "below 1e300"):
        found = cluster.local_centroid(
            points, weights=weights, window=draw.pick(None, 1e-300, 5, 1e300)
        )
        assert set(found.labels) == set(range(1, len(found.centres) + 1))
        assert np.isfinite(found.centres).all()


def test_metrics(draw):
    labels, truth = draw.labels(draw.pick(0, 3, 200)), draw.labels() + 1
    scores = metrics.score(labels, truth)
    assert metrics.accuracy(labels, truth, match=False) <= scores.accuracy <= 1
    assert metrics.accuracy(9 - truth, truth) == 1


def test_pictures(draw):
    labels = draw.labels()
    assert pictures.boundaries(labels).shape == draw.shape
    for paint in (pictures.overlay, pictures.mean_tones, pictures.dim_background):
        picture = paint(draw.image, labels, mask=draw.mask)
        assert (picture.shape, picture.dtype) == ((*draw.shape, 3), np.uint8)


@pytest.mark.parametrize("seed", range(25, 35))  # Figures are slow.
def test_figures(seed):
    pyplot.switch_backend("agg")
    draw = Draw(seed)
    segmenter = quadtree.QuadtreeSegmenter(features="intensity")
    result = segmenter.segment(draw.image, mask=draw.mask, keep_levels=True)
    figures = [plot.segmentation(draw.image, result), plot.quadtree_levels(result)]
    with may_refuse("labels has no labelled pixel"):
        figures.append(plot.class_histograms(draw.image, result))
    for figure in figures:
        figure.canvas.draw()
        assert figure.axes
        pyplot.close(figure)


def test_image_files_and_the_command_line(draw):
    name = draw.pick("a.tif", "a.npy")
    io.write_image(name, draw.image)
    file = io.read_image(name, keep_rgb=True)
    np.testing.assert_array_equal(file.pixels, draw.image)
    io.write_labels("mask.png", draw.valid)
    outputs = "--confidence c.tif --overlay o.png --table t.csv"
    assert main(f"segment {name} --mask mask.png {outputs}".split()) == 0
    expected = texseg.segment(io.read_image(name).pixels, mask=draw.valid)
    np.testing.assert_array_equal(io.read_labels("a_labels.tif"), expected)


def test_label_files(draw, tmp_path):
    labels, path = draw.labels(200), tmp_path / draw.pick("a.png", "a.tif", "a.npy")
    io.write_labels(path, labels)
    np.testing.assert_array_equal(io.read_labels(path), labels)


def test_synthesis(draw):
    count = min(draw.pick(1, 2, 5), draw.shape[1])
    make = draw.pick(synth.split_layout, synth.sector_layout, synth.voronoi_layout)
    layout = make(draw.shape, count, rng=draw.rng)
    assert layout.shape == draw.shape
    assert 1 <= layout.min() <= layout.max() <= count
    np.testing.assert_array_equal(synth.mosaic(layout, [draw.image] * count), draw.image)
    for texture in (
        synth.impulse_texture(draw.shape, rate=draw.pick(0.001, 1), rng=draw.rng),
        synth.bandpass_texture(draw.shape, draw.pick(1, 6), rng=draw.rng),
    ):
        scrambled = synth.randomize_phase(texture, rng=draw.rng)
        np.testing.assert_allclose(
            synth.periodogram(scrambled), synth.periodogram(texture), atol=1e-6
        )
        np.testing.assert_allclose(synth.autocorrelation(texture)[0, 0], np.mean(texture**2))
