"""Looking at all of an image or a stack, a part at a time, for the places that differ most."""

from collections.abc import Iterable
from typing import NamedTuple

from texseg._context import new_context
from texseg._core import distinct_places
from texseg._inputs import Image
from texseg.tiled._source import Source

_REACH = 48  # A place is kept with the blocks about it, which tell a class from a speck.
_BATCH_BYTES, _BATCH_PARTS = 2**23, 512


class Part(NamedTuple):
    """Some pixels of a slice, and where the first of them lies."""

    source: Source
    top: int
    left: int
    image: Image


def most_distinct(parts: Iterable[Part], count: int) -> list[Part]:
    """Return up to `count` small parts. Those kept so far compete with each batch of new ones."""
    batch: list[Part] = []
    waiting = 0
    for part in parts:
        batch.append(part)
        waiting += part.image.pixels.nbytes
        if waiting >= _BATCH_BYTES or len(batch) >= _BATCH_PARTS:
            batch, waiting = _winners(batch, count), 0
    return _winners(batch, count) if waiting else batch


def _winners(parts: list[Part], count: int) -> list[Part]:
    places = distinct_places(new_context(1), [part.image for part in parts], count)
    return [_about(parts[index], y, x) for index, y, x in places]


def _about(part: Part, y: int, x: int) -> Part:
    top, left = max(y - _REACH, 0), max(x - _REACH, 0)
    near = slice(top, y + _REACH), slice(left, x + _REACH)
    pixels, mask = part.image
    kept = Image(pixels[near].copy(), None if mask is None else mask[near].copy())
    return Part(part.source, part.top + top, part.left + left, kept)
