"""Seeds in the many ways that users draw them. A style marks each image of a folder alike."""

from collections.abc import Callable

import cv2
import numpy as np

from training.specimens import Rng, between, pick, smooth_noise

MIN_SHARE = 0.002  # of the image: nobody marks a smaller class


def _stroke(rng: Rng, inside: np.ndarray, centre: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
    """Give the longest of a few straight strokes through `centre` that stay inside."""
    angles = rng.uniform(0, np.pi) + np.pi * np.arange(8) / 8
    steps = np.stack([np.sin(angles), np.cos(angles)], -1)[:, None] * np.arange(reach + 1)[:, None]
    rays = (centre + np.round([steps, -steps])).astype(int).clip(0, np.subtract(inside.shape, 1))
    kept = np.logical_and.accumulate(inside[rays[..., 0], rays[..., 1]], axis=2)
    best = kept.sum(axis=(0, 2)).argmax()
    return tuple(rays[:, best][kept[:, best]].T)


def style(rng: Rng, *, mosaic: bool, for_others: bool) -> Callable[[Rng, np.ndarray], np.ndarray]:
    """Choose a way to mark true classes. Whole label images serve only to fit for other images."""
    kind = pick(
        rng, strokes=60, dabs=8 + 40 * mosaic, rows=12, objects=8, patches=4, whole=22 * for_others
    )
    count, reach = rng.choice([1, 2, 3, 4, 6, 6, 6, 6, 10, 16]), round(between(rng, 10, 45))
    brush, margin = rng.choice([1, 1, 1, 3, 5, 9]), rng.choice([1, 1, 1, 2, 4])
    if kind == "dabs":
        count, brush = rng.choice([1, 1, 1, 2, 5]), rng.choice([1, 3, 9, 9])
    in_one_part = rng.random() < 0.2 and not mosaic

    def mark(rng: Rng, truth: np.ndarray) -> np.ndarray:
        if kind == "whole":
            return truth
        seeds = np.zeros_like(truth)
        part = smooth_noise(rng, truth.shape, 80) > 0.7
        for label in np.flatnonzero(np.bincount(truth.ravel()) >= MIN_SHARE * truth.size):
            depth = cv2.distanceTransform((truth == label).astype(np.uint8), cv2.DIST_L2, 3)
            deepest = min(depth.max(), 60)
            inside = depth > (
                4 if kind == "rows" else min(margin, 0.5 * np.quantile(depth[depth > 0], 0.9))
            )
            allowed = depth > deepest * 0.6 if kind == "dabs" else inside
            places = np.argwhere(
                allowed & part if in_one_part and (allowed & part).any() else allowed
            )
            drawn = np.zeros_like(truth)
            if kind == "rows":
                drawn[32::64] = 1
            elif kind == "patches":
                drawn[part] = 1
                inside = depth > 0
            for centre in rng.choice(places, count) if len(places) and not drawn.any() else ():
                if kind == "objects" and deepest < 12:
                    window = tuple(slice(max(at - 2 * reach, 0), at + 2 * reach) for at in centre)
                    pieces = np.zeros(truth.shape, np.int32)
                    pieces[window] = cv2.connectedComponents((depth[window] > 0).astype(np.uint8))[
                        1
                    ]
                    seeds[pieces == pieces[tuple(centre)]] = label
                else:
                    drawn[
                        tuple(centre) if kind == "dabs" else _stroke(rng, inside, centre, reach)
                    ] = 1
            seeds[(cv2.dilate(drawn, np.ones((brush, brush), np.uint8)) > 0) & inside] = label
        return seeds

    return mark
