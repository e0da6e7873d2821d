"""The images and calls whose labels are pinned for the models in data/format1.

The images come from integer arithmetic alone, so no library's version can change them. They are
hard on purpose: where textures are alike and blend, any change to prediction moves some labels.
"""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "data" / "format1"
# For each texture, the box that smooths its noise: rows and columns.
BOXES = [(2, 2), (2, 3), (3, 2), (3, 3)]


def noise(shape, key):
    """Return whole numbers from -128 to 127, by the SplitMix64 hash of each position."""
    z = (np.arange(np.prod(shape), dtype=np.uint64) + np.uint64(key << 32)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (z >> np.uint64(56)).astype(np.int64).reshape(shape) - 128


def box_sum(values, rows, columns):
    return sum(np.roll(values, (y, x), (0, 1)) for y in range(rows) for x in range(columns))


def layout(shape, key, sites):
    """Return classes 1 to 4 in Voronoi cells with ragged borders."""
    y, x = np.indices(shape) + box_sum(noise(shape, key), 9, 9) // 300
    places = (noise((sites, 2), key + 1) + 128) * shape // 256
    distances = [(y - row) ** 2 + (x - column) ** 2 for row, column in places]
    return np.argmin(distances, axis=0) % len(BOXES) + 1


def scene(shape, bands, key, *, sites, hard):
    """Return an 8-bit image and its layout. A hard one has shading, blends, a line and a patch."""
    classes = layout(shape, key, sites)
    y, x = np.indices(shape)
    planes = []
    for band in range(bands):
        textures = [
            box_sum(3 * noise(shape, key + 2 + k) + noise(shape, key + 9 + band), *box)
            // (3 * sum(box))
            + 110
            + (k * (band + 1) % 4) * 9
            for k, box in enumerate(BOXES)
        ]
        plane = np.choose(classes - 1, textures)
        if hard:
            share = x * 128 // shape[1]
            plane = (plane * (256 - share) + np.choose(classes % 4, textures) * share) // 256
            plane = plane * (200 + y * 90 // shape[0]) // 256
            plane[abs(y - 2 * x + 40) < 3] += 50
            plane[20:60, 30:90] = 60 + 120 * (x[20:60, 30:90] // 5 % 2)
        planes.append(plane.clip(0, 255).astype(np.uint8))
    return np.stack(planes, axis=-1), classes


def holes(shape):
    """Return a mask that leaves out a disc, a corner and scattered pixels."""
    y, x = np.indices(shape)
    return ((y - 120) ** 2 + (x - 150) ** 2 > 900) & (y + x > 45) & (noise(shape, 99) > -122)


def as_dtype(image, dtype):
    """Stretch 8-bit values over 16 bits, or from 0 to 1 exactly."""
    if np.dtype(dtype).kind == "f":
        return image.astype(dtype) / 256
    return image.astype(dtype) * (np.iinfo(dtype).max // 255)


# The settings that each model was fitted with. `how` is the call that made it.
MODELS = {
    "grey_seeded": {"bands": 1, "dtype": "uint8", "how": "fit with seeds"},
    "colour_found": {"bands": 3, "dtype": "uint8", "how": "segment", "min_size": 150},
    "grey_fine": {"bands": 1, "dtype": "uint16", "how": "segment with seeds", "scale": 4},
    "grey_coarse": {
        "bands": 1,
        "dtype": "uint8",
        "how": "fit with seeds",
        "scale": 16,
        "smoothness": 3,
        "min_size": 400,
    },
    "colour_unlit": {
        "bands": 3,
        "dtype": "uint8",
        "how": "fit with seeds",
        "ignore_brightness": True,
    },
    "bands_found": {"bands": 4, "dtype": "float32", "how": "fit", "smoothness": 0},
}


def predictions(name, model):
    """Yield the name and the result of each pinned call."""
    shape = (203, 277)
    eight_bit = scene(shape, model.bands, 100, sites=22, hard=True)[0]
    image = as_dtype(eight_bit, model.dtype)
    calls = {
        "plain": (image, {}),
        "masked": (image, {"mask": holes(shape), "min_size": 1 if model.min_size else 60}),
        "other_range": (eight_bit.astype(np.int16) * 8 - 100, {"value_range": (-100, 1940)}),
    }
    if not MODELS[name].get("ignore_brightness"):
        calls["rejecting"] = (image, {"reject_unknown": True})
    for call, (pixels, options) in calls.items():
        yield call, model.predict(pixels, confidence=True, **options)
