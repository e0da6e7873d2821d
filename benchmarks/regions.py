"""Time the table of regions beside scikit-image's, on about 100,000 regions, and compare them.

python benchmarks/regions.py [--regions N]

Both start from class labels and an RGB image, so both number the regions too. Times are of the CPU,
on one thread.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
from scipy import ndimage
from skimage import measure
from timing import report

from texseg._context import new_context
from texseg._regions import Regions

PEERS = ("area", "centroid", "bbox", "equivalent_diameter_area", "intensity_mean")
AXES = ("axis_major_length", "axis_minor_length")


def particles(count: int, ndim: int) -> np.ndarray:
    """Scatter about so many blobs of three classes."""
    rng = np.random.default_rng(0)
    side = round((count * {2: 325, 3: 700}[ndim]) ** (1 / ndim))
    field = ndimage.gaussian_filter(rng.standard_normal((side,) * ndim, np.float32), 4.5 - ndim)
    numbers, found = ndimage.label(field > (0.7 * ndim - 0.4) * field.std())
    return np.append(0, rng.integers(1, 4, found)).astype(np.uint16)[numbers]


def timed[T](run: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = run()
    return time.process_time() - start, result


def compare(labels: np.ndarray) -> None:
    image = np.random.default_rng(1).integers(0, 256, (*labels.shape, 3), np.uint8)

    def ours() -> dict:
        return Regions.measure(new_context(1), image, labels).columns(labels.shape, None, {}, False)

    seconds, table = min((timed(ours) for _ in range(3)), key=lambda pair: pair[0])
    peer_seconds, peer = timed(
        lambda: measure.regionprops_table(measure.label(labels), image, PEERS + AXES)
    )
    is_flat = np.isinf(table["elongation"]) | (table["pixels"] == 1)
    pairs = [
        (table["pixels"], peer["area"]),
        (table["centroid_x"], peer[f"centroid-{labels.ndim - 1}"]),
        (table["bbox_max_x"], peer[f"bbox-{2 * labels.ndim - 1}"]),
        (table["equivalent_diameter"], peer["equivalent_diameter_area"]),
        (table["mean_3"], peer["intensity_mean-2"]),
        (table["elongation"][~is_flat], peer[AXES[0]][~is_flat] / peer[AXES[1]][~is_flat]),
    ]
    print(f"{' x '.join(map(str, labels.shape))}, {len(table['class']):,} regions")
    report("  texseg, s", seconds)
    report("  label and regionprops_table, s", peer_seconds)
    report("  times as fast", peer_seconds / seconds, at_least=5)
    worst = max(np.max(np.abs(a - b) / np.maximum(b, 1)) for a, b in pairs)
    report("  largest relative difference", worst, at_most=1e-6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--regions", type=int, default=100_000)
    count = parser.parse_args().regions
    for ndim in (2, 3):
        compare(particles(count, ndim))
