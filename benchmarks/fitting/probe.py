"""Builds the C core with its present weights, and runs it with hooks between its stages."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from examples import Examples
from numpy.ctypeslib import as_array
from pixels import Example, shade

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "fitting"
CELL = 8
FIRST_CROWDED_SEED, FIRST_TURNED_SEED = 500_000, 600_000
PAIR_INPUTS, PURITY = 72, 1  # how many, and which says how much of the smaller region is interior
MOST_PIXELS = 900**2

_floats, _labels = ctypes.POINTER(ctypes.c_float), ctypes.POINTER(ctypes.c_uint32)
_size, _offset = ctypes.c_size_t, ctypes.c_ssize_t
_HOOKS = {
    "cells": ctypes.CFUNCTYPE(None, _floats, _size, _size, _size),
    "pairs": ctypes.CFUNCTYPE(None, _labels, _size, _labels, _floats, _size),
    "classes": ctypes.CFUNCTYPE(_size, _labels, _size),
    "strip": ctypes.CFUNCTYPE(None, _floats, _size, _size, _offset, _offset),
}


class _Hooks(ctypes.Structure):
    _fields_ = tuple(_HOOKS.items())


class Probe:
    """The core as it stands when this is made."""

    def __init__(self) -> None:
        if not BUILD.exists():
            subprocess.run(["meson", "setup", BUILD, ROOT], check=True)
        subprocess.run(["ninja", "--quiet", "-C", BUILD, "csrc/libcore.a"], check=True)
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / "probe.so"
            includes = [f"-I{ROOT / 'csrc'}", f"-I{ROOT / 'csrc' / 'include'}"]
            files = [Path(__file__).with_suffix(".c"), BUILD / "csrc" / "libcore.a"]
            subprocess.run(
                ["cc", "-shared", "-fPIC", *includes, *files, "-lm", "-o", library], check=True
            )
            self._probe = ctypes.CDLL(str(library)).probe

    def run(
        self,
        example: Example,
        *,
        ignore_light: bool = False,
        halvings: int = 0,
        n_classes: int = 0,
        borders: bool = False,
        **hooks: Callable,
    ) -> np.ndarray | None:
        """Segment an example, calling the hooks of probe.c. Return labels if `borders` is set."""
        pixels = np.ascontiguousarray(np.atleast_3d(example[0]), np.float32)
        mask = np.ascontiguousarray(example[1] > 0)
        labels = np.empty(mask.shape, np.uint16) if borders else None
        table = _Hooks(**{name: _HOOKS[name](hook) for name, hook in hooks.items()})
        status = self._probe(
            pixels.ctypes, mask.ctypes, *map(_size, pixels.shape), int(ignore_light), halvings,
            _size(n_classes), ctypes.byref(table), labels.ctypes if borders else None,
        )  # fmt: skip
        if status:
            raise RuntimeError(f"the core returned status {status}")
        return labels


def draw(examples: Examples, seed: int, *, varied: bool) -> tuple[Example, dict]:
    """Draw an example, and choose how to see it: now and then without light, or from further off.

    Varied examples include large, subtle and shaded ones.
    """
    if seed >= FIRST_TURNED_SEED:
        example = examples.draw_turned(seed)
    elif seed >= FIRST_CROWDED_SEED:
        example = examples.draw_crowded(seed)
    elif varied and seed % 5 == 2:
        example = examples.draw_subtle(seed)
    elif varied and seed % 33 == 3:
        example = examples.draw_large(seed)
    else:
        example = examples.draw(seed)
    if (ignore_light := seed % 16 == 0) and varied:
        example = shade(np.random.default_rng(seed), example)
    wanted = seed % 4 if seed >= FIRST_TURNED_SEED else (seed % 10 == 1) + (seed % 30 == 1)
    room = int(np.log2(min(example[1].shape) / (16 * CELL)))
    while example[1].size >> 2 * wanted > MOST_PIXELS:
        wanted += 1
    return example, {"ignore_light": ignore_light, "halvings": max(min(wanted, room), 0)}


def cell_truth(
    truth: np.ndarray, halvings: int = 0, at: tuple[float, float] = (0.5, 0.5)
) -> np.ndarray:
    """Take the true class at one point of each cell, by default its middle."""
    side = CELL << halvings
    rows, columns = (
        np.minimum(np.arange(0, n, side) + int(side * share), n - 1)
        for n, share in zip(truth.shape, at, strict=True)
    )
    return truth[np.ix_(rows, columns)]


def quarter_truth(truth: np.ndarray, halvings: int = 0) -> np.ndarray:
    """Take the true class in each quarter of each cell, as (4, rows, columns)."""
    return np.stack([cell_truth(truth, halvings, (y, x)) for y in (0.2, 0.8) for x in (0.2, 0.8)])


def overlaps(labels: np.ndarray, count: int, quarters: np.ndarray) -> np.ndarray:
    """Count the cells of each region and true class. Column 0, the masked cells, is left at 0."""
    classes = int(quarters.max()) + 1
    pairs = labels.astype(int) * classes + quarters
    table = np.bincount(pairs.ravel(), minlength=(count + 1) * classes).reshape(count + 1, classes)
    table[:, 0] = 0
    return table / len(quarters)


def read_pairs(quarters: np.ndarray, labels, regions: int, pairs, inputs, count: int):
    """Return a round's odds, to read or change, the true chances, and the smaller sizes."""
    table = overlaps(as_array(labels, quarters.shape[1:]), regions, quarters)
    listed = as_array(pairs, (count, 3))
    small, large = table[listed[:, 0]], table[listed[:, 1]]
    shares = [rows**2 / ((rows**2).sum(axis=1, keepdims=True) + 1e-6) for rows in (small, large)]
    # A sliver that straddles a border should join either side, since the border then settles.
    kinship = np.minimum(2 * small / (small.max(axis=1, keepdims=True) + 1e-6), 1) ** 2
    sliver = as_array(inputs, (count, PAIR_INPUTS))[:, [PURITY]] < 0.35
    chances = (np.where(sliver, kinship, shares[0]) * shares[1]).sum(axis=1)
    return listed.view(np.float32)[:, 2], chances, small.sum(axis=1)


def true_odds(chances: np.ndarray) -> np.ndarray:
    """Give the odds of a judge who knows the truth."""
    return 8 * (chances - 0.5)
