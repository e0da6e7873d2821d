"""Generated images that stand in for your own. Each function also returns the truth."""

from pathlib import Path

import numpy as np
import rasterio
import tifffile
from scipy import ndimage

from texseg import io, synth


def strokes(truth: np.ndarray, step: int = 40) -> np.ndarray:
    """Mark some rows of each class, clear of its borders, as a person would."""
    is_inside = ndimage.minimum_filter(truth, 7) == ndimage.maximum_filter(truth, 7)
    is_marked = np.arange(truth.shape[-2])[:, None] % step < 3
    return np.where(is_inside & is_marked, truth, 0).astype(np.uint8)


def steel(folder: Path) -> dict[str, float]:
    """Write micrographs of steel, and strokes on two. Return the share of pearlite in each."""
    for name in ("scans", "strokes"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    rng, shares = np.random.default_rng(0), {}
    for number, share in enumerate([0.45, 0.15, 0.3, 0.6], 1):
        field = synth.impulse_texture(320, width=45, rng=rng)
        truth = 1 + (field > np.quantile(field, 1 - share))
        ferrite = synth.impulse_texture(320, width=5, mean=140, std=12, rng=rng)
        pearlite = synth.impulse_texture(320, width=2, eccentricity=5, direction=40, rng=rng)
        image = _as_bytes(synth.mosaic(truth, [ferrite, pearlite]))
        io.write_image(folder / f"scans/{number}.png", image, overwrite=True)
        shares[f"{number}.png"] = share
        if number <= 2:
            io.write_labels(folder / f"strokes/{number}.png", strokes(truth), overwrite=True)
    return shares


def landscape(folder: Path) -> np.ndarray:
    """Write scene.tif, with four bands and 10 m pixels in UTM, and strokes on it."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = synth.voronoi_layout(384, 3, n_regions=14, spread=4, rng=1)
    spectra = [[400, 500, 300, 200], [400, 700, 500, 2900], [500, 800, 700, 2700]]
    bands = synth.gaussian_fields(truth, spectra, [15, 150, 40], rng=1).clip(0).astype(np.uint16)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_200_000)}
    layout = {"dtype": "uint16", "photometric": "minisblack"}
    with rasterio.open(folder / "scene.tif", "w", "GTiff", 384, 384, 4, **layout, **place) as file:
        file.write(np.moveaxis(bands, -1, 0))
    io.write_labels(folder / "strokes.png", strokes(truth), overwrite=True)
    return truth


def brushed_metal(seed: int, dents: tuple[tuple[int, int], ...] = ()) -> np.ndarray:
    """Return a surface with a rough patch at each (y, x) of `dents`."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((256, 256))
    image = synth.impulse_texture(256, width=3, eccentricity=6, std=20, rng=rng)
    rough = synth.impulse_texture(256, width=2, std=30, rng=rng)
    for row, column in dents:
        image = np.where(np.hypot(y - row, x - column) < 14, rough, image)
    return _as_bytes(image)


def porous_rock() -> tuple[np.ndarray, np.ndarray]:
    """Return a volume whose slices are two pixels apart, and its truth: 1 for rock, 2 for pores."""
    z, y, x = np.indices((32, 128, 128))
    pores = [(16, 30, 32, 22), (10, 92, 40, 15), (20, 40, 96, 12), (30, 96, 100, 18)]
    inside = [(2 * (z - c)) ** 2 + (y - b) ** 2 + (x - a) ** 2 < r**2 for c, b, a, r in pores]
    truth = 1 + np.any(inside, axis=0)
    noise = np.random.default_rng(0).normal(size=truth.shape)
    return _as_bytes(np.where(truth == 1, 130 + 30 * noise, 100 + 10 * noise)), truth


def _as_bytes(image: np.ndarray) -> np.ndarray:
    return image.clip(0, 255).astype(np.uint8)


def write_samples(folder: Path) -> None:
    """Write the sample files that the manual's examples work on."""
    steel(folder)
    landscape(folder)
    volume, truth = porous_rock()
    marks = strokes(truth, 12) * (np.arange(len(truth)) % 6 == 4)[:, None, None]
    images = {f"good/{n}.png": brushed_metal(n) for n in range(4)}
    images["parts/sound.png"] = brushed_metal(4)
    images["parts/dented.png"] = brushed_metal(5, ((60, 180),))
    for name, image in images.items():
        (folder / name).parent.mkdir(exist_ok=True)
        io.write_image(folder / name, image, overwrite=True)
    for name, stack in (("rock.tif", volume), ("rock_strokes.tif", marks)):
        tifffile.imwrite(folder / name, stack, photometric="minisblack")


if __name__ == "__main__":
    write_samples(Path("out/samples"))
