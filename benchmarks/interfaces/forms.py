"""The forms in which users bring an image, and a fresh image of each."""

from typing import NamedTuple

import numpy as np

from texseg import synth

TILE = 256
SLICES = 4  # into which an image is cut, to serve as a volume


class Form(NamedTuple):
    shape: tuple[int, int] = (512, 512)
    bands: int = 3
    dtype: str = "u1"
    classes: int = 2
    layout: str = "interleaved"
    mask: str = ""
    is_fine: bool = False  # The classes are phases, a few pixels across.

    @property
    def pixels(self) -> int:
        return self.shape[0] * self.shape[1]


COMMON, LARGE = "512 px", "4096 px"
FORMS = {
    COMMON: Form(),
    "64 px": Form((64, 64)),
    "odd": Form((487, 533)),
    LARGE: Form((4096, 4096)),
    "grey": Form(bands=1),
    "32 bands": Form(bands=32),
    "30 classes": Form(classes=30),
    "fine phases": Form(is_fine=True),
    "uint16": Form(dtype="u2"),
    "float32": Form(dtype="f4"),
    "float64": Form(dtype="f8"),
    "big-endian": Form(dtype=">u2"),
    "planar": Form(layout="planar"),
    "Fortran": Form(layout="Fortran"),
    "strided": Form(layout="strided"),
    "disc mask": Form(mask="disc"),
    "speckled mask": Form(mask="speckled"),
}


class Scene(NamedTuple):
    form: Form
    image: np.ndarray  # with its bands last
    truth: np.ndarray
    seeds: np.ndarray
    mask: np.ndarray | None


def as_volume(array: np.ndarray) -> np.ndarray:
    """Stack bands of an image's rows."""
    rows = len(array) // SLICES
    return array[: rows * SLICES].reshape(SLICES, rows, *array.shape[1:])


def _texture(form: Form, rng: np.random.Generator) -> np.ndarray:
    grain = synth.impulse_texture(
        TILE,
        width=rng.uniform(1.5, 5),
        eccentricity=rng.uniform(1, 4),
        direction=rng.uniform(0, 180),
        mean=0,
        std=rng.uniform(10, 30),
        rng=rng,
    )
    bands = grain[..., None] * rng.uniform(0.6, 1, form.bands) + rng.uniform(70, 180, form.bands)
    return (bands + rng.normal(0, 2, bands.shape)).clip(0, 255).astype(np.uint8)


def _lay_out(image: np.ndarray, layout: str) -> np.ndarray:
    if layout == "planar":
        return np.moveaxis(np.moveaxis(image, 2, 0).copy(), 0, 2)
    if layout == "strided":  # every second pixel of a larger image, backwards
        return image[:, ::-1].repeat(2, axis=1)[:, ::-2]
    return np.asfortranarray(image) if layout == "Fortran" else image


def draw(form: Form, seed: int) -> Scene:
    """Draw a mosaic. Forms that differ only in dtype, layout or mask get the same one."""
    rng = np.random.default_rng(seed)
    height, width = form.shape
    truth = synth.voronoi_layout(form.shape, form.classes, spread=height / 100, rng=rng)
    if form.is_fine:
        truth = 1 + (synth.impulse_texture(form.shape, width=6, mean=0, rng=rng) > 0).astype(
            truth.dtype
        )
    image = synth.mosaic(truth, [_texture(form, rng) for _ in range(form.classes)])
    rows, columns = np.ogrid[:height, :width]
    mask = None
    if form.mask == "disc":
        mask = np.hypot(rows - height / 2, columns - width / 2) < height / 2
    elif form.mask == "speckled":
        mask = rng.random(form.shape) > 0.1
    stroked = (rows % (height // 8) == 4) & (True if mask is None else mask)
    seeds = (truth * stroked).astype(np.uint16)
    return Scene(form, _lay_out(image.astype(form.dtype), form.layout), truth, seeds, mask)
