"""Region tables, against scikit-image, and across seams."""

import pickle
import tempfile
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

import texseg
from texseg import synth
from texseg._context import new_context
from texseg._regions import Regions
from texseg.io import PixelSize
from texseg.tiled import _regions
from texseg.tiled._regions import Block, Stitcher


def blobs(shape, blur, seed=0):
    """Return labels from 0 to 3, pixels of two bands, and confidence."""
    rng = np.random.default_rng(seed)
    fields = [ndimage.gaussian_filter(rng.normal(size=shape), blur) for _ in range(4)]
    labels = np.argmax(fields, axis=0).astype(np.uint16)
    return labels, rng.integers(0, 4000, (*shape, 2), np.uint16), rng.random(shape, np.float32)


def assert_same_table(table, expected):
    assert list(table) == list(expected)
    for name, column in expected.items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(table[name], column, rtol=1e-9, err_msg=name)
        else:
            np.testing.assert_array_equal(table[name], column, err_msg=name)


@pytest.mark.parametrize(
    ("shape", "blur"),
    [
        ((70, 90), 1.5),
        ((20, 25), 0),
        ((9, 1300), 30),
        ((12, 24, 20), 1),
        ((1, 9, 9), 1),
        ((30, 1), 1),
    ],
)
def test_values_agree_with_regionprops(shape, blur):
    labels, pixels, confidence = blobs(shape, blur)
    pixels = np.asfortranarray(pixels) if blur == 1 else pixels.astype(">f4")
    numbers, steps = np.empty(shape, np.uint32), (5, 0.5, 0.7)[-len(shape) :]
    regions = Regions.measure(new_context(), pixels, labels, confidence, numbers)
    table = regions.columns(shape, PixelSize(0.5, 0.7, "µm", 5), {}, True)
    np.testing.assert_array_equal(numbers, measure.label(labels))
    values = np.concatenate([pixels, confidence[..., None]], axis=-1, dtype=float)
    found, axes = measure.regionprops(numbers, values, spacing=steps), "zyx"[-len(shape) :]
    assert len(found) == len(table["class"]) > 1
    for n, region in enumerate(found):
        row = {name: column[n] for name, column in table.items()}
        assert (row["region"], row["pixels"]) == (region.label, region.num_pixels)
        assert row["class"] == labels[tuple(region.coords[0])]
        assert row["area" if len(shape) == 2 else "volume"] == pytest.approx(region.area)
        assert row["equivalent_diameter"] == pytest.approx(region.equivalent_diameter_area)
        centroid = np.multiply([row[f"centroid_{a}"] for a in axes], steps)
        assert centroid == pytest.approx(region.centroid)
        assert tuple(row[f"bbox_{end}_{a}"] for end in ("min", "max") for a in axes) == region.bbox
        means = [row["mean_1"], row["mean_2"], row["mean_confidence"]]
        assert means == pytest.approx(region.intensity_mean)
        assert row["touches_edge"] == ((region.coords == 0) | (region.coords + 1 == shape)).any()
        if row["pixels"] == 1:
            assert row["elongation"] == 1
        elif np.linalg.matrix_rank(region.coords - region.coords[0]) < len(shape):
            assert row["elongation"] == np.inf
        else:
            ratio = region.axis_major_length / region.axis_minor_length
            assert row["elongation"] == pytest.approx(ratio)


@pytest.mark.parametrize("shape", [(60, 70), (11, 20, 18)])
@pytest.mark.parametrize("seed", range(4))
def test_blocks_in_any_order_give_the_table_of_the_whole(shape, seed, monkeypatch):
    monkeypatch.setattr(_regions, "_SORTED_PIXELS", 1)
    rng = np.random.default_rng(seed)
    labels, pixels, confidence = blobs(shape, seed / 2, seed)
    labels[rng.random(shape) < 0.7 * (seed == 0)] = 0  # Many then meet only at a corner.
    cuts = [sorted({0, n, *rng.integers(0, n, 3).tolist()}) for n in shape]
    boxes = list(product(*([slice(*ends) for ends in pairwise(c)] for c in cuts)))
    with tempfile.TemporaryFile() as spool:
        stitcher = Stitcher(shape, spool)
        for box in (boxes[n] for n in rng.permutation(len(boxes))):
            stitcher.add(Block.measure(box, pixels[box], labels[box], confidence[box], 1))
        assert not stitcher._waiting
        counts, joined = stitcher.finish(), Regions.joined(list(stitcher.in_order()))
    whole = Regions.measure(new_context(), pixels, labels, confidence)
    assert_same_table(*(regions.columns(shape, None, {}, True) for regions in (joined, whole)))
    assert counts == {i: measure.label(labels == i).max() for i in (1, 2, 3)}


def test_a_result_has_a_table_that_outlives_its_image():
    layout = synth.voronoi_layout(160, 2, n_regions=8, rng=0)
    image = synth.gaussian_fields(layout, [90, 150], [6, 25], rng=0)
    model = texseg.segment(image, n_classes=2).model.with_metadata(names={2: "grain"})
    result = model.predict(image, confidence=True)
    numbers = result.regions()
    means = ndimage.mean(image, numbers, range(1, numbers.max() + 1))
    image[:] = 0
    table = pickle.loads(pickle.dumps(result)).region_table()
    np.testing.assert_allclose(table["mean_1"], means, rtol=1e-6)
    assert dict(zip(table["class"].tolist(), table["name"], strict=True)) == {1: "", 2: "grain"}
    assert set(table["unit"]) == {"px"} and (table["area"] == table["pixels"]).all()
    assert (table["mean_confidence"] > 0.5).all()
    scaled = result.region_table(spacing=PixelSize(2, 2, "nm"))
    assert set(scaled["unit"]) == {"nm"} and (scaled["area"] == 4 * table["pixels"]).all()
    table["class"][:] = 9
    assert result.region_table()["class"].max() == 2


def test_a_masked_image_has_no_rows():
    table = texseg.segment(np.full((20, 20), np.nan)).region_table()
    assert "mean_1" in table and {len(column) for column in table.values()} == {0}
