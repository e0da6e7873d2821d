"""Public images with ground truth, read from the folder given as ``--data``.

docs/benchmarks.md says where to get each set and how the folder is laid out. Every set is
split in two. Constants and weights were chosen on the "tuning" part alone.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

Part = Literal["tuning", "held out", "all"]

# The mosaics of one Prague set share their textures, so whole sets are held out.
HELD_OUT_PRAGUE_SETS = ("tm03", "tm07", "tm13", "tm17")
UNEVEN_TEXTURES = ("D038",)
TILE = 128  # pixels along a texture in the sheets of materials


class Case(NamedTuple):
    """An image and its true classes, numbered from 1, with 0 where unlabelled."""

    name: str
    image: np.ndarray
    truth: np.ndarray

    @property
    def n_classes(self) -> int:
        """How many classes the truth holds."""
        return int(np.count_nonzero(np.bincount(self.truth.ravel())[1:]))


def read(path: Path) -> np.ndarray:
    """Read an 8-bit picture."""
    with Image.open(path) as picture:
        return np.asarray(picture)


def _select(paths: list[Path], part: Part) -> list[Path]:
    def held_out(index: int, path: Path) -> bool:
        if path.parent.name == "prague":
            return path.name.startswith(HELD_OUT_PRAGUE_SETS)
        return index % 3 == 1

    if not paths:
        raise SystemExit("The data folder lacks a set that this needs: see docs/benchmarks.md.")
    return [p for i, p in enumerate(paths) if part == "all" or held_out(i, p) != (part == "tuning")]


def labelled(data: Path, name: str, part: Part = "all") -> Iterator[Case]:
    """Yield the images of one set, such as "prague", "outex", "photos" or "steel"."""
    for path in _select(sorted((data / name).glob("*_truth.png")), part):
        stem = path.name.removesuffix("_truth.png")
        # The files count from 0 and mark unlabelled pixels with 255, which wraps to 0.
        yield Case(stem, read(path.with_name(f"{stem}.png")), read(path) + np.uint8(1))


def textures(data: Path, name: str, part: Part = "all") -> list[np.ndarray]:
    """Read the even single textures of "brodatz" or "vistex"."""
    paths = _select(sorted((data / "textures" / name).glob("*.png")), part)
    return [read(path) for path in paths if path.stem not in UNEVEN_TEXTURES]


def materials(data: Path, part: Part = "all") -> list[np.ndarray]:
    """Cut the tileable RGB textures out of the sheets. Whole sheets are held out."""
    tiles = []
    for path in _select(sorted((data / "materials").glob("*.webp")), part):
        sheet = read(path)[..., :3]
        for y in range(16, len(sheet) - TILE + 1, 176):
            for x in range(16, sheet.shape[1] - TILE + 1, 144):
                tile = sheet[y : y + TILE, x : x + TILE]
                # A texture that does not fill its cell leaves white margins.
                whole = all(edge.min() < 245 for edge in (*tile[[1, -2]], tile[:, 1], tile[:, -2]))
                if whole and tile.mean(2).std() > 4:
                    tiles.append(tile)
    return tiles


def is_even(tile: np.ndarray) -> bool:
    """Tell a tile of one texture from one with patches that are large enough to be classes."""
    tones = tile.mean(2)
    return ndimage.uniform_filter(tones, 36, mode="wrap").std() < 0.35 * tones.std()


def grey(case: Case) -> Case:
    """Turn an RGB case to grey."""
    return case._replace(image=(case.image @ np.array([299, 587, 114]) // 1000).astype(np.uint8))


def resized(case: Case, side: int) -> Case:
    """Resample a case to a square."""
    image = Image.fromarray(case.image).resize((side, side), Image.Resampling.BICUBIC)
    truth = Image.fromarray(case.truth).resize((side, side), Image.Resampling.NEAREST)
    return Case(case.name, np.asarray(image), np.asarray(truth))


def centroid_seeds(truth: np.ndarray) -> np.ndarray:
    """Mark a 9 x 9 square at each class's centroid."""
    seeds = np.zeros_like(truth)
    for label in np.unique(truth[truth > 0]):
        y, x = (round(at) for at in ndimage.center_of_mass(truth == label))
        seeds[max(y - 4, 0) : y + 5, max(x - 4, 0) : x + 5] = label
    return seeds


def strokes(truth: np.ndarray) -> np.ndarray:
    """Mark rows 32, 96, 160 ... wherever they lie more than 4 pixels inside a class."""
    seeds = np.zeros_like(truth)
    for label in np.unique(truth[truth > 0]):
        inside = ndimage.distance_transform_edt(truth == label) > 4
        seeds[32::64][inside[32::64]] = label
    return seeds
