"""Large images: time and peak memory from file to file, accuracy, and the rate on a cluster.

Linux only. The mosaics are kept in ``--folder``, and the largest takes 0.8 GB.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from scribbles import scribble
from timing import best_ms, report

import texseg
from texseg import io, metrics, synth, tiled

GRAINS = [
    {"width": 2, "rate": 0.5},
    *({"width": 3, "eccentricity": 5, "direction": angle} for angle in (0, 45, 90, 135)),
    {"width": 8, "rate": 0.05},
]
PERIOD = 1000
IN_MEMORY = 8192  # the most pixels a side to label at once with a model, which takes 4 GB
# The system's own count of a child's peak would include the memory of this process.
COMMAND = """
import re, sys
from texseg.cli import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


class Mosaic:
    """An RGB image of any size, made as it is sliced: 40 regions, alike in colour and contrast."""

    def __init__(self, side: int, seed: int, textures: list[np.ndarray] | None = None) -> None:
        self.shape, self.dtype, self.ndim = (side, side, 3), np.dtype(np.uint8), 3
        self.textures = np.stack(textures or [grain(g, [seed, k]) for k, g in enumerate(GRAINS)])
        self.layout = synth.voronoi_layout(
            1024, len(self.textures), n_regions=40, spread=8, rng=seed
        )

    def truth(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the true classes of some rows and columns."""
        return self.layout[np.ix_(*(at * 1024 // self.shape[0] for at in (rows, columns)))]

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        rows, columns = (np.arange(self.shape[0])[span] for span in window[:2])
        period = self.textures.shape[1]
        return self.textures[
            self.truth(rows, columns) - 1, rows[:, None] % period, columns % period
        ]


def grain(settings: dict, seed: list[int]) -> np.ndarray:
    """Make an RGB texture that repeats without a seam."""
    shared, *own = (synth.impulse_texture(PERIOD, **settings, rng=[*seed, n]) for n in range(4))
    return (0.7 * shared[..., None] + 0.3 * np.dstack(own)).clip(0, 255).astype(np.uint8)


def mosaic_file(folder: Path, side: int) -> Path:
    """Write the mosaic as an uncompressed tiled TIFF, unless it is there."""
    path = folder / f"mosaic_{side}.tif"
    if not path.exists():
        mosaic, starts = Mosaic(side, 0), range(0, side, 512)
        tiles = (mosaic[y : y + 512, x : x + 512] for y in starts for x in starts)
        tifffile.imwrite(path, tiles, shape=mosaic.shape, dtype="uint8", tile=(512, 512))
    return path


def run_segment(path: Path, *options: str) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of one whole process."""
    line = [sys.executable, "-c", COMMAND, "segment", str(path), "--overwrite", *options]
    start = time.perf_counter()
    printed = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, int(printed.split()[-1]) * 1024 / 1e6


def files(folder: Path, side: int, options: list[str]) -> None:
    """Time ``texseg segment`` beside the same job on an array in memory, and score its labels."""
    path = mosaic_file(folder, side)
    seconds, peak = run_segment(path, *options)
    image = tifffile.imread(path)
    start = time.perf_counter()
    texseg.segment(image)
    in_memory = time.perf_counter() - start
    report(f"{side}: in memory, ns a pixel", 1e9 * in_memory / side**2)
    report(f"{side}: file to file, ns a pixel", 1e9 * seconds / side**2)
    report(f"{side}: ratio", seconds / in_memory, at_most=1.5 if side >= 16384 else None)
    report(f"{side}: peak memory, MB", peak, at_most=1000)
    labels = io.read_labels(folder / f"mosaic_{side}_labels.tif").ids[::3, ::3]
    truth = Mosaic(side, 0).truth(*[np.arange(0, side, 3)] * 2)
    report(f"{side}: classes found, of {len(GRAINS)}", labels.max())
    report(f"{side}: % right", 100 * metrics.accuracy(labels, truth), at_least=95)


def with_model(folder: Path, side: int, options: list[str]) -> None:
    """The same with a model from strokes, which has a pixel classifier and so wider margins."""
    path, saved = mosaic_file(folder, side), folder / "strokes.model"
    mosaic = Mosaic(1024, 0)
    seeds = scribble(mosaic.layout)
    model = texseg.TextureSegmenter().fit(mosaic[:, :], seeds=seeds)
    model.save(saved)
    seconds, peak = run_segment(path, "--model", str(saved), *options)
    corner = tifffile.imread(path)[:IN_MEMORY, :IN_MEMORY].copy()
    each = best_ms(partial(model.predict, corner), 0, 2) / 1000 / corner[..., 0].size
    report(f"{side}, with a model: in memory, ns a pixel", 1e9 * each)
    report(f"{side}, with a model: file to file, ns a pixel", 1e9 * seconds / side**2)
    ratio = seconds / side**2 / each
    report(f"{side}, with a model: ratio", ratio, at_most=1.3 if side >= 16384 else None)
    report(f"{side}, with a model: peak memory, MB", peak, at_most=1000)


def cluster(folder: Path, side: int, options: list[str]) -> None:
    """Time the command on two worker processes of one thread each."""
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    path = mosaic_file(folder, side)
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as workers:
        seconds, _ = run_segment(path, "--scheduler", workers.scheduler_address, *options)
    report(f"{side}: two workers, megapixels a second", side**2 / 1e6 / seconds)


def sampling(folder: Path, side: int, options: list[str]) -> None:
    """Fit to ten other mosaics with the count not given, and score 100 windows of each."""
    for kinds in ((0, 1, 2, 3, 5), range(len(GRAINS))):  # Without and with both diagonals.
        count, scores = len(kinds), []
        for seed in range(1, 11):
            mosaic = Mosaic(side, seed, [grain(GRAINS[k], [seed, k]) for k in kinds])
            scores.append(sampled_accuracy(tiled.fit(mosaic), mosaic))
        report(f"{side}, {count} textures: mean % right", np.mean(scores))
        report(f"{side}, {count} textures: least % right", min(scores), at_least=95)


def sampled_accuracy(model: texseg.Model, mosaic: Mosaic) -> float:
    """Estimate the percentage of right pixels from random windows, without their rims."""
    labels, truth = [], []
    for y, x in np.random.default_rng(1).integers(0, mosaic.shape[0] - 256, (100, 2)):
        labels.append(model.predict(mosaic[y : y + 256, x : x + 256]).labels[64:-64, 64:-64])
        truth.append(mosaic.truth(y + np.arange(64, 192), x + np.arange(64, 192)))
    return 100 * metrics.accuracy(np.hstack(labels), np.hstack(truth))


def main() -> None:
    """Run the chosen parts. Unknown options go to ``texseg segment``."""
    parts = {part.__name__: part for part in (files, with_model, cluster, sampling)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sides", nargs="+", type=int, default=[4096, 8192, 16384])
    parser.add_argument("--folder", type=Path, help="by default, a temporary one")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            for side in arguments.sides:
                parts[name](arguments.folder or Path(scratch), side, options)


if __name__ == "__main__":
    main()
