"""The gate and reliability networks in PyTorch, and their loss."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from training import networks

if TYPE_CHECKING:
    from training.fusion import Example

GATE_HIDDEN, RELIABILITY_HIDDEN, GATES, PADDED_GATES = 16, 32, 4, 8
EXAMPLES_PER_BATCH, PLACES_PER_EXAMPLE = 16, 128
CUE_DROPOUT = 0.15  # generated specimens must not teach it to lean on any one cue
IOU_WEIGHT = 4.0  # of the soft IoU, beside the cross-entropy, which keeps the probabilities honest
LOG_SCALE = 3.0  # brings ln p to about unit size


class Fusion(nn.Module):
    """Takes (rows, places, inputs) and (rows, cues), where a row is one class of one example."""

    def __init__(self, inputs: int, cues: np.ndarray) -> None:
        super().__init__()
        self.centre = torch.tensor(cues.mean(0))
        self.scale = torch.tensor(0.5 / (cues.std(0) + 0.1))
        self.first = nn.Linear(inputs, GATE_HIDDEN, bias=False)
        self.second = nn.Linear(GATE_HIDDEN, GATES, bias=False)
        self.dropout = nn.Dropout(CUE_DROPOUT)
        self.hidden = nn.Linear(cues.shape[1], RELIABILITY_HIDDEN)
        self.biases = nn.Linear(RELIABILITY_HIDDEN, GATE_HIDDEN + GATES)

    def forward(self, inputs: torch.Tensor, cues: torch.Tensor) -> torch.Tensor:
        hidden = self.hidden(self.dropout((cues - self.centre) * self.scale)).relu()
        first_bias, second_bias = self.biases(hidden)[:, None].split([GATE_HIDDEN, GATES], -1)
        gates = self.second((self.first(inputs[..., :-2]) + first_bias).relu()) + second_bias
        log_p, region = inputs[..., -2], inputs[..., -1]
        terms = torch.stack([torch.ones_like(log_p), log_p / LOG_SCALE, log_p.exp(), region], -1)
        return (gates * terms).sum(-1)

    @torch.no_grad()
    def flatten(self) -> np.ndarray:
        """Give the gate network's two matrices, and then the reliability network as a txs_mlp."""

        def as_gates(columns: torch.Tensor) -> torch.Tensor:
            columns = columns.clone()
            columns[..., 1 - GATES] /= LOG_SCALE
            return nn.functional.pad(columns, (0, PADDED_GATES - GATES))

        matrix = self.hidden.weight * self.scale
        parts = [self.first.weight.T, as_gates(self.second.weight.T)]
        parts += [matrix.T, self.hidden.bias - matrix @ self.centre]
        parts += [as_gates(self.biases.weight.T), as_gates(self.biases.bias)]
        return np.concatenate([part.numpy().ravel() for part in parts])


def _loss(network: Fusion, batch: list[Example], rng: np.random.Generator) -> torch.Tensor:
    """Cross-entropy that weighs each class by the root of its area, less the mean soft IoU."""
    picks = [rng.integers(len(example.targets), size=PLACES_PER_EXAMPLE) for example in batch]
    parts = [
        (e.inputs[:, at], e.cues, e.targets[None, at], e.weights[None, at])
        for e, at in zip(batch, picks, strict=True)
    ]
    inputs, cues, targets, weights = (
        torch.tensor(np.concatenate(part)) for part in zip(*parts, strict=True)
    )
    logits = network(inputs.float(), cues).split([len(example.cues) for example in batch])
    logits = nn.utils.rnn.pad_sequence(logits, batch_first=True, padding_value=-30)
    weights = (weights / weights.sum(1, keepdim=True))[:, None]
    true = (targets[:, None] == torch.arange(logits.shape[1])[:, None]) * weights
    areas = true.sum(2)
    balanced = true / (areas[..., None] + 1e-3).sqrt()
    entropy = -(balanced * logits.log_softmax(1)).sum((1, 2)) / (balanced.sum((1, 2)) + 1e-6)
    labels = (2 * logits).softmax(1)  # sharpened, since labels are an arg max
    both = (labels * true).sum(2)
    iou = both / ((labels * weights).sum(2) + areas - both + 1e-6)
    return (entropy + IOU_WEIGHT * (1 - iou.sum(1) / (areas > 0).sum(1).clamp(min=1))).mean()


def fit(examples: list[Example], steps: int, seed: int) -> Fusion:
    """Train both networks together."""
    rng = np.random.default_rng(seed)
    network = Fusion(examples[0].inputs.shape[2] - 2, np.concatenate([e.cues for e in examples]))

    def loss() -> torch.Tensor:
        return _loss(
            network,
            [examples[i] for i in rng.integers(len(examples), size=EXAMPLES_PER_BATCH)],
            rng,
        )

    networks.optimise(network, loss, steps, 0.01)
    return network.eval()
