"""The models in data/format2, and the calls whose results are pinned for them.

Run as a script, this writes those files. They stand for the models that users have saved, so it
only adds a model that is missing. `--all` is for a format that is not yet released.
"""

import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
from pinned import as_dtype, box_sum, holes, noise, scene

import texseg
from texseg import io

FOLDER = Path(__file__).parent / "data" / "format2"
SHAPE, DEPTH = (139, 181), 5
VOXEL = (1.5, 1.0, 1.0)


def mosaic(bands, key, hard=False):
    return scene(SHAPE, bands, key, sites=9, hard=hard)


def alloy(key, hard=False):
    """Return bright particles in a matrix. In a hard one they fade from left to right."""
    contrast = 90 - hard * np.arange(SHAPE[1]) * 70 // SHAPE[1]
    particles = box_sum(box_sum(noise(SHAPE, key), 5, 5), 3, 3) > 1200
    return (80 + contrast * particles + noise(SHAPE, key + 1) // 10).astype(np.uint8)


def volume(key, hard=False):
    """Return a stack in which the even classes change from slice to slice, and its classes."""
    image, classes = mosaic(1, key, hard)
    fresh = [np.where(classes % 2, 0, noise(SHAPE, key + z) // 5) for z in range(DEPTH)]
    return (image[..., 0] + np.array(fresh)).clip(0, 255).astype(np.uint8), classes


def strokes(classes):
    """Mark some rows, with ids that are not the classes' ranks."""
    return np.where(np.arange(SHAPE[0])[:, None] % 16 == 5, classes * 3, 0)


def fit_seeded():
    image, classes = mosaic(3, 1)
    return texseg.TextureSegmenter().fit(image, seeds=strokes(1 + classes // 3))


def fit_named():
    image, classes = mosaic(1, 2)
    options = {"smoothness": 3, "min_size": 30, "ignore_brightness": True}
    model = texseg.segment(as_dtype(image, "uint16"), seeds=strokes(classes), **options).model
    size = io.PixelSize(0.5, 0.25, "µm")
    return model.with_metadata(names={3: "pore", 9: "α"}, colours={6: "#ff8000"}, spacing=size)


def fit_bands():
    image, classes = mosaic(9, 3)
    seeds = strokes(1 + classes % 2)
    return texseg.segment(as_dtype(image, "float32"), channel_axis=-1, seeds=seeds).model


def fit_volume():
    stack, classes = volume(5)
    seeds = np.zeros(stack.shape, int)
    seeds[2] = strokes(1 + classes % 2)
    return texseg.segment(stack, spacing=VOXEL, seeds=seeds).model


def fit_one_class():
    return texseg.TextureSegmenter().fit(mosaic(1, 6)[0], seeds=1)


def block_features(image):
    """Return the mean and the roughness of blocks of 4 x 4 pixels. Both are exact."""
    grey = np.pad(np.atleast_3d(image)[..., 0].astype(int), [(0, -n % 4) for n in SHAPE], "edge")
    planes = np.stack([grey, np.abs(grey - np.roll(grey, 1, axis=1))], axis=-1)
    return planes.reshape(len(grey) // 4, 4, -1, 4, 2).sum(axis=(1, 3)) / 16


def fit_extra():
    image, classes = mosaic(1, 8)
    segmenter = texseg.TextureSegmenter(extra_features=block_features)
    return segmenter.segment(image, seeds=strokes(1 + classes // 3)).model


def load(name):
    extra_features = block_features if name == "extra" else None
    return texseg.load_model(FOLDER / f"{name}.model", extra_features=extra_features)


# How each model is made, and the sections that it has after the five that all have.
MODELS = {
    "found": (lambda: texseg.segment(mosaic(1, 4)[0], n_classes=3, max_classes=3).model, "NOVL"),
    "phases": (lambda: texseg.segment(alloy(7), n_classes=2).model, "PIXL NOVL"),
    "seeded": (fit_seeded, "PIXL NOVL"),
    "named": (fit_named, "PIXL NOVL meta"),
    "bands": (fit_bands, "PIXL NOVL"),
    "volume": (fit_volume, "PIXL NOVL DPTH meta"),
    "one_class": (fit_one_class, "NOVL"),
    "extra": (fit_extra, "PIXL NOVL XTRA"),
}


def crc32(values):
    return zlib.crc32(values.astype("<f4").tobytes())


def results(name, model):
    """Return the labels of each pinned call, and the checksums of its other maps."""
    if name == "volume":
        image = volume(100, hard=True)[0][..., None]
    elif name == "phases":
        image = alloy(100, hard=True)[..., None]
    else:
        image = as_dtype(mosaic(model.bands, 100, hard=True)[0], model.dtype)
    corrections = np.zeros(image.shape[:-1], int)
    corrections[..., 70, 20:160] = model.classes[-1]
    calls = {
        "plain": {"probabilities": True, "novelty": True},
        "masked": {"mask": np.broadcast_to(holes(SHAPE), corrections.shape), "min_size": 20},
        "corrected": {"seeds": corrections, "reject_unknown": True},
    }
    found = {}
    for call, options in calls.items():
        with warnings.catch_warnings(action="ignore", category=texseg.UnfamiliarImageWarning):
            result = model.predict(image, channel_axis=-1, confidence=True, **options)
        found[call] = result.labels
        for kind in ("confidence", "probabilities", "novelty"):
            if (values := getattr(result, kind)) is not None:
                found[f"{call}_{kind}_crc32"] = crc32(values)
    return found


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, (fit, _) in MODELS.items():
        path = FOLDER / f"{name}.model"
        if "--all" in sys.argv or not path.exists():
            fit().save(path)
            np.savez_compressed(path.with_suffix(".npz"), **results(name, load(name)))
            print(f"Wrote {path}")


if __name__ == "__main__":
    main()
