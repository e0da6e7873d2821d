"""Accuracy with seeds and with fitted models, and how well the confidence finds the errors."""

import argparse
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import datasets
import numpy as np
from datasets import Case
from scipy import ndimage

import texseg
from texseg import metrics

Runs = list[tuple[Case, texseg.Result]]


def accuracy(runs: Runs) -> str:
    shares = [metrics.accuracy(result, case.truth, ignore=0, match=False) for case, result in runs]
    return f"{100 * np.mean(shares):.1f}"


def errors_in_lowest_tenth(runs: Runs, rank: Callable[[texseg.Result], np.ndarray]) -> str:
    """Give the share of all errors that lie in the tenth of each image that ranks lowest."""
    caught = total = 0
    for case, result in runs:
        wrong = ((result.labels != case.truth) & (case.truth > 0)).ravel()
        caught += wrong[
            np.argsort(rank(result), axis=None, kind="stable")[: wrong.size // 10]
        ].sum()
        total += wrong.sum()
    return f"{100 * caught / total:.0f}%"


def distance_to_border(result: texseg.Result) -> np.ndarray:
    return ndimage.distance_transform_edt(ndimage.morphological_gradient(result.labels, 3) == 0)


def confidence(runs: Runs) -> str:
    by_confidence = errors_in_lowest_tenth(runs, lambda result: result.confidence)
    return f"{by_confidence} ({errors_in_lowest_tenth(runs, distance_to_border)})"


def seeded(cases: Iterable[Case], mark: Callable[[np.ndarray], np.ndarray]) -> Runs:
    return [
        (case, texseg.segment(case.image, seeds=mark(case.truth), confidence=True))
        for case in cases
    ]


def steel_model(data: Path) -> Runs:
    cases = list(datasets.labelled(data, "steel"))
    seeds = [datasets.strokes(case.truth) for case in cases[:6]]
    model = texseg.TextureSegmenter().fit([case.image for case in cases[:6]], seeds=seeds)
    return [(case, model.predict(case.image)) for case in cases[6:]]


def randen_model(data: Path) -> Runs:
    (case,) = datasets.labelled(data, "randen")
    samples = [datasets.read(path) for path in sorted((data / "randen").glob("*_train*.png"))]
    model = texseg.TextureSegmenter().fit(samples, seeds=range(1, len(samples) + 1))
    return [(case, model.predict(case.image))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    data = parser.parse_args().data
    warnings.simplefilter("ignore", texseg.UnfamiliarImageWarning)
    print("| Case | Tuning | Held out | Both |\n|---|---|---|---|")
    for name, marks, mark in [
        ("prague", "centroid seeds", datasets.centroid_seeds),
        ("photos", "strokes", datasets.strokes),
        ("steel", "strokes", datasets.strokes),
    ]:
        parts = [
            seeded(datasets.labelled(data, name, part), mark) for part in ("tuning", "held out")
        ]
        parts.append(parts[0] + parts[1])
        print(f"| {name}, {marks} | {' | '.join(map(accuracy, parts))} |")
        print(f"| ... errors caught | {' | '.join(map(confidence, parts))} |")
    print(f"| steel, fit on six, predict six | | | {accuracy(steel_model(data))} |")
    print(f"| randen Nat-5c, from its samples | | | {accuracy(randen_model(data))} |")


if __name__ == "__main__":
    main()
