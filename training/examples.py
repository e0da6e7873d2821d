"""Random labelled examples to fit on, made from the tuning part of the data alone.

Sizes, layouts and class counts are drawn at random, so that no weight can key on those of a
benchmark. An example is an image, and a truth with classes from 1 and 0 where masked.
"""

from pathlib import Path

import cv2
import numpy as np

from benchmarks import datasets
from texseg import synth
from training.images import (
    Example,
    add_flaw,
    as_rgb,
    blemished,
    curved,
    largest_squares,
    log_uniform,
    noise_texture,
    patchwork,
    photographed,
    random_grain,
    rotated,
    shade,
    smooth_field,
    smooth_texture,
    turned,
    zoomed,
)
from training.layouts import microstructure_layout, mosaic_layout
from training.patterns import SIDE, heap, perforated_sheet, regular_pattern
from training.probe import CELL
from training.specimens import edges, smooth_noise

# For each style of mosaic, the odds of Brodatz, VisTex, Prague, photo, noise and smooth textures,
# of materials, of regular patterns and of heaps.
BANK_WEIGHTS = np.array(
    [
        [1, 0, 0, 0, 0, 0, 0, 0, 0],
        [3, 4, 5, 3, 1, 0, 6, 1, 1],
        [3, 1, 2, 1, 2, 0, 4, 2, 2],
        [1, 1, 2, 1, 1, 5, 1, 0.5, 0.5],
        [1, 0.5, 0.5, 0.5, 0, 0, 2, 3, 3],
        [3, 1, 1, 1, 0.3, 0.3, 4, 2.5, 0],
    ]
)
GREY, COLOUR, MIXED, SMOOTH, COARSE, SINGLE = range(len(BANK_WEIGHTS))
# Each of these starts 10 000 seeds that draw one special kind of example.
ATLAS, RIM, RECURRING, CROWDED, TURNED, FLAWED, TILED, TEXTURE, PHOTO, STEEL = range(
    300_000, 400_000, 10_000
)
WINDOW = 32 * CELL  # pixels along a window of an atlas


class Examples:
    """A seeded, endless source of examples, from all the material or from `half` 0 or 1 of it."""

    def __init__(self, data: Path, half: int | None = None, patterns: int = 300) -> None:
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
            share(list(filter(datasets.is_even, datasets.materials(data, "tuning")))),
            [regular_pattern(rng) for _ in range(patterns)],
            [heap(rng) for _ in range(patterns)],
        ]

    def draw(self, seed: int) -> Example:
        """Make the example of this seed."""
        rng = np.random.default_rng([1, seed])
        makers = {
            self._prague: 0.13,
            self._photo: 0.16,
            self._other_real: 0.06,
            self._composed: 0.38,
            self._one_coarse: 0.07,
            self._microstructure: 0.11,
            self._plain: 0.09,
        }
        image, truth = list(makers)[rng.choice(len(makers), p=list(makers.values()))](rng)
        if image.dtype == np.uint8:
            image = photographed(rng, image)
        image, truth = blemished(rng, (image, truth.astype(np.uint8)))
        if rng.random() < 0.04:
            field = smooth_field(rng, truth.shape, 4)
            truth[field > max(0.7, field.mean())] = 0
        if rng.random() < 0.08:
            image, truth = patchwork(rng, (image, truth), CELL * int(rng.integers(12, 32)))
        return np.ascontiguousarray(image), truth

    def draw_with_settings(self, seed: int) -> tuple[Example, dict]:
        """Make an example, and the probe's settings: at times without light, or on halved cells."""
        kind = seed - seed % 10_000
        special = {
            ATLAS: self.draw_atlas,
            RIM: self.draw_with_rim,
            RECURRING: self.draw_recurring,
            CROWDED: self.draw_crowded,
            TURNED: self.draw_turned,
            FLAWED: self.draw_flawed,
            TILED: self.draw_tiled,
            TEXTURE: self.draw_texture,
            PHOTO: self.draw_photo,
            STEEL: self.draw_steel,
        }
        if kind in special:
            example = special[kind](seed)
        elif seed % 7 == 2:
            example = self.draw_subtle(seed)
        elif seed % 33 == 3:
            example = self.draw_large(seed)
        else:
            example = self.draw(seed)
        if unlit := seed % 16 == 0:
            example = shade(np.random.default_rng(seed), example)
        # Seeds grow on halved cells in a large image.
        wanted = seed % 4 if kind == TURNED else (seed % 15 == 1) + (seed % 45 == 1)
        room = int(np.log2(min(example[1].shape) / (16 * CELL)))
        return example, {"ignore_brightness": unlit, "halvings": max(min(wanted, room), 0)}

    def draw_large(self, seed: int) -> Example:
        """Make a large mosaic with a few small patches, whole or as an atlas of windows."""
        rng = np.random.default_rng([2, seed])
        layout = mosaic_layout(rng, (350, 350)).astype(np.uint8)
        layout = zoomed(layout, rng.uniform(2.3, 3.4), nearest=True)
        for label in layout.max() + rng.integers(1, 3, rng.integers(5)):
            centre = rng.integers(len(layout), size=2)
            cv2.circle(layout, centre, int(rng.uniform(24, 100)), int(label), -1)
        example = self._fill(rng, layout)
        return patchwork(rng, example, WINDOW) if rng.random() < 0.5 else example

    def draw_atlas(self, seed: int) -> Example:
        """Make a sample of a large image, in which each of a few textures covers much."""
        rng = np.random.default_rng([9, seed])
        blocks = rng.integers(1, rng.integers(2, 7), (rng.integers(2, 14),) * 2, endpoint=True)
        layout = zoomed(blocks.astype(np.uint8), rng.uniform(800, 1400) / len(blocks), nearest=True)
        example = self._fill(rng, layout, rng.choice([GREY, GREY, MIXED, SINGLE]))
        return patchwork(rng, example, WINDOW) if rng.random() < 0.7 else example

    def draw_with_rim(self, seed: int) -> Example:
        """Show a photograph's own rim, often darker or softer, which is no class of its own."""
        rng, plates = np.random.default_rng([10, seed]), self.banks[0] + self.banks[1]
        first, second = (as_rgb(plates[i]) for i in rng.choice(len(plates), 2, replace=False))
        rim = rng.integers(0, 48, (2, 2))
        image = np.pad(turned(first, int(rng.integers(8))), [*rim, (0, 0)], "symmetric")
        truth, side = np.ones(image.shape[:2], np.uint8), int(rng.uniform(0.1, 0.5) * len(second))
        y, x = rng.integers(len(second) - side, size=2)
        image[y : y + side, x : x + side] = second[:side, :side]
        truth[y : y + side, x : x + side] = 2
        return photographed(rng, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)), truth

    def draw_tiled(self, seed: int) -> Example:
        """Make a sample of a large image that repeats one photograph by mirroring, with spots."""
        rng, plates = np.random.default_rng([11, seed]), self.banks[0] + self.banks[1]
        side = int(rng.uniform(700, 1400))
        ground, spots = (
            np.pad(as_rgb(plates[i])[..., 1], (0, side), "symmetric")[:side, :side]
            for i in rng.choice(len(plates), 2, replace=False)
        )
        truth = np.ones((side, side), np.uint8)
        for centre in rng.integers(side, size=(rng.integers(15), 2)):
            cv2.circle(truth, centre, int(rng.uniform(40, 90)), 2, -1)
        example = np.where(truth == 1, ground, spots), truth
        return patchwork(rng, example, WINDOW) if rng.random() < 0.6 else example

    def draw_flawed(self, seed: int) -> Example:
        """Make one texture, with a patch where it is stained, worn or covered."""
        rng = np.random.default_rng([12, seed])
        shape = tuple(rng.integers(240, 520, 2))
        image, _ = self._fill(rng, np.ones(shape, np.uint8), SINGLE)
        image, truth = add_flaw(rng, image)
        return photographed(rng, image), truth

    def draw_recurring(self, seed: int) -> Example:
        """Make small patches of few textures, which a careless merge would take for one."""
        rng = np.random.default_rng([8, seed])
        side, kind = int(rng.uniform(250, 520)), rng.random()
        if seed % 3 == 0:
            return perforated_sheet(rng, side)
        if kind < 0.5:
            layout = (np.indices((side, side)) // int(rng.uniform(52, 100))).sum(axis=0) % 2 + 1
        elif kind < 0.75:
            classes, regions = int(rng.integers(2, 4)), side**2 // int(rng.uniform(60, 100)) ** 2
            layout = synth.voronoi_layout(side, classes, n_regions=max(regions, 4), rng=rng)
        else:
            layout = synth.voronoi_layout(side // 2, int(rng.integers(3, 6)), rng=rng)
        image, truth = self._fill(rng, layout.astype(np.uint8), rng.choice([GREY, MIXED, SINGLE]))
        return photographed(rng, image), truth

    def draw_texture(self, seed: int) -> Example:
        """Make one natural or regular texture, but no heap, which may pass for phases."""
        rng = np.random.default_rng([7, seed])
        image, truth = self._fill(rng, np.ones(self._shape(rng), np.uint8), SINGLE)
        return photographed(rng, image), truth

    def draw_photo(self, seed: int) -> Example:
        """Make a real photograph or a mosaic of Prague's, whose classes are uneven."""
        rng = np.random.default_rng([13, seed])
        image, truth = self._photo(rng) if rng.random() < 0.7 else self._prague(rng)
        return np.ascontiguousarray(photographed(rng, image)), truth.astype(np.uint8)

    def draw_steel(self, seed: int) -> Example:
        """Make a real micrograph, whose classes are thin and cluttered."""
        rng = np.random.default_rng([14, seed])
        image, truth = self._crop(rng, self._real(rng, "steel", log_uniform(rng, 0.7, 1.15)), 0.7)
        return np.ascontiguousarray(photographed(rng, image)), truth.astype(np.uint8)

    def draw_crowded(self, seed: int) -> Example:
        """Make a mosaic of many small regions."""
        rng = np.random.default_rng([4, seed])
        shape = (int(rng.uniform(380, 600)),) * 2
        if rng.random() < 0.5:
            layout = synth.voronoi_layout(shape, int(rng.integers(10, 21)), rng=rng)
            return self._fill(rng, layout, rng.choice([GREY, MIXED]))
        while edges(layout := mosaic_layout(rng, shape)).mean() < 0.012:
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
            mosaic_layout(rng, (side, side)) if rng.random() < 0.85 else np.ones((side, side), int)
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
    def _shape(rng: np.random.Generator) -> tuple[int, int]:
        side = rng.uniform(90, 560) if rng.random() < 0.95 else rng.uniform(560, 780)
        return int(side), int(side * rng.uniform(0.8, 1.25))

    def _composed(self, rng: np.random.Generator) -> Example:
        return self._fill(rng, mosaic_layout(rng, self._shape(rng)))

    def _one_coarse(self, rng: np.random.Generator) -> Example:
        return self._fill(rng, np.ones(self._shape(rng), np.uint8), COARSE)

    def _microstructure(self, rng: np.random.Generator) -> Example:
        """Make phases of real textures, or of tone and faint grain, as a microscope shows them."""
        layout = microstructure_layout(rng, tuple(rng.integers(220, 540, 2)))
        if rng.random() < 0.3:
            return self._fill(rng, layout)
        bands = rng.choice([1, 1, 1, 3])
        image = np.zeros((*layout.shape, bands), np.float32)
        tones = rng.permutation(6)[:, None] + rng.normal(0, 0.2 + 0.1 * bands, (6, bands))
        roughness = log_uniform(rng, 0.05, 1.2)
        for label in np.unique(layout):
            grain = smooth_noise(rng, layout.shape, log_uniform(rng, 0.5, 3))[..., None]
            grain = grain * roughness * np.exp(rng.normal(0, 0.6)) + tones[label]
            np.copyto(image, grain, "unsafe", (layout == label)[..., None])
        if rng.random() < 0.4:  # An edge glows in an electron microscope.
            glow = cv2.GaussianBlur(np.float32(edges(layout)), (0, 0), sigma := rng.uniform(1, 4))
            image += glow[..., None] * sigma * rng.normal(2, 3)
        image = np.atleast_3d(cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.4, 2.5)))
        image += log_uniform(rng, 0.02, 0.4) * smooth_field(rng, layout.shape, 4)[..., None]
        image += log_uniform(rng, 0.03, 1.2) * rng.standard_normal(image.shape, np.float32)
        return image.squeeze(), layout

    def _fill(
        self, rng: np.random.Generator, layout: np.ndarray, style: int | None = None
    ) -> Example:
        if style is None:
            style = rng.choice(SINGLE, p=[0.16, 0.3, 0.28, 0.12, 0.14])
        weights = BANK_WEIGHTS[style]
        coloured = style == COLOUR or (style in (SMOOTH, COARSE, SINGLE) and rng.random() < 0.4)
        pool = [texture for bank in self.banks for texture in bank]
        odds = np.concatenate(
            [np.full(len(b), w) / len(b) for w, b in zip(weights, self.banks, strict=True)]
        )
        count = min(int(layout.max()), np.count_nonzero(odds))
        layout = (layout - 1) % count + 1
        even_tone = style != SMOOTH and rng.random() < 0.25
        feather = (
            log_uniform(rng, 0.7, 5) if rng.random() < (0.5 if style == SMOOTH else 0.1) else 0
        )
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
        if texture.shape == (datasets.TILE, datasets.TILE, 3):
            texture = zoomed(texture, log_uniform(rng, 0.8, 1.6))
            texture = np.tile(texture, (repeats := max(shape) // len(texture) + 2, repeats, 1))
        elif rng.random() < 0.45 and len(texture) > 300:
            # Photographs are enlarged too, for coarse grain. Patterns are as coarse as they may be.
            texture = zoomed(texture, log_uniform(rng, 0.5, 2.2 if len(texture) > SIDE else 1))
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
        layout = mosaic_layout(rng, self._shape(rng))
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
