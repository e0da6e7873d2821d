"""The network that says whether two regions are one class.

It learns from the edges that the method meets. Those depend on its own outputs, so the first
pass merges by the truth and later ones by the network so far (Ross, Gordon and Bagnell, 2011).

The embedding is surer of the textures that it was trained on than it can be of new ones, and a
network that saw only those would trust it too far. So the first passes use a draft embedding from
one half of the material, on examples made from the other half.

Two networks with the same loss differ on doubtful images, and their mean is steadier than either.
So a resumed network keeps a share of its old answers (Li and Hoiem, 2016).
"""

import numpy as np
lazy import torch
lazy from torch.nn import functional

from training import embedding, targets
from training import examples as kinds
from training.examples import Examples
from training.probe import MERGE_INPUTS, Edges, Probe
from training.run import Run
lazy from training.networks import Network, optimise

INPUTS, WIDTH, DILATIONS = MERGE_INPUTS, 48, (0, 0)
BATCH, EDGES_PER_ROUND = 1024, 40
KEPT = 0.5  # of a resumed network's own answer, in its target
# How many examples a pass has of each kind, by their first seed.
VARIED = {
    100_000: 1500,
    kinds.ATLAS: 120,
    kinds.RIM: 100,
    kinds.RECURRING: 200,
    kinds.CROWDED: 100,
    kinds.TURNED: 20,
    kinds.FLAWED: 120,
    kinds.TILED: 40,
    kinds.TEXTURE: 200,
}
# Without these, coarse textures teach it to merge small patches that recur.
HARD = {kinds.PHOTO: 600, kinds.RECURRING: 550, kinds.CROWDED: 300}
REAL = {kinds.STEEL: 500}


def collect(probe: Probe, examples: Examples, seed: int, by_truth: bool) -> list[np.ndarray]:
    """Return rows of an edge's inputs, its target, and its weight."""
    rng, rows = np.random.default_rng(seed), []
    example, settings = examples.draw_with_settings(seed)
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


def gather(
    run: Run,
    probe: Probe,
    examples: Examples,
    counts: dict[int, int],
    skip: int,
    by_truth: bool = False,
) -> np.ndarray:
    """Collect the rows of so many examples of each kind, past the first `skip`."""
    seeds = (seed for first, count in counts.items() for seed in run.seeds(first + skip, count))
    return np.concatenate([r for seed in seeds for r in collect(probe, examples, seed, by_truth)])


def fit(
    run: Run, parts: list[np.ndarray], steps: int, start: np.ndarray | None = None
) -> np.ndarray:
    """Train a new network on rows from `gather`, or go on from `start`, more gently."""
    torch.manual_seed(run.seed)
    rows, steps = np.concatenate(parts), run.steps(steps)
    network, table = Network(rows[::10, :INPUTS], WIDTH, DILATIONS, 1), torch.from_numpy(rows)
    if start is not None:
        network.load(start)
        with torch.no_grad():
            for part in table.split(100_000):
                part[:, INPUTS].lerp_(network(part[:, :INPUTS])[:, 0].sigmoid(), KEPT)
    draws = iter(torch.multinomial(table[:, -1], steps * BATCH, replacement=True).split(BATCH))

    def loss() -> torch.Tensor:
        batch = table[next(draws)]
        logits = network(batch[:, :INPUTS])[:, 0]
        return functional.binary_cross_entropy_with_logits(logits, batch[:, INPUTS])

    optimise(network, loss, steps, 4e-3 if start is None else 1e-3)
    return network.flatten()


def train(run: Run) -> np.ndarray:
    half = embedding.fit(run, Examples(run.data, 0), 0.25)
    unseen, everything = Examples(run.data, 1), Examples(run.data)
    parts = [gather(run, run.probe(embedding=half), unseen, {90_000: 400}, 0, by_truth=True)]
    draft = fit(run, parts, 3000)
    for skip in (0, 2500):
        parts.append(gather(run, run.probe(embedding=half, merges=draft), unseen, VARIED, skip))
        draft = fit(run, parts, 8000)
    parts.append(gather(run, run.probe(embedding=half, merges=draft), unseen, HARD, 1000))
    probe = run.probe(merges=draft)
    for counts, skip in ((VARIED, 5000), (VARIED, 7500), (HARD, 3500), (HARD, 6000), (REAL, 0)):
        parts.append(gather(run, probe, everything, counts, skip))
    start = run.start("merges")
    return fit(run, parts, 36_000 if start is None else 8000, start)
