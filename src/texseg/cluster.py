"""Local centroid clustering (Spann 1985, sections 3.5.3 and 5.3.2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._context import new_context
from texseg._inputs import check_number, real_array

__all__ = ["Clustering", "local_centroid"]


class Clustering(NamedTuple):
    """The clusters of some points.

    Attributes
    ----------
    labels : (n,) uint16 array
        From 1, by falling number of points.
    centres : (n_clusters, dimensions) float64 array
        The weighted mean of each cluster.
    window : float
        The radius that gave them.
    """

    labels: NDArray[np.uint16]
    centres: NDArray[np.float64]
    window: float


def local_centroid(
    points: ArrayLike,
    *,
    window: float | None = None,
    weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Clustering:
    """Move every point to the centroid of those near it, again and again, until none moves.

    More than 2048 points are first gathered into at most that many masses, so the time is linear
    in their number and there are at most 2048 clusters.

    Parameters
    ----------
    points : (n,) or (n, dimensions) array
    window : float, optional
        The radius, in the points' units. By default it grows until the partition settles, and
        clusters of a few stray points join the nearest large one.
    weights : (n,) array, optional
        Positive masses, such as a histogram's counts.
    threads : int, optional

    Returns
    -------
    Clustering

    Examples
    --------
    >>> local_centroid([1.0, 1.2, 0.8, 5.0, 5.5], window=1).labels.tolist()
    [1, 1, 1, 2, 2]
    """
    check_number("window", window, 1e-300, 1e300, optional=True)
    table = real_array("points", points)
    if table.ndim not in (1, 2) or table.size == 0:
        raise ValueError(f"points has shape {table.shape}; it must be (n,) or (n, dimensions)")
    table = np.require(table.reshape(len(table), -1), np.float64, ["C", "A"])
    masses = None
    if weights is not None:
        masses = np.require(real_array("weights", weights), np.float64, ["C", "A"])
        if masses.shape != (len(table),):
            raise ValueError(f"weights has shape {masses.shape}; it must be ({len(table)},)")

    labels, radius = _core.cluster(new_context(threads), table, masses, window or 0.0)
    sums = [np.bincount(labels, row if masses is None else row * masses)[1:] for row in table.T]
    return Clustering(labels, np.transpose(sums) / np.bincount(labels, masses)[1:, None], radius)
