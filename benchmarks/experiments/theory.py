"""The thesis's predictions for the quadtree method."""

import numpy as np
from scipy import stats


def smoothing_gain(level: np.ndarray, radius: float) -> np.ndarray:
    """Return ρ at a level over ρ in the image, for a convex object (equations 3.19 and 3.20)."""
    return 2.0**level * np.maximum(1 - 2.0**level / radius, 0)


def best_level(radius: float) -> int:
    """Return the level at which an object stands out most from its background (3.5.2)."""
    levels = np.arange(int(np.log2(radius)) + 1)
    return int(smoothing_gain(levels, radius).argmax())


def boundary_error(rho: float, height: int = 4, stop_level: int = 0, carry: float = 0.6) -> float:
    """Return the wrong pixels for each point of a straight boundary (equations 4.10 to 4.15).

    `carry` is the chance that an error at one level reaches the pixels (p).
    """

    def node_error(level: int) -> float:
        ratio = rho * 2**level
        return float(stats.norm.sf(ratio * np.clip((ratio - 2) / 6, 0, 1) / 2))

    half_block = 2 ** (stop_level - 1)
    total = np.sqrt(half_block * (half_block + 1) / 3) if stop_level else node_error(0)
    for level in range(stop_level + 1, height + 1):
        total = carry * 2**level * node_error(level) + (1 - node_error(level)) * total
    return float(total)


def chance_apart(window: float, dimensions: np.ndarray) -> np.ndarray:
    """Return the chance that two vectors of unit noise are over `window` apart (equation 5.54)."""
    return stats.chi.sf(window / np.sqrt(2), dimensions)
