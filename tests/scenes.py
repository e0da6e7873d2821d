"""Generated mosaics for the tests of the default method, and the sections of its model files."""

import struct
import zlib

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


def sections(data):
    """Split a model file of version 2 into a dict from each tag to its bytes."""
    found, offset = {}, 20
    while offset < len(data) - 4:
        tag, length = struct.unpack_from("<4sQ", data, offset)
        found[tag] = data[offset + 12 : offset + 12 + length]
        offset += 12 + length
    return found


def with_sections(parts):
    """Make a model file of version 2 from such a dict."""
    body = b"".join(struct.pack("<4sQ", tag, len(part)) + part for tag, part in parts.items())
    data = struct.pack("<8sIQ", b"\x89TEXSEG\n", 2, len(body) + 24) + body
    return data + struct.pack("<I", zlib.crc32(data))


LAYOUT = synth.voronoi_layout((280, 330), 3, spread=3, rng=1)
IMAGE = mosaic(LAYOUT)
