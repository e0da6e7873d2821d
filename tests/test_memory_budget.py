"""A run with seeds stays within the budget that it asks for."""

import re
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image
from scenes import iou

from texseg import _budget, tiled
from texseg.io._header import Selection
from texseg.tiled import _sample

# The system's own count of a child's peak would include the memory of this process.
COMMAND = """
import sys
from texseg import _budget
from texseg.cli import main
_budget.LARGE_PIXELS = int(sys.argv[1])
main(sys.argv[2:])
print(open("/proc/self/status").read())
"""


def scene(shape, bands):
    """Return lines two pixels wide over two textures, their classes, and a few strokes."""
    y, x = np.indices(shape, sparse=True)
    truth = np.where((x + y // 5) % 97 < 2, 3, 1 + (x > shape[1] // 2)).astype(np.uint8)
    noise = np.random.default_rng(0).standard_normal((*shape, bands), np.float32)
    means, spreads = np.float32([[0, 90, 90, 190], [0, 6, 20, 8]])[:, truth, None]
    seeds = np.zeros_like(truth)
    seeds[255::512] = truth[255::512]  # Along the edge of the sample's blocks.
    return (means + spreads * noise).clip(0, 255).astype(np.uint8), truth, seeds


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("bands", "large"), [(3, 2**25), (3, 2**20), (12, 2**25)])
def test_the_peak_is_within_the_budget_that_is_asked_for(tmp_path, bands, large):
    image, _, seeds = scene((1400, 2000), bands)
    options = {"photometric": "minisblack", "planarconfig": "contig", "tile": (256, 256)}
    tifffile.imwrite(tmp_path / "a.tif", image, **options)
    tifffile.imwrite(tmp_path / "s.tif", seeds)
    budget = 170
    for _ in range(3):  # Fitting and tiles each ask for theirs.
        line = f"{large} segment a.tif --seeds s.tif --threads 1 --memory {budget}MB".split()
        done = subprocess.run(
            [sys.executable, "-c", COMMAND, *line], cwd=tmp_path, capture_output=True, text=True
        )
        if asked := re.search(r"set --memory (\d+)MB", done.stderr):
            budget = int(asked[1])
        else:
            break
    peak = int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) * 1024 / 1e6
    assert (tmp_path / "a_labels.tif").exists()
    assert budget / 2 < peak < budget


@pytest.mark.parametrize("is_stack", [False, True])
def test_windows_keep_fine_structure_and_hold_each_seed_once_with_context(monkeypatch, is_stack):
    monkeypatch.setattr(_sample, "SAMPLE_PIXELS", 12 * 256**2)
    image, truth, seeds = scene((900, 1200), 1)
    pixels, marks, axes = image[..., 0], seeds, "YX"
    if is_stack:
        pixels, marks, axes = np.stack([pixels] * 2), np.stack([0 * seeds, seeds]), "ZYX"
    source = _sample.Source.of(pixels, None, marks, selection=Selection(axes))
    examples = (
        _sample.sample_slices(source, None, 10**9) if is_stack else _sample.sample(source, None)
    )
    assert sum(np.count_nonzero(example.seeds) for example in examples) == np.count_nonzero(seeds)
    assert {example.image.shape for example in examples} == {(384, 384)}
    assert not any(example.seeds[:64].any() or example.seeds[-64:].any() for example in examples)
    lines = tiled.fit(pixels, seeds=marks, axes=axes).predict(image).labels == 3
    assert iou(lines, truth == 3) > 0.9


def test_a_fit_over_the_budget_is_refused():
    image, _, seeds = scene((1400, 2000), 1)
    with pytest.raises(ValueError, match="fitting a model takes about"):
        tiled.fit(image, seeds=seeds, memory="250MB")


def test_predict_opens_a_file_within_the_budget_that_it_is_given(tmp_path, monkeypatch):
    image, _, seeds = scene((300, 300), 1)
    model = tiled.fit(image[..., 0], seeds=seeds)
    Image.fromarray(np.zeros((1500, 1500), np.uint8)).save(tmp_path / "a.png")
    monkeypatch.setattr(_budget, "machine_bytes", lambda: 2_000_000)
    assert tiled.predict(model, tmp_path / "a.png", memory="8GB").shape == (1500, 1500)
