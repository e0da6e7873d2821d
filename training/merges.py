"""The network that says whether two regions are one class.

It learns from the edges that the method meets. Those depend on its own outputs, so the first
pass merges by the truth and later ones by the network so far (Ross, Gordon and Bagnell, 2011).

The embedding is surer of the textures that it was trained on than it can be of new ones, and a
network that saw only those would trust it too far. So the first passes use a draft embedding from
one half of the material, on examples made from the other half.
"""

import numpy as np
lazy import torch
lazy from torch.nn import functional

from training import embedding, targets
from training.examples import (
    FIRST_ATLAS_SEED,
    FIRST_CROWDED_SEED,
    FIRST_RECURRING_SEED,
    FIRST_RIM_SEED,
    FIRST_TURNED_SEED,
    Examples,
)
from training.probe import MERGE_INPUTS, Edges, Probe
from training.run import Run
lazy from training.networks import Network, optimise

INPUTS, WIDTH, DILATIONS = MERGE_INPUTS, 48, (0, 0)
BATCH, EDGES_PER_ROUND = 1024, 40


def collect(probe: Probe, examples: Examples, seed: int, by_truth: bool) -> list[np.ndarray]:
    """Return rows of an edge's inputs, its target, and its weight."""
    rng, rows = np.random.default_rng(seed), []
    example, settings = examples.draw_with_settings(seed, varied=True)
    truth = targets.quarter_truth(example[1], settings["halvings"])

    def on_edges(edges: Edges) -> None:
        wanted, sizes = targets.edge_targets(edges, truth)
        count = len(wanted)
        # A mistake costs the smaller region. The root gives small regions a say all the same.
        weights = np.sqrt((sizes + 15) / truth[0].size / (count + 3))
        kept = rng.permutation(count)[:EDGES_PER_ROUND]
        table = np.column_stack([edges.inputs, wanted, weights * count / len(kept)])
        rows.append(table[kept].astype(np.float32))
        if by_truth:
            edges.logits[:] = targets.true_logits(wanted) + rng.normal(0, 0.7, count)

    # Told the count, the method also meets the edges that lie past a wrong stop.
    count = len(np.unique(truth[truth > 0])) if seed % 3 == 0 else 0
    probe.run(example, **settings, n_classes=count, on_edges=on_edges)
    return rows


def fit(rows: np.ndarray, steps: int, start: np.ndarray | None) -> np.ndarray:
    """Train a new network on rows from `collect`, or go on from `start`, more gently."""
    network = Network(rows[::10, :INPUTS], WIDTH, DILATIONS, 1)
    if start is not None:
        network.load(start)
    table = torch.from_numpy(rows)
    draws = iter(torch.multinomial(table[:, -1], steps * BATCH, replacement=True).split(BATCH))

    def loss() -> torch.Tensor:
        batch = table[next(draws)]
        logits = network(batch[:, :INPUTS])[:, 0]
        return functional.binary_cross_entropy_with_logits(logits, batch[:, INPUTS])

    optimise(network, loss, steps, 4e-3 if start is None else 1e-3)
    return network.flatten()


def train(run: Run) -> np.ndarray:
    half = embedding.fit(run, Examples(run.data, 0), run.seeds(0, 3000), run.steps(4000))
    unseen, everything = (Examples(run.data, 1), {"embedding": half}), (Examples(run.data), {})
    start = run.start("merges")
    passes = [] if run.resume else [(unseen, 100_000, 400, 3000), (unseen, 100_400, 3000, 8000)]
    passes += [
        (unseen, 110_000, 2000, 0),
        (unseen, FIRST_RECURRING_SEED, 500, 0),
        (unseen, FIRST_CROWDED_SEED, 200, 0),
        (unseen, FIRST_ATLAS_SEED, 250, 0),
        (everything, FIRST_ATLAS_SEED + 250, 250, 0),
        (unseen, FIRST_RIM_SEED, 200, 0),
        (everything, FIRST_RIM_SEED + 200, 200, 0),
        (everything, FIRST_RECURRING_SEED + 500, 300, 0),
        (everything, FIRST_CROWDED_SEED + 200, 200, 0),
        (everything, FIRST_TURNED_SEED, 60, 0),
        (everything, 112_000, 1000, 8000),
    ]
    rows, so_far = [], {} if start is None else {"merges": start}
    for (examples, drafts), first, count, steps in passes:
        probe = run.probe(**drafts, **so_far)
        for seed in run.seeds(first, count):
            rows += collect(probe, examples, seed, by_truth=not so_far)
        if steps:
            so_far = {"merges": fit(np.concatenate(rows), run.steps(steps), start)}
    return so_far["merges"]
