"""Generated mosaics for the tests of the default method."""

import numpy as np

from texseg import synth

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
    from scipy import ndimage

    seeds = np.zeros(layout.shape, np.uint16)
    for label, class_id in enumerate(ids, 1):
        depth = ndimage.distance_transform_edt(np.pad(layout == label, 1))[1:-1, 1:-1]
        seeds.flat[depth.argmax()] = class_id
    return seeds


LAYOUT = synth.voronoi_layout((280, 330), 3, spread=3, rng=1)
IMAGE = mosaic(LAYOUT)
