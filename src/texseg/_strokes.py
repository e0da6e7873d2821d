"""Turning painted colours into class ids.

A soft brush leaves many colours that are no classes: shades between the paint and the ground,
and blends where two paints meet. A colour is *solid* if it mostly forms patches or stands alone,
and then it is always a class. Any other colour is a class only if the paints found so far do not
explain it, as with a line too thin to have a solid core.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg.pictures import RGB

_TOLERANCE = 12  # In 8-bit levels: what rounding does to the faint edge of a stroke.
_MAX_PAINTS = 255
_MAX_SOFT_IDS = 16
_WHITE = 0xFFFFFF


def are_ids(values: NDArray[Any], pixels: NDArray[Any], opaque: NDArray[np.bool_] | None) -> bool:
    """Tell whether grey values or palette indices are class ids, and not paint on a ground."""
    if opaque is not None and not values[opaque].all():
        return False  # A stroke has the value 0.
    if pixels.dtype != np.uint8:
        return True
    counts = np.bincount(values.ravel())
    ground = counts.argmax()
    if opaque is None and ground != 0 and 2 * counts[ground] > values.size:
        colour = pixels[np.unravel_index((values == ground).argmax(), values.shape)]
        if colour.max() == 0 or colour.min() == 255:
            return False
    if np.count_nonzero(counts) <= _MAX_SOFT_IDS:
        return True
    solid = _solid(values.astype(np.int32), counts)
    return int(np.count_nonzero(~solid[1:] & (counts[1:] > 0))) <= _MAX_SOFT_IDS


def number_colours(rgb: NDArray[np.uint8]) -> tuple[NDArray[np.int32], dict[int, RGB]]:
    """Give each colour an id from 1, red before green before blue. Black gets 0."""
    codes = _pack(rgb)
    index, colours = _index(codes, codes != 0)
    return index, {number: _as_tuple(colour) for number, colour in enumerate(colours) if number}


def find(
    rgb: NDArray[np.uint8], alpha: NDArray[Any] | None, known: Mapping[int, RGB]
) -> tuple[NDArray[np.uint16], dict[int, RGB]]:
    """Return the ids of strokes and their colours. Those that are not `known` get new ids."""
    codes = _pack(rgb)
    if alpha is None:
        ground = _WHITE if 2 * np.count_nonzero(codes == _WHITE) > codes.size else 0
        index, colours = _index(codes, codes != ground)
        inks = colours - (255.0 if ground else 0.0)
    else:
        index, colours = _index(codes, alpha > alpha.max() / 4)
        inks = np.column_stack([colours, np.full(len(colours), 255.0)])  # Black is a paint too.
    counts = np.bincount(index.ravel(), minlength=len(colours))
    solid = _solid(index, counts)
    if 2 * counts[1:][~solid[1:]].sum() > index.size:
        raise ValueError(
            "looks like a photograph, but not like a copy of the image; "
            "save the layer of strokes by itself"
        )

    paints = sorted(_paints(index, inks, counts, solid), key=lambda paint: paint[0])
    ids, named = np.zeros(len(colours), np.uint16), dict(known)
    for paint, members in paints:
        tolerance = 0 if solid[paint] else 2 * _TOLERANCE
        same = (n for n, old in known.items() if np.abs(colours[paint] - old).max() <= tolerance)
        number = next(same, max(named, default=0) + 1)
        named.setdefault(number, _as_tuple(colours[paint]))
        ids[members] = number
    return ids[index], named


def _paints(
    index: NDArray[np.int32], inks: NDArray[Any], counts: NDArray[Any], solid: NDArray[np.bool_]
) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Yield each paint's own colour, and all the colours that count as its strokes.

    An ink is a colour's difference from the ground, so the shades of a paint lie along one ray.
    """
    strength = np.linalg.norm(inks, axis=1)
    pending = np.arange(len(inks)) > 0
    painted = np.zeros(len(inks), bool)
    found: list[int] = []
    for colour in np.lexsort((-counts * strength, ~solid)).tolist():
        if not pending[colour]:
            continue
        off_ray = inks - np.outer(inks @ inks[colour] / strength[colour] ** 2, inks[colour])
        shades = pending & ~solid & (np.linalg.norm(off_ray, axis=1) <= _TOLERANCE)
        shades[colour] = True
        pending &= ~shades
        if solid[colour]:
            peak, members = colour, np.array([colour])
        elif _is_blend(inks[colour], inks[found]) and _lies_near(index, shades, painted):
            continue
        else:
            peak = int(np.argmax(strength * shades))
            members = np.flatnonzero(shades & (2 * strength >= strength[peak]))
        painted |= shades
        found.append(peak)
        if len(found) > _MAX_PAINTS:
            raise ValueError(f"has over {_MAX_PAINTS} colours; save the ids in one band")
        yield peak, members


def _is_blend(ink: NDArray[Any], paints: NDArray[Any]) -> bool:
    for pair in map(np.column_stack, combinations(paints, 2)):
        weights = np.linalg.lstsq(pair, ink)[0].clip(0, 1)
        if np.linalg.norm(pair @ weights - ink) <= 2 * _TOLERANCE:
            return True
    return False


def _lies_near(
    index: NDArray[np.int32], colours: NDArray[np.bool_], others: NDArray[np.bool_], reach: int = 12
) -> bool:
    """Tell whether a sample of the pixels of some colours are all near pixels of the others."""
    places = np.argwhere(colours[index])
    for *stack, row, column in places[:: len(places) // 32 + 1].tolist():
        rows, columns = (slice(max(at - reach, 0), at + reach + 1) for at in (row, column))
        window: tuple[Any, ...] = (*stack, rows, columns)
        if not others[index[window]].any():
            return False
    return True


def _solid(index: NDArray[np.int32], counts: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the colours whose pixels mostly lie in 2 x 2 patches or touch no other colour."""
    padded = np.pad(index, [(0, 0)] * (index.ndim - 2) + [(1, 1), (1, 1)])
    height, width = index.shape[-2:]
    near = {
        (y, x): padded[..., 1 + y : 1 + y + height, 1 + x : 1 + x + width]
        for y in (-1, 0, 1)
        for x in (-1, 0, 1)
    }
    same = {offset: neighbour == index for offset, neighbour in near.items()}
    firm = np.ones(index.shape, bool)
    for offset, neighbour in near.items():
        firm &= same[offset] | (neighbour == 0)
    for y, x in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        firm |= same[y, 0] & same[0, x] & same[y, x]
    return 2 * np.bincount(index[firm], minlength=len(counts)) > counts


def _pack(rgb: NDArray[np.uint8]) -> NDArray[np.int32]:
    red, green, blue = (rgb[..., band].astype(np.int32) for band in range(3))
    return red << 16 | green << 8 | blue


def _index(
    codes: NDArray[np.int32], marked: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Number the marked colours from 1, and list them after a row for the unmarked."""
    negated, inverse = np.unique(-codes[marked], return_inverse=True)
    index = np.zeros(codes.shape, np.int32)
    index[marked] = inverse + 1
    return index, (np.insert(-negated, 0, 0)[:, None] >> np.array([16, 8, 0], np.int32)) & 255


def _as_tuple(colour: NDArray[Any]) -> RGB:
    red, green, blue = colour.tolist()
    return red, green, blue
