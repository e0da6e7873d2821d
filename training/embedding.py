"""The network that embeds cells, so that those of one texture lie close together.

Its last output tells whether a cell lies at a border.
"""

import numpy as np
lazy import torch
lazy from torch.nn import functional

from training import targets
from training.examples import CROWDED, FLAWED, RECURRING, TURNED, Examples
from training.probe import Probe
from training.run import Run
lazy from training.networks import Network, optimise

INPUTS, WIDTH, DILATIONS, OUTPUTS = 96, 48, (1, 2, 4, 8, 1), 16
BATCH, CROP, CELLS_COMPARED = 6, 40, 200
EXAMPLES = {0: 8000, FLAWED: 500, RECURRING: 300, CROWDED: 200, TURNED: 40}  # by their first seed
STEPS = 24_000
LIMIT = 12  # of a feature's size


def collect(probe: Probe, examples: Examples, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return an example's cells as the network sees them, and their true classes."""
    example, settings = examples.draw_with_settings(seed)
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


def fit(run: Run, examples: Examples, share: float) -> np.ndarray:
    """Train on a share of the examples and steps."""
    probe, rng = run.probe(), np.random.default_rng(run.seed)
    grids = [
        collect(probe, examples, seed)
        for first, count in EXAMPLES.items()
        for seed in run.seeds(first, int(count * share))
    ]
    sample = np.concatenate([cells[truth > 0][::100] for cells, truth in grids])
    network = Network(sample, WIDTH, DILATIONS, OUTPUTS)
    steps = run.steps(int(STEPS * share))
    optimise(network, lambda: loss(network, *crops(grids, rng)), steps, 7e-3)
    return network.flatten()


def train(run: Run) -> np.ndarray:
    return fit(run, Examples(run.data), 1)
