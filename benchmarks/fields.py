"""Accuracy from a few strokes on images of eleven fields, beside a random forest."""

import argparse
import warnings
from pathlib import Path

import baselines
import numpy as np
import scribbles
from scribbles import Fitter, Marked

import texseg

TITLES = {
    "superalloy": "Nickel alloys, SEM",
    "sandstone": "Sandstone, micro-CT",
    "em_vnc": "Nerve tissue, TEM",
    "glas": "Colon, H&E stain",
    "magnetic_tile": "Defects in magnetic tiles",
    "dubai": "Land cover, satellite",
    "steel": "Steel, SEM",
    "ebc": "Barrier coatings, SEM",
    "ovary": "Egg chambers, fluorescence",
    "sonar_seabed": "Sea floor, sonar",
    "mvtec_tile": "Defects in floor tiles",
}


def fit_texseg(images: list[np.ndarray], seeds: list[np.ndarray]) -> scribbles.Predictor:
    model = texseg.TextureSegmenter().fit(images, seeds=seeds)
    return lambda image: model.predict(image).labels


def segment_texseg(image: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    return texseg.segment(image, seeds=seeds).labels


def segment_forest(image: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    return baselines.fit_forest([image], [seeds])(image)


def scores(cases: list[Marked], segment: scribbles.Segmenter, fit: Fitter) -> list[float]:
    return [
        scribbles.on_marked_images(cases, segment),
        scribbles.on_other_images(cases, fit),
        scribbles.on_other_images(cases, fit, full_labels=True),
    ]


def print_row(name: str, figures: np.ndarray) -> None:
    """Print figures[method][score] as a row, with the methods side by side."""
    cells = (" / ".join(f"{value:.1f}" for value in pair) for pair in np.transpose(figures))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--images", type=int, default=4, help="of each field")
    parser.add_argument("--seed", type=int, default=0, help="of the strokes")
    parser.add_argument("--no-forest", action="store_true", help="leave out the slow peer")
    options = parser.parse_args()
    warnings.simplefilter("ignore", texseg.UnfamiliarImageWarning)
    methods = [(segment_texseg, fit_texseg), (segment_forest, baselines.fit_forest)]
    print("| texseg / forest | Marked image | Other images | Other images, from full labels |")
    print("|---|---|---|---|")
    every = []
    for part, names in [
        ("tuning", scribbles.TUNING_FIELDS),
        ("held-out", scribbles.HELD_OUT_FIELDS),
    ]:
        for name in names:
            cases = scribbles.field(options.data, name, options.images, options.seed)
            every.append([scores(cases, *method) for method in methods[: 2 - options.no_forest]])
            print_row(TITLES[name], every[-1])
        print_row(f"**Mean of the {part} fields**", np.mean(every[-len(names) :], axis=0))
    print_row("**Mean of all**", np.mean(every, axis=0))


if __name__ == "__main__":
    main()
