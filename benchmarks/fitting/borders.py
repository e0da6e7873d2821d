"""Fit the network that places the border of two classes within its strip."""

import cv2
import numpy as np
import probe
import torch
from examples import Examples
from networks import Network, train
from numpy.ctypeslib import as_array
from pixels import add_lines
from torch.nn import functional

INPUTS, WIDTH, REACHES = 20, 16, (1, 2, 4, 1, 2, 1)
CROPS_PER_EXAMPLE, BATCH = 6, 8
SPAN, CROP = 80, 36  # in nodes of 2 x 2 pixels
SIGNED_INPUTS = [*range(8), 16]


def collect(
    core: probe.Probe, examples: Examples, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return crops of inputs and of answers: 0 first, 1 second, 2 neither, 3 unused."""
    example, rng, crops = examples.draw(seed), np.random.default_rng(seed), []
    if with_lines := seed % 12 == 0:
        example = add_lines(rng, example)
    truth, quarters = probe.cell_truth(example[1]), probe.quarter_truth(example[1])
    padded = np.pad(example[1], 2 * SPAN)
    classes = []

    def merge_by_truth(labels, regions, pairs, inputs, count):
        odds, chances, _ = probe.read_pairs(quarters, labels, regions, pairs, inputs, count)
        odds[:] = probe.true_odds(chances)

    def name_classes(pointer, count):
        labels = as_array(pointer, truth.shape)
        named = probe.overlaps(labels, count, quarters).argmax(axis=1)[labels]
        if seed % 6 == 0:
            # Cells labelled from strokes keep thin parts, which merging would lose.
            rows, columns = np.indices(truth.shape, np.float32) + rng.normal(
                0, 0.3, (2, *truth.shape)
            ).astype(np.float32)
            named = cv2.remap(truth, columns, rows, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        if with_lines:
            line = np.uint8(
                np.pad(example[1], [(0, -n % probe.CELL) for n in example[1].shape])
                == example[1].max()
            )
            named[cv2.resize(255 * line, truth.shape[::-1], interpolation=cv2.INTER_AREA) > 50] = (
                example[1].max()
            )
        labels[:] = named * (labels > 0)
        classes.extend(np.union1d([0], labels))
        return int(labels.max())

    def keep_strip(pointer, first, second, row, column):
        nodes = as_array(pointer, (SPAN, SPAN, INPUTS + 1))
        grid, used = nodes[..., :-1].astype(np.float16), nodes[..., -1:] > 0
        pixels = padded[row * probe.CELL + 2 * SPAN :, column * probe.CELL + 2 * SPAN :][
            : 2 * SPAN, : 2 * SPAN
        ]
        pixels = pixels.reshape(SPAN, 2, SPAN, 2).swapaxes(1, 2).reshape(SPAN, SPAN, 4)
        answers = np.select(
            [~used, pixels == classes[first], pixels == classes[second]], [3, 0, 1], 2
        )
        places = np.argwhere(used[..., 0])
        for place in rng.choice(places, int(len(places) / 900 + rng.random())):
            y, x = np.clip(place - CROP // 2, 0, SPAN - CROP)
            window = np.s_[y : y + CROP, x : x + CROP]
            crops.append((grid[window].copy(), answers[window].astype(np.uint8)))

    core.run(example, borders=True, pairs=merge_by_truth, classes=name_classes, strip=keep_strip)
    return [crops[index] for index in rng.permutation(len(crops))[:CROPS_PER_EXAMPLE]]


def loss(network: Network, inputs: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    if torch.rand(1) < 0.5:
        inputs[..., SIGNED_INPUTS] *= -1
        answers = torch.where(answers < 2, 1 - answers, answers)
    # A crop cuts off the context of its outermost nodes.
    inner = np.s_[:, 2:-2, 2:-2]
    odds = network(inputs, (answers[..., 0] < 3).float())[inner].reshape(-1, 2, 4)
    return functional.cross_entropy(
        functional.pad(odds, (0, 0, 0, 1)), answers[inner].reshape(-1, 4), ignore_index=3
    )


def fit(examples: Examples, seeds: range, steps: int) -> Network:
    core = probe.Probe()
    crops = [crop for seed in seeds for crop in collect(core, examples, seed)]
    inputs, answers = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
    network = Network(inputs[::20][answers[::20, ..., 0] < 3].numpy(), WIDTH, REACHES, 8)

    def loss_of_batch() -> torch.Tensor:
        chosen = torch.randint(len(inputs), (BATCH,))
        return loss(network, inputs[chosen].float(), answers[chosen].long())

    train(network, loss_of_batch, steps, 1e-2)
    return network
