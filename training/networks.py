"""The networks of csrc/nn/network.c in PyTorch, and their training."""

import functools
import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn import functional

from training import weights
from training.core import Core

_core = functools.cache(Core)


def make_repeatable(seed: int) -> None:
    """Seed PyTorch, and use one thread, since the order of a sum depends on their number."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.manual_seed(seed)


class Depthwise(torch.autograd.Function):
    """The 3 x 3 depthwise convolution of depthwise.c."""

    @staticmethod
    def _call(
        function: str, dilation: int, grid: torch.Tensor, other: torch.Tensor, out: torch.Tensor
    ) -> torch.Tensor:
        arrays = (tensor.detach().contiguous().numpy() for tensor in (grid, other, out))
        _core().call(function, np.array([*grid.shape, dilation], np.intp), *arrays)
        return out

    @staticmethod
    def forward(ctx, grid: torch.Tensor, taps: torch.Tensor, dilation: int) -> torch.Tensor:
        ctx.save_for_backward(grid, taps)
        ctx.call = lambda function, *tensors: Depthwise._call(function, dilation, *tensors)
        return ctx.call("convolve", grid, taps, torch.empty(grid.shape))

    @staticmethod
    def backward(ctx, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        grid, taps = ctx.saved_tensors
        of_grid = ctx.call("convolve", gradient, taps.flip(0, 1), torch.empty(grid.shape))
        return of_grid, ctx.call("add_tap_gradient", grid, gradient, torch.zeros(taps.shape)), None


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
        self.dilations = dilations
        self.taps = nn.ParameterList(
            (torch.rand(3, 3, width) - 0.5) / 3 + 1 / 9 if dilation else None
            for dilation in dilations
        )
        self.mixes = nn.ModuleList(nn.Linear(width, width) for _ in dilations)
        self.last = nn.Linear(width, outputs)

    def _first_layer(self) -> tuple[torch.Tensor, torch.Tensor]:
        matrix = self.first.weight @ self.whiten
        return matrix, self.first.bias - matrix @ self.centre

    def forward(self, inputs: torch.Tensor, nodes: torch.Tensor | None = None) -> torch.Tensor:
        state = functional.linear(inputs, *self._first_layer()).relu_()
        for dilation, taps, mix in zip(self.dilations, self.taps, self.mixes, strict=True):
            seen = Depthwise.apply(state * nodes[..., None], taps, dilation) if dilation else state
            state = state + mix(seen).relu_()
        return self.last(state)

    @torch.no_grad()
    def load(self, values: np.ndarray) -> None:
        """Take the weights that `flatten` gave."""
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
                taps[:] = take(3, 3, width)
            mix.weight[:], mix.bias[:] = take(width, width).T, take(width)
        padded = outputs + -outputs % weights.VECTOR
        self.last.weight[:], self.last.bias[:] = take(width, padded).T[:outputs], rest[:outputs]

    @torch.no_grad()
    def flatten(self) -> np.ndarray:
        """Give the weights as the core takes them."""

        def layer(matrix: torch.Tensor, bias: torch.Tensor) -> weights.Layer:
            return matrix.numpy().T, bias.numpy()

        taps = (None if each is None else each.detach().numpy() for each in self.taps)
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
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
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
