"""Runs the default method on an example, and shows its inner values to hooks as arrays.

The arrays are views of the core's memory, so a hook copies what it keeps.
"""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.ctypeslib import as_array

from training.core import Core
from training.images import Example

CELL = 8  # pixels
SPAN = 80  # nodes of 2 x 2 pixels along a block and its halo
MERGE_INPUTS, BORDER_INPUTS, PHASE_INPUTS = 76, 20, 62


class Edges(NamedTuple):
    """The region graph in one round of merging."""

    labels: np.ndarray  # of each cell, from 1 to `regions`
    regions: int
    pairs: np.ndarray  # (edges, 2): the smaller region, and the larger
    inputs: np.ndarray  # (edges, MERGE_INPUTS)
    logits: np.ndarray  # (edges,); a hook may change them


class Band(NamedTuple):
    """The narrow band between two classes, within a span."""

    inputs: np.ndarray  # (SPAN, SPAN, BORDER_INPUTS)
    nodes: np.ndarray  # (SPAN, SPAN): whether a place is in the band
    classes: tuple[int, int]
    corner: tuple[int, int]  # of the span, in pixels; it may lie outside the image


class Phases(NamedTuple):
    """A candidate for phases: a clustering of a sample of pixels."""

    places: tuple[np.ndarray, np.ndarray]  # their rows and their columns
    labels: np.ndarray  # from 0
    inputs: np.ndarray  # (PHASE_INPUTS,)


_floats, _labels = ctypes.POINTER(ctypes.c_float), ctypes.POINTER(ctypes.c_uint32)
_size, _offset = ctypes.c_size_t, ctypes.c_ssize_t
_HOOKS = {
    "cells": ctypes.CFUNCTYPE(None, _floats, _size, _size, _size),
    "edges": ctypes.CFUNCTYPE(None, _labels, _size, _labels, _floats, _size),
    "classes": ctypes.CFUNCTYPE(_size, _labels, _size),
    "band": ctypes.CFUNCTYPE(None, _floats, _size, _size, _offset, _offset),
    "phases": ctypes.CFUNCTYPE(
        None, ctypes.POINTER(_size), ctypes.POINTER(ctypes.c_uint8), _size, _floats
    ),
}


class _Hooks(ctypes.Structure):
    _fields_ = tuple(_HOOKS.items())


class Probe:
    """The Python side of probe.c."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def cells(
        self, example: Example, *, ignore_brightness: bool = False, halvings: int = 0
    ) -> np.ndarray:
        """Give the cells as the embedding network gets them, as (rows, columns, features)."""
        kept = []

        def keep(features, *shape):
            kept.append(as_array(features, shape).copy())

        self._call(example, (ignore_brightness, CELL, halvings, 0), {"cells": keep}, None)
        return kept[0]

    def run(
        self,
        example: Example,
        *,
        ignore_brightness: bool = False,
        scale: int = CELL,
        halvings: int = 0,
        n_classes: int = 0,
        borders: bool = False,
        on_edges: Callable[[Edges], None] | None = None,
        on_classes: Callable[[np.ndarray], None] | None = None,
        on_band: Callable[[Band], None] | None = None,
        on_phases: Callable[[Phases], None] | None = None,
    ) -> np.ndarray | None:
        """Merge regions on cells that were halved so often, or with `borders` make their labels.

        Only `on_edges` is called without `borders`. `on_classes` gets the class of each cell, and
        may change it in place. A `scale` of 0 is found by the method; only `on_phases` allows that.
        """
        size, errors = np.array(example[1].shape), []

        def show(hook, value):
            # ctypes would print an exception and carry on, so it is kept until the call ends.
            try:
                if not errors:
                    hook(value)
            except BaseException as error:
                errors.append(error)

        def edges(labels, regions, listed, inputs, count):
            listed = as_array(listed, (count, 3))
            labels = as_array(labels, tuple(-(-size // (CELL << halvings))))
            inputs, logits = as_array(inputs, (count, MERGE_INPUTS)), listed.view(np.float32)[:, 2]
            show(on_edges, Edges(labels, regions, listed[:, :2], inputs, logits))

        def classes(labels, count):
            labels = as_array(labels, tuple(-(-size // CELL)))
            show(on_classes, labels)
            return int(labels.max())

        def band(grid, first, second, row, column):
            grid = as_array(grid, (SPAN, SPAN, BORDER_INPUTS + 1))
            corner = (row * CELL, column * CELL)
            show(on_band, Band(grid[..., :-1], grid[..., -1] > 0, (first, second), corner))

        def phases(places, labels, count, inputs):
            _, rows, columns = as_array(places, (count, 3)).T
            labels, inputs = as_array(labels, (count,)), as_array(inputs, (PHASE_INPUTS,))
            show(on_phases, Phases((rows, columns), labels, inputs))

        wanted = [(edges, on_edges), (classes, on_classes), (band, on_band), (phases, on_phases)]
        hooks = {hook.__name__: hook for hook, given in wanted if given}
        labels = np.empty(size, np.uint16) if borders else None
        self._call(example, (ignore_brightness, scale, halvings, n_classes), hooks, labels)
        if errors:
            raise errors[0]
        return labels

    def _call(
        self,
        example: Example,
        settings: tuple[bool, int, int, int],
        hooks: dict[str, Callable],
        labels: np.ndarray | None,
    ) -> None:
        pixels = np.ascontiguousarray(np.atleast_3d(example[0]), np.float32)
        mask = np.ascontiguousarray(example[1] > 0)
        table = _Hooks(**{name: _HOOKS[name](hook) for name, hook in hooks.items()})
        self._core.call(
            "probe", pixels, mask, *pixels.shape, *settings, ctypes.byref(table), labels
        )
