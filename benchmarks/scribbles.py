"""The protocol of the field benchmark: which images, which strokes, and how they are scored."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import datasets
import numpy as np
from scipy import ndimage, stats

# Constants of the pixel classifier were chosen on the first list, and none on the second.
TUNING_FIELDS = ("superalloy", "sandstone", "em_vnc", "glas", "magnetic_tile", "dubai", "steel")
HELD_OUT_FIELDS = ("ebc", "ovary", "sonar_seabed", "mvtec_tile")
SIDE = 512
MIN_SHARE = 0.002  # of the image: a smaller class gets no stroke
DIRECTIONS = 8

type Segmenter = Callable[[np.ndarray, np.ndarray], np.ndarray]
type Predictor = Callable[[np.ndarray], np.ndarray]
type Fitter = Callable[[list[np.ndarray], list[np.ndarray]], Predictor]


class Marked(NamedTuple):
    """An image, its true classes and its strokes. Both count from 1, and are 0 where unknown."""

    image: np.ndarray
    truth: np.ndarray
    seeds: np.ndarray


def _longest_line(inside: np.ndarray, centre: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
    """Give the pixels of the longest straight line through `centre` that stays inside."""
    angles = np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    along = np.arange(-reach, reach + 1)
    offsets = np.round(np.stack([np.sin(angles), np.cos(angles)])[..., None] * along).astype(int)
    lines = centre[:, None, None] + offsets  # (axis, direction, step)
    on = ndimage.map_coordinates(inside, lines, order=0)
    ahead = np.logical_and.accumulate(on[:, reach:], axis=1)
    behind = np.logical_and.accumulate(on[:, reach::-1], axis=1)
    kept = np.hstack([behind[:, :0:-1], ahead])
    best = kept.sum(axis=1).argmax()
    return tuple(lines[:, best, kept[best]])


def scribble(truth: np.ndarray, rng: int = 0, strokes: int = 6, reach: int = 20) -> np.ndarray:
    """Draw so many straight strokes, one pixel wide, through random inner pixels of each class."""
    random, seeds = np.random.default_rng(rng), np.zeros_like(truth)
    for label in np.flatnonzero(np.bincount(truth.ravel())[1:] >= MIN_SHARE * truth.size) + 1:
        inner = ndimage.binary_erosion(truth == label)
        inside = inner if inner.any() else truth == label
        places = np.argwhere(inside)
        for centre in places[random.integers(len(places), size=strokes)]:
            seeds[_longest_line(inside, centre, reach)] = label
    return seeds


def _most_mixed_window(truth: np.ndarray) -> tuple[slice, slice]:
    def mixture(window: tuple[slice, slice]) -> float:
        areas = np.bincount(truth[window].ravel())[1:]
        return stats.entropy(areas) if areas.any() else 0

    spare = [max(side - SIDE, 0) for side in truth.shape]
    corners = product(*[(0, pixels // 2, pixels) for pixels in spare])
    return max((np.s_[y : y + SIDE, x : x + SIDE] for y, x in corners), key=mixture)


def field(data: Path, name: str, count: int = 4, rng: int = 0) -> list[Marked]:
    """Take `count` images, spread over those of a field that get strokes of two classes or more."""
    cases = []
    for case in datasets.labelled(data if name == "steel" else data / "fields", name):
        window = _most_mixed_window(case.truth)
        seeds = scribble(case.truth[window], rng)
        if len(np.unique(seeds)) > 2:
            cases.append(Marked(case.image[window].copy(), case.truth[window], seeds))
    picks = np.linspace(0, len(cases) - 1, min(count, len(cases))).round()
    return [cases[int(pick)] for pick in picks]


def mean_iou(labels: Sequence[np.ndarray], cases: Sequence[Marked], ids: np.ndarray) -> float:
    """Pool the images' labelled pixels, and average the IoU in % over the ids that truly occur."""
    true = np.concatenate([case.truth.ravel() for case in cases])
    found = np.concatenate([np.ravel(each) for each in labels])[true > 0]
    true = true[true > 0]
    size = int(max(true.max(), found.max(), ids.max())) + 1
    in_truth, in_labels, in_both = (
        np.bincount(values, minlength=size) for values in (true, found, true[true == found])
    )
    ids = ids[in_truth[ids] > 0]
    return 100 * np.mean(in_both[ids] / (in_truth + in_labels - in_both)[ids])


def on_marked_images(cases: list[Marked], segment: Segmenter) -> float:
    """Score `segment(image, seeds)` on each image, and average."""
    return np.mean([mean_iou([segment(c.image, c.seeds)], [c], np.unique(c.seeds)) for c in cases])


def halves(cases: list[Marked]) -> list[tuple[list[Marked], list[Marked]]]:
    """Give the images to fit and the images to label: alternate ones, both ways round."""
    return [(cases[first::2], cases[1 - first :: 2]) for first in (0, 1)]


def on_other_images(cases: list[Marked], fit: Fitter, *, full_labels: bool = False) -> float:
    """Score `fit(images, seeds)`. With `full_labels`, the stroked classes are marked whole."""
    scores = []
    for known, new in halves(cases):
        ids = np.unique(np.concatenate([case.seeds.ravel() for case in known]))
        seeds = [c.truth * np.isin(c.truth, ids) if full_labels else c.seeds for c in known]
        predict = fit([case.image for case in known], seeds)
        scores.append(mean_iou([predict(case.image) for case in new], new, ids))
    return np.mean(scores)
