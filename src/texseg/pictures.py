"""Pictures of a segmentation, as (H, W, 3) uint8 arrays.

Each function takes an image of any dtype, (H, W) or with its bands last, and labels of its
height and width: an array or a result. Of a volume, whose labels are (Z, H, W), it shows three
orthogonal slices through the middle, in the proportions of a result's spacing.
"""

import colorsys
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from PIL import Image

from texseg._inputs import MAX_ID, check_image, check_number, shown_axis
from texseg._sections import Sections

__all__ = ["boundaries", "class_colours", "dim_background", "mean_tones", "overlay", "to_rgb"]

type RGB = tuple[int, int, int]

# Okabe and Ito's seven colours, then five of Paul Tol's that differ most from them.
_SAFE_COLOURS = (
    "E69F00 56B4E9 009E73 F0E442 0072B2 D55E00 CC79A7 332288 FFFFFF 882255 BBCCEE 666633"
)
_MAX_SAMPLE = 2**16


def class_colours(max_id: int, colours: Mapping[int, RGB] | None = None) -> NDArray[np.uint8]:
    """Return the colour of each id from 0, which is black, to `max_id`.

    The first twelve suit colour-blind viewers. `colours` replaces those of some ids.
    """
    safe = np.frombuffer(bytes.fromhex(_SAFE_COLOURS), np.uint8).reshape(-1, 3)
    further = [
        colorsys.hsv_to_rgb(n * 0.618034 % 1, 0.45 + 0.25 * (n % 3), 255 - 90 * (n % 2))
        for n in range(min(max_id, 255) - len(safe))
    ]
    cycle = np.vstack([safe, np.reshape(further, (-1, 3))]).astype(np.uint8)
    table = np.insert(np.resize(cycle, (max_id, 3)), 0, 0, axis=0)
    for class_id, colour in (colours or {}).items():
        if class_id <= max_id:
            table[class_id] = colour
    return table


def to_rgb(image: ArrayLike, *, mask: ArrayLike | None = None) -> NDArray[np.uint8]:
    """Make any image viewable.

    An 8-bit image keeps its values unless it is nearly flat. Any other is stretched between the
    percentiles 0.5 and 99.5 of its valid pixels. Two bands show as magenta and green, three or
    four by their first three, and more by the means of their lower, middle and upper third.
    Pixels outside `mask` are black.
    """
    pixels, given = check_image(image, mask, shown_axis(image))
    valid = np.ones(pixels.shape[:2], bool) if given is None else given.copy()
    bands = list(np.moveaxis(pixels, -1, 0))
    for band in bands if pixels.dtype.kind == "f" else ():
        valid &= np.isfinite(band)

    with np.errstate(all="ignore"):  # Whatever lies under the mask is painted over.
        if len(bands) > 4:
            bands = [third.mean(axis=-1) for third in np.array_split(pixels, 3, axis=-1)]
        step = int(np.sqrt(valid.size / _MAX_SAMPLE)) + 1
        samples = [band[::step, ::step][valid[::step, ::step]] for band in bands[:3]]
        limits = np.array([_limits(sample) for sample in samples])
        joint = limits[:, 0].min(), limits[:, 1].max()
        if pixels.dtype == np.uint8 and len(bands) == pixels.shape[2] and np.ptp(joint) >= 48:
            shown = bands[:3]
        else:
            # One stretch keeps true colours, but would hide a band that has a scale of its own.
            if 3 * np.ptp(limits, axis=1).min() >= np.ptp(joint):
                limits[:] = joint
            shown = [_stretch(band, *ends) for band, ends in zip(bands, limits, strict=False)]
    return np.stack([shown[index % len(shown)] * valid for index in range(3)], axis=-1)


def boundaries(labels: ArrayLike) -> NDArray[np.bool_]:
    """Mark the pixels that have a 4-neighbour with another label."""
    ids = np.asarray(labels)
    edges = np.zeros(ids.shape, bool)
    down, across = ids[1:] != ids[:-1], ids[:, 1:] != ids[:, :-1]
    edges[1:] |= down
    edges[:-1] |= down
    edges[:, 1:] |= across
    edges[:, :-1] |= across
    return edges


def overlay(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    opacity: float = 0.25,
    colours: Mapping[int, RGB] | None = None,
) -> NDArray[np.uint8]:
    """Tint each class with its colour and outline it. Unlabelled pixels stay as they are.

    Parameters
    ----------
    image, labels
    mask : (H, W) bool array, optional
        The pixels that count; by default the mask of a result.
    opacity : float
        The strength of the tint, from 0 (outlines only) to 1.
    colours : dict, optional
        A (red, green, blue) for some ids, in place of the standard palette's; by default those of a
        result's model.

    Returns
    -------
    (H, W, 3) uint8 array
    """
    check_number("opacity", opacity, 0, 1)
    rgb, ids = _prepare(image, labels, mask)
    palette = class_colours(int(ids.max()), remembered(labels, "colours", colours))
    edges = boundaries(ids)
    for _ in range(max(ids.shape) // 1500):  # Lines must outlast shrinking to a screen.
        edges |= boundaries(edges)
    # One table for each band holds the blend of every class with every level, off and on a line.
    strengths = np.array([[opacity], [1]])
    blends = (strengths * palette.T[..., None, None] + (1 - strengths) * np.arange(256)).round()
    blends[:, 0] = np.arange(256)
    rows = ids.astype(np.int32) << 1
    rows |= edges
    rows <<= 8
    for band, table in enumerate(blends.astype(np.uint8)):
        rgb[..., band] = table.take(rows | rgb[..., band])
    return rgb


def mean_tones(
    image: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None
) -> NDArray[np.uint8]:
    """Paint each class in its mean tone, as in Spann's figure 4.17. Unlabelled pixels are black."""
    rgb, ids = _prepare(image, labels, mask)
    flat = ids.ravel().astype(np.intp)
    sums = np.column_stack([np.bincount(flat, rgb[..., band].ravel()) for band in range(3)])
    tones = (sums / np.maximum(np.bincount(flat), 1)[:, None]).round().astype(np.uint8)
    tones[0] = 0
    return np.asarray(tones.take(ids, axis=0))


def dim_background(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    keep: int | Sequence[int] | None = None,
    mask: ArrayLike | None = None,
) -> NDArray[np.uint8]:
    """Darken all but some classes, as in figure 3 of Liu, Wang and Srivastava.

    `keep` gives the ids that stay bright. By default these are all the labelled pixels or, where
    no valid pixel is unlabelled, all classes but the largest.
    """
    rgb, ids = _prepare(image, labels, mask)
    if keep is None:
        largest = np.bincount(ids.ravel(), minlength=2)[1:].argmax() + 1
        dimmed = ids == (0 if rgb[ids == 0].any() else largest)
    else:
        dimmed = ~np.isin(ids, keep)
    return np.where(dimmed[..., None], rgb // 3, rgb)


def remembered[T](labels: Any, what: str, given: Mapping[int, T] | None = None) -> Mapping[int, T]:
    """Return the "names" or the "colours" of a result's model, unless others are given."""
    return getattr(getattr(labels, "model", None), what, {}) if given is None else given


def overlay_png(
    image: ArrayLike, labels: ArrayLike, mask: ArrayLike, colours: Mapping[int, RGB]
) -> bytes:
    """Return an overlay as PNG data, for a notebook to show."""
    picture = overlay(image, labels, mask=mask, colours=colours)
    data = io.BytesIO()
    Image.fromarray(picture).save(data, "PNG")
    return data.getvalue()


def _prepare(
    image: ArrayLike, labels: Any, mask: ArrayLike | None
) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    if mask is None and not isinstance(labels, np.ndarray):
        mask = getattr(labels, "mask", None)
    ids = np.asarray(labels)
    if ids.ndim == 3 and ids.size and np.shape(image)[:3] == ids.shape:
        sections = Sections(ids.shape, getattr(labels, "spacing", None) or (1, 1, 1))
        valid = np.broadcast_to(True if mask is None else mask, ids.shape)
        image, mask, ids = (sections.of(np.asarray(part)) for part in (image, valid, ids))
    rgb = to_rgb(image, mask=mask)
    if ids.shape != rgb.shape[:2]:
        raise ValueError(f"labels has shape {ids.shape}; it must match the image's {rgb.shape[:2]}")
    if ids.dtype.kind not in "biu" or ids.min() < 0 or ids.max() > MAX_ID:
        raise ValueError(f"labels has dtype {ids.dtype}; it must hold integers from 0 to {MAX_ID}")
    return rgb, ids.astype(np.uint16, copy=False)


def _limits(sample: NDArray[Any]) -> tuple[float, float]:
    if sample.size == 0:
        return 0.0, 0.0
    low, high = np.percentile(sample.astype(np.float64), [0.5, 99.5])
    return (low, high) if low < high else (float(sample.min()), float(sample.max()))


def _stretch(band: NDArray[Any], low: float, high: float) -> NDArray[np.uint8]:
    if low == high:
        return np.full(band.shape, 128, np.uint8)
    levels = np.subtract(band, low, dtype=np.result_type(band.dtype, np.float32))
    levels *= 255 / (high - low)
    return np.asarray(levels.clip(0, 255, out=levels).round(out=levels), np.uint8)
