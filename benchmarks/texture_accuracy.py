"""The default method's accuracy with no settings, on the tuning images and on the held-out ones."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import cases
import datasets
import numpy as np
from datasets import Case, Part

import texseg
from texseg import metrics


class Row(NamedTuple):
    name: str
    cases: Callable[[Part], Iterable[Case]]
    figure: Callable[[list[tuple[Case, texseg.Result]]], str]
    count_given: bool = False


def _scores(runs):
    return [metrics.score(result, case.truth, ignore=0) for case, result in runs]


def accuracy(runs) -> str:
    return f"{100 * np.mean([score.accuracy for score in _scores(runs)]):.1f}"


def accuracy_and_cs(runs) -> str:
    return (
        f"{accuracy(runs)} ({100 * np.mean([s.correct_segmentation for s in _scores(runs)]):.1f})"
    )


def right_count(runs) -> str:
    return f"{100 * np.mean([result.n_classes == case.n_classes for case, result in runs]):.0f}%"


def accuracy_and_count(runs) -> str:
    return f"{accuracy(runs)}, {right_count(runs)}"


def patch_found(runs) -> str:
    """Count a patch as found if it and one class share half of their union."""

    def found(patch: np.ndarray, labels: np.ndarray) -> bool:
        guess = labels == np.bincount(labels[patch]).argmax()
        return (guess & patch).sum() >= 0.5 * (guess | patch).sum()

    return f"{100 * np.mean([found(case.truth == 2, result.labels) for case, result in runs]):.0f}%"


def boundary_error(runs) -> str:
    return f"{np.median([score.errors_per_boundary_point for score in _scores(runs)]):.2f}"


def rows(data: Path) -> list[Row]:
    def real(name, change=lambda case: case):
        return lambda part: map(change, datasets.labelled(data, name, part))

    def sized(name, side):
        return real(name, lambda case: datasets.resized(case, side))

    def drawn(generator):
        return lambda part: cases.generate(
            generator, datasets.textures(data, "brodatz", part), int(part == "held out")
        )

    return [
        Row("prague: CO (CS)", real("prague"), accuracy_and_cs),
        Row("prague, count given", real("prague"), accuracy, count_given=True),
        Row("prague grey", real("prague", datasets.grey), accuracy),
        Row("outex", real("outex"), accuracy),
        Row("photos, count given", real("photos"), accuracy, count_given=True),
        Row("photos", real("photos"), accuracy),
        Row("prague at 256 px", sized("prague", 256), accuracy),
        Row("prague at 1024 px", sized("prague", 1024), accuracy),
        Row("photos at 512 px", sized("photos", 512), accuracy),
        Row("one texture gives one class", drawn(cases.one_texture), right_count),
        Row("64 px checker", drawn(cases.checker), accuracy),
        Row("48 px spots", drawn(cases.spots), accuracy),
        Row("4 textures in 128 px", drawn(cases.four_small), accuracy),
        Row("16 textures in 512 px", drawn(cases.sixteen), accuracy),
        Row(
            "Gaussian fields: CO, right count",
            drawn(cases.gaussian_fields),
            accuracy_and_count,
        ),
        Row("flat shapes: CO, right count", drawn(cases.flat_shapes), accuracy_and_count),
        Row("48 px patch found", drawn(cases.small_patch), patch_found),
        Row("errors per boundary point", drawn(cases.curved_mosaic), boundary_error),
    ]


def run(row: Row, part: Part) -> list[tuple[Case, texseg.Result]]:
    return [
        (case, texseg.segment(case.image, n_classes=case.n_classes if row.count_given else None))
        for case in row.cases(part)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    print("| Case | Tuning | Held out | Both |\n|---|---|---|---|")
    for row in rows(parser.parse_args().data):
        tuning, held_out = run(row, "tuning"), run(row, "held out")
        figures = " | ".join(map(row.figure, (tuning, held_out, tuning + held_out)))
        print(f"| {row.name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
