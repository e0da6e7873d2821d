"""The default method's kernels against plain NumPy, at each CPU level that this machine has."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pytest
from model_files import sections, with_sections
from numpy.testing import assert_allclose
from oracles import default_method as oracle
from oracles import fusion, pixel_pyramid
from scenes import IMAGE, LAYOUT

import texseg
from texseg._context import CPU_LEVELS
from training.core import Core

pytestmark = [pytest.mark.checkout, pytest.mark.parametrize("cpu", CPU_LEVELS)]

PATTERNS = {
    "noise": lambda rng, shape: rng.normal(size=shape),
    "flat": lambda rng, shape: np.ones(shape),
    "checker": lambda rng, shape: np.indices(shape).sum(axis=0) % 2,
    "spikes": lambda rng, shape: rng.normal(size=shape) * 0.05 + 5 * (rng.random(shape) < 0.02),
}


@pytest.fixture(scope="module")
def core():
    return Core(more_sources=[Path(__file__).resolve().parent / "oracles" / "kernels.c"])


def image_and_channels(core, pattern, shape):
    image = PATTERNS[pattern](np.random.default_rng(0), shape).astype(np.float32)
    channels = np.empty((min(shape[2], 8), *shape[:2]), np.float32)
    core.call("channels", image, *shape, channels)
    return image, channels


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 9, 2), (33, 137, 3), (131, 17, 1), (24, 40, 10)])
def test_cell_features(core, cpu, shape, pattern, monkeypatch):
    image, channels = image_and_channels(core, pattern, shape)
    expected = oracle.cell_features(oracle.compress(channels))
    assert len(expected) == 76 + 10 * (len(channels) - 1)

    monkeypatch.setenv("TEXSEG_CPU", cpu)
    grids = texseg.extract_features(image, scale=8, channel_axis=-1)._grids
    found = {name: grid.values[0, ..., k] for grid in grids for k, name in enumerate(grid.names)}
    context = [name.removeprefix("near.") for name in found if name.startswith("near.")]
    assert len(context) >= 20
    valid = np.ones(expected["luminance.mean"].shape, bool)
    for name in context:
        near = oracle.blur(expected[name][..., None], valid, 1)
        far = oracle.blur(oracle.blur(near, valid, 2), valid, 3)
        expected |= {f"near.{name}": near[..., 0], f"far.{name}": far[..., 0]}
    for name, values in expected.items():
        assert_allclose(found[name], values, atol=2e-3, err_msg=name)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(("channels", "nodes"), [(1, 1), (1, 64), (2, 7), (3, 17), (8, 63)])
def test_narrow_band_inputs(core, cpu, channels, nodes, pattern):
    rng = np.random.default_rng(nodes)
    shape = (channels, 6, 2 * nodes + 4)
    fine, room = (PATTERNS[pattern](rng, shape).astype(np.float32) for _ in range(2))
    coarse = room.reshape(channels, -1, nodes + 2)[:, :3]
    weights = rng.normal(0, 0.1, (2, 26 + 5 * channels)).astype(np.float32)
    biases, out = np.float32([0.3, -0.2]), np.empty((16, nodes), np.float32)
    core.call("band_row", fine, room, *shape, weights, biases, 2.5, nodes, out, cpu=cpu)
    expected = oracle.node_inputs(fine.astype(float), coarse.astype(float), weights, biases, 2.5)
    assert_allclose(out, expected[:, 1, 1:-1], atol=1e-4)


@pytest.mark.parametrize("smoothness", [0.0, 1.0])
@pytest.mark.parametrize(
    ("shape", "classes", "hidden"),
    [((1, 1), 1, 0), ((1, 33), 2, 8), ((37, 1), 8, 0), ((23, 29), 9, 64), ((5, 7), 255, 16)],
)
def test_region_classifier(core, cpu, shape, classes, hidden, smoothness):
    rng = np.random.default_rng(classes)
    grids = rng.normal(size=(3, *shape, 8)).astype(np.float32)
    valid = rng.random(shape) < 0.85
    valid[0, 0] = True
    outputs = classes + -classes % 8
    first = rng.normal(0, 0.6, (25, outputs + hidden)).astype(np.float32)
    second = rng.normal(0, 0.2, (hidden, outputs)).astype(np.float32)
    seeds, likely = rng.integers(1, classes + 1, (2, *shape)) * (rng.random((2, *shape)) < 0.1)
    out = np.empty((*shape, outputs), np.float32)
    cells = (grids, *shape, 8, valid.astype(np.float32))
    priors = (seeds.astype(np.uint16), likely.astype(np.uint32))
    core.call("classify", *cells, classes, hidden, first, second, smoothness, *priors, out, cpu=cpu)
    layers = (first[:, :classes], first[:, outputs:], second[:, :classes])
    expected = oracle.classify(np.dstack(grids), valid, *layers, smoothness, seeds, likely)
    assert_allclose(out[valid][:, :classes], expected[valid], atol=1e-3)


# The slow oracles run once for all the CPU levels, which are tested in a row.
@lru_cache(1)
def image_and_pyramid(core, pattern, shape):
    image, channels = image_and_channels(core, pattern, shape)
    return image, pixel_pyramid.features(channels.astype(float))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 9, 2), (70, 301, 3), (131, 17, 1), (24, 40, 10)])
def test_pixel_pyramid(core, cpu, shape, pattern, monkeypatch):
    image, expected = image_and_pyramid(core, pattern, shape)

    monkeypatch.setenv("TEXSEG_CPU", cpu)
    grids = texseg.extract_features(image, scale=8, channel_axis=-1)._grids
    levels = [grid for grid in grids if ".luminance." in grid.names[0] and grid.quantum]
    assert len(levels) == pixel_pyramid.LEVELS
    for grid in levels:
        for k, name in enumerate(grid.names):
            # Rounding counts for more in a root, a logarithm or a ratio of small numbers.
            sensitive = any(
                word in name for word in ("energy", "coherence", "direction", "slope_h", "root")
            )
            tolerance = 0.1 if sensitive else 0.02 if "relative" in name else 0.002
            found = grid.values[0, ..., k] * grid.quantum
            assert_allclose(found, expected[name].clip(-16, 16), atol=tolerance, err_msg=name)


PARTS = {"whole": np.s_[:, :], "narrow": np.s_[3:, 150:229]}


@lru_cache(1)
def fused_probabilities(part, model_bytes):
    image, classes = IMAGE[PARTS[part]], texseg.Model.from_bytes(model_bytes).classes
    parts = sections(model_bytes)
    stored = fusion.read(parts.pop(b"PIXL"), len(classes))
    assert not stored.skips_borders
    regions = texseg.Model.from_bytes(with_sections(parts)).predict(image).labels
    grids = texseg.extract_features(image, scale=8)._grids
    levels = [grid.values[0] * grid.quantum for grid in grids if grid.quantum]
    return fusion.probabilities(stored, levels, regions[..., None] == classes)


@pytest.mark.parametrize("part", PARTS)
def test_pixel_classifier_and_fusion(cpu, part, monkeypatch):
    monkeypatch.setenv("TEXSEG_CPU", cpu)
    image = IMAGE[PARTS[part]]
    model = texseg.TextureSegmenter(scale=8).fit(image, seeds=LAYOUT[PARTS[part]])
    expected = fused_probabilities(part, model.to_bytes())
    assert_allclose(model.predict(image, probabilities=True).probabilities, expected, atol=0.03)
