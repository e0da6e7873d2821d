"""Lifting strokes off a copy of the image that they were painted on.

The copy may have been stretched, reduced or saved as JPEG. So a tone curve is fitted from the
image to the copy, and paint is what that does not explain. Paints are then taken by falling area,
each with the blends between it and the ground that a soft brush leaves.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import ndimage

from texseg.pictures import RGB

_TOLERANCE = 12  # In 8-bit levels, as are all colours here.
_SAME_PAINT = 48  # The spread of one paint's colour where it is not exact.
_MIN_COLOURS, _MAX_PAINTS = 32, 32
_MIN_STEPS = 0.02  # The share of a picture's pixels that differ from the next.
_MIN_STROKE = 4  # In pixels.
_MIN_INK = 1000  # The summed differences from the ground that resampling and JPEG seldom reach.
_SAMPLE = 2**18
_AROUND = np.ones((3, 3), bool)


def may_be_picture(pixels: NDArray[Any]) -> bool:
    """Tell whether (H, W, bands) pixels have more tones and steps than ids or a few strokes do."""
    tones = _rows(pixels).sum(axis=-1, dtype=float)
    steps = np.count_nonzero(np.diff(tones))
    return steps > _MIN_STEPS * tones.size and len(np.unique_values(tones)) > _MIN_COLOURS


def is_copy(rgb: NDArray[np.uint8], image: NDArray[Any]) -> bool:
    """Tell whether a picture mostly rises and falls where an image of its size does."""
    channels = np.moveaxis(rgb, -1, 0)
    return max(_agreement(shown, band, 0.1) for band in _bands(image) for shown in channels) > 0.62


def lift(
    rgb: NDArray[np.uint8],
    image: NDArray[Any],
    is_lossy: bool,
    is_resampled: bool,
    known: Mapping[int, RGB],
) -> tuple[NDArray[np.uint16], dict[int, RGB]]:
    """Return the ids of the strokes and their colours. Those that are not `known` get new ids."""
    copy, ground = rgb.astype(np.int16), _ground(rgb, image)
    strokes, surely = _changes(copy, ground, is_lossy, is_resampled)
    if clear := _clearness(copy, ground, strokes):
        copy, is_lossy = ((copy - clear * ground) / (1 - clear)).clip(0, 255).astype(np.int16), True
    least_ink = _MIN_INK * (is_lossy or is_resampled)
    found = sorted(
        _paints(copy, ground, strokes, surely, is_lossy, least_ink),
        key=lambda p: p[0],
        reverse=True,
    )
    if not found:
        raise ValueError("is a copy of the image, but no strokes are found on it")
    changed = strokes > 0
    ids, named = np.zeros(changed.shape, np.uint16), dict(known)
    numbers, nearest = ids[changed], np.full(np.count_nonzero(changed), np.inf)
    for colour, is_exact, distances in found:
        gaps = {i: np.abs(np.subtract(colour, old)).max() for i, old in named.items()}
        near = [i for i, gap in gaps.items() if gap <= (0 if is_exact else _SAME_PAINT)]
        number = min(near, key=gaps.__getitem__, default=max(named, default=0) + 1)
        named.setdefault(number, colour)
        numbers[distances < nearest] = number
        nearest = np.minimum(nearest, distances)
    ids[changed] = numbers
    return ids, named


def _rows(array: NDArray[Any]) -> NDArray[Any]:
    return array[:: array.shape[0] * array.shape[1] // _SAMPLE + 1]


def _bands(image: NDArray[Any]) -> list[NDArray[Any]]:
    """Return what a channel of a copy may show: a band or, of a colour image, its luma."""
    luma = [image @ np.float32([0.299, 0.587, 0.114])] if image.shape[-1] == 3 else []
    return [*np.moveaxis(image, -1, 0), *luma]


def _agreement(shown: NDArray[Any], band: NDArray[Any], steepest: float) -> float:
    """Return how many of the `steepest` share of a band's steps a channel follows, or inverts."""
    own, theirs = (np.diff(_rows(plane).astype(np.float32)) for plane in (band, shown))
    steep = np.abs(own) >= max(np.quantile(np.abs(own), 1 - steepest), np.finfo(np.float32).tiny)
    signs = np.sign(own[steep]) * np.sign(theirs[steep])
    return max(np.count_nonzero(signs > 0), np.count_nonzero(signs < 0)) / max(len(signs), 50)


def _ground(rgb: NDArray[np.uint8], image: NDArray[Any]) -> NDArray[np.int16]:
    """Return the copy as it was before it was painted on."""
    ground, bands = np.empty(rgb.shape, np.int16), _bands(image)
    sample = _rows(rgb)
    is_bare = np.any(sample != np.roll(sample, 1, axis=1), axis=-1)  # Paint is flat.
    if (
        image.shape[-1] == 1
        and 2 * (is_bare & (is_grey := np.ptp(sample, axis=-1) < 4)).sum() > is_bare.sum()
    ):
        is_bare &= is_grey
    for channel, shown in enumerate(np.moveaxis(rgb, -1, 0)):
        band = max(bands, key=lambda band: _agreement(shown, band, 1))
        x, y = _rows(band)[is_bare].astype(float), _rows(shown)[is_bare]
        if len(edges := np.unique(x)) > 256:
            shares = np.linspace(0, 1, 65)
            edges = np.union1d(np.quantile(x, shares), x.min() + shares * np.ptp(x))
        bins = np.searchsorted(edges, x)
        tones, shades = (ndimage.median(values, bins, np.unique(bins)) for values in (x, y))
        is_unchanged = (
            np.quantile(np.abs(tones - shades), 0.75) <= 2
        )  # Then rare tones are known too.
        ground[..., channel] = np.rint(
            band.clip(0, 255) if is_unchanged else np.interp(band, tones, shades)
        )
    return ground


def _changes(
    copy: NDArray[np.int16], ground: NDArray[np.int16], is_lossy: bool, is_resampled: bool
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Number the connected strokes, and mark the pixels that no blur of the ground could give."""
    changed, surely = np.zeros((2, *copy.shape[:2]), bool)
    reach = 3 if is_lossy or is_resampled else 1
    for channel in range(3):  # Green, and the two differences from it, which are 0 in a grey copy.
        own, bare = (a[..., channel] - a[..., 1] * (channel != 1) for a in (copy, ground))
        errors = np.abs(own - bare)
        limit = max(_TOLERANCE * (1 + is_lossy), 4 * float(np.quantile(_rows(errors), 0.6)))
        changed |= errors > limit
        surely |= own > ndimage.maximum_filter(bare, reach) + limit
        surely |= own < ndimage.minimum_filter(bare, reach) - limit
    strokes, count = ndimage.label(changed, _AROUND)
    sure, sizes = (np.bincount(strokes[part], minlength=count + 1) for part in (surely, changed))
    strokes[~((sure >= _MIN_STROKE) & (4 * sure >= sizes))[strokes]] = 0
    return strokes, surely


def _clearness(
    copy: NDArray[np.int16], ground: NDArray[np.int16], strokes: NDArray[np.int32]
) -> float:
    """Return how much of the ground shows through the paint, as through a highlighter's."""
    inner = ndimage.binary_erosion(strokes, _AROUND, 2)
    pairs = inner[:, 1:] & inner[:, :-1]
    shown, bare = (a[:, 1:][pairs] - a[:, :-1][pairs] for a in (copy, ground))
    steep = np.abs(bare) >= _TOLERANCE
    if steep.sum() < 50 or np.mean(shown[steep] == 0) > 0.2:  # A soft brush has an opaque core.
        return 0.0
    clearness = float(np.median(shown[steep] / bare[steep]))
    return clearness if 0.1 < clearness < 0.9 else 0.0


def _paints(
    copy: NDArray[np.int16],
    ground: NDArray[np.int16],
    strokes: NDArray[np.int32],
    surely: NDArray[np.bool_],
    is_lossy: bool,
    least_ink: float,
) -> Iterator[tuple[RGB, bool, NDArray[Any]]]:
    """Yield each paint, whether its colour is exact, and its distance from each pixel of a stroke.

    That is infinite where a pixel is not mostly of this paint.
    """
    marked = strokes > 0
    colours, bare, owners = copy[marked].astype(np.float32), ground[marked], strokes[marked]
    tolerance, rim = (_SAME_PAINT, 4) if is_lossy else (_TOLERANCE, 2)
    strength = np.linalg.norm(colours - bare, axis=1)
    pending, is_flat = surely[marked], _is_flat(copy, marked, is_lossy)
    painted = np.zeros(marked.shape, bool)
    for _ in range(_MAX_PAINTS + 1):
        if np.count_nonzero(pending) < _MIN_STROKE:
            return
        is_exact = not is_lossy and np.count_nonzero(pending & is_flat) >= _MIN_STROKE
        among = pending & is_flat if (pending & is_flat).sum() >= _MIN_STROKE else pending
        cells = (colours[among] // (1 if is_exact else 32)).astype(np.int32) @ [2**16, 2**8, 1]
        _, cell = np.unique_inverse(cells)
        core = np.flatnonzero(among)[cell == np.bincount(cell, strength[among] ** 2).argmax()]
        paint = np.median(colours[core], axis=0).round()

        distance, ray = np.linalg.norm(colours - paint, axis=1), paint - bare
        cover = np.vecdot(colours - bare, ray) / np.maximum(np.vecdot(ray, ray), 1)
        off_ray = np.linalg.norm(colours - bare - cover.clip(0, 1)[:, None] * ray, axis=1)
        is_here = np.isin(owners, owners[distance <= (0 if is_exact else tolerance)])
        is_blend = is_here & (off_ray <= 2 * tolerance)
        is_member = is_blend & (distance <= 0.4 * np.linalg.norm(ray, axis=1))
        members = np.zeros(marked.shape, bool)
        members[marked] = is_member
        near = ndimage.maximum_filter(members, 2 * rim + 1)[marked]
        # In a stroke that has a paint, only a flat patch of another colour is a second one.
        pending = pending & ~(is_here & (~is_flat | near | (off_ray <= tolerance)))
        pending[core] = False
        if is_member.sum() < _MIN_STROKE or strength[is_member].sum() < least_ink:
            continue
        if is_exact or not _is_fringe(members, painted, marked, rim):
            painted |= members
            red, green, blue = paint.astype(int).tolist()
            yield (red, green, blue), bool(is_exact), np.where(is_member, distance, np.inf)
    raise ValueError(
        f"differs from the image in over {_MAX_PAINTS} colours; "
        "paint with a plain brush, or save the layer of strokes by itself"
    )


def _is_fringe(
    members: NDArray[np.bool_], painted: NDArray[np.bool_], marked: NDArray[np.bool_], rim: int
) -> bool:
    """Tell whether a colour lies as near to other paints as to the ground, as where they cross."""
    if not (painted & ndimage.maximum_filter(members, 2 * rim + 1)).any():
        return False
    to_paint, to_ground = (ndimage.distance_transform_cdt(a)[members] for a in (~painted, marked))
    return bool(np.median(to_paint - to_ground) <= rim)


def _is_flat(copy: NDArray[np.int16], marked: NDArray[np.bool_], is_lossy: bool) -> NDArray[Any]:
    """Tell which marks have the colour of two neighbours or, if lossy, about that of most."""
    y, x = np.nonzero(marked)
    likes, own = np.zeros(len(y), np.uint8), copy[y, x]
    for down, across in np.ndindex(3, 3):
        at = (y + down - 1) % marked.shape[0], (x + across - 1) % marked.shape[1]
        likes += np.abs(copy[at] - own).max(axis=1) <= _TOLERANCE * is_lossy
    return likes >= (8 if is_lossy else 3)
