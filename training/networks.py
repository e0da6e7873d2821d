"""The networks of csrc/nn/network.c in PyTorch, and their training."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn import functional

from training import weights


def make_repeatable(seed: int) -> None:
    """Seed PyTorch, and use one thread, since the order of a sum depends on their number."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.manual_seed(seed)


class Network(nn.Module):
    """Takes (..., inputs) lists, or (batch, height, width, inputs) grids with a mask of nodes.

    The inputs are partly whitened, which speeds training. The first layer absorbs that.
    """

    def __init__(self, sample: np.ndarray, width: int, dilations: Sequence[int], outputs: int):
        super().__init__()
        sample = sample.astype(np.float64)
        values, vectors = np.linalg.eigh(np.cov(sample.T))
        self.whiten = torch.tensor(vectors / (values + 0.003) ** 0.35 @ vectors.T).float()
        self.centre = torch.tensor(sample.mean(axis=0)).float()
        self.first = nn.Linear(sample.shape[1], width)
        self.taps = nn.ModuleList(self._taps(width, dilation) for dilation in dilations)
        self.mixes = nn.ModuleList(nn.Linear(width, width) for _ in dilations)
        self.last = nn.Linear(width, outputs)

    @staticmethod
    def _taps(width: int, dilation: int) -> nn.Module | None:
        if not dilation:
            return None
        taps = nn.Conv2d(
            width, width, 3, padding=dilation, dilation=dilation, groups=width, bias=False
        )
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

    @torch.no_grad()
    def load(self, values: np.ndarray) -> None:
        """Take the weights that `flatten` gave. The taps then stay, which halves a step's time."""
        rest = torch.from_numpy(values)

        def take(*shape: int) -> torch.Tensor:
            nonlocal rest
            taken, rest = rest.tensor_split([math.prod(shape)])
            return taken.reshape(shape)

        width, outputs = self.last.in_features, self.last.out_features
        matrix = take(len(self.centre), width).T
        self.first.weight[:] = matrix @ self.whiten.double().inverse().float()
        self.first.bias[:] = take(width) + matrix @ self.centre
        for taps, mix in zip(self.taps, self.mixes, strict=True):
            if taps is not None:
                taps.requires_grad_(False).weight[:, 0] = take(3, 3, width).permute(2, 0, 1)
            mix.weight[:], mix.bias[:] = take(width, width).T, take(width)
        padded = outputs + -outputs % weights.VECTOR
        self.last.weight[:], self.last.bias[:] = take(width, padded).T[:outputs], rest[:outputs]

    @torch.no_grad()
    def flatten(self) -> np.ndarray:
        """Give the weights as the core takes them."""

        def layer(matrix: torch.Tensor, bias: torch.Tensor) -> weights.Layer:
            return matrix.numpy().T, bias.numpy()

        taps = (conv and conv.weight[:, 0].permute(1, 2, 0).numpy() for conv in self.taps)
        mixes = (layer(mix.weight, mix.bias) for mix in self.mixes)
        return weights.flatten(
            layer(*self._first_layer()),
            zip(taps, mixes, strict=True),
            layer(self.last.weight, self.last.bias),
        )


def optimise(
    network: nn.Module, loss_of_batch: Callable[[], torch.Tensor], steps: int, rate: float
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
