"""Lifting strokes off a copy of the image that they were painted on.

The copy may have been stretched, reduced or saved as JPEG. So a tone curve is fitted from the
image to the copy, and paint is what that does not explain. Paints are then taken by falling area,
each with the blends between it and the ground that a soft brush leaves.

A JPEG keeps colour at half its resolution, so only the middle of a wide stroke shows its paint.
Such a copy is refused unless those middles account for every stroke.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import ndimage

from texseg.pictures import RGB

_TOLERANCE = 12  # In 8-bit levels, as are all colours here.
_SAME_PAINT = 48  # The spread of one paint's colour where it is not exact.
_OVERSHOOT = 0.15  # Of an edge's height: the ringing of a sharp resampling filter.
_MIN_COLOURS, _MAX_PAINTS = 32, 32
_MIN_STEPS = 0.02  # The share of a picture's pixels that differ from the next.
_MIN_STROKE, _RIM = 4, 2  # In pixels.
_MIN_INK = 1000  # The summed differences from the ground that resampling and JPEG seldom reach.
_STEP = 0.4  # Of a pixel's difference from the ground: the most to a neighbour in a middle.
_FAR = 3  # In pixels: how far JPEG spreads a stroke's colour.
_SAMPLE = 2**18
_TOO_MANY = (
    f"differs from the image in over {_MAX_PAINTS} colours; "
    "paint with a plain brush, or save the layer of strokes by itself"
)
_AROUND = np.ones((3, 3), bool)

# A colour, whether it is exact, and its distance from each pixel of the strokes. That is infinite
# where a pixel is not mostly of this paint.
type _Paint = tuple[RGB, bool, NDArray[Any]]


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
    if is_lossy:
        paints = _blurred_paints(copy, ground, strokes > 0, surely, bool(clear))
    else:
        paints = _paints(copy, ground, strokes, surely, _MIN_INK * is_resampled)
    found = sorted(paints, key=lambda paint: paint[0], reverse=True)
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
        # A JPEG's fine steps are those of the luma in every channel, so the fit has the last word.
        likely = sorted(bands, key=lambda band: -_agreement(shown, band, 1))[:4]
        x, y = [_rows(band)[is_bare] for band in likely], _rows(shown)[is_bare]
        few = np.s_[:: len(y) // 2**13 + 1]
        best = np.argmin([_tone_curve(values[few], y[few])[0] for values in x])
        band, (_, tones, shades) = likely[best], _tone_curve(x[best], y)
        is_unchanged = np.quantile(np.abs(tones - shades), 0.75) <= 2  # So rare tones are known.
        ground[..., channel] = np.rint(
            band.clip(0, 255) if is_unchanged else np.interp(band, tones, shades)
        )
    return ground


def _tone_curve(own: NDArray[Any], shown: NDArray[Any]) -> tuple[float, NDArray[Any], NDArray[Any]]:
    """Return the error of a curve from a band's values to a channel's, and its points."""
    own = own.astype(float)
    if len(edges := np.unique(own)) > 256:
        shares = np.linspace(0, 1, 65)
        edges = np.union1d(np.quantile(own, shares), own.min() + shares * np.ptp(own))
    bins = np.searchsorted(edges, own)
    tones, shades = (ndimage.median(values, bins, np.unique(bins)) for values in (own, shown))
    return np.abs(np.interp(own, tones, shades) - shown).clip(0, _SAME_PAINT).mean(), tones, shades


def _changes(
    copy: NDArray[np.int16], ground: NDArray[np.int16], is_lossy: bool, is_resampled: bool
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Number the connected strokes, and mark the pixels that no blur of the ground could give."""
    changed, surely = np.zeros((2, *copy.shape[:2]), bool)
    reach = 3 if is_lossy or is_resampled else 1
    for channel in range(3):  # Green, and the two differences from it, which are 0 in a grey copy.
        own, bare = (a[..., channel] - a[..., 1] * (channel != 1) for a in (copy, ground))
        if is_blurred := is_lossy and channel != 1:  # By JPEG, so their detail is only noise.
            own, bare = (ndimage.uniform_filter(a, 3) for a in (own, bare))
        errors = np.abs(own - bare)
        limit = max(_TOLERANCE * (1 + is_lossy), 4 * float(np.quantile(_rows(errors), 0.6)))
        changed |= errors > limit
        low, high = ndimage.minimum_filter(bare, reach), ndimage.maximum_filter(bare, reach)
        margin = limit + np.float32(_OVERSHOOT * is_resampled) * (high - low)
        surely |= (own > high + margin) | (own < low - margin)
        if is_blurred:
            surely |= errors > limit + 2 * _OVERSHOOT * (high - low)
        elif is_resampled and not is_lossy:  # Nor does a blur make a rough ground quite flat.
            is_flat = ndimage.minimum_filter(own, 3) == ndimage.maximum_filter(own, 3)
            surely |= is_flat & (errors > limit) & (high - low > limit)
    if is_lossy:  # Its noise may join a stroke to much that is none.
        changed &= ndimage.maximum_filter(surely, 3)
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
    least_ink: float,
) -> Iterator[_Paint]:
    """Yield each paint of a copy that was saved without loss."""
    marked = strokes > 0
    colours, bare, owners = copy[marked].astype(np.float32), ground[marked], strokes[marked]
    strength = np.linalg.norm(colours - bare, axis=1)
    pending, is_flat = surely[marked], _is_flat(copy, marked)
    painted = np.zeros(marked.shape, bool)
    for _ in range(_MAX_PAINTS + 1):
        if np.count_nonzero(pending) < _MIN_STROKE:
            return
        is_exact = np.count_nonzero(pending & is_flat) >= _MIN_STROKE
        core = _mode(colours, strength, *((pending & is_flat, 1) if is_exact else (pending, 32)))
        paint = np.median(colours[core], axis=0).round()

        distance, ray = np.linalg.norm(colours - paint, axis=1), paint - bare
        cover = np.vecdot(colours - bare, ray) / np.maximum(np.vecdot(ray, ray), 1)
        off_ray = np.linalg.norm(colours - bare - cover.clip(0, 1)[:, None] * ray, axis=1)
        is_here = np.isin(owners, owners[distance <= (0 if is_exact else _TOLERANCE)])
        is_blend = is_here & (off_ray <= 2 * _TOLERANCE)
        is_member = is_blend & (distance <= 0.4 * np.linalg.norm(ray, axis=1))
        members = np.zeros(marked.shape, bool)
        members[marked] = is_member
        near = ndimage.maximum_filter(members, 2 * _RIM + 1)[marked]
        # In a stroke that has a paint, only a flat patch of another colour is a second one.
        pending = pending & ~(is_here & (~is_flat | near | (off_ray <= _TOLERANCE)))
        pending[core] = False
        if is_member.sum() < _MIN_STROKE or strength[is_member].sum() < least_ink:
            continue
        if is_exact or not _is_fringe(members, painted, marked):
            painted |= members
            red, green, blue = paint.astype(int).tolist()
            yield (red, green, blue), bool(is_exact), np.where(is_member, distance, np.inf)
    raise ValueError(_TOO_MANY)


def _blurred_paints(
    copy: NDArray[np.int16],
    ground: NDArray[np.int16],
    marked: NDArray[np.bool_],
    surely: NDArray[np.bool_],
    is_translucent: bool,
) -> Iterator[_Paint]:
    """Yield each paint of a copy whose colours are inexact, or refuse the copy."""
    colours = copy[marked].astype(np.float32)
    strength = np.linalg.norm(colours - ground[marked], axis=1)
    steps = np.max([np.linalg.norm(c - colours, axis=1) for c in _neighbours(copy, marked)], axis=0)
    pending = surely[marked] & (steps <= np.minimum(_STEP * strength, _SAME_PAINT))
    paints = np.zeros(marked.shape, np.uint8)
    for number in range(1, _MAX_PAINTS + 2):
        if np.count_nonzero(pending) < 2 * _MIN_STROKE:
            break
        core = _mode(colours, strength, pending, 32)
        paint = np.median(colours[core], axis=0).round()
        distance = np.linalg.norm(colours - paint, axis=1)
        alike, middles = np.zeros((2, *marked.shape), bool)
        alike[marked] = distance <= np.minimum(_SAME_PAINT, 0.5 * strength)
        middles[marked] = pending & alike[marked]
        pending &= distance > _SAME_PAINT
        pending[core] = False
        # The rim of a stronger paint may have this colour too, but it has no middle.
        members = ndimage.binary_propagation(middles, _AROUND, alike)
        is_member = members[marked]
        if middles.sum() < 2 * _MIN_STROKE or strength[is_member].sum() < 2 * _MIN_INK:
            continue
        if not _is_fringe(members, paints > 0, marked):
            paints[members] = number
            red, green, blue = paint.astype(int).tolist()
            yield (red, green, blue), False, np.where(is_member, distance, np.inf)
    else:
        raise ValueError(_TOO_MANY)

    ink = np.zeros(marked.shape, np.float32)
    ink[surely] = np.linalg.norm(copy[surely] - ground[surely], axis=1)
    _refuse_leftovers(surely, paints, ink, is_translucent)


def _refuse_leftovers(
    changed: NDArray[np.bool_], paints: NDArray[np.uint8], ink: NDArray[Any], is_translucent: bool
) -> None:
    """Refuse a copy on which a stroke lies away from every paint that was found."""
    left = changed & ~ndimage.maximum_filter(paints > 0, 2 * _FAR + 1)
    patches, _ = ndimage.label(ndimage.maximum_filter(left, 2 * _FAR + 1))
    for patch in np.flatnonzero(np.bincount(patches[left], ink[left]) >= _MIN_INK):
        around = paints[ndimage.maximum_filter(patches == patch, 4 * _FAR + 1)]
        if is_translucent and len(np.unique_values(around[around > 0])) > 1:
            continue  # Two paints cross here, and mix.
        y, x = np.argwhere(left & (patches == patch))[0]
        raise ValueError(
            f"has a stroke at x={x}, y={y} whose colour is lost to JPEG or a translucent brush; "
            "save the copy as PNG, or paint with a wider, opaque brush"
        )


def _mode(
    colours: NDArray[Any], strength: NDArray[Any], among: NDArray[np.bool_], step: int
) -> NDArray[np.intp]:
    """Return the indices of those colours that lie in the strongest cell of a grid."""
    _, cell = np.unique_inverse((colours[among] // step).astype(np.int32) @ [2**16, 2**8, 1])
    return np.flatnonzero(among)[cell == np.bincount(cell, strength[among] ** 2).argmax()]


def _is_fringe(
    members: NDArray[np.bool_], painted: NDArray[np.bool_], marked: NDArray[np.bool_]
) -> bool:
    """Tell whether a colour lies as near to other paints as to the ground, as where they cross."""
    if not (painted & ndimage.maximum_filter(members, 2 * _RIM + 1)).any():
        return False
    to_paint, to_ground = (ndimage.distance_transform_cdt(a)[members] for a in (~painted, marked))
    return bool(np.median(to_paint - to_ground) <= _RIM)


def _is_flat(copy: NDArray[np.int16], marked: NDArray[np.bool_]) -> NDArray[Any]:
    """Tell which marks have the colour of two of their neighbours."""
    own = copy[marked]
    return np.sum([(other == own).all(axis=1) for other in _neighbours(copy, marked)], axis=0) >= 3


def _neighbours(copy: NDArray[np.int16], marked: NDArray[np.bool_]) -> Iterator[NDArray[np.int16]]:
    """Yield the colours at each of the nine places about the marks."""
    y, x = np.nonzero(marked)
    for down, across in np.ndindex(3, 3):
        yield copy[(y + down - 1) % marked.shape[0], (x + across - 1) % marked.shape[1]]
