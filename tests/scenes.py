"""Generated mosaics for the tests of the default method."""

from functools import cache

import numpy as np
from scipy import ndimage

from texseg import TextureSegmenter, synth

GRAINS = [
    {"width": 2, "rate": 0.5},
    {"width": 3, "eccentricity": 5, "direction": 0},
    {"width": 3, "eccentricity": 5, "direction": 90},
    {"width": 8, "rate": 0.05},
    {"width": 3, "eccentricity": 5, "direction": 45},
]


def texture(index, shape, rng=0):
    """Return one of five 8-bit textures of equal mean and contrast."""
    field = synth.impulse_texture(shape, **GRAINS[index], rng=[rng, index])
    return field.clip(0, 255).astype(np.uint8)


def mosaic(layout, rng=0):
    """Fill class k with texture k - 1."""
    return synth.mosaic(layout, [texture(k, layout.shape, rng) for k in range(layout.max())])


def dots(layout, ids):
    """Mark one pixel, deep inside, of each class k with ids[k - 1]."""
    seeds = np.zeros(layout.shape, np.uint16)
    for label, class_id in enumerate(ids, 1):
        depth = ndimage.distance_transform_edt(np.pad(layout == label, 1))[1:-1, 1:-1]
        seeds.flat[depth.argmax()] = class_id
    return seeds


LAYOUT = synth.voronoi_layout((280, 330), 3, spread=3, rng=1)
IMAGE = mosaic(LAYOUT)


@cache
def fitted_model():
    """Return the model that IMAGE and all its labels give. It is fitted once for all tests."""
    return TextureSegmenter().fit(IMAGE, seeds=LAYOUT)


def iou(a, b):
    return np.count_nonzero(a & b) / np.count_nonzero(a | b)


def volume_of_depths(shape, rng=0):
    """Give a volume and its truth: two textures that are alike in every slice, but not along z."""
    z, y, x = np.indices(shape, sparse=True)
    truth = (1 + (x > 0.6 * shape[2] + 6 * np.sin(y / 16 + z / 12))).astype(np.uint8)
    noise = np.random.default_rng(rng).normal(size=(2, *shape)).astype(np.float32)
    fields = [
        ndimage.gaussian_filter(part, (along_z, 1.5, 1.5), mode="wrap")
        for part, along_z in zip(noise, (1, 3), strict=True)
    ]
    values = np.choose(truth - 1, [128 + 30 * field / field.std() for field in fields])
    return values.clip(0, 255).astype(np.uint8), truth


def volume_strokes(truth):
    """Mark four columns of two slices."""
    depth, height, width = truth.shape
    places = np.ix_(
        [depth // 3, 2 * depth // 3],
        range(8, height - 8),
        np.int_(width * np.r_[0.1, 0.4, 0.78, 0.92]),
    )
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[places] = truth[places]
    return seeds


def alloy(seed=0, share=0.3, side=300):
    """Draw irregular particles about ten pixels wide, and where they lie."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(side, side)), 3.5)
    inside = field > np.quantile(field, 1 - share)
    return rng.normal(80 + 90 * inside, 8).astype(np.uint8), inside
