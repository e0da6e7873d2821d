"""Fit the network that judges whether two regions are one class.

It learns from the pairs that the method meets. Those depend on its own judgements, so the first
pass merges by the truth and later ones by the network so far (Ross, Gordon and Bagnell, 2011).
"""

import numpy as np
import probe
import torch
from examples import Examples
from networks import Network, train
from numpy.ctypeslib import as_array
from torch.nn import functional

INPUTS, WIDTH, REACHES = probe.PAIR_INPUTS, 48, (0, 0)
BATCH, PAIRS_PER_ROUND = 1024, 40


def collect(core: probe.Probe, examples: Examples, seed: int, by_truth: bool) -> list[np.ndarray]:
    """Return rows of a pair's inputs, its true chance, and its weight."""
    rng, rows = np.random.default_rng(seed), []
    example, viewing = probe.draw(examples, seed, varied=True)
    truth = probe.quarter_truth(example[1], viewing["halvings"])

    def watch(labels, regions, pairs, inputs, count):
        odds, chances, sizes = probe.read_pairs(truth, labels, regions, pairs, inputs, count)
        # A mistake costs the smaller region. The root gives small regions a say all the same.
        weights = np.sqrt((sizes + 15) / truth[0].size / (count + 3))
        kept = rng.permutation(count)[:PAIRS_PER_ROUND]
        table = np.column_stack(
            [as_array(inputs, (count, INPUTS)), chances, weights * count / len(kept)]
        )
        rows.append(table[kept].astype(np.float32))
        if by_truth:
            odds[:] = probe.true_odds(chances) + rng.normal(0, 0.7, count)

    # Told the count, the method also meets the pairs that lie past a wrong stop.
    count = len(np.unique(truth[truth > 0])) if seed % 3 == 0 else 0
    core.run(example, **viewing, n_classes=count, pairs=watch)
    return rows


def fit(rows: np.ndarray, steps: int) -> Network:
    """Train on rows from `collect`."""
    network = Network(rows[::10, :INPUTS], WIDTH, REACHES, 1)
    table = torch.from_numpy(rows)
    draws = iter(torch.multinomial(table[:, -1], steps * BATCH, replacement=True).split(BATCH))

    def loss() -> torch.Tensor:
        batch = table[next(draws)]
        odds = network(batch[:, :INPUTS])[:, 0]
        return functional.binary_cross_entropy_with_logits(odds, batch[:, INPUTS])

    train(network, loss, steps, 4e-3)
    return network
