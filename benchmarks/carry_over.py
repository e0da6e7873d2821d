"""How a model labels new mosaics of held-out textures, taken otherwise than the marked one."""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path

import datasets
import numpy as np
from scipy import ndimage

import texseg
from texseg import metrics, synth

CASES, SIDE = 24, 320
MIDDLE = np.s_[48:-48, 48:-48]  # what a turned mosaic still fills

type Change = Callable[[np.ndarray], np.ndarray]


def with_hot_pixels(image: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(image.shape) < 2e-4, 65535, image)


CHANGES: dict[str, Change] = {
    "None": lambda image: image,
    "Exposure x 0.7": lambda image: 0.7 * image,
    "Contrast x 0.7": lambda image: image.mean() + 0.7 * (image - image.mean()),
    "Blur of 1 px": lambda image: ndimage.gaussian_filter(image, 1),
    "Noise of 10 levels": lambda image: np.random.default_rng(0).normal(image, 10),
    "One hot pixel in 5000": with_hot_pixels,
}


def scores(textures: list[np.ndarray], seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    chosen = [textures[k] for k in rng.choice(len(textures), 2 + seed % 3, replace=False)]
    marked, new = (synth.voronoi_layout(SIDE, len(chosen), spread=4, rng=rng) for _ in range(2))
    known = synth.mosaic(marked, [each[:SIDE, :SIDE] for each in chosen]).astype(float)
    image = synth.mosaic(new, [each[-SIDE:, -SIDE:] for each in chosen]).astype(float)
    model = texseg.TextureSegmenter().fit(known, seeds=datasets.strokes(marked))
    tried = [(change(image), new) for change in CHANGES.values()] + [
        (
            ndimage.rotate(image, angle, reshape=False)[MIDDLE],
            ndimage.rotate(new, angle, reshape=False, order=0)[MIDDLE],
        )
        for angle in (45, 90)
    ]
    return [metrics.accuracy(model.predict(image), truth, match=False) for image, truth in tried]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    textures = datasets.textures(parser.parse_args().data, "brodatz", "held out")
    warnings.simplefilter("ignore", UserWarning)
    figures = 100 * np.array([scores(textures, seed) for seed in range(CASES)])
    print("| Change | Mean | Worst |\n|---|---|---|")
    for name, column in zip([*CHANGES, "Turned 45°", "Turned 90°"], figures.T, strict=True):
        print(f"| {name} | {column.mean():.1f} | {column.min():.1f} |")


if __name__ == "__main__":
    main()
