"""The experiments of the two papers, as generators for `cases.generate`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from cases import _fill
from datasets import Case, read
from PIL import Image

from texseg import synth

# The thesis names its Brodatz plates without numbers. These are the likely ones.
PLATES = {
    "cork": "D004",
    "grass": "D009",
    "sand": "D029",
    "water": "D038",
    "paper": "D057",
    "sea fan": "D087",
    "fibre": "D110",
    "bubbles": "D112",
}
FIGURE_6_14 = (
    "two synthetic",
    "three directions",
    "cork/sea fan",
    "grass/water",
    "paper/sea fan",
    "sand/fibre",
    "cork/bubbles",
    "fibre/water/cork",
)


def two_fields(rho: float):
    """Thesis section 4.2: means 135 and 145, at a signal-to-noise ratio."""

    def gaussian_pair(textures, rng):
        layout = synth.split_layout(256, rng=rng)
        return synth.gaussian_fields(layout, [135, 145], 10 / rho, rng=rng), layout

    return gaussian_pair


def three_fields(textures, rng):
    """Thesis section 6.2: fields that differ in mean, in variance, and in both."""
    layout = synth.sector_layout(256, 3, rng=rng)
    return synth.gaussian_fields(layout, [100, 100, 130], [20, 45, 20], rng=rng), layout


def figure_6_14(data: Path, name: str, seed: int, shrink: int, count: int = 24) -> Iterator[Case]:
    """Yield 128 px versions of one case of the figure, from plates reduced `shrink` times."""
    plates = [
        np.asarray(
            Image.fromarray(read(data / f"textures/brodatz/{PLATES[part]}.png")).reduce(shrink)
        )
        for part in name.split("/")
        if part in PLATES
    ]
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        textures = plates or _impulse_textures(name, rng)
        if name == "cork/bubbles":
            layout = synth.blob_layout(128, [(64, 64)], 38, spread=2, rng=rng)
        elif len(textures) == 2:
            layout = synth.split_layout(128, rng=rng)
        else:
            layout = synth.sector_layout(128, 3, rng=rng)
        yield Case(name, *_fill(layout, textures, rng))


def _impulse_textures(name: str, rng: np.random.Generator) -> list[np.ndarray]:
    if name == "two synthetic":
        return [synth.impulse_texture(128, width=width, rng=rng) for width in (3, 6)]
    return [
        synth.impulse_texture(128, width=3, eccentricity=4, direction=direction, rng=rng)
        for direction in (0, 45, 90)
    ]


def two_variances(textures, rng):
    """Liu's figure 1: equal means, and standard deviations of 10 and 40."""
    layout = synth.split_layout(128, spread=0)
    return synth.gaussian_fields(layout, [128, 128], [10, 40], rng=rng), layout


def even_mosaic(textures, rng):
    """Liu's figure 2: two to five textures in 256 px."""
    return _fill(synth.voronoi_layout(256, int(rng.integers(2, 6)), rng=rng), textures, rng)


def curved_pair(textures, rng):
    """Liu's figure 4: two textures in 256 px, parted by a wave 48 px high and 64 to 96 px long."""
    rows, columns = np.indices((256, 256))
    wave = 24 * np.sin(2 * np.pi * (rows / rng.uniform(64, 96) + rng.random()))
    return _fill(1 + (columns > 128 + wave), textures, rng)
