"""The network that places the border of two classes within its narrow band."""

import cv2
import numpy as np
lazy import torch
lazy from torch.nn import functional

from training import targets
from training.examples import Examples
from training.images import add_lines
from training.probe import CELL, SPAN, Band, Edges, Probe
from training.run import Run
lazy from training.networks import Network, optimise

WIDTH, DILATIONS = 16, (1, 2, 4, 1, 2, 1)
CROPS_PER_EXAMPLE, BATCH = 6, 8
CROP = 36  # in nodes of 2 x 2 pixels
SIGNED_INPUTS = [*range(8), 16]  # those that change sign when the classes swap


def collect(probe: Probe, examples: Examples, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return crops of inputs and of answers: 0 first, 1 second, 2 neither, 3 unused."""
    example, rng, crops = examples.draw(seed), np.random.default_rng(seed), []
    if with_lines := seed % 12 == 0:
        example = add_lines(rng, example)
    truth, quarters = targets.cell_truth(example[1]), targets.quarter_truth(example[1])
    padded = np.pad(example[1], 2 * SPAN)
    classes = []

    def merge_by_truth(edges: Edges) -> None:
        edges.logits[:] = targets.true_logits(targets.edge_targets(edges, quarters)[0])

    def name_classes(labels: np.ndarray) -> None:
        named = targets.overlaps(labels, int(labels.max()), quarters).argmax(axis=1)[labels]
        if seed % 6 == 0:
            # Cells labelled from strokes keep thin parts, which merging would lose.
            rows, columns = np.indices(truth.shape, np.float32) + rng.normal(
                0, 0.3, (2, *truth.shape)
            ).astype(np.float32)
            named = cv2.remap(truth, columns, rows, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        if with_lines:
            line = np.uint8(
                np.pad(example[1], [(0, -n % CELL) for n in example[1].shape]) == example[1].max()
            )
            named[cv2.resize(255 * line, truth.shape[::-1], interpolation=cv2.INTER_AREA) > 50] = (
                example[1].max()
            )
        labels[:] = named * (labels > 0)
        classes.extend(np.union1d([0], labels))

    def keep_band(band: Band) -> None:
        grid, used = band.inputs.astype(np.float16), band.nodes[..., None]
        (first, second), (top, left) = band.classes, band.corner
        pixels = padded[top + 2 * SPAN :, left + 2 * SPAN :][: 2 * SPAN, : 2 * SPAN]
        pixels = pixels.reshape(SPAN, 2, SPAN, 2).swapaxes(1, 2).reshape(SPAN, SPAN, 4)
        answers = np.select(
            [~used, pixels == classes[first], pixels == classes[second]], [3, 0, 1], 2
        )
        places = np.argwhere(used[..., 0])
        for place in rng.choice(places, int(len(places) / 900 + rng.random())):
            y, x = np.clip(place - CROP // 2, 0, SPAN - CROP)
            window = np.s_[y : y + CROP, x : x + CROP]
            crops.append((grid[window].copy(), answers[window].astype(np.uint8)))

    probe.run(
        example, borders=True, on_edges=merge_by_truth, on_classes=name_classes, on_band=keep_band
    )
    return [crops[index] for index in rng.permutation(len(crops))[:CROPS_PER_EXAMPLE]]


def loss(network: Network, inputs: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    if torch.rand(1) < 0.5:
        inputs[..., SIGNED_INPUTS] *= -1
        answers = torch.where(answers < 2, 1 - answers, answers)
    # A crop cuts off the context of its outermost nodes.
    inner = np.s_[:, 2:-2, 2:-2]
    logits = network(inputs, (answers[..., 0] < 3).float())[inner].reshape(-1, 2, 4)
    return functional.cross_entropy(
        functional.pad(logits, (0, 0, 0, 1)), answers[inner].reshape(-1, 4), ignore_index=3
    )


def train(run: Run) -> np.ndarray:
    probe, examples = run.probe(), Examples(run.data)
    crops = [crop for seed in run.seeds(200_000, 4000) for crop in collect(probe, examples, seed)]
    inputs, answers = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
    network = Network(inputs[::20][answers[::20, ..., 0] < 3].numpy(), WIDTH, DILATIONS, 8)

    def loss_of_batch() -> torch.Tensor:
        chosen = torch.randint(len(inputs), (BATCH,))
        return loss(network, inputs[chosen].float(), answers[chosen].long())

    optimise(network, loss_of_batch, run.steps(24_000), 1e-2)
    return network.flatten()
