"""Examples for the two networks of fusion (csrc/refine/fusion.c and reliability.c).

They come from generated specimens alone, so the images of every field are a fair test of them.
"""

from typing import NamedTuple

import numpy as np

from training import marking, specimens
from training.core import Core
from training.run import Run
lazy from training import fusion_networks

GATE_INPUTS, CUES = 12, 72
MARKED_SHAPES = [(512, 512), (384, 448), (256, 256), (320, 384), (128, 512), (384, 384)]
OTHER_SHAPES = [(256, 256), (256, 256), (320, 320), (128, 448)]  # smaller, as a fit takes longer
MAX_SAMPLES = 5  # images of one class each, to fit to
PLACES = 600  # of an example, beside those that each class gets however small it is
PLACES_PER_CLASS = 60
MARKED_EXAMPLES, OTHER_EXAMPLES, STEPS = 3500, 2000, 3000


class Example(NamedTuple):
    """What fusion is given at some pixels of an image, and what it should make of them."""

    inputs: np.ndarray  # (classes, places, GATE_INPUTS + 2), as fusion.c writes them
    cues: np.ndarray  # (classes, CUES)
    targets: np.ndarray  # (places,): a class from 0, or -1 for one that has no seeds
    weights: np.ndarray  # (places,): the share of the image that each stands for


def observe(
    core: Core,
    images: list[np.ndarray],
    seeds: list[np.ndarray],
    truth: np.ndarray,
    rng: specimens.Rng,
) -> Example | None:
    """Fit to the seeded images, and look at the last image, whose classes are `truth`."""
    ids = np.flatnonzero(np.bincount(np.ravel(seeds))[1:]) + 1
    labels = np.flatnonzero(np.bincount(truth.ravel())[1:]) + 1
    if len(ids) < 2 or not np.isin(labels, ids).any():
        return None
    chosen, weights = [], []
    for label in labels:
        pixels = np.flatnonzero(truth == label)
        count = PLACES_PER_CLASS + PLACES * len(pixels) // truth.size
        chosen += [rng.choice(pixels, count)]
        weights += [np.full(count, len(pixels) / count / truth.size, np.float32)]
    chosen = np.concatenate(chosen)
    places = np.stack(np.unravel_index(chosen, truth.shape), -1).astype(np.uintp, order="C")
    inputs = np.zeros((len(ids), len(places), GATE_INPUTS + 2), np.float32)
    cues = np.zeros((len(ids), CUES), np.float32)
    pixels = np.array([np.atleast_3d(image) for image in images], order="C")
    core.call(
        "probe_fusion",
        pixels,
        *pixels.shape,
        np.array(seeds, np.uint16),
        places,
        len(places),
        inputs,
        cues,
    )
    true = truth.ravel()[chosen]
    targets = np.where(np.isin(true, ids), np.searchsorted(ids, true), -1)
    return Example(inputs.astype(np.float16), cues, targets, np.concatenate(weights))


def generate(core: Core, tiles: list[np.ndarray], seed: int, *, marked: bool) -> Example | None:
    """Make the example of one seed: of a marked image, or of another from the same specimen."""
    rng = np.random.default_rng(seed)
    specimen = specimens.Specimen(rng, tiles)
    shape = tuple(rng.choice(MARKED_SHAPES if marked else OTHER_SHAPES))
    mark = marking.style(rng, mosaic=specimen.mosaic, for_others=not marked)
    if not marked and specimen.mosaic and specimen.broad <= MAX_SAMPLES and rng.random() < 0.3:
        drawn = [specimen.draw(rng, shape, only) for only in range(specimen.broad)]
        seeds = [truth for _, truth in drawn]
    else:
        drawn = [
            specimen.draw(rng, shape) for _ in range(1 if marked else rng.choice([1, 1, 2, 2, 3]))
        ]
        seeds = [mark(rng, truth) for _, truth in drawn]
    if not marked:
        # A model is also run on its own images, and on samples that are turned.
        new = drawn[0] if rng.random() < 0.15 else specimen.draw(rng, shape)
        turns = shape[0] == shape[1] and rng.random() < 0.15
        drawn.append(tuple(np.rot90(array, int(turns)) for array in new))
    return observe(core, [image for image, _ in drawn], seeds, drawn[-1][1], rng)


def train(run: Run, *, marked: bool) -> np.ndarray:
    """Train the fusion of marked images, or that of others."""
    core, tiles = run.core(), specimens.read_tiles(run.data)
    seeds = run.seeds(0, MARKED_EXAMPLES if marked else OTHER_EXAMPLES)
    made = (generate(core, tiles, seed, marked=marked) for seed in seeds)
    return fusion_networks.fit(
        [example for example in made if example], run.steps(STEPS), run.seed
    ).flatten()
