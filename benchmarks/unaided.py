"""Accuracy without seeds where it is hard: in eleven fields, and on coarse held-out textures."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import cases
import datasets
import numpy as np
import scribbles
from overlap import matched_iou
from PIL import Image

import texseg
from texseg import metrics

MIN_SHARE = 0.02  # of the image: a rarer class is not expected to be found
SIDE = 640


def field_scores(data: Path, name: str, images: int, extra: Callable | None = None) -> np.ndarray:
    """Score a field with the count given, and without. An image of one main class is left out."""
    scores = []
    for image, truth, _ in scribbles.field(data, name, images):
        main = np.bincount(truth.ravel()) >= MIN_SHARE * truth.size
        if (count := int(main[1:].sum())) > 1:
            results = (
                texseg.segment(image, n_classes=given, extra_features=extra)
                for given in (count, None)
            )
            known = truth * main[truth]
            scores.append([100 * matched_iou(result.labels, known) for result in results])
    return np.mean(scores, axis=0)


def coarse_textures(data: Path) -> list[np.ndarray]:
    """Enlarge the held-out Brodatz textures and materials, in grey."""
    rng = np.random.default_rng(0)
    tiles = list(filter(datasets.is_even, datasets.materials(data, "held out")))
    tiles = [np.tile(tiles[index], (5, 5, 1)) for index in rng.permutation(len(tiles))[:42]]
    textures = []
    for texture in datasets.textures(data, "brodatz", "held out") + tiles:
        part = int(SIDE / rng.uniform(1.3, 2))
        picture = Image.fromarray(texture[:part, :part]).convert("L")
        textures.append(np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC)))
    return textures


def agreements(image: np.ndarray) -> Iterator[float]:
    """Compare the labels with those of a shifted, a flipped and a turned copy."""
    labels = texseg.segment(image).labels
    for change in (lambda array: array[3:, 5:], np.flipud, np.rot90):
        yield metrics.accuracy(texseg.segment(change(image)), change(labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--images", type=int, default=4, help="of each field")
    options = parser.parse_args()
    print("| Field | Count given | Not given |\n|---|---|---|")
    rows = {
        name: field_scores(options.data, name, options.images)
        for name in scribbles.TUNING_FIELDS + scribbles.HELD_OUT_FIELDS
    }
    for name, (given, found) in (rows | {"**Mean**": np.mean([*rows.values()], axis=0)}).items():
        print(f"| {name} | {given:.1f} | {found:.1f} |")

    print("\n| Coarse textures | Pixels right | Count right |\n|---|---|---|")
    textures = coarse_textures(options.data)
    for generator in (cases.one_texture, cases.curved_mosaic, cases.checker, cases.sixteen):
        drawn = [case for seed in (2, 3) for case in cases.generate(generator, textures, seed)]
        runs = [(case, texseg.segment(case.image)) for case in drawn]
        right = np.mean([metrics.accuracy(result, case.truth) for case, result in runs])
        counted = np.mean([result.n_classes == case.n_classes for case, result in runs])
        print(f"| {generator.__name__} | {100 * right:.1f} | {counted:.0%} |")

    for part in ("tuning", "held out"):
        steel = [
            list(agreements(case.image)) for case in datasets.labelled(options.data, "steel", part)
        ]
        print(f"\nAgreement after a shift, flip or turn, on steel ({part}): {np.mean(steel):.1%}")


if __name__ == "__main__":
    main()
