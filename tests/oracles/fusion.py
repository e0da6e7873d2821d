"""The pixel classifier and fusion in plain NumPy, from the section of a model that holds them."""

import struct
from types import SimpleNamespace

import numpy as np
from scipy.special import softmax

from oracles.pixel_pyramid import enlarge, halve


def read(section, classes):
    """Read the `PIXL` section of a model of up to eight bands; see docs/model-file.md."""
    inputs, hidden = struct.unpack_from("<II", section)
    padded = -(-classes // 8) * 8
    shapes = {
        "first": (inputs + 1, hidden),
        "second": (hidden + 1, padded),
        "gate_first": (12, 16),
        "gate_second": (16, 8),
        "biases": (classes, 24),
    }
    stored, offset = SimpleNamespace(), 8
    for name, shape in shapes.items():
        setattr(stored, name, np.frombuffer(section, "<f4", np.prod(shape), offset).reshape(shape))
        offset += 4 * np.prod(shape)
    (stored.skips_borders,) = struct.unpack_from("<I", section, offset)
    return stored


def each_plane(function, planes, *arguments):
    return np.stack([function(plane, *arguments) for plane in np.moveaxis(planes, 2, 0)], 2)


def hypercolumns(levels):
    """Lay levels of (rows, columns, features) side by side, each doubled down to the first."""
    columns = levels[-1]
    for level in reversed(levels[:-1]):
        columns = np.dstack([level, each_plane(enlarge, columns, level.shape[:2], 2)])
    return columns


def pooled(plane):
    """Give the means of boxes of 4 x 4, and three halvings of those."""
    plane = np.pad(plane, [(0, 0), (0, -plane.shape[1] % 4)], "edge")
    rows = [plane[y : y + 4].mean(axis=0) for y in range(0, len(plane), 4)]
    levels = [np.reshape(rows, (len(rows), -1, 4)).mean(axis=2)]
    for _ in range(3):
        levels.append(halve(levels[-1]))
    return levels


def probabilities(stored, levels, votes):
    """Fuse the pixel classifier with the region classifier's votes, (rows, columns, classes)."""
    classes = votes.shape[2]
    hidden = np.maximum(hypercolumns(levels) @ stored.first[:-1] + stored.first[-1], 0)
    chances = softmax((hidden @ stored.second[:-1] + stored.second[-1])[..., :classes], axis=2)
    chances = np.maximum(chances, np.exp(-255 / 32))
    logits = []
    for k, biases in enumerate(stored.biases):
        chance, vote = chances[..., k], votes[..., k].astype(float)
        inputs = hypercolumns(
            [np.dstack(pair) for pair in zip(pooled(chance), pooled(vote), strict=True)]
        )
        gates = np.maximum(inputs @ stored.gate_first[:8] + biases[:16], 0) @ stored.gate_second
        gates = each_plane(enlarge, (gates + biases[16:])[..., :4], chance[::2, ::2].shape, 2)
        gates = each_plane(enlarge, gates, chance.shape, 2)
        logits.append(
            (gates * np.dstack([np.ones_like(vote), np.log(chance), chance, vote])).sum(2)
        )
    return softmax(np.dstack(logits), axis=2)
