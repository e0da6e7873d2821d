"""The network that embeds cells, so that those of one texture lie close together.

Its last output tells whether a cell lies at a border.
"""

import numpy as np
lazy import torch
lazy from torch.nn import functional

from training import targets
from training.examples import Examples
from training.probe import Probe
from training.run import Run
lazy from training.networks import Network, optimise

INPUTS, WIDTH, DILATIONS, OUTPUTS = 96, 48, (1, 2, 4, 8, 1), 16
BATCH, CROP, CELLS_COMPARED = 6, 40, 200
LIMIT = 12  # of a feature's size


def collect(
    probe: Probe, examples: Examples, seed: int, varied: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return an example's cells as the network sees them, and their true classes."""
    example, settings = examples.draw_with_settings(seed, varied=varied)
    truth = targets.cell_truth(example[1], settings["halvings"])
    features = probe.cells(example, **settings)[..., :INPUTS]
    cells = np.zeros((*truth.shape, INPUTS), np.float16)
    cells[..., : features.shape[-1]] = features.clip(-LIMIT, LIMIT)
    return cells, truth


def crops(grids: list, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    features = np.zeros((BATCH, CROP, CROP, INPUTS), np.float16)
    truths = np.zeros((BATCH, CROP, CROP), np.float32)
    for slot, index in enumerate(rng.integers(len(grids), size=BATCH)):
        cells, truth = grids[index]
        y, x = rng.integers(np.maximum(np.subtract(truth.shape, CROP), 0) + 1)
        window = np.s_[y : y + CROP, x : x + CROP]
        height, width = truth[window].shape
        features[slot, :height, :width], truths[slot, :height, :width] = (
            cells[window],
            truth[window],
        )
    return torch.from_numpy(features).float(), torch.from_numpy(truths)


def loss(network: Network, features: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    valid = (truth > 0).float()
    outputs = network(features, valid)
    chosen = torch.multinomial(valid.flatten(1) + 1e-6, CELLS_COMPARED, replacement=True)
    embedded = outputs.flatten(1, 2).take_along_dim(chosen[..., None], 1)[..., :-1]
    classes = truth.flatten(1).gather(1, chosen)
    norms = embedded.square().sum(-1)
    squared = (norms[:, None] + norms[..., None] - 2 * embedded @ embedded.mT).relu()
    same = (classes[:, None] == classes[..., None]).float()
    highest = functional.max_pool2d(truth, 3, 1, 1)
    lowest = -functional.max_pool2d(-truth.where(truth > 0, 999), 3, 1, 1)
    entropy = functional.binary_cross_entropy_with_logits
    border = entropy(outputs[..., -1], (highest != lowest).float(), valid) / (valid.mean() + 1e-6)
    return entropy(4 - 4 * squared.log1p(), same) + border


def fit(
    run: Run, examples: Examples, seeds: range, steps: int, start: np.ndarray | None = None
) -> np.ndarray:
    """Train a new network, or go on from `start`, more gently, on varied examples."""
    probe, rng, again = run.probe(), np.random.default_rng(run.seed), start is not None
    grids = [collect(probe, examples, seed, varied=again) for seed in seeds]
    sample = np.concatenate([cells[truth > 0][::100] for cells, truth in grids])
    network = Network(sample, WIDTH, DILATIONS, OUTPUTS)
    if again:
        network.load(start)
    optimise(network, lambda: loss(network, *crops(grids, rng)), steps, 2e-3 if again else 6e-3)
    return network.flatten()


def train(run: Run) -> np.ndarray:
    examples, start = Examples(run.data), run.start("embedding")
    if start is None:
        start = fit(run, examples, run.seeds(0, 12_000), run.steps(12_000))
    return fit(run, examples, run.seeds(20_000, 5000), run.steps(5000), start)
