"""Generated cases. A generator draws one from a list of textures and a seeded `rng`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from datasets import Case

from texseg import synth

CASES_PER_FIGURE = 24

Textures = Sequence[np.ndarray]
Generator = Callable[[Textures, np.random.Generator], tuple[np.ndarray, np.ndarray]]


def generate(generator: Generator, textures: Textures, seed: int) -> Iterator[Case]:
    """Yield the cases of one figure."""
    for index in range(CASES_PER_FIGURE):
        image, truth = generator(textures, np.random.default_rng([seed, index]))
        yield Case(f"{generator.__name__}{index}", image, truth.astype(np.uint8))


def _fill(layout: np.ndarray, textures: Textures, rng: np.random.Generator):
    """Fill a layout with random crops of different textures."""
    crops = []
    for index in rng.permutation(len(textures))[: layout.max()]:
        y, x = rng.integers(np.subtract(textures[index].shape[:2], layout.shape) + 1)
        crops.append(textures[index][y:, x:])
    return synth.mosaic(layout, crops), layout


def _squares(side: int, square: int) -> np.ndarray:
    return np.indices((side, side)) // square


def one_texture(textures, rng):
    """Draw a 512 px crop of one texture."""
    return _fill(np.ones((512, 512), int), textures, rng)


def checker(textures, rng):
    """Draw two textures in 64 px squares."""
    return _fill(_squares(512, 64).sum(axis=0) % 2 + 1, textures, rng)


def spots(textures, rng):
    """Draw 36 spots of one texture, 48 px across, on another."""
    grid = (np.indices((6, 6)).reshape(2, -1).T + 0.5) * 512 / 6
    layout = synth.blob_layout(512, grid + rng.uniform(-8, 8, grid.shape), 24)
    return _fill(np.minimum(layout, 2), textures, rng)


def four_small(textures, rng):
    """Draw four textures in 128 px."""
    return _fill(synth.voronoi_layout(128, 4, rng=rng), textures, rng)


def sixteen(textures, rng):
    """Draw 16 textures in 512 px. A shorter list is doubled by turning each texture."""
    if len(textures) < 16:
        textures = [*textures, *(255 - np.rot90(texture) for texture in textures)]
    return _fill(synth.voronoi_layout(512, 16, rng=rng), textures, rng)


def gaussian_fields(textures, rng):
    """Draw two white Gaussian fields in 256 px, at a signal-to-noise ratio from 0.5 to 4."""
    layout = synth.split_layout(256, rng=rng)
    std = 10 / rng.choice([0.5, 0.6, 1, 2, 4])
    return synth.gaussian_fields(layout, [135, 145], std, rng=rng), layout


def flat_shapes(textures, rng):
    """Draw one to three noise-free discs and boxes on a flat ground."""
    layout = np.ones((256, 256), int)
    rows, columns = np.indices(layout.shape)
    for index, (y, x) in enumerate(rng.permutation([(64, 64), (64, 192), (192, 128)])):
        reach, power = rng.uniform(24, 56), rng.choice([2, 30])
        inside = (abs(rows - y) / reach) ** power + (abs(columns - x) / reach) ** power < 1
        layout[inside] = index + 2
        if rng.random() < 0.4:
            break
    return rng.permutation(np.arange(20, 256, 45, dtype=np.uint8))[layout - 1], layout


def small_patch(textures, rng):
    """Draw a 48 px square in a 512 px field whose mean or contrast it clearly does not share."""
    layout = np.ones((512, 512), int)
    y, x = rng.integers(32, 432, 2)
    layout[y : y + 48, x : x + 48] = 2
    while True:
        image, _ = _fill(layout, textures, rng)
        field, patch = image[layout == 1], image[layout == 2]
        contrast = abs(np.log2(patch.std() / field.std()))
        if abs(patch.mean() - field.mean()) > field.std() or contrast > 1:
            return image, layout


def curved_mosaic(textures, rng):
    """Draw two to five textures in 256 px, with wavy boundaries."""
    layout = synth.voronoi_layout(256, int(rng.integers(2, 6)), spread=4, rng=rng)
    return _fill(layout, textures, rng)
