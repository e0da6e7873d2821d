"""Random layouts of classes, numbered from 1, whose regions are wide enough to hold a texture."""

import cv2
import numpy as np

from texseg import synth
from training.images import log_uniform
from training.specimens import Rng, Shape, edges, grains, near, pick, smooth_noise, warp


def mosaic_layout(rng: Rng, shape: Shape) -> np.ndarray:
    """Draw one class, patches, a chequerboard, or spots on a ground."""
    side, kind = min(shape), rng.random()
    if kind < 0.14:
        return np.ones(shape, np.uint8)
    if kind < 0.56:
        regions = max(2, round(log_uniform(rng, 2, min(30, side * side / 3000 + 2))))
        classes = regions if rng.random() < 0.7 else rng.integers(2, regions + 1)
        spread = rng.choice([0, 0, 1, 2, 4, 8]) * (side > 160)
        return synth.voronoi_layout(shape, int(classes), n_regions=regions, spread=spread, rng=rng)
    if kind < 0.72:
        step = rng.uniform(48, max(49, side / 2), 2) * [1, rng.choice([1, 1, 1, 9])]
        shift = rng.uniform(0, 40, 2) * rng.integers(2)
        rows, columns = ((np.arange(shape[i]) + shift[i]) // step[i] for i in range(2))
        index = rows[:, None] * rng.choice([1, 1, columns[-1] + 1]) + columns
        return (index % rng.choice([2, 2, 2, 3, 4, 16])).astype(np.uint8) + 1
    layout = np.ones(shape, np.uint8)
    many = kind < 0.84
    radius = rng.uniform(22, 50) if many or kind < 0.93 else rng.uniform(0.08, 0.3) * side
    kinds, square = rng.choice([1, 1, 2]) if many else 3, rng.random() < 0.4
    placed, on_grid, pitch = [], many and rng.random() < 0.3, radius * rng.uniform(2.5, 4.5)
    for index in range(
        int(layout.size / radius**2 / (2 if on_grid else 6)) if many else rng.integers(1, 4)
    ):
        reach = int(radius * rng.uniform(0.85, 1.15))
        at = rng.uniform(0.05, 0.95, 2) * shape[::-1]
        if on_grid:
            reach, at = int(radius), (at // pitch + 0.5) * pitch
        if all(np.abs(at - other).max() > 2.3 * radius for other in placed):
            placed.append(at)
            label, centre = int(2 + index % kinds), at.astype(int)
            if square:
                cv2.rectangle(layout, centre - reach, centre + reach, label, -1)
            else:
                cv2.circle(layout, centre, reach, label, -1)
    return layout


def microstructure_layout(rng: Rng, shape: Shape) -> np.ndarray:
    """Draw phases, grains within walls, cells with nuclei, layers, or a winding river."""
    kind = pick(rng, phases=3, walls=2.5, cells=1.5, layers=1.5, river=1)
    size = log_uniform(rng, 11, 40)
    if kind == "phases":
        count = rng.choice([2, 2, 2, 3, 3, 4])
        fields = [smooth_noise(rng, shape, size) + rng.normal(0, 0.4) for _ in range(count)]
        ids = np.argmax(fields, 0)
    elif kind == "layers":
        depth = np.indices(shape)[axis := rng.integers(2)] + 8 * smooth_noise(rng, shape, size)
        ids = np.digitize(depth, np.sort(rng.uniform(0, shape[axis], rng.integers(1, 5))))
    elif kind == "river":
        distance = abs(smooth_noise(rng, shape, 3 * size + 30)) * (4 * size + 40)
        ids = np.digitize(distance, np.cumsum(rng.uniform(10, 35, rng.integers(1, 3))))
    else:
        cells = grains(rng, shape, 3 + int(shape[0] * shape[1] / (5 * size + 20) ** 2))
        wall = rng.uniform(6, 8 + size / 2)
        ids = 1 - near(edges(cells), wall)
        if kind == "cells":
            ids += ~near(edges(cells), wall + 0.4 * size + 10)
        ids = warp(rng, ids.astype(np.uint8), size, size * rng.uniform(0, 0.3))
    return ids.astype(np.uint8) + 1
