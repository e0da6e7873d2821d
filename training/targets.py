"""What the networks should say of cells and regions, from an example's true classes."""

import numpy as np

from training.probe import CELL, Edges

INTERIOR = 1  # the merge input that says how much of the smaller region is off its borders
SLIVER = 0.35  # of that input


def cell_truth(
    truth: np.ndarray, halvings: int = 0, at: tuple[float, float] = (0.5, 0.5)
) -> np.ndarray:
    """Take the true class at one point of each cell, by default its middle."""
    side = CELL << halvings
    rows, columns = (
        np.minimum(np.arange(0, n, side) + int(side * share), n - 1)
        for n, share in zip(truth.shape, at, strict=True)
    )
    return truth[np.ix_(rows, columns)]


def quarter_truth(truth: np.ndarray, halvings: int = 0) -> np.ndarray:
    """Take the true class in each quarter of each cell, as (4, rows, columns)."""
    return np.stack([cell_truth(truth, halvings, (y, x)) for y in (0.2, 0.8) for x in (0.2, 0.8)])


def overlaps(labels: np.ndarray, count: int, quarters: np.ndarray) -> np.ndarray:
    """Count the cells of each region and true class. Column 0, the masked cells, is left at 0."""
    classes = int(quarters.max()) + 1
    pairs = labels.astype(int) * classes + quarters
    table = np.bincount(pairs.ravel(), minlength=(count + 1) * classes).reshape(count + 1, classes)
    table[:, 0] = 0
    return table / len(quarters)


def edge_targets(edges: Edges, quarters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the probability that each edge's regions are one class, and the smaller one's cells."""
    small, large = overlaps(edges.labels, edges.regions, quarters)[edges.pairs.T]
    shares = [rows**2 / ((rows**2).sum(axis=1, keepdims=True) + 1e-6) for rows in (small, large)]
    # A sliver that straddles a border should join either side, since the border then settles.
    either = np.minimum(2 * small / (small.max(axis=1, keepdims=True) + 1e-6), 1) ** 2
    sliver = edges.inputs[:, [INTERIOR]] < SLIVER
    return (np.where(sliver, either, shares[0]) * shares[1]).sum(axis=1), small.sum(axis=1)


def true_logits(targets: np.ndarray) -> np.ndarray:
    """Give logits that make the pipeline merge by the truth."""
    return 8 * (targets - 0.5)
