"""Random textures, and random changes to images, from which examples are made."""

import cv2
import numpy as np
from scipy import ndimage

from benchmarks import datasets
from training.specimens import blur, smooth_noise, warp

type Example = tuple[np.ndarray, np.ndarray]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def as_rgb(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 3 else cv2.merge([image] * 3)


def zoomed(image: np.ndarray, factor: float, *, nearest: bool = False) -> np.ndarray:
    smooth = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    how = cv2.INTER_NEAREST_EXACT if nearest else smooth
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=how)


def turned(image: np.ndarray, turn: int) -> np.ndarray:
    """Apply one of the square's eight symmetries."""
    return np.ascontiguousarray(np.rot90(image[::-1] if turn > 3 else image, turn))


def smooth_field(rng: np.random.Generator, shape: tuple[int, int], knots: int) -> np.ndarray:
    coarse = rng.standard_normal((knots, knots), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def largest_squares(cases: list[datasets.Case], least: int) -> list[np.ndarray]:
    """Cut the largest square out of each class, to serve as a texture."""
    squares = []
    for case in cases:
        for label in np.unique(case.truth):
            depth = ndimage.distance_transform_cdt(np.pad(case.truth == label, 1))[1:-1, 1:-1]
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            reach = depth[y, x] - 3
            if 2 * reach >= least:
                squares.append(case.image[y - reach : y + reach, x - reach : x + reach])
    return squares


def noise_texture(rng: np.random.Generator, side: int = 384) -> np.ndarray:
    """Make noise with a random spectrum, then bend its values into spots, veins or stripes."""
    v, u = np.ix_(np.fft.fftfreq(side), np.fft.rfftfreq(side))
    angle, stretch = rng.uniform(0, np.pi), rng.choice([1, 1, 1.5, 3, 6])
    along, across = u * np.cos(angle) + v * np.sin(angle), v * np.cos(angle) - u * np.sin(angle)
    radius, peak = np.hypot(along, stretch * across), log_uniform(rng, 0.04, 0.45)
    spectrum = [
        np.exp(-((radius / peak) ** 2)),
        np.exp(-(((radius - peak) / (peak * rng.uniform(0.1, 0.5))) ** 2)),
        (radius + peak / 3) ** -rng.uniform(0, 1.5),
        np.exp(-((abs(along) - peak) ** 2 + across**2) / log_uniform(rng, 0.002, 0.05) ** 2),
    ][rng.integers(4)]
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((side, side))) * spectrum)
    field /= field.std()
    field = [field, field, np.tanh(4 * (field - rng.uniform(0, 1.5))), abs(field)][rng.integers(4)]
    field = (field - field.mean()) / field.std() * rng.choice([-1, 1]) * rng.uniform(15, 50)
    return np.clip(field + 128, 0, 255).astype(np.uint8)


def random_grain(rng: np.random.Generator) -> dict:
    """Choose the settings of an impulse texture: fine or coarse, round or drawn out."""
    return {
        "rate": log_uniform(rng, 0.03, 0.5),
        "width": log_uniform(rng, 1, 9),
        "eccentricity": rng.choice([1, 2.5, 5]),
        "direction": rng.uniform(0, 180),
        "mean": 0,
        "std": 1,
    }


def smooth_texture(rng: np.random.Generator, side: int = 384) -> np.ndarray:
    """Make a nearly flat tone, like sky, water or an empty slide."""
    shape = (side, side)
    grain = cv2.GaussianBlur(
        rng.standard_normal(shape, np.float32), (0, 0), log_uniform(rng, 0.3, 4)
    )
    tone = rng.uniform(10, 245) + smooth_field(rng, shape, rng.integers(2, 8)) * rng.uniform(0, 6)
    return np.clip(tone + grain / grain.std() * rng.uniform(0, 3), 0, 255).astype(np.uint8)


def rotated(image: np.ndarray, degrees: float, how: int, border: int) -> np.ndarray:
    height, width = image.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(image, turn, (width, height), None, how, border)


def curved(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """Apply a random gamma, and perhaps take the negative."""
    table = np.uint8(255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.55, 1.8))
    return cv2.LUT(image, 255 - table if rng.random() < 0.35 else table)


def photographed(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """Show an 8-bit image as another camera would."""
    if image.ndim == 3 and rng.random() < 0.27:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    elif image.ndim == 3 and rng.random() < 0.6:
        mixture = np.eye(3)[rng.permutation(3)] + rng.normal(0, 0.2, (3, 3)) * rng.integers(2)
        image = cv2.transform(image, mixture + (1 - mixture.sum(axis=1, keepdims=True)) / 3)
    if rng.random() < 0.35:
        image = curved(rng, image)
    flaw = rng.random()
    if flaw < 0.06:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
        return cv2.imdecode(packed[1], cv2.IMREAD_UNCHANGED)
    if flaw < 0.14:
        return image + rng.standard_normal(image.shape, np.float32) * log_uniform(rng, 1, 12)
    if flaw < 0.22:
        return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.3))
    return image


def blemished(rng: np.random.Generator, example: Example) -> Example:
    """At times add hot pixels, a saturated spot, a fill or empty magnification."""
    (image, truth), flaw = example, rng.random()
    if flaw > 0.15:
        return example
    if flaw > 0.11:
        zoom = rng.uniform(1.5, 3)
        window = np.s_[: int(640 / zoom), : int(640 / zoom)]
        image = zoomed(image[window].astype(np.float32), zoom, nearest=rng.random() < 0.25)
        noise = rng.standard_normal(image.shape, np.float32) * image.std() * rng.uniform(0, 0.15)
        return image + noise, zoomed(truth[window], zoom, nearest=True)
    image, truth = image.astype(np.float32), truth.copy()
    wild = image.mean() + (image.std() + 1) * rng.choice([-1, 1, 1]) * log_uniform(rng, 3, 3000)
    if flaw > 0.06:
        image.flat[rng.integers(image.size, size=int(log_uniform(rng, 3, 150)))] = wild
        return image, truth
    inside = np.zeros_like(truth)
    if flaw > 0.02:
        centre = rng.integers(truth.shape[::-1])
        cv2.circle(inside, centre, int(rng.uniform(12, 45)), 1, -1)
    else:
        inside[:, : rng.integers(16, truth.shape[1] // 3)] = 1
    image[inside > 0], truth[inside > 0] = wild, truth.max() + 1
    return image, truth


def patchwork(rng: np.random.Generator, example: Example, side: int) -> Example:
    """Cut an example into windows, and shuffle them with gaps between, as in an atlas."""
    rows, columns = (length // side for length in example[1].shape)
    if rows * columns < 2:
        return example
    corners = np.indices((rows, columns)).reshape(2, -1).T * side
    image, truth = (whole[: rows * side, : columns * side].copy() for whole in example)
    for (y, x), (top, left) in zip(corners, rng.permutation(corners), strict=True):
        for to, source in zip((image, truth), example, strict=True):
            to[y : y + side, x : x + side] = source[top : top + side, left : left + side]
    truth[np.arange(len(truth)) % side >= side - 8] = 0
    truth[:, np.arange(truth.shape[1]) % side >= side - 8] = 0
    return image, truth


def shade(rng: np.random.Generator, example: Example) -> Example:
    """Cast a hard or a soft shadow, or a veil of light, across an example."""
    image, truth = example
    field = smooth_field(rng, truth.shape, rng.integers(2, 4))
    field = np.tanh(field * rng.choice([1, 100])).reshape(truth.shape + (1,) * (image.ndim - 2))
    if rng.random() < 0.3:
        return image + (field + 1) * image.std() * rng.uniform(0.5, 3), truth
    return image * np.exp(field * rng.uniform(0.1, 0.6)), truth


def add_lines(rng: np.random.Generator, example: Example) -> Example:
    """Draw a few thin lines of a new, smooth class."""
    image, truth = example[0].astype(np.float32), example[1].copy()
    lines = np.zeros_like(truth)
    for ends in rng.integers(truth.shape[::-1], size=(rng.integers(2, 7), 2, 2)):
        cv2.line(lines, *ends, 1, int(rng.integers(2, 10)))
    inside = (lines > 0) & (truth > 0)
    tone = image.mean() + image.std() * rng.choice([-1, 1]) * rng.uniform(0.5, 4)
    image[inside] = tone + rng.uniform(0, 1) * (image[::-1, ::-1][inside] - image.mean())
    truth[inside] = truth.max() + 1
    return image, truth


def add_flaw(rng: np.random.Generator, image: np.ndarray) -> Example:
    """Change the tone, contrast or sharpness of an 8-bit texture within a blot or a streak."""
    shape, deviation = image.shape[:2], image.std(axis=(0, 1)).mean() + 1
    blot = np.zeros(shape, np.uint8)
    width = log_uniform(rng, 45, 0.45 * min(shape))
    centre = rng.uniform(0.15, 0.85, 2) * shape[::-1]
    cv2.ellipse(blot, (centre, (width, width * log_uniform(rng, 1, 5)), rng.uniform(0, 180)), 1, -1)
    blot = warp(rng, blot, width / 4, width * rng.uniform(0, 0.12))
    changed, mean = image.astype(np.float32), image.mean(axis=(0, 1))
    changes = rng.permutation(4)[: rng.integers(1, 4)]
    if 0 in changes:
        changed = blur(changed, rng.uniform(1.2, 3))
    if 1 in changes:
        changed = mean + (changed - mean) * rng.uniform(0.35, 0.65)
    if 2 in changes:
        tint = rng.normal(1, 0.25, image.shape[2:])
        changed = changed + rng.choice([-1, 1]) * rng.uniform(0.8, 2) * deviation * tint
    if 3 in changes:
        grain = smooth_noise(rng, shape, log_uniform(rng, 0.5, 1.5)) * rng.uniform(0.5, 1)
        changed = (changed.T + deviation * grain.T).T
    share = blur(np.float32(blot), log_uniform(rng, 0.6, 5))
    return (image.T + (changed - image).T * share.T).T.clip(0, 255).astype(np.uint8, "C"), blot + 1
