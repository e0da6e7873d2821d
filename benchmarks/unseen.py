"""Accuracy with no settings on images that share no texture with the training data."""

import argparse
from pathlib import Path

import cases
import datasets
import numpy as np

import texseg
from texseg import metrics

# The other held-out sets share textures with the tuning part.
PRAGUE_SETS = ("tm13", "tm17")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    data = parser.parse_args().data
    prague = datasets.labelled(data, "prague", "held out")
    brodatz = datasets.textures(data, "brodatz", "held out")
    print("| Case | Images | Mean | Worst |\n|---|---|---|---|")
    for name, chosen in {
        "Prague sets 13 and 17": (case for case in prague if case.name.startswith(PRAGUE_SETS)),
        "Held-out photographs": datasets.labelled(data, "photos", "held out"),
        f"Mosaics of {len(brodatz)} held-out Brodatz textures": cases.generate(
            cases.curved_mosaic, brodatz, 1
        ),
    }.items():
        scores = [
            100 * metrics.accuracy(texseg.segment(c.image), c.truth, ignore=0) for c in chosen
        ]
        print(f"| {name} | {len(scores)} | {np.mean(scores):.1f} | {min(scores):.1f} |")


if __name__ == "__main__":
    main()
