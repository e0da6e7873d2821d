"""What a stage is given. A stage is a function from a `Run` to a flat array of weights."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from training import core, weights
from training.probe import Probe

MIN_EXAMPLES, MIN_STEPS = 2, 10


@dataclass(frozen=True)
class Run:
    """The options of `python -m training`."""

    data: Path
    out: Path
    seed: int = 0  # of the first weights and the batches; an example has a seed of its own
    share: float = 1.0
    resume: bool = False  # whether the merge network goes on from csrc/weights

    def seeds(self, first: int, count: int) -> range:
        """Give the seeds of this run's share of `count` examples."""
        return range(first, first + max(math.ceil(count * self.share), MIN_EXAMPLES))

    def steps(self, count: int) -> int:
        """Give this run's share of `count` training steps."""
        return max(math.ceil(count * self.share), MIN_STEPS)

    def start(self, name: str) -> np.ndarray | None:
        """Give the weights that a network starts from, or None for random ones."""
        return weights.read(weights.SHIPPED / f"{name}.inc") if self.resume else None

    def latest(self, name: str) -> np.ndarray:
        """Give a network's weights from `out`, or else from csrc/weights."""
        written = self.out / f"{name}.inc"
        return weights.read(written if written.exists() else weights.SHIPPED / written.name)

    def core(self, **drafts: np.ndarray) -> core.Core:
        """Load the core. Each network is taken from `drafts`, or `out`, or else csrc/weights."""
        written = {path.stem: weights.read(path) for path in self.out.glob("*.inc")}
        return core.Core(written | drafts)

    def probe(self, **drafts: np.ndarray) -> Probe:
        """Give a probe of `core`."""
        return Probe(self.core(**drafts))
