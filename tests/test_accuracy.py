"""The accuracy gate. It fails when the mean share of right pixels falls a point below its record.

Labels are the same on every machine. When a change raises a figure, raise its record.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

import texseg
from benchmarks.datasets import strokes
from texseg import metrics, synth

CASES, SIDE, SLACK = 24, 192, 1.0
RECORDS = {
    ("generated", "alone"): 97.1,
    ("generated", "strokes"): 99.1,
    ("generated", "model"): 98.8,
    ("photographs", "alone"): 96.8,
    ("photographs", "strokes"): 99.2,
    ("photographs", "model"): 96.2,  # 98.2 without invariance, which these mosaics do not need
}
# Files of scikit-image's wheel that its documentation gives as CC0, and an even part of each.
PHOTOGRAPHS = {
    "brick.png": np.s_[:, :],
    "grass.png": np.s_[:, :],
    "gravel.png": np.s_[:, :],
    "retina.jpg": np.s_[450:950, 500:1000],
}


@cache
def photograph(name):
    with Image.open(Path(skimage.data.data_dir) / name) as picture:
        return np.asarray(picture.convert("L"), float)[PHOTOGRAPHS[name]]


def textures(kind, count, rng):
    if kind == "photographs":
        names = rng.permutation(list(PHOTOGRAPHS))[:count]
        return [np.rot90(photograph(str(name)), rng.integers(4)) for name in names]
    return [
        synth.impulse_texture(
            2 * SIDE,
            rate=rng.uniform(0.05, 0.4),
            width=rng.uniform(1, 5),
            eccentricity=rng.choice([1, 3]),
            direction=rng.uniform(0, 180),
            rng=rng,
        )
        for _ in range(count)
    ]


@cache
def mosaics(kind, seed):
    """Two mosaics with their truths, from opposite corners of the same textures."""
    rng = np.random.default_rng(seed)
    chosen, pairs = textures(kind, 2 + seed % 3, rng), []
    for part in (np.s_[:SIDE], np.s_[-SIDE:]):
        truth = synth.voronoi_layout(SIDE, len(chosen), spread=4, rng=rng)
        pairs.append((synth.mosaic(truth, [each[part, part] for each in chosen]), truth))
    return pairs


def accuracy(kind, way, seed):
    (image, truth), (other, other_truth) = mosaics(kind, seed)
    if way == "model":
        model = texseg.TextureSegmenter().fit([image], seeds=[strokes(truth)])
        return metrics.accuracy(model.predict(other), other_truth, match=False)
    seeds = strokes(truth) if way == "strokes" else None
    return metrics.accuracy(texseg.segment(image, seeds=seeds), truth, match=way == "alone")


@pytest.mark.parametrize(("kind", "way"), RECORDS)
def test_accuracy_keeps_to_its_record(kind, way):
    mean = 100 * np.mean([accuracy(kind, way, seed) for seed in range(CASES)])
    assert mean > RECORDS[kind, way] - SLACK
