"""Generated coarse textures: regular patterns, and heaps of stones, cells or fibres.

Their elements are under MAX_ELEMENT across, so each pattern is one class however plain they are.
"""

import cv2
import numpy as np

from training.specimens import Rng, between, blur, edges, grains, near, pick, smooth_noise, warp

SIDE = 512
MAX_ELEMENT, MIN_SPOT = 37, 46  # pixels


def _finished(rng: Rng, tones: np.ndarray) -> np.ndarray:
    """Add a surface, soften the edges, perhaps light it from one side, and make it 8-bit."""
    tones = (tones - tones.mean()) / (tones.std() + 1e-6)
    tones = blur(tones.astype(np.float32), between(rng, 0.3, 2))
    if rng.random() < 0.3:
        tones += rng.normal(0, 1) * np.gradient(blur(tones, 1.5), axis=rng.integers(2)) * 3
    surface = smooth_noise(rng, tones.shape, between(rng, 0.4, 2.5)) * between(rng, 0.03, 0.7)
    tones += surface * np.exp(rng.normal(0, 0.3) * tones.clip(-2, 2))
    gain = rng.choice([-1, 1]) * rng.uniform(25, 60) / tones.std()
    return np.clip(128 + gain * tones, 0, 255).astype(np.uint8)


def regular_pattern(rng: Rng) -> np.ndarray:
    """Draw holes, bricks, stripes, a weave or a grid, perhaps turned and a little uneven."""
    kind = pick(rng, holes=4, bricks=2, stripes=1, weave=1.5, squares=1, grid=1)
    element = rng.uniform(6, MAX_ELEMENT)
    period = element * (rng.uniform(1.2, 2.6) if kind == "holes" else 1)
    angle = rng.choice([0, 0, np.pi / 2, np.pi / 4, rng.uniform(0, np.pi)])
    y, x = np.indices((SIDE, SIDE), np.float32) / np.float32(period)
    if rng.random() < 0.4:
        y += rng.uniform(0, 0.08) * smooth_noise(rng, y.shape, period)
        x += rng.uniform(0, 0.08) * smooth_noise(rng, y.shape, period)
    y, x = (
        np.float32([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        @ np.stack([y, x]).reshape(2, -1)
    ).reshape(2, SIDE, SIDE)
    length = rng.uniform(1, 3) if kind == "bricks" else 1
    staggered = kind == "bricks" or (kind == "holes" and rng.random() < 0.4)
    x = x / length + staggered * np.floor(y) / 2
    row, column = np.floor(y).astype(int), np.floor(x).astype(int)
    v, u = abs(y - row - 0.5), abs(x - column - 0.5)
    own = 1 + rng.normal(0, rng.choice([0, 0.1, 0.3]), (64, 64))[row % 64, column % 64]
    joint, odd = rng.uniform(0.04, 0.2), (row + column) % 2
    match kind:
        case "holes":
            distance = np.hypot(v, u) if rng.random() < 0.75 else np.maximum(v, u)
            tones = own * (distance < element / period / 2)
        case "bricks" | "grid":
            tones = own * (v < 0.5 - joint) * (u < 0.5 - joint / length)
        case "stripes":
            tones = np.cos(2 * np.pi * v) if rng.random() < 0.5 else 1.0 * (v < 2 * joint)
        case "weave":
            tones = own * np.cos(np.pi * np.where(odd, u, v)) + rng.uniform(0, 0.6) * odd
        case _:
            tones = own * odd
    return _finished(rng, tones)


def perforated_sheet(rng: Rng, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw plain holes on a grid, and the truth: they are a class only if they are large."""
    large = rng.random() < 0.3
    across = rng.uniform(MIN_SPOT, 70) if large else rng.uniform(14, MAX_ELEMENT)
    period = across * rng.uniform(1.3, 2.6)
    y, x = (np.indices((side, side)) + rng.uniform(0, period, (2, 1, 1))) / period
    v, u = abs(y % 1 - 0.5), abs((x + (rng.random() < 0.3) * np.floor(y) / 2) % 1 - 0.5)
    holes = (np.hypot(v, u) if rng.random() < 0.8 else np.maximum(v, u)) < across / period / 2
    image = blur(holes * np.float32(rng.choice([-1, 1])), between(rng, 0.1, 2))
    image += between(rng, 0.005, 0.3) * smooth_noise(rng, image.shape, between(rng, 0.1, 1.5))
    return image, (1 + holes * large).astype(np.uint8)


def heap(rng: Rng) -> np.ndarray:
    """Draw stones or fibres that cover one another, a foam of cells, or scattered particles."""
    kind = pick(rng, stones=3, fibres=2, cells=2, particles=2)
    size, shape = rng.uniform(7, MAX_ELEMENT), (SIDE, SIDE)
    if kind == "cells":
        ids = grains(rng, shape, int((SIDE / size) ** 2))
        tones = rng.normal(0, between(rng, 0.05, 0.6), ids.max() + 1)[ids]
        tones -= near(edges(ids), rng.uniform(0, size / 10))
        return _finished(
            rng, warp(rng, tones.astype(np.float32), size / 2, rng.uniform(0, size / 8))
        )
    stretch = between(rng, 6, 30) if kind == "fibres" else between(rng, 1, 2)
    width = size / 3 if kind == "fibres" else size / stretch
    cover = rng.uniform(0.15, 0.6) if kind == "particles" else between(rng, 0.8, 3)
    heading, scatter = rng.uniform(0, 180), rng.choice([8, 25, 180])
    variety, outline = between(rng, 0.05, 0.5), rng.integers(4) * (kind != "particles")
    tones = np.zeros(shape, np.float32)
    for _ in range(min(int(cover * SIDE**2 / (0.6 * width**2 * stretch)), 6000)):
        axes = np.array([width * stretch, width]) * rng.uniform(0.65, 1.05)
        box = (tuple(rng.uniform(-10, SIDE + 10, 2)), tuple(axes), rng.normal(heading, scatter))
        cv2.ellipse(tones, box, 1 + variety * rng.normal(), -1)
        if outline:
            cv2.ellipse(tones, box, 0.2, int(outline))
    return _finished(rng, tones)
