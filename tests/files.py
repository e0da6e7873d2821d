"""Writing the tests' inputs, and reading what texseg wrote."""

import csv
from pathlib import Path

import rasterio
from PIL import Image

from texseg import io

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}


def save(name, pixels):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name)


def ids(name):
    return io.read_labels(name).ids


def read_table(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_geotiff(path, pixels, mask=None, **profile):
    """Write (H, W) or (bands, H, W) pixels, by default at PLACE."""
    bands = pixels.reshape(-1, *pixels.shape[-2:])
    profile = PLACE | {"dtype": bands.dtype} | profile
    with rasterio.open(path, "w", "GTiff", *bands.shape[::-1], **profile) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)


def contents():
    """Return all that the working folder holds."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
