"""What the samples of images and of volumes share: an example, and the choice of its place."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg._context import new_context
from texseg._core import valid_pixels
from texseg._inputs import Image, marked_ids
from texseg.tiled._source import Source


class Example(NamedTuple):
    """A window of an image or a volume, with its seeds."""

    image: Image
    seeds: NDArray[np.uint16] | int | None
    origin: str = ""  # Its file, its slice and its place, for people.

    def marked_in(self, block: Sequence[slice]) -> Example:
        """Keep only the seeds in a block, so that each has context, and counts only once."""
        if self.seeds is None:
            return self
        seeds = np.zeros(self.image.shape, np.uint16)
        seeds[*block] = np.asarray(self.seeds)[*block]
        return self._replace(seeds=seeds)


def origin(source: Source, window: Sequence[slice], z: int | None = None) -> str:
    """Say where a window lies. Of a volume, `z` is the slice that it was read for."""
    y, x = ((span.start + span.stop) // 2 for span in window[-2:])
    parts = [str(source.file.path) if source.file else "", source.name_slice(source.position)]
    if z is not None or window != source.whole:
        parts += [f"z={z}" * (z is not None), f"near x={x} y={y}"]
    return " ".join(filter(None, parts))


def valid(image: Image) -> NDArray[np.bool_]:
    """Return the pixels of a 2-D image that count."""
    return np.asarray(valid_pixels(new_context(1), image))


def count_classes(seeds: Iterable[NDArray[np.uint16] | int | None]) -> int:
    """Return how many classes some seeds mark between them."""
    return len({i for marks in seeds if marks is not None for i in marked_ids(np.asarray(marks))})


def share_among_classes[T: tuple[Any, ...]](
    places: Mapping[int, Sequence[T]], count: int
) -> list[T]:
    """Pick about `count` of the places where each class is marked, and at least one of each.

    Classes that are rare, or are marked together, leave room for more of the others.
    """
    in_order = [sorted(found) for found in places.values()]

    def choose(each: int) -> set[T]:
        return {place for found in in_order for place in evenly(found, each)}

    each = max(count // max(len(places), 1), 1)
    while each < count and len(choose(each + 1)) <= count:
        each += 1
    return sorted(choose(each))


def evenly[T](items: Sequence[T], count: int) -> list[T]:
    """Pick one item from each of `count` equal runs, at a place that keeps no rhythm."""
    places = (np.arange(count) + np.random.default_rng(0).random(count)) * len(items) / count
    return list(items) if len(items) <= count else [items[int(place)] for place in places]
