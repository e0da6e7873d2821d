"""Weights as one flat array, and as the C initialiser that csrc/weights/weights.c includes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

SHIPPED = Path(__file__).resolve().parents[1] / "csrc" / "weights"
HEADER = "/* Written by `python -m training`. */\n"
VECTOR = 8  # TXS_VECTOR
PER_LINE = 12

type Layer = tuple[np.ndarray, np.ndarray]  # a matrix of (inputs, outputs), and a bias


def flatten(
    first: Layer, blocks: Iterable[tuple[np.ndarray | None, Layer]], last: Layer
) -> np.ndarray:
    """Lay a network out as csrc/nn/network.h says. A block's taps are (3, 3, width), or None."""
    parts = [*first]
    for taps, layer in blocks:
        parts += layer if taps is None else [taps, *layer]
    padding = (0, -len(last[1]) % VECTOR)
    parts += [np.pad(last[0], [(0, 0), padding]), np.pad(last[1], padding)]
    return np.concatenate([part.ravel() for part in parts])


def write(path: Path, values: np.ndarray) -> None:
    """Write weights to four decimals."""
    if not np.isfinite(values).all():
        raise ValueError(f"{path.name} was not written: training diverged, to NaN or infinity")
    rows = (values[first : first + PER_LINE] for first in range(0, len(values), PER_LINE))
    body = "".join("".join(f"{value:.4f}," for value in row) + "\n" for row in rows)
    path.write_text(HEADER + body, newline="\n")


def read(path: Path) -> np.ndarray:
    """Read what `write` wrote."""
    return np.array(path.read_text().partition("*/")[2].replace(",", " ").split(), np.float32)
