"""Generated specimens: images with true classes, like those that users mark.

A `Specimen` is a recipe: a ground of broad regions, and features laid over it, such as particles,
cracks and rims. Each part has a material, and a class may hold several materials. Images drawn
from one recipe are alike as the images in one folder are, so they serve for fitting and predicting.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks import datasets

type Rng = np.random.Generator
type Shape = tuple[int, int]
type Pattern = Callable[[Rng, Shape], np.ndarray]


def between(rng: Rng, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: Rng, **weights: float) -> str:
    """Draw one of the keywords, with a chance in proportion to its value."""
    return rng.choice(list(weights), p=np.divide(list(weights.values()), sum(weights.values())))


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


def smooth_noise(rng: Rng, shape: Shape, sigma: float) -> np.ndarray:
    """Draw a Gaussian random field of unit variance, correlated over `sigma` pixels."""
    step = max(sigma / 1.5, 1.0)
    small = rng.standard_normal([int(n / step) + 8 for n in shape], np.float32)
    small = blur(small, sigma / step)
    small /= small.std()
    move = np.array([[step, 0, -3 * step], [0, step, -3 * step]])
    return cv2.warpAffine(small, move, shape[::-1], flags=cv2.INTER_LINEAR)


def warp(rng: Rng, ids: np.ndarray, sigma: float, distance: float) -> np.ndarray:
    y, x = np.indices(ids.shape, np.float32)
    x += distance * smooth_noise(rng, ids.shape, sigma)
    y += distance * smooth_noise(rng, ids.shape, sigma)
    return cv2.remap(ids, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def grains(rng: Rng, shape: Shape, count: int) -> np.ndarray:
    """Number the Voronoi cells of random points, from 1."""
    empty = np.ones(shape, np.uint8)
    empty[rng.integers(0, shape[0], count), rng.integers(0, shape[1], count)] = 0
    return cv2.distanceTransformWithLabels(empty, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]


def near(inside: np.ndarray, distance: float) -> np.ndarray:
    return cv2.distanceTransform((~inside).astype(np.uint8), cv2.DIST_L2, 3) <= distance


def edges(ids: np.ndarray) -> np.ndarray:
    return (np.diff(ids, axis=0, append=ids[-1:]) != 0) | (np.diff(ids, append=ids[:, -1:]) != 0)


def ground(rng: Rng, count: int, mosaic: bool) -> Pattern:
    """Choose how `count` broad materials share an image: as patches, grains, phases or layers."""
    kind = pick(rng, patches=3.5 + 12 * mosaic, grains=2, phases=3.3, layers=1.2)
    kind = "patches" if count > 5 else kind
    size, rough, wiggle = (
        between(rng, 3 + 15 * mosaic, 60),
        between(rng, 6, 60),
        rng.uniform(-0.1, 0.3),
    )
    bias = rng.normal(0, 0.5, count)

    def draw(rng: Rng, shape: Shape) -> np.ndarray:
        if count == 1:
            return np.zeros(shape, np.uint8)
        if kind == "phases":
            fields = [
                smooth_noise(rng, shape, size) + 0.2 * smooth_noise(rng, shape, size / 3) + offset
                for offset in bias
            ]
            return np.argmax(fields, 0).astype(np.uint8)
        if kind == "layers":
            depth = np.indices(shape)[0] / shape[0] + 0.04 * smooth_noise(rng, shape, 40)
            ids = np.digitize(depth, np.sort(rng.uniform(0.1, 0.9, count - 1))).astype(np.uint8)
        else:
            more = 0 if kind == "patches" else int(shape[0] * shape[1] / (6 * size) ** 2)
            owners = np.r_[:count, rng.choice(count, more, p=np.exp(bias) / np.exp(bias).sum())]
            ids = rng.permutation(owners).astype(np.uint8)[grains(rng, shape, count + more) - 1]
        return warp(rng, ids, rough, rough * wiggle) if wiggle > 0 else ids

    return draw


def inclusions(rng: Rng) -> Pattern:
    """Choose a kind of feature to lay over the ground. The pattern is True on it."""
    kind = pick(rng, particles=27, blobs=20, walls=13, cracks=15, laths=7, flaws=18)
    share, radius, width = between(rng, 0.01, 0.45), between(rng, 2, 45), between(rng, 0.8, 14)
    stretch, variety, rough = between(rng, 1, 3), rng.uniform(0.05, 0.5), rng.uniform(0, 0.25)

    def draw(rng: Rng, shape: Shape) -> np.ndarray:
        canvas, area = np.zeros(shape, np.uint8), shape[0] * shape[1]

        def anywhere() -> np.ndarray:
            return rng.uniform(0, shape[::-1])

        if kind == "blobs":
            field = smooth_noise(rng, shape, radius * 0.7)
            field += rough * 2 * smooth_noise(rng, shape, radius * 0.2)
            return field > np.quantile(field[::4, ::4], 1 - share)
        if kind in ("particles", "flaws"):
            size = radius if kind == "particles" else 6 + 1.5 * radius
            count = (
                2 + share * area / (np.pi * size**2) if kind == "particles" else rng.integers(1, 3)
            )
            for _ in range(min(int(count), 1500)):
                diameter = 2 * size * np.exp(variety * rng.normal())
                axes = diameter * stretch**0.5, diameter / stretch**0.5
                cv2.ellipse(canvas, (tuple(anywhere()), axes, rng.uniform(0, 180)), 1, -1)
            return warp(rng, canvas, 1 + size / 2, rough * size) > 0
        if kind == "walls":
            cells = grains(rng, shape, 2 + int(area / (12 + 3 * radius + 5 * width) ** 2))
            canvas[near(edges(cells), max(width / 2 - 0.5, 0))] = 1
        else:
            centre, heading = anywhere(), rng.uniform(0, np.pi)
            for _ in range(1 + int(share * (25 if kind == "cracks" else 80) * rng.uniform(0.5, 1))):
                if kind == "cracks":
                    turns = rng.uniform(0, 7) + np.cumsum(rng.normal(0, rough, rng.integers(6, 60)))
                    start = anywhere()
                else:
                    turns = np.full(rng.integers(6, 25), heading + rng.normal(0, 0.05))
                    start = centre + rng.normal(0, 60, 2)
                path = start + np.cumsum(8 * np.c_[np.cos(turns), np.sin(turns)], 0)
                thickness = max(round(width * np.exp(variety * rng.normal())), 1)
                cv2.polylines(canvas, [path.astype(np.int32)], False, 1, thickness)
        return warp(rng, canvas, 15, 12 * rough) > 0

    return draw


def _standardised(picture: np.ndarray) -> np.ndarray:
    picture = np.broadcast_to(np.atleast_3d(picture), (*picture.shape[:2], 3)).astype(np.float32)
    return (picture - picture.mean((0, 1))) / picture.mean(2).std()


def read_tiles(data: Path) -> list[np.ndarray]:
    """Read the photographs of textures, standardised. Those that are listed often are drawn so."""
    tiles = [_standardised(tile) for tile in datasets.materials(data)]
    # These are few but large, so unlike the tiles they do not repeat within an image.
    large = [
        _standardised(picture)
        for name in ("brodatz", "vistex")
        for picture in datasets.textures(data, name, "tuning")
    ]
    return tiles + large * max(len(tiles) // (2 * len(large)), 1)


def texture(rng: Rng, tiles: list[np.ndarray], mosaic: bool) -> Pattern:
    """Choose a texture of about zero mean and unit variance, as (H, W, 3)."""
    kind = pick(rng, photograph=(2 + 6 * mosaic) * bool(tiles), noise=1, spots=1)
    tile = tiles[rng.integers(len(tiles))] if tiles else None
    zoom, angle, grain = between(rng, 0.8, 3), rng.uniform(0, 360), between(rng, 0.5, 5)
    tint = (1 + rng.normal(0, 0.2, 3)).astype(np.float32)
    level, sign, ridges = rng.uniform(0, 1.8), rng.choice([-1, 1]), rng.random() < 0.3

    def draw(rng: Rng, shape: Shape) -> np.ndarray:
        if kind == "photograph":
            small = len(tile) == datasets.TILE
            move = cv2.getRotationMatrix2D(
                tuple(rng.uniform(0, len(tile), 2)), angle, zoom if small else zoom**0.5 - 0.2
            )
            return cv2.warpAffine(
                tile, move, shape[::-1], borderMode=cv2.BORDER_WRAP if small else cv2.BORDER_REFLECT
            )
        if kind == "noise":
            field = smooth_noise(rng, shape, grain / 2) + level * smooth_noise(
                rng, shape, 2 * grain
            )
        else:
            field = smooth_noise(rng, shape, 1 + grain)
            field = sign * np.tanh(4 * ((0.3 - abs(field)) if ridges else field - level))
        return ((field - field.mean()) / (field.std() + 1e-6))[..., None].astype(np.float32) * tint

    return draw


@dataclass(frozen=True)
class Material:
    colour: np.ndarray
    contrast: float
    texture: Pattern
    label: int


@dataclass(frozen=True)
class Overlay:
    pattern: Pattern
    material: int
    host: int | None  # the one material that it lies in, if any
    patchy: bool  # whether it lies in only a part of the image
    rim: int | None = None  # the material of a rim about it
    rim_width: float = 0


class Specimen:
    """A random recipe for images. `tiles` come from `read_tiles`, and may be none."""

    def __init__(self, rng: Rng, tiles: list[np.ndarray]) -> None:
        self.coloured = rng.random() < 0.45
        self.mosaic = mosaic = rng.random() < 0.25
        broad = rng.choice([2, 2, 2, 3, 3, 4, 5, 6, 8, 11] if mosaic else [1, 1, 2, 2, 3, 4])
        self.broad = broad
        self.ground = ground(rng, broad, mosaic)
        self.materials: list[Material] = []
        contrast = between(rng, 0.3, 2.5) if mosaic else between(rng, 0.05, 1.5)
        saturation = between(rng, 0.05, 0.7)

        def add(label: int | None = None, like: int | None = None) -> int:
            """Add a material: of a new class by default, and perhaps nearly like another one."""
            colour = (rng.normal() + saturation * rng.normal(size=3)).astype(np.float32)
            strength, pattern = contrast * np.exp(0.6 * rng.normal()), texture(rng, tiles, mosaic)
            if like is not None:
                other, gap = self.materials[like], between(rng, 0.05, 0.6)
                colour = other.colour + gap * colour
                strength = other.contrast * np.exp(gap * rng.normal())
                pattern = other.texture if rng.random() < 0.6 and not mosaic else pattern
            new = 1 + max((material.label for material in self.materials), default=0)
            self.materials.append(Material(colour, strength, pattern, label or new))
            return len(self.materials) - 1

        def earlier(chance: float) -> int | None:
            return (
                rng.integers(len(self.materials))
                if self.materials and rng.random() < chance
                else None
            )

        for index in range(broad):
            shared = earlier(0.3 * (index > 1 and not mosaic))
            add(None if shared is None else self.materials[shared].label, earlier(0.3))
        self.overlays = []
        for _ in range(0 if mosaic else rng.choice([1, 1, 2, 2, 3])):
            host = rng.integers(broad) if broad > 1 and rng.random() < 0.6 else None
            material, rim = add(like=earlier(0.3)), None
            if rng.random() < 0.25:
                rim = add(self.materials[material].label if rng.random() < 0.6 else None)
            self.overlays.append(
                Overlay(
                    inclusions(rng), material, host, rng.random() < 0.25, rim, between(rng, 1.5, 14)
                )
            )
        # Clutter belongs to the class that it lies in, though it may look like another.
        for _ in range(rng.choice([0, 0, 1, 2] if mosaic else [0, 0, 1, 1, 2, 3])):
            host = rng.integers(len(self.materials)) if rng.random() < 0.3 else rng.integers(broad)
            material = add(self.materials[host].label, earlier(0.5))
            self.overlays.append(Overlay(inclusions(rng), material, host, rng.random() < 0.4))
        self.softness = 0 if rng.random() < (0.6 if mosaic else 0.25) else between(rng, 0.5, 3)
        self.focus, self.noise = between(rng, 0.2, 1.6), between(rng, 0.02, 0.2 if mosaic else 0.6)
        self.shading, self.drift = between(rng, 0.02, 0.6), between(rng, 0.01, 0.4)
        self.glow = rng.normal(0, 1.5) * (rng.random() < 0.25 and not mosaic)
        self.tremor = between(rng, 0.3, 3) * (rng.random() < 0.4 and not mosaic)
        self.unsteadiness = rng.choice([0.02, 0.25, 0.7], p=[0.4, 0.35, 0.25])

    def layout(self, rng: Rng, shape: Shape, only: int | None) -> np.ndarray:
        """Draw which material lies at each pixel."""
        ids = self.ground(rng, shape) if only is None else np.full(shape, only, np.uint8)
        for overlay in self.overlays:
            inside = overlay.pattern(rng, shape)
            if overlay.host is not None:
                inside &= ids == overlay.host
            if overlay.patchy:
                inside &= smooth_noise(rng, shape, 60) > 0.2
            if overlay.rim is not None:
                ids[near(inside, overlay.rim_width)] = overlay.rim
            ids[inside] = overlay.material
        return ids

    def draw(
        self, rng: Rng, shape: Shape, only: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw an 8-bit image and its classes, from 1. `only` is a ground to use alone."""
        ids, bands = self.layout(rng, shape, only), 3 if self.coloured else 1
        image = np.zeros((*shape, bands), np.float32)

        def slow(sigma: float) -> np.ndarray:
            return smooth_noise(rng, shape, sigma)[..., None]

        def unsteady(size: float) -> float:
            """Draw what differs from one image of a folder to the next."""
            return float(size * self.unsteadiness * rng.normal())

        for index in np.flatnonzero(np.bincount(ids.ravel())):
            material, cover = self.materials[index], (ids == index).astype(np.float32)
            cover = blur(cover, self.softness) if self.softness else cover
            contrast = np.float32(material.contrast) * np.exp(
                self.drift * slow(between(rng, 15, 80))
            )
            colour = material.colour + unsteady(0.3) + np.float32([unsteady(0.1) for _ in range(3)])
            fill = material.texture(rng, shape)[..., :bands] * contrast + colour[:bands]
            image += cover[..., None] * (fill + self.drift * slow(between(rng, 15, 80)))
        if self.glow:
            image += self.glow * blur(edges(ids).astype(np.float32), 1.5)[..., None]
        image = np.atleast_3d(blur(image, self.focus * np.exp(unsteady(0.3))))
        image += self.shading * slow(120) + float(self.noise * np.exp(unsteady(0.4))) * slow(0.5)
        spread = np.sqrt(1 + np.mean([material.contrast**2 for material in self.materials]))
        image = 120 + unsteady(36) + float(36 / spread * np.exp(unsteady(0.5))) * image
        truth = np.array([material.label for material in self.materials], np.uint8)[ids]
        if self.tremor:  # A person's outlines are a little off.
            truth = warp(rng, truth, 8, self.tremor)
        return image.clip(0, 255).astype(np.uint8), truth
