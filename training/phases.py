"""The network that chooses between regions and phases.

It learns by how much each clustering of pixels beats the regions, in intersection over union. The
examples are those of the other networks, in which regions should win, and specimens and alloys.
"""

import numpy as np
lazy import torch
lazy from torch.nn import functional

from benchmarks.overlap import matched_iou
from training import specimens, weights
from training.examples import Examples
from training.images import Example
from training.patterns import perforated_sheet
from training.probe import PHASE_INPUTS, Phases, Probe
from training.run import Run
from training.specimens import Rng, Specimen, between, blur, smooth_noise
lazy from training.networks import Network, optimise

INPUTS, WIDTH, DILATIONS = PHASE_INPUTS, 32, (0,)
BATCH, STEPS = 256, 4000
INPUT_NOISE = 0.45  # of each input's deviation; real images are not quite like any example
GAINS = -0.3, 0.5  # past these the choice is plain, and the size of a gain does not matter
CARELESS_BIAS = 2.0  # added to each merge logit
MIN_SHARE = 0.015  # of the image: a rarer class is not expected


def alloy(rng: Rng, shape: tuple[int, int]) -> Example:
    """Draw two to four phases of nearly even tone, irregular and of any fineness."""
    count = rng.choice([2, 2, 2, 3, 3, 4])
    ids = np.zeros(shape, np.uint8)
    for label in range(1, count):
        ids[specimens.inclusions(rng)(rng, shape)] = label
    bands = rng.choice([1, 1, 1, 3])
    tones = rng.permutation(count)[:, None] + rng.normal(0, 0.1 + 0.1 * bands, (count, bands))
    grain = smooth_noise(rng, shape, between(rng, 0.5, 3)) * between(rng, 0.02, 0.4)
    image = tones[ids] + (grain * np.exp(rng.normal(0, 0.5, count))[ids])[..., None]
    if rng.random() < 0.3:
        image += rng.normal(1, 1.5) * blur(np.float32(specimens.edges(ids)), 1.5)[..., None]
    image = np.atleast_3d(blur(image.astype(np.float32), between(rng, 0.2, 2.5)))
    image += between(rng, 0.01, 0.2) * smooth_noise(rng, shape, 120)[..., None]
    image += between(rng, 0.03, 0.5) * rng.standard_normal(image.shape, np.float32)
    return image.squeeze(), ids + 1


def etched(rng: Rng, shape: tuple[int, int]) -> Example:
    """Draw precipitates in relief, whose rims glow, perhaps with finer ones between them."""
    size, share = between(rng, 4, 22), rng.uniform(0.25, 0.7)
    if size < 11 or rng.random() < 0.4:  # Small cells within walls would be one texture.
        field = smooth_noise(rng, shape, size)
        field += rng.uniform(0, 0.6) * smooth_noise(rng, shape, size / 2.5)
    else:
        cells = specimens.grains(rng, shape, int(np.prod(shape) / (3.5 * size) ** 2) + 2)
        walls = specimens.edges(specimens.warp(rng, np.float32(cells), size / 2, size / 4))
        field = -blur(np.float32(walls), size / 3)
    inside = field > np.quantile(field[::3, ::3], 1 - share)
    ids = np.uint8(inside)
    if rng.random() < 0.4:
        specks = smooth_noise(rng, shape, max(size / 6, 1.2)) > rng.uniform(0.9, 1.8)
        ids[specks & ~specimens.near(inside, size / 3)] = 2
    cover, width = np.float32(ids > 0), between(rng, 1.5, 3 + size / 3)
    rim = blur(cover, width) - cover
    image = rng.uniform(0, 7) * rim.clip(0) + rng.uniform(0, 2) * rim.clip(None, 0) - cover
    image = blur(image * rng.choice([1, 1, -1]), between(rng, 0.6, 3))
    image += between(rng, 0.02, 0.25) * smooth_noise(rng, shape, between(rng, 15, 100))
    image += between(rng, 0.01, 0.35) * smooth_noise(rng, shape, between(rng, 0.3, 1.2))
    return image.astype(np.float32), ids + 1


def tissue(rng: Rng, shape: tuple[int, int], tiles: list[np.ndarray]) -> Example:
    """Draw nested parts, such as nuclei in cells on a ground, whose tones overlap and drift.

    Half are as in fluorescence: dark and quiet outside, and noisier where they are brighter.
    """
    ids = np.zeros(shape, np.uint8)
    if rng.random() < 0.6:
        ids[smooth_noise(rng, shape, between(rng, 20, 90)) > rng.normal(-0.2, 0.4)] = 1
    host = ids.max()
    for _ in range(rng.integers(1, 3)):
        ids[specimens.inclusions(rng)(rng, shape) & (ids == host)] = ids.max() + 1
    if host and rng.random() < 0.4:
        ids[specimens.near(ids == 0, between(rng, 4, 25)) & (ids > 0)] = ids.max() + 1
    count, bands, glowing = int(ids.max()) + 1, rng.choice([1, 3]), rng.random() < 0.5
    ranks = np.r_[0, 1 + rng.permutation(count - 1)] if glowing else rng.permutation(count)
    tones = ranks[:, None] + rng.normal(0, 0.15 * bands, (count, bands))
    image, roughness = np.zeros((*shape, bands), np.float32), between(rng, 0.15, 0.8)
    for label, tone in enumerate(tones):
        grain = specimens.texture(rng, tiles, False)(rng, shape)[..., :bands]
        grain = roughness * (grain + 0.5 * smooth_noise(rng, shape, between(rng, 6, 50))[..., None])
        np.copyto(
            image, tone + grain * np.exp(rng.normal(0, 0.4)), "unsafe", (ids == label)[..., None]
        )
    image = np.atleast_3d(blur(image, between(rng, 0.5, 3)))
    noise = between(rng, 0.03, 0.4) * rng.standard_normal(image.shape, np.float32)
    image = np.exp(rng.uniform(0.5, 1.3) * (image + noise)) if glowing else image + noise
    return image.squeeze(), specimens.warp(rng, ids, 8, between(rng, 0.3, 3)) + 1


def draw(examples: Examples, tiles: list[np.ndarray], seed: int) -> Example:
    """Make the example of this seed."""
    rng = np.random.default_rng([6, seed])
    shape = tuple(rng.integers(220, 480, 2))
    match specimens.pick(rng, regions=4, texture=3, specimen=2, alloy=1.2, etched=0.8, tissue=2):
        case "regions":
            return examples.draw(seed)
        case "texture" if seed % 6 == 0:
            return perforated_sheet(rng, shape[0])
        case "texture":
            return examples.draw_texture(seed)
        case "specimen":
            return Specimen(rng, tiles).draw(rng, shape)
        case "etched":
            return etched(rng, shape)
        case "tissue":
            return tissue(rng, shape, tiles)
    return alloy(rng, shape)


def collect(probe: Probe, example: Example) -> list[np.ndarray]:
    """Return rows of a candidate's inputs and its gain, with the count of classes and without."""
    image, truth = example
    shares = np.bincount(truth.ravel()) / np.count_nonzero(truth)
    expected = np.where(shares[truth] < MIN_SHARE, 0, truth)
    rows = []
    for count in {0, np.count_nonzero(shares[1:] >= MIN_SHARE)} - {1}:
        seen: list[Phases] = []
        regions = probe.run(
            (image, truth),
            scale=0,
            n_classes=count,
            borders=True,
            on_phases=lambda phases, seen=seen: seen.append(Phases(*map(np.copy, phases))),
        )
        if not seen or not expected[places := tuple(seen[0].places)].any():
            return rows
        baseline = matched_iou(regions[places], expected[places])
        for phases in seen:
            gain = matched_iou(phases.labels, expected[places]) - baseline
            rows.append(np.append(phases.inputs, gain).astype(np.float32))
    return rows


def fit(rows: np.ndarray, steps: int, seed: int) -> np.ndarray:
    """Train on rows from `collect`."""
    torch.manual_seed(seed)
    network, table = Network(rows[:, :INPUTS], WIDTH, DILATIONS, 1), torch.from_numpy(rows)
    noise = INPUT_NOISE * table[:, :INPUTS].std(0)

    def loss() -> torch.Tensor:
        batch = table[torch.randint(len(table), (BATCH,))]
        gains = network(batch[:, :INPUTS] + noise * torch.randn(BATCH, INPUTS))[:, 0]
        return functional.mse_loss(gains, batch[:, INPUTS].clamp(*GAINS))

    optimise(network, loss, steps, 4e-3)
    return network.flatten()


def train(run: Run) -> np.ndarray:
    examples, tiles = Examples(run.data), specimens.read_tiles(run.data)
    # Merging misses more in real images than in generated ones, so at times it is made careless.
    careless = run.latest("merges")
    careless[-weights.VECTOR] += CARELESS_BIAS
    probes = [run.probe(merges=careless), *[run.probe()] * 2]
    rows = [
        row
        for seed in run.seeds(200_000, 4000)
        for row in collect(probes[seed % 3], draw(examples, tiles, seed))
    ]
    return fit(np.array(rows), run.steps(STEPS), run.seed)
