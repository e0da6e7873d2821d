"""Refit the three networks of the default method, and write csrc/weights/.

It takes about an hour on one core, and 6 GB. It needs PyTorch, meson and ninja.

The embedding is surer of the textures that it was fitted to than it can be of new ones, and a judge
of merges that saw only those would trust it too far. So the judge first learns with an embedding
fitted to one half of the material, on examples made from the other half.
"""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import borders
import cv2
import embedding
import merges
import numpy as np
import torch
from examples import Examples
from probe import FIRST_CROWDED_SEED, FIRST_TURNED_SEED, Probe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rows = []

    def learn_merges(examples: Examples, seeds: range, steps: int, by_truth: bool = False) -> None:
        core = Probe()
        for seed in seeds:
            rows.extend(merges.collect(core, examples, seed, by_truth))
        merges.fit(np.concatenate(rows), steps).save("merges")

    embedding.fit(Examples(data, 0), range(5000), 6000).save("embedding")
    unseen = Examples(data, 1)
    learn_merges(unseen, range(100_000, 100_400), 3000, by_truth=True)
    learn_merges(unseen, range(100_400, 103_400), 8000)
    learn_merges(unseen, range(FIRST_CROWDED_SEED, FIRST_CROWDED_SEED + 600), 8000)

    everything = Examples(data)
    network = embedding.fit(everything, range(12_000), 12_000)
    embedding.fit(everything, range(20_000, 24_500), 3000, network).save("embedding")
    learn_merges(everything, range(110_000, 112_000), 8000)
    learn_merges(everything, range(112_000, 113_000), 25_000)
    learn_merges(everything, range(FIRST_TURNED_SEED, FIRST_TURNED_SEED + 260), 25_000)
    borders.fit(everything, range(200_000, 204_000), 24_000).save("borders")


if __name__ == "__main__":
    main()
