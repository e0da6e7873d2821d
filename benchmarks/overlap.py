"""Intersection over union of labels with a truth, in which 0 is unknown."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def iou_table(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Give the IoU of each true class (a row) with each label, where the truth is known."""
    size = int(max(labels.max(), truth.max())) + 1
    pairs = truth.ravel().astype(np.intp) * size + labels.ravel()
    both = np.bincount(pairs, minlength=size**2).reshape(size, size)
    both[0] = 0
    return both / np.maximum(both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both, 1)


def matched_iou(labels: np.ndarray, truth: np.ndarray) -> float:
    """Average the IoU over the true classes, under the best one-to-one matching."""
    table = iou_table(labels, truth)
    table = table[table.any(axis=1)]
    return table[linear_sum_assignment(table, maximize=True)].mean()
