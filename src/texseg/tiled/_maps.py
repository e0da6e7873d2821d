"""The results that have a value for each pixel. Stacks, tiles and the command go by this list."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Map(NamedTuple):
    """A kind of result. Its name is a flag of `Model.predict` and an attribute of `Result`."""

    dtype: np.dtype[Any]
    per_class: bool  # It has a band for each of the model's classes.
    meaning: str
    fits_png: bool = True  # It has one band, of ids or of values from 0 to 1.
    needs_model: bool = False


LABELS = Map(np.dtype(np.uint16), False, "each pixel's class")
EXTRA_MAPS = {
    "confidence": Map(np.dtype(np.float32), False, "each pixel's confidence"),
    "probabilities": Map(
        np.dtype(np.float32), True, "each pixel's probability of each class", fits_png=False
    ),
    "novelty": Map(
        np.dtype(np.float32),
        False,
        "how unlike the model's training data each pixel is",
        fits_png=False,
        needs_model=True,
    ),
}
MAPS = {"labels": LABELS, **EXTRA_MAPS}


def asked_maps(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of some keyword arguments that ask for a map."""
    given = ((name, options.get(name)) for name in EXTRA_MAPS)
    return {name: target for name, target in given if target is not None and target is not False}


def map_bytes(names: Iterable[str], n_classes: int) -> int:
    """Return what the extra maps take for each pixel, with a copy on the way to a file."""
    maps = (EXTRA_MAPS[name] for name in names if name in EXTRA_MAPS)
    return sum(2 * kind.dtype.itemsize * (n_classes if kind.per_class else 1) for kind in maps)
