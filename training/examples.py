"""Random labelled examples to fit on, made from the tuning part of the data alone.

Sizes, layouts and class counts are drawn at random, so that no weight can key on those of a
benchmark. An example is an image, and a truth with classes from 1 and 0 where masked.
"""

from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from benchmarks import datasets
from texseg import synth
from training.images import (
    Example,
    as_rgb,
    curved,
    largest_squares,
    log_uniform,
    noise_texture,
    photographed,
    random_grain,
    rotated,
    shade,
    smooth_field,
    smooth_texture,
    turned,
    zoomed,
)
from training.probe import CELL

# For each style of mosaic, the odds of Brodatz, VisTex, Prague, photo, noise and smooth textures.
BANK_WEIGHTS = np.array(
    [[1, 0, 0, 0, 0, 0], [4, 5, 6, 3, 2, 0], [3, 1, 2, 1, 3, 0], [1, 1, 2, 1, 1, 5]]
)
# Seeds from these on draw crowded mosaics, and grains that differ in direction.
FIRST_CROWDED_SEED, FIRST_TURNED_SEED = 500_000, 600_000
MAX_PIXELS = 900**2  # the cells of a larger example are halved


class Examples:
    """A seeded, endless source of examples, from all the material or from `half` 0 or 1 of it."""

    def __init__(self, data: Path, half: int | None = None) -> None:
        def share(items: list, together: int = 1) -> list:
            return [item for i, item in enumerate(items) if half in (None, i // together % 2)]

        self.sets = {
            name: share(list(datasets.labelled(data, name, "tuning")), 4 if name == "prague" else 1)
            for name in ("prague", "outex", "photos", "steel")
        }
        rng = np.random.default_rng(2 if half is None else half)
        self.banks = [
            share(datasets.textures(data, "brodatz", "tuning")),
            share(datasets.textures(data, "vistex", "tuning")),
            largest_squares(self.sets["prague"], 100),
            largest_squares(self.sets["photos"], 90),
            [noise_texture(rng) for _ in range(240)],
            [smooth_texture(rng) for _ in range(60)],
        ]

    def draw(self, seed: int) -> Example:
        """Make the example of this seed."""
        rng = np.random.default_rng([1, seed])
        makers = [self._prague, self._photo, self._other_real, self._composed, self._plain]
        image, truth = makers[rng.choice(5, p=[0.2, 0.21, 0.08, 0.4, 0.11])](rng)
        if image.dtype == np.uint8:
            image = photographed(rng, image)
        truth = truth.astype(np.uint8)
        if rng.random() < 0.04:
            field = smooth_field(rng, truth.shape, 4)
            truth[field > max(0.7, field.mean())] = 0
        if rng.random() < 0.08:
            # Gaps like those between the images of a fit.
            step = int(rng.integers(10, 30)) * 8
            truth[np.arange(len(truth)) % step >= step - 8] = 0
            truth[:, np.arange(truth.shape[1]) % step >= step - 8] = 0
        return np.ascontiguousarray(image), truth

    def draw_with_settings(self, seed: int, *, varied: bool) -> tuple[Example, dict]:
        """Make an example, and settings for the probe: at times without light, or on halved cells.

        Varied examples include large, subtle and shaded ones.
        """
        if seed >= FIRST_TURNED_SEED:
            example = self.draw_turned(seed)
        elif seed >= FIRST_CROWDED_SEED:
            example = self.draw_crowded(seed)
        elif varied and seed % 5 == 2:
            example = self.draw_subtle(seed)
        elif varied and seed % 33 == 3:
            example = self.draw_large(seed)
        else:
            example = self.draw(seed)
        if (unlit := seed % 16 == 0) and varied:
            example = shade(np.random.default_rng(seed), example)
        wanted = seed % 4 if seed >= FIRST_TURNED_SEED else (seed % 10 == 1) + (seed % 30 == 1)
        room = int(np.log2(min(example[1].shape) / (16 * CELL)))
        while example[1].size >> 2 * wanted > MAX_PIXELS:
            wanted += 1
        return example, {"ignore_brightness": unlit, "halvings": max(min(wanted, room), 0)}

    def draw_large(self, seed: int) -> Example:
        """Make a mosaic of one or two megapixels, whose cells must be reduced."""
        rng = np.random.default_rng([2, seed])
        layout = zoomed(
            self._layout(rng, (350, 350)).astype(np.uint8), rng.uniform(2.7, 4.2), nearest=True
        )
        return self._fill(rng, layout)

    def draw_crowded(self, seed: int) -> Example:
        """Make a mosaic of many small regions."""
        rng = np.random.default_rng([4, seed])
        shape = (int(rng.uniform(380, 600)),) * 2
        while (
            ndimage.morphological_gradient(layout := self._layout(rng, shape), 2)
            .astype(bool)
            .mean()
            < 0.012
        ):
            pass
        return self._fill(rng, layout)

    def draw_turned(self, seed: int) -> Example:
        """Make a large mosaic of grains that differ only in direction, some being mirror images.

        The embedding learned from textures continued by mirroring, and tells those apart poorly.
        """
        rng = np.random.default_rng([5, seed])
        side, classes = 8 * int(rng.uniform(50, 170)), int(rng.integers(2, 7))
        layout = synth.voronoi_layout(
            side // 4, classes, n_regions=int(rng.integers(classes, 30)), spread=2, rng=rng
        )
        layout = zoomed(layout.astype(np.uint8), 4, nearest=True)
        grain, slant = (
            random_grain(rng) | {"eccentricity": rng.uniform(2.5, 6)},
            rng.uniform(30, 60),
        )
        grains = [grain | {"direction": turn} for turn in (slant, -slant, 0, 90)]
        grains += [
            random_grain(rng) | {"eccentricity": 1, "width": width}
            for width in rng.uniform(1, 3) * np.array([1, 3])
        ]
        tiles = [
            np.tile(synth.impulse_texture(256, **each, rng=rng), (6, 6))
            for each in grains[:classes]
        ]
        image = synth.mosaic(layout, tiles)
        if rng.random() < 0.4:
            gaps = np.arange(side) % 136 >= 128
            layout[gaps], layout[:, gaps] = 0, 0
        return image[..., None] * rng.uniform(0.6, 1, rng.choice([1, 3])), layout

    def draw_subtle(self, seed: int) -> Example:
        """Make even regions of 1 to 10 bands, which may differ in only a band or two."""
        rng = np.random.default_rng([3, seed])
        side = int(rng.uniform(130, 380))
        layout = (
            self._layout(rng, (side, side)) if rng.random() < 0.85 else np.ones((side, side), int)
        )
        layout = (layout.astype(np.uint8) - 1) % 5 + 1
        if rng.random() < 0.25:
            # One grain, turned another way in each class.
            grain = random_grain(rng) | {"eccentricity": rng.uniform(2.2, 6)}
            turns = rng.choice([0, rng.uniform(0, 180)]) + 180 * np.arange(5) / max(
                layout.max(), rng.integers(2, 5)
            )
            textures = [
                synth.impulse_texture(side, **grain | {"direction": turn % 180}, rng=rng)
                for turn in turns
            ]
            if rng.random() < 0.5:
                textures[0] = synth.impulse_texture(
                    side, **random_grain(rng) | {"eccentricity": 1}, rng=rng
                )
            return synth.mosaic(layout, textures), layout
        bands = rng.choice([1, 1, 2, 2, 3, 4, 6, 10])
        common = [synth.impulse_texture(side, **random_grain(rng), rng=rng) for _ in range(bands)]
        image = np.empty((side, side, bands), np.float32)
        for label in np.unique(layout):
            planes = list(common)
            for band in rng.integers(bands, size=1 + bands // 4):
                # Each class changes by its own amount, so that no two are alike.
                changes = [
                    synth.impulse_texture(side, **random_grain(rng), rng=rng),
                    planes[band] + label * rng.uniform(0.8, 0.9),
                    planes[band] * 1.6**label,
                ]
                planes[band] = changes[rng.choice(3, p=[0.5, 0.35, 0.15])]
            image[layout == label] = np.dstack(planes)[layout == label]
        return image, layout

    def _real(self, rng: np.random.Generator, name: str, zoom: float) -> Example:
        case = self.sets[name][rng.integers(len(self.sets[name]))]
        turn = int(rng.integers(8))
        image = turned(zoomed(case.image, zoom), turn)
        truth = turned(zoomed(case.truth, zoom, nearest=True), turn)
        if rng.random() < 0.25:
            degrees = rng.uniform(-45, 45)
            image = rotated(image, degrees, cv2.INTER_CUBIC, cv2.BORDER_CONSTANT)
            truth = rotated(truth, degrees, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
            truth *= cv2.erode(np.uint8(truth > 0), np.ones((5, 5), np.uint8))
        return image, truth

    @staticmethod
    def _crop(rng: np.random.Generator, example: Example, least: float) -> Example:
        shape = np.array(example[1].shape)
        size = (shape * np.minimum(rng.uniform(least, 1.2, 2), 1)).astype(int)
        y, x = rng.integers(shape - size + 1)
        return tuple(a[y : y + size[0], x : x + size[1]].copy() for a in example)

    def _prague(self, rng: np.random.Generator) -> Example:
        zoom = 1.0 if rng.random() < 0.6 else log_uniform(rng, 0.45, 1.3)
        image, truth = self._real(rng, "prague", zoom)
        for _ in range(rng.integers(3)):
            # Paste a region of another mosaic, in other colours so that it is a new class.
            other, regions = self._real(rng, "prague", zoom)
            inside = regions == rng.integers(1, regions.max() + 1)
            if inside.mean() < 0.25:
                other = other[..., [[1, 2, 0], [2, 0, 1], [2, 1, 0]][rng.integers(3)]]
                image[inside], truth[inside] = other[inside], truth.max() + 1
        return self._crop(rng, (image, truth), 0.6)

    def _photo(self, rng: np.random.Generator) -> Example:
        zoom = 1.0 if rng.random() < 0.5 else log_uniform(rng, 0.7, 2)
        return self._crop(rng, self._real(rng, "photos", zoom), 0.7)

    def _other_real(self, rng: np.random.Generator) -> Example:
        name = "outex" if rng.random() < 0.8 else "steel"
        return self._crop(rng, self._real(rng, name, rng.choice([1, 1, 0.7])), 0.5)

    @staticmethod
    def _layout(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        side, kind = min(shape), rng.random()
        if kind < 0.1:
            return np.ones(shape, np.uint8)
        if kind < 0.6:
            regions = max(2, round(log_uniform(rng, 2, min(30, side * side / 3000 + 2))))
            classes = regions if rng.random() < 0.7 else rng.integers(2, regions + 1)
            spread = rng.choice([0, 0, 1, 2, 4, 8]) * (side > 160)
            return synth.voronoi_layout(
                shape, int(classes), n_regions=regions, spread=spread, rng=rng
            )
        if kind < 0.72:
            step = rng.uniform(44, max(45, side / 2), 2) * [1, rng.choice([1, 1, 1, 9])]
            shift = rng.uniform(0, 40, 2) * rng.integers(2)
            rows, columns = ((np.arange(shape[i]) + shift[i]) // step[i] for i in range(2))
            index = rows[:, None] * rng.choice([1, 1, columns[-1] + 1]) + columns
            return (index % rng.choice([2, 2, 2, 3, 4, 16])).astype(np.uint8) + 1
        layout = np.ones(shape, np.uint8)
        many = kind < 0.84
        radius = rng.uniform(16, 40) if many or kind < 0.93 else rng.uniform(0.08, 0.3) * side
        kinds, square = rng.choice([1, 1, 2]) if many else 3, rng.random() < 0.4
        placed = []
        for index in range(int(layout.size / radius**2 / 6) if many else rng.integers(1, 4)):
            reach = int(radius * rng.uniform(0.85, 1.15))
            at = rng.uniform(0.05, 0.95, 2) * shape[::-1]
            if all(np.abs(at - other).max() > 2.5 * radius for other in placed):
                placed.append(at)
                label, centre = int(2 + index % kinds), at.astype(int)
                if square:
                    cv2.rectangle(layout, centre - reach, centre + reach, label, -1)
                else:
                    cv2.circle(layout, centre, reach, label, -1)
        return layout

    @staticmethod
    def _shape(rng: np.random.Generator) -> tuple[int, int]:
        side = rng.uniform(90, 560) if rng.random() < 0.95 else rng.uniform(560, 780)
        return int(side), int(side * rng.uniform(0.8, 1.25))

    def _composed(self, rng: np.random.Generator) -> Example:
        return self._fill(rng, self._layout(rng, self._shape(rng)))

    def _fill(self, rng: np.random.Generator, layout: np.ndarray) -> Example:
        weights = BANK_WEIGHTS[style := rng.choice(4, p=[0.32, 0.33, 0.2, 0.15])]
        coloured = style == 1 or (style == 3 and rng.random() < 0.5)
        pool = [texture for bank in self.banks for texture in bank]
        odds = np.concatenate(
            [[w / len(b)] * len(b) for w, b in zip(weights, self.banks, strict=True)]
        )
        count = min(int(layout.max()), np.count_nonzero(odds))
        layout = (layout - 1) % count + 1
        even_tone = style != 3 and rng.random() < 0.25
        feather = log_uniform(rng, 0.7, 5) if rng.random() < (0.5 if style == 3 else 0.1) else 0
        image = np.zeros((*layout.shape, 3), np.float32)
        chosen = rng.choice(len(pool), count, replace=False, p=odds / odds.sum())
        for label in np.unique(layout):
            inside = np.float32(layout == label)
            if feather:
                inside = cv2.GaussianBlur(inside, (0, 0), feather)
            x, y, width, height = cv2.boundingRect(np.uint8(inside > 0))
            box = np.s_[y : y + height, x : x + width]
            patch = self._patch(rng, pool[chosen[label - 1]], (height, width), tint=coloured)
            if even_tone:
                patch = (patch - patch.mean()) * (40 / (patch.std() + 1)) + 128
            image[box] += patch * inside[box][..., None]
        if rng.random() < 0.15:
            image *= np.exp(0.2 * smooth_field(rng, layout.shape, 2))[..., None]
        image = cv2.convertScaleAbs(np.maximum(image, 0))
        return (image if coloured else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)), layout

    @staticmethod
    def _patch(
        rng: np.random.Generator, texture: np.ndarray, shape: tuple[int, int], *, tint: bool
    ) -> np.ndarray:
        if rng.random() < 0.35 and len(texture) > 300:
            texture = zoomed(texture, log_uniform(rng, 0.5, 1.3))
        texture = turned(texture, int(rng.integers(8)))
        if rng.random() < 0.25 and len(texture) > 1.4 * max(shape):
            rim = len(texture) // 7
            texture = rotated(texture, rng.uniform(-45, 45), cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
            texture = texture[rim:-rim, rim:-rim]
        y, x = rng.integers(np.maximum(np.subtract(texture.shape[:2], shape), 0) + 1)
        texture = texture[y : y + shape[0], x : x + shape[1]]
        short = np.subtract(shape, texture.shape[:2])
        texture = cv2.copyMakeBorder(texture, 0, short[0], 0, short[1], cv2.BORDER_REFLECT)
        patch = as_rgb(curved(rng, texture) if rng.random() < 0.4 else texture).astype(np.float32)
        if rng.random() < 0.3:
            patch = (patch - 128) * rng.uniform(0.3, 1) + rng.uniform(90, 160)
        if tint and texture.ndim == 2:
            patch = patch * rng.uniform(0.6, 1, 3).astype(np.float32)
        return patch

    def _plain(self, rng: np.random.Generator) -> Example:
        """Make regions with no texture but white noise, or none at all, perhaps shaded."""
        layout = self._layout(rng, self._shape(rng))
        layout = (layout - 1) % 5 + 1
        bands = rng.choice([1, 1, 3])
        tones = np.stack([rng.permutation(5) + rng.uniform(0, 0.3, 5) for _ in range(bands)], 1)
        image = tones.astype(np.float32)[layout - 1]
        if rng.random() < 0.25:
            image = np.atleast_3d(cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.6, 5)))
        noise = rng.standard_normal(image.shape, np.float32)
        kind = rng.random()
        if kind < 0.4:
            image += noise * (rng.uniform(1, 2.5) if kind < 0.2 else log_uniform(rng, 0.03, 1))
        elif kind < 0.48:
            image = noise * (1.5 ** image[..., :1])
        elif kind < 0.65:
            image += 0.4 * smooth_field(rng, layout.shape, 2)[..., None]
            image = np.round(image * 40 + noise * rng.uniform(0, 1.5))
        return image.squeeze(), layout
