"""Scores of a segmentation against the true classes.

The region scores are those of the Prague benchmark (Haindl and Mikeš, ICPR 2008). Errors per
boundary point are from Spann 1985, section 6.3.3.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import linear_sum_assignment

__all__ = ["Scores", "accuracy", "score"]

_REGION_OVERLAP = 0.75
_MAX_PAIRS = 10**8


@dataclass(frozen=True)
class Scores:
    """How well labels agree with the truth. Shares run from 0 to 1.

    Attributes
    ----------
    accuracy : float
        The share of pixels that are right (CO).
    correct_segmentation : float
        The share of pixels in pairs of a class and a label that each cover three quarters of
        the other (CS).
    class_accuracy : float
        Intersection over union of each class and its label, weighted by class area (CA).
    consistency_error : float
        Global consistency error (GCE): 0 where one partition refines the other.
    errors_per_boundary_point : float
        Wrong pixels, over the true pixels whose upper or left neighbour has another class.
        NaN where the truth has no boundary.
    wrong_pixels, scored_pixels : int
        The counts behind `accuracy`.
    matching : dict
        The true class that each matched label stands for.
    """

    accuracy: float
    correct_segmentation: float
    class_accuracy: float
    consistency_error: float
    errors_per_boundary_point: float
    wrong_pixels: int
    scored_pixels: int
    matching: dict[int, int]


def score(
    labels: ArrayLike,
    truth: ArrayLike,
    *,
    ignore: int | Sequence[int] | None = None,
    match: bool = True,
    unassigned: int | None = 0,
) -> Scores:
    """Compute every score of a segmentation.

    Parameters
    ----------
    labels : (..., H, W) array of whole numbers, or a result
        The segmentation.
    truth : array of the same shape
        The true classes. Here 0 is a class like any other, unless it is ignored. What a file
        declares as nodata, and the hidden entries of a masked array, are left out.
    ignore : int or sequence of int, optional
        Values of `truth` that mean "unlabelled". Those pixels are left out.
    match : bool
        Pair labels with classes one to one, in the way that gets most pixels right. Pass False
        for seeded results, whose ids must equal the true ones.
    unassigned : int or None
        The label that means "no class". Such pixels always count as wrong.

    Returns
    -------
    Scores

    Examples
    --------
    >>> score([[2, 2, 1, 0]], [[0, 0, 1, 1]]).accuracy
    0.75
    """
    if unassigned is not None and (missing := _nodata(labels)) is not None:
        labels = np.where(missing, np.int64(unassigned), np.asarray(labels))
    ignored = np.ravel([] if ignore is None else ignore)
    if (missing := _nodata(truth)) is not None:
        unused = np.int64(np.asarray(truth)[~missing].max(initial=0)) + 1
        truth, ignored = np.where(missing, unused, np.asarray(truth)), np.append(ignored, unused)
    labels, truth = _as_ids(labels, "labels"), _as_ids(truth, "truth")
    if labels.shape != truth.shape:
        raise ValueError(f"labels has shape {labels.shape} but truth has shape {truth.shape}")
    counts, class_ids, label_ids = _count_pairs(truth, labels)

    scored = ~np.isin(class_ids, ignored)
    counts, class_ids = counts[scored], class_ids[scored]
    total = int(counts.sum())
    if total == 0:
        raise ValueError(f"nothing to score: every pixel of truth is ignored (ignore={ignore})")
    class_area = counts.sum(axis=1, keepdims=True)
    assigned = (label_ids != unassigned) & counts.any(axis=0)
    counts, label_ids = counts[:, assigned], label_ids[assigned]
    label_area = counts.sum(axis=0, keepdims=True)

    may_pair = np.full(counts.shape, True) if match else class_ids[:, None] == label_ids
    rows, columns = _best_pairs(counts) if match else np.nonzero(may_pair)
    wrong = total - int(counts[rows, columns].sum())
    overlapping = may_pair & (counts >= _REGION_OVERLAP * np.maximum(class_area, label_area))
    weighted_overlap = counts / (class_area + label_area - counts) * class_area
    consistent = max((counts * (counts / area)).sum() for area in (class_area, label_area))
    boundary = _count_boundary_points(truth, ignored)
    return Scores(
        accuracy=(total - wrong) / total,
        correct_segmentation=float(counts[overlapping].sum() / total),
        class_accuracy=float(weighted_overlap[rows, columns].sum() / total),
        consistency_error=float(1 - consistent / total),
        errors_per_boundary_point=wrong / boundary if boundary else float("nan"),
        wrong_pixels=wrong,
        scored_pixels=total,
        matching={int(label_ids[j]): int(class_ids[i]) for i, j in zip(rows, columns, strict=True)},
    )


def accuracy(
    labels: ArrayLike,
    truth: ArrayLike,
    *,
    ignore: int | Sequence[int] | None = None,
    match: bool = True,
    unassigned: int | None = 0,
) -> float:
    """Return the share of pixels that are right, from 0 to 1. For the arguments see `score`."""
    return score(labels, truth, ignore=ignore, match=match, unassigned=unassigned).accuracy


def _nodata(values: Any) -> NDArray[np.bool_] | None:
    """Return where a label file or a masked array has no value."""
    missing = (
        np.ma.getmaskarray(values) if hasattr(values, "filled") else getattr(values, "nodata", None)
    )
    return missing if isinstance(missing, np.ndarray) and missing.any() else None


def _as_ids(values: ArrayLike, name: str) -> NDArray[Any]:
    ids = np.asarray(values)
    if ids.ndim < 2 or ids.size == 0:
        raise ValueError(f"{name} must be an image of class ids, got shape {ids.shape}")
    if ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids == np.floor(ids)).all():
        return ids
    if ids.dtype.kind not in "biu":
        raise TypeError(f"{name} must hold whole numbers, got other values of dtype {ids.dtype}")
    return ids


def _count_pairs(
    truth: NDArray[Any], labels: NDArray[Any]
) -> tuple[NDArray[np.float64], NDArray[Any], NDArray[Any]]:
    """Return the pixel count of each class and label, and the ids of its rows and columns."""
    # Label images are mostly long runs, and counting runs is much quicker than counting pixels.
    truth, labels = truth.ravel(), labels.ravel()
    changes = np.ones(truth.size, bool)
    np.not_equal(truth[1:], truth[:-1], out=changes[1:])
    changes[1:] |= labels[1:] != labels[:-1]
    starts = np.flatnonzero(changes)
    lengths = np.diff(starts, append=truth.size)
    truth, labels = truth[starts], labels[starts]

    class_ids, label_ids = np.unique(truth), np.unique(labels)
    size = class_ids.size * label_ids.size
    if size > _MAX_PAIRS:
        raise ValueError(
            f"truth has {class_ids.size} values and labels has {label_ids.size}, which is over "
            f"the limit of {_MAX_PAIRS:,} pairs; are both images of class ids?"
        )
    pairs = np.searchsorted(class_ids, truth) * label_ids.size + np.searchsorted(label_ids, labels)
    counts = np.bincount(pairs, lengths, size).astype(np.float64, copy=False)
    return counts.reshape(class_ids.size, label_ids.size), class_ids, label_ids


def _best_pairs(counts: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    rows = np.arange(len(counts) if counts.size else 0)
    columns = counts.argmax(axis=1) if counts.size else rows
    # If each class has a best label of its own, that saves the slow import.
    if len(set(columns.tolist())) < len(rows):
        rows, columns = linear_sum_assignment(counts, maximize=True)
    meet = counts[rows, columns] > 0
    return rows[meet], columns[meet]


def _count_boundary_points(truth: NDArray[Any], ignored: NDArray[Any]) -> int:
    known = np.ones(truth.shape, bool)
    for value in ignored.tolist():
        known &= truth != value
    points = np.zeros(truth.shape, bool)
    points[..., 1:, :] = (truth[..., 1:, :] != truth[..., :-1, :]) & known[..., :-1, :]
    points[..., 1:] |= (truth[..., 1:] != truth[..., :-1]) & known[..., :-1]
    return int(np.count_nonzero(points & known))
