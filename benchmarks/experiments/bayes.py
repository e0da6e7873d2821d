"""The Bayes classifiers that the thesis compares with, and their errors in theory (4.2.1)."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, stats

from texseg import QuadtreeSegmenter


class Gaussian(NamedTuple):
    """The grey levels of one class, and its share of the pixels."""

    mean: float
    std: float
    prior: float


def classify(image: np.ndarray, classes: list[Gaussian]) -> np.ndarray:
    """Give each pixel by itself the most probable class, numbered from 1 (equation 4.3)."""
    scores = [np.log(c.prior) + stats.norm.logpdf(image, c.mean, c.std) for c in classes]
    return np.argmax(scores, axis=0) + 1


def classify_boundary(image: np.ndarray, height: int = 4) -> tuple[np.ndarray, float]:
    """Classify blocks at the top of a quadtree, and by Bayes's rule only those at a boundary.

    The classes' statistics come from the other blocks. Returns the labels, and the share of the
    pixels that lie in the boundary blocks (B/N).
    """
    segmenter = QuadtreeSegmenter(features="intensity", height=height)
    nodes, block = segmenter.segment(image, keep_levels=True).levels[height], 2**height
    mixed = ndimage.minimum_filter(nodes, 3) != ndimage.maximum_filter(nodes, 3)
    labels, strip = (a.repeat(block, axis=0).repeat(block, axis=1) for a in (nodes, mixed))
    inner = [image[(labels == class_id) & ~strip] for class_id in range(1, nodes.max() + 1)]
    classes = [Gaussian(v.mean(), v.std(), v.size / (~strip).sum()) for v in inner if v.size]
    return np.where(strip, classify(image, classes), labels), float(strip.mean())


def error(first: Gaussian, second: Gaussian) -> float:
    """Return the least probability of error between two classes (equations 4.5 to 4.9)."""

    def log_density(c: Gaussian) -> np.polynomial.Polynomial:
        deviation = np.polynomial.Polynomial([-c.mean, 1]) / c.std
        return np.log(c.prior / c.std) - deviation**2 / 2

    # With equal variances the quadratic is a line, and there is one threshold.
    roots = (log_density(first) - log_density(second)).trim(1e-12).roots()
    edges = [-np.inf, *np.sort(roots[np.isreal(roots)].real), np.inf]
    shares = [c.prior * np.diff(stats.norm.cdf(edges, c.mean, c.std)) for c in (first, second)]
    return float(np.minimum(*shares).sum())
