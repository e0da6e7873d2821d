"""Whether the papers' methods find the right count in 256 px of coarse texture.

python benchmarks/coarse_textures.py tuning --data FOLDER
python benchmarks/coarse_textures.py held_out --data FOLDER

The two parts share no texture and no random seed.
"""

from collections.abc import Iterator
from pathlib import Path

import cases
import datasets
import numpy as np
import paper_cases
from datasets import Case, Part
from PIL import Image
from scipy import ndimage, spatial
from timing import report, run_part

from texseg import QuadtreeSegmenter, SpectralHistogramSegmenter, metrics, synth

SIDE = 256
SEEDS = {"tuning": (0, 1), "held out": (100, 101)}
# Plates whose elements are about 20 to 60 pixels apart.
PLATES = {
    "tuning": "D001 D005 D011 D023 D035 D037 D047 D083 D087 D111 VS066 VS100 VS153 VS166",
    "held out": "D015 D027 D051 D065 D071 D075 D085 D095 D101 D103 D112 VS048 VS091 VS095",
}
# Each method by default, and at the scale that suits fine textures.
SEGMENTERS = {
    "quadtree": QuadtreeSegmenter(threads=1),
    "quadtree, height=4": QuadtreeSegmenter(height=4, threads=1),
    "histogram": SpectralHistogramSegmenter(threads=1),
    "histogram, window=29": SpectralHistogramSegmenter(window=29, threads=1),
}


def plates(data: Path, part: Part) -> list[np.ndarray]:
    paths = [next(data.glob(f"textures/*/{name}.png")) for name in PLATES[part].split()]
    return [np.asarray(Image.open(path).convert("L")) for path in paths]


def enlarged(data: Path, part: Part) -> list[np.ndarray]:
    """Double the size of the other Brodatz plates."""
    coarse = " ".join(PLATES.values()).split()
    paths = [p for p in sorted(data.glob("textures/brodatz/*.png")) if p.stem not in coarse]
    return [
        np.asarray(Image.open(path).resize((1280, 1280), Image.Resampling.BICUBIC))
        for path in paths[part == "held out" :: 2]
        if path.stem not in datasets.UNEVEN_TEXTURES
    ]


def patterns(data: Path, part: Part) -> list[np.ndarray]:
    """Draw bricks, perforated sheets, wood grain and pebbles, each with noise and its own tones."""
    rng = np.random.default_rng(SEEDS[part])
    drawn = []
    for kind in ["bricks", "holes", "wood", "pebbles"] * 4:
        pitch, angle = rng.uniform(20, 44), rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        y, x = np.tensordot(turn, np.indices((320, 320)) / pitch, 1)
        if kind == "bricks":
            shape = (y % 1 > 0.15) & ((x + y // 1) % 2 > 0.15)
        elif kind == "holes":
            shape = np.hypot(y % 1 - 0.5, x % 1 - 0.5) > rng.uniform(0.2, 0.4)
        elif kind == "wood":
            shape = (y + synth.impulse_texture(320, width=60, mean=0, std=0.4, rng=rng)) % 1
        else:
            centres = np.mgrid[-24:24, -24:24].reshape(2, -1).T + rng.uniform(0, 0.7, (48**2, 2))
            near, _ = spatial.KDTree(centres).query(np.dstack([y, x]), 2)
            shape = (near[..., 1] - near[..., 0] > 0.15) & (near[..., 0] < 0.55)
        tones = rng.uniform(40, 90) + rng.uniform(60, 130) * ndimage.gaussian_filter(1.0 * shape, 1)
        noise = synth.impulse_texture(320, width=2, mean=0, std=rng.uniform(3, 12), rng=rng)
        drawn.append((tones + noise).clip(0, 255).astype(np.uint8))
    return drawn


def pair(textures, rng):
    """Draw two textures, parted by an irregular line, a straight one or a wave."""
    if rng.random() < 1 / 3:
        return paper_cases.curved_pair(textures, rng)
    draw = synth.split_layout if rng.random() < 0.5 else synth.voronoi_layout
    return cases._fill(draw(SIDE, 2, rng=rng), textures, rng)


def single(textures, rng):
    return cases._fill(np.ones((SIDE, SIDE), int), textures, rng)


def figures(data: Path, part: Part) -> Iterator[tuple[str, list[Case]]]:
    for family in (plates, enlarged, patterns):
        textures = family(data, part)
        for generator in (pair, single):
            figure = [c for seed in SEEDS[part] for c in cases.generate(generator, textures, seed)]
            yield f"{family.__name__}, {generator.__name__}", figure


def measure(data: Path, part: Part) -> None:
    for title, figure in figures(data, part):
        print(title)
        for name, segmenter in SEGMENTERS.items():
            results = [(segmenter.segment(case.image), case) for case in figure]
            right = [result.n_classes == case.n_classes for result, case in results]
            report(f"    {name}: % with the right count", 100 * np.mean(right))
            scores = [metrics.accuracy(result.labels, case.truth) for result, case in results]
            report("        % of pixels right", 100 * np.mean(scores))


def tuning(data: Path) -> None:
    measure(data, "tuning")


def held_out(data: Path) -> None:
    measure(data, "held out")


if __name__ == "__main__":
    run_part(__doc__, tuning, held_out)
