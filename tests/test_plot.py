import dataclasses
import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

from texseg import QuadtreeSegmenter, pictures, plot, synth

matplotlib.use("agg")
IMAGE = synth.gaussian_fields(synth.split_layout(128, rng=0), [100, 160], 10, rng=0).astype(
    np.uint8
)
RESULT = QuadtreeSegmenter(features="intensity").segment(IMAGE, keep_levels=True)


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def test_the_segmentation_has_a_legend_and_shows_confidence_where_there_is_some():
    figure = plot.segmentation(IMAGE, RESULT)
    assert [text.get_text()[:2] for text in figure.legends[0].get_texts()] == ["1:", "2:"]
    assert len(figure.axes) == 1
    sure = dataclasses.replace(RESULT, confidence=np.full(IMAGE.shape, 0.5, np.float32))
    assert (plot.segmentation(IMAGE, sure).axes[1].images[0].get_array() == 0.5).all()


def test_levels_run_from_the_top_down_with_a_darker_strip():
    shown = [panel.images[0].get_array() for panel in plot.quadtree_levels(RESULT).axes]
    assert [len(level) for level in shown] == [128 >> k for k in range(RESULT.height, -1, -1)]
    darker = (shown[-1] != pictures.class_colours(2)[RESULT.labels]).any(axis=2)
    assert np.array_equal(darker, RESULT.strip(0))
    with pytest.raises(ValueError, match="keep_levels"):
        plot.quadtree_levels(QuadtreeSegmenter().segment(IMAGE))


def test_the_frequency_plane_numbers_every_filter():
    texts = plot.frequency_plane().axes[0].texts
    assert [text.get_text() for text in texts] == [str(n) for n in range(14)]
    assert texts[0].get_position() == (0.75, 0.25)


def test_each_class_s_histogram_lies_at_its_mean():
    curves = plot.class_histograms(IMAGE, RESULT).axes[0].patches
    for curve, summary in zip(curves, RESULT.summary(), strict=True):
        shares, edges, _ = curve.get_data()
        assert shares @ (edges[1:] + edges[:-1]) / 2 == pytest.approx(summary.mean[0], abs=0.2)


def test_a_result_shows_a_small_overlay_in_a_notebook():
    large = np.tile(IMAGE, (1, 8))
    result = QuadtreeSegmenter(features="intensity").segment(large)
    with Image.open(io.BytesIO(result._repr_png_())) as picture:
        assert np.array_equal(picture, pictures.overlay(large[::2, ::2], result.labels[::2, ::2]))
