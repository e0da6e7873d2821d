"""The networks of csrc/nn/network.c in PyTorch: their training and saving."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

WEIGHTS = Path(__file__).parents[2] / "csrc" / "weights"


class Network(nn.Module):
    """Takes (..., inputs) lists, or (batch, height, width, inputs) grids with a mask of nodes.

    The inputs are partly whitened, which speeds training. Saving folds that into the first layer.
    """

    def __init__(self, sample: np.ndarray, width: int, reaches: Sequence[int], outputs: int):
        super().__init__()
        sample = sample.astype(np.float64)
        values, vectors = np.linalg.eigh(np.cov(sample.T))
        self.whiten = torch.tensor(vectors / (values + 0.003) ** 0.35 @ vectors.T).float()
        self.centre = torch.tensor(sample.mean(axis=0)).float()
        self.first = nn.Linear(sample.shape[1], width)
        self.taps = nn.ModuleList(self._taps(width, reach) for reach in reaches)
        self.mixes = nn.ModuleList(nn.Linear(width, width) for _ in reaches)
        self.last = nn.Linear(width, outputs)

    @staticmethod
    def _taps(width: int, reach: int) -> nn.Module | None:
        if not reach:
            return None
        taps = nn.Conv2d(width, width, 3, padding=reach, dilation=reach, groups=width, bias=False)
        taps.weight.data = taps.weight.data / 2 + 1 / 9
        return taps

    def _first_layer(self) -> tuple[torch.Tensor, torch.Tensor]:
        matrix = self.first.weight @ self.whiten
        return matrix, self.first.bias - matrix @ self.centre

    def forward(self, inputs: torch.Tensor, nodes: torch.Tensor | None = None) -> torch.Tensor:
        state = functional.linear(inputs, *self._first_layer()).relu()
        for taps, mix in zip(self.taps, self.mixes, strict=True):
            seen = state
            if taps is not None:
                seen = taps((state * nodes[..., None]).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            state = state + mix(seen).relu()
        return self.last(state)

    def save(self, name: str, folder: Path = WEIGHTS) -> None:
        """Write the weights as a C initialiser, in the order of network.h."""
        matrix, bias = self._first_layer()
        parts = [matrix.T, bias]
        for taps, mix in zip(self.taps, self.mixes, strict=True):
            parts += [] if taps is None else [taps.weight.flatten(1).T]
            parts += [mix.weight.T, mix.bias]
        padding = (0, -self.last.out_features % 8)
        parts += [functional.pad(part, padding) for part in (self.last.weight.T, self.last.bias)]
        values = torch.cat([part.flatten() for part in parts]).tolist()
        rows = (values[first : first + 12] for first in range(0, len(values), 12))
        body = "".join(",".join(f"{value:.4f}" for value in row) + ",\n" for row in rows)
        (folder / f"{name}.inc").write_text(f"/* Written by benchmarks/fitting/fit.py. */\n{body}")


def train(
    network: Network, loss_of_batch: Callable[[], torch.Tensor], steps: int, rate: float
) -> None:
    """Run AdamW on a one-cycle schedule."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.15)
    losses = []
    for step in range(1, steps + 1):
        loss = loss_of_batch()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % (steps // 5) == 0:
            print(f"step {step}: loss {np.mean(losses[-(steps // 5) :]):.4f}", flush=True)
