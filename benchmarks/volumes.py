"""Volumes: accuracy from strokes on two slices, speed beside a forest, and a large one's memory."""

import argparse
import json
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scribbles
import tifffile
from overlap import iou_table, matched_iou
from scipy import ndimage
from timing import peak_bytes, report
lazy import baselines

import texseg
from texseg import tiled

SPACINGS = {"vol_em_vnc": (50, 4.6, 4.6), "vol_ibsr": (1.5, 0.9375, 0.9375)}
CORNER = np.s_[:, :256, :256]  # of a real volume, which spares the forest's time and memory
SHAPE, CUBES = (64, 128, 128), (1, 1, 1)
# The deviations of each texture's Gaussian filter, along (z, y, x).
ALONG_Z = {
    "two lengths along z": [(1, 1.5, 1.5), (3, 1.5, 1.5)],
    "three lengths along z": [(0.4, 1.2, 1.2), (1.5, 1.2, 1.2), (5, 1.2, 1.2)],
}
LAYERS = [(1, 1, 1), (1.5, 0.8, 3), (1.6, 1.6, 1.6), (2, 2, 0.8)]


class Case(NamedTuple):
    """Classes count from 1, and are 0 where unknown."""

    name: str
    volume: np.ndarray
    truth: np.ndarray
    spacing: tuple[float, ...]


def strokes(truth: np.ndarray, rng: int) -> np.ndarray:
    """Scribble on the slices a third and two thirds of the way through."""
    seeds = np.zeros_like(truth)
    for z in (len(truth) // 3, 2 * len(truth) // 3):
        seeds[z] = scribbles.scribble(truth[z], rng + z)
    return seeds


def texture(shape: tuple[int, ...], deviations: tuple, rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), deviations, mode="wrap")
    return field / field.std()


def eight_bits(values: np.ndarray) -> np.ndarray:
    return (128 + 30 * values).clip(0, 255).astype(np.uint8)


def voronoi(count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw cells until each has a tenth of the two marked slices."""
    axes = np.indices(SHAPE, sparse=True)
    while True:
        centres = rng.random((count, 3)) * SHAPE
        distances = [sum((a - c) ** 2 for a, c in zip(axes, at, strict=True)) for at in centres]
        cells = np.argmin(distances, axis=0).astype(np.uint8)
        marked = cells[[len(cells) // 3, 2 * len(cells) // 3]]
        if np.bincount(marked.ravel(), minlength=count).min() > marked.size / 10:
            return cells


def generated(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)

    def case(name: str, layout: np.ndarray, fields: list, noise: float = 0) -> Case:
        values = np.choose(layout, fields) + noise * rng.standard_normal(SHAPE)
        return Case(name, eight_bits(values), layout + 1, CUBES)

    for name, textures in ALONG_Z.items():
        yield case(name, voronoi(len(textures), rng), [texture(SHAPE, t, rng) for t in textures])
    fibres = texture(SHAPE, (4, 1.5, 1.5), rng)
    leaning = [[np.roll(s, way * z, 1) for z, s in enumerate(fibres)] for way in (-1, 1)]
    yield case("fibres that lean two ways", voronoi(2, rng), leaning)
    z, y, x = np.indices(SHAPE, sparse=True)
    height = y + 8 * np.sin(x / 25 + z / 20 + 6 * rng.random()) + 0.3 * z - 10
    layers = (height // 32).clip(0, 3).astype(np.uint8)
    yield case("four broad layers", layers, [texture(SHAPE, t, rng) for t in LAYERS], 0.4)


def measured(data: Path) -> Iterator[Case]:
    for folder, spacing in SPACINGS.items():
        for path in sorted((data / "fields" / folder).glob("*_truth.tif")):
            name = path.stem.removesuffix("_truth")
            truth = tifffile.imread(path).astype(np.uint8) + np.uint8(1)  # 255, unknown, becomes 0
            volume = tifffile.imread(path.with_stem(name))
            yield Case(f"{folder}/{name}", volume[CORNER], truth[CORNER], spacing)


def mean_iou(labels: np.ndarray, truth: np.ndarray, seeds: np.ndarray) -> float:
    return 100 * iou_table(labels, truth).diagonal()[np.unique(seeds[seeds > 0])].mean()


def in_3d(case: Case, seeds: np.ndarray | None) -> np.ndarray:
    return texseg.segment(case.volume, spacing=case.spacing, seeds=seeds, threads=1).labels


def by_slice(case: Case, seeds: np.ndarray) -> np.ndarray:
    return tiled.segment(case.volume, axes="ZYX", seeds=seeds).labels


def accuracy(options: argparse.Namespace) -> None:
    kept = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    print("| Mean IoU | texseg | Without seeds | By slice | Forest in 3-D | Forest by slice |")
    print("|---|---|---|---|---|---|")
    for case in [*(measured(options.data) if options.data else ()), *generated(options.seed)]:
        seeds = strokes(case.truth, options.seed)
        scores = [mean_iou(way(case, seeds), case.truth, seeds) for way in (in_3d, by_slice)]
        scores.insert(1, 100 * matched_iou(in_3d(case, None), case.truth))
        key = f"{case.name}, seed {options.seed}"
        if key not in kept and not options.no_forest:
            forests = (baselines.volume_forest(case.volume, seeds, flat) for flat in (False, True))
            kept[key] = [mean_iou(labels, case.truth, seeds) for labels in forests]
            if options.cache:
                options.cache.write_text(json.dumps(kept))
        cells = [f"{score:.1f}" for score in scores + kept.get(key, [])]
        print(f"| {case.name} | {' | '.join(cells)} |", flush=True)


def cpu_seconds(run: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    run(*arguments)
    return time.process_time() - start


def speed(options: argparse.Namespace) -> None:
    baselines.use_one_thread()
    real = {case.spacing: case for case in measured(options.data)} if options.data else {}
    first = next(generated(options.seed))
    for case in [*real.values(), first]:
        seeds = strokes(case.truth, options.seed)
        before = [cpu_seconds(in_3d, case, seeds) for _ in range(2)]
        forest = cpu_seconds(baselines.volume_forest, case.volume, seeds)
        own = np.median(before + [cpu_seconds(in_3d, case, seeds) for _ in range(2)])
        report(f"{case.name}: ns a voxel", 1e9 * own / seeds.size)
        report(f"{case.name}: times the 3-D forest's speed", forest / own, at_least=50)
    for times in (1, 4, 16):
        volume, truth = (np.tile(array, (times, 1, 1)) for array in (first.volume, first.truth))
        seeds = np.pad(
            strokes(first.truth, options.seed), [(0, len(truth) - SHAPE[0]), (0, 0), (0, 0)]
        )
        seconds = cpu_seconds(in_3d, first._replace(volume=volume), seeds)
        report(f"{len(volume)} slices: ns a voxel", 1e9 * seconds / volume.size)


class Repeated:
    """A cube of any size, made as it is sliced, in which a small volume repeats."""

    def __init__(self, unit: np.ndarray, side: int, depth: int) -> None:
        self.unit, self.shape, self.dtype, self.ndim = unit, (depth, side, side), unit.dtype, 3

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        values = self.unit
        for axis in (2, 1, 0):
            places = np.arange(self.shape[axis])[window[axis]]
            values = values.take(places, axis, mode="wrap")
        return values


class Scorer:
    """Takes the labels of blocks, and only counts those that are right."""

    def __init__(self, truth: Repeated) -> None:
        self.truth, self.shape, self.dtype, self.right = truth, truth.shape, np.dtype(np.uint16), 0

    def __setitem__(self, window: tuple[slice, ...], labels: np.ndarray) -> None:
        for z, image in enumerate(labels, window[0].start):
            self.right += np.count_nonzero(image == self.truth[slice(z, z + 1), *window[1:]])


def large(options: argparse.Namespace) -> None:
    case, shape = next(generated(options.seed)), (options.side, options.depth or options.side)
    model = texseg.segment(
        case.volume, spacing=CUBES, seeds=strokes(case.truth, options.seed)
    ).model
    volume, out = Repeated(case.volume, *shape), Scorer(Repeated(case.truth, *shape))
    start = time.process_time()
    peak = peak_bytes(lambda: tiled.predict(model, volume, out=out, memory="2GB", threads=1))
    voxels = np.prod(volume.shape)
    report("peak memory above the program's own, MB", peak / 1e6, at_most=1880)
    report("CPU time, ns a voxel", 1e9 * (time.process_time() - start) / voxels)
    report("voxels that are right, %", 100 * out.right / voxels)


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, speed, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, help="the folder of data sets; else generated only")
    parser.add_argument("--seed", type=int, default=0, help="of the strokes and generated volumes")
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps the forests' scores")
    parser.add_argument("--no-forest", action="store_true", help="run no forest that is not kept")
    parser.add_argument("--side", type=int, default=1024, help="of the large volume")
    parser.add_argument("--depth", type=int, help="of the large volume; by default its side")
    options = parser.parse_args()
    warnings.simplefilter("ignore", texseg.UnfamiliarImageWarning)
    parts[options.part](options)


if __name__ == "__main__":
    main()
