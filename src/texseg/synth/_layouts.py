"""Maps of regions: uint16 images of class ids from 1."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
lazy from scipy.spatial import KDTree

from texseg._inputs import MAX_ID, check_integer, check_number
from texseg.synth._checks import MAX_LENGTH, Rng, Shape, as_shape


def irregular_boundary(
    length: int, *, spread: float = 8.0, step: float = 1.0, rng: Rng = None
) -> NDArray[np.float64]:
    """Draw the sideways offsets of a boundary from a first-order Markov process (section 4.2).

    Parameters
    ----------
    length : int
        The number of points.
    spread : float
        The standard deviation of the offsets, in pixels. 0 gives a straight line.
    step : float
        The standard deviation of the change from one point to the next.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (length,) float64 array
    """
    check_integer("length", length, 1, MAX_LENGTH)
    check_number("spread", spread, 0, MAX_LENGTH)
    check_number("step", step, 0, MAX_LENGTH)
    memory = max(0.0, 1 - (step / spread) ** 2 / 2) if spread else 0.0
    shocks = np.random.default_rng(rng).normal(0, spread, length)
    shocks[1:] *= np.sqrt(1 - memory**2)
    kicks: list[float] = shocks.tolist()
    return np.array(list(accumulate(kicks, lambda offset, shock: memory * offset + shock)))


def split_layout(
    shape: Shape, n_classes: int = 2, *, spread: float | None = None, rng: Rng = None
) -> NDArray[np.uint16]:
    """Lay classes side by side, parted by irregular boundaries from top to bottom.

    Parameters
    ----------
    shape : int or (int, int)
    n_classes : int
    spread : float, optional
        How far the boundaries wander, in pixels; by default 1/16 of a class's width.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) uint16 array
    """
    height, width = as_shape(shape)
    check_integer("n_classes", n_classes, 1, min(width, MAX_ID))
    rng = np.random.default_rng(rng)
    strip = width / n_classes
    layout = np.ones((height, width), np.uint16)
    for index in range(1, n_classes):
        offsets = irregular_boundary(
            height, spread=strip / 16 if spread is None else spread, rng=rng
        )
        layout += np.arange(width) + 0.5 > index * strip + offsets[:, None]
    return layout


def sector_layout(
    shape: Shape, n_classes: int = 3, *, spread: float | None = None, rng: Rng = None
) -> NDArray[np.uint16]:
    """Lay classes round the centre like slices of a cake, with wavy boundaries.

    Parameters
    ----------
    shape : int or (int, int)
    n_classes : int
    spread : float, optional
        How far the boundaries wander, in pixels; by default 1/48 of the shorter side.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) uint16 array
    """
    height, width = as_shape(shape)
    check_integer("n_classes", n_classes, 1, MAX_ID)
    spread = min(height, width) / 48 if spread is None else spread
    rows, columns = _warped_grid(height, width, spread, np.random.default_rng(rng))
    turn = np.arctan2(columns - (width - 1) / 2, rows - (height - 1) / 2) / (2 * np.pi) + 0.5
    return np.asarray(np.minimum(turn * n_classes, n_classes - 1) + 1).astype(np.uint16)


def voronoi_layout(
    shape: Shape,
    n_classes: int,
    *,
    n_regions: int | None = None,
    spread: float = 0.0,
    rng: Rng = None,
) -> NDArray[np.uint16]:
    """Lay classes out as the Voronoi cells of well-spaced random points.

    Parameters
    ----------
    shape : int or (int, int)
    n_classes : int
    n_regions : int, optional
        The number of cells, by default one a class. With more, classes occur in several places.
    spread : float
        How far the boundaries wander from straight lines, in pixels.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) uint16 array
    """
    height, width = as_shape(shape)
    check_integer("n_classes", n_classes, 1, min(height * width, MAX_ID))
    n_regions = n_classes if n_regions is None else n_regions
    check_integer("n_regions", n_regions, n_classes, MAX_ID)
    rng = np.random.default_rng(rng)
    # Each site is the most remote of a few candidates, so that no cell is a sliver.
    sites = np.empty((n_regions, 2))
    for index, candidates in enumerate(rng.uniform(0.05, 0.95, (n_regions, 8, 2))):
        candidates *= (height, width)
        gaps = np.linalg.norm(candidates[:, None] - sites[:index], axis=2)
        sites[index] = candidates[gaps.min(axis=1, initial=np.inf).argmax()]
    classes = (rng.permutation(n_regions) % n_classes + 1).astype(np.uint16)
    points = np.stack(_warped_grid(height, width, spread, rng), axis=-1)
    return np.asarray(classes[KDTree(sites).query(points)[1]])


def blob_layout(
    shape: Shape,
    centres: Sequence[tuple[float, float]],
    radius: float,
    *,
    spread: float = 0.0,
    rng: Rng = None,
) -> NDArray[np.uint16]:
    """Lay round objects, with ids from 2, on a background of id 1 (section 4.6).

    Parameters
    ----------
    shape : int or (int, int)
    centres : sequence of (row, column)
    radius : float
        In pixels.
    spread : float
        How far the outlines wander from circles, in pixels.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) uint16 array
    """
    height, width = as_shape(shape)
    check_number("radius", radius, 0, MAX_LENGTH)
    rows, columns = _warped_grid(height, width, spread, np.random.default_rng(rng))
    layout = np.ones((height, width), np.uint16)
    for index, (row, column) in enumerate(centres):
        layout[(rows - row) ** 2 + (columns - column) ** 2 <= radius**2] = index + 2
    return layout


def _warped_grid(
    height: int, width: int, spread: float, rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return each pixel's row and column, displaced smoothly by about `spread` pixels."""
    check_number("spread", spread, 0, MAX_LENGTH)
    grid = np.indices((height, width), np.float32)
    if spread:
        # Waves this long bend a boundary without folding it into islands.
        waves = 12
        for axis in grid:
            angle, phase = rng.uniform(0, 2 * np.pi, (2, waves))
            frequency = 2 * np.pi / (spread * rng.uniform(12, 40, waves))
            down = np.exp(1j * (np.outer(np.arange(height), frequency * np.sin(angle)) + phase))
            across = np.exp(1j * np.outer(frequency * np.cos(angle), np.arange(width)))
            axis += (
                spread * np.sqrt(2 / waves) * (down.real @ across.real - down.imag @ across.imag)
            )
    return grid[0], grid[1]
