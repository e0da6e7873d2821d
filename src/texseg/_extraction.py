"""Calling the user's `extra_features` for the core, and what a model remembers of them."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self
lazy import json

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._context import Progress, check_progress, new_context
from texseg._inputs import Image, check_integer, check_number, real_array
from texseg._pixel_sample import sample_pixels
lazy from texseg.deep._dino import Dino
lazy from texseg.deep._display import Display
lazy from texseg.deep._network import network_of

type Extractor = Callable[[NDArray[Any]], ArrayLike]
type Grid = tuple[NDArray[np.float32], tuple[float, float]]  # (h, w, F), and pixels for each node.
type Range = tuple[float, float]

_NETWORK_SHARE = 0.85  # Of a call's time, for progress reports.
# PyTorch, the default weights, a window at work and those that are kept.
_NETWORK_BYTES = 11 * 10**8
_MAX_STRETCH = 1.5  # Of a node, before its grid is suspected of having its axes in another order.


def check_extractor(function: Any) -> None:
    """Check that `extra_features` can be called, if it is given."""
    if function is not None and (not callable(function) or isinstance(function, type)):
        raise TypeError(
            f"extra_features is {function!r}; it must be a function from an image to (h, w, F), "
            "or an object such as texseg.deep.Dino()"
        )


def extra_bytes(function: Any, count: int, classes: int, pixel_bytes: int) -> tuple[int, int]:
    """Estimate what an extractor of `count` features adds: in all, and for each pixel."""
    if function is None:
        return 0, 0
    nodes = 1 / (getattr(function, "step", None) or 1) ** 2
    each = 2 * pixel_bytes + 4 * classes + nodes * (8 * count + 16 * classes + 12)
    return _NETWORK_BYTES * isinstance(function, Dino), math.ceil(each)


@dataclass
class Store:
    """Keeps the first grids that it is given, up to so many bytes."""

    room: int
    grids: dict[tuple[int, int], Grid] = field(default_factory=dict)

    def keep(self, key: tuple[int, int], grid: Grid) -> None:
        if grid[0].nbytes <= self.room:
            self.room -= grid[0].nbytes
            self.grids[key] = grid[0].copy(), grid[1]  # The function may use its array again.


@dataclass(frozen=True)
class Extraction:
    """An extractor, as a model or a fit uses it."""

    name: str
    function: Extractor | None  # None in a loaded model, until the user gives it again.
    fill: NDArray[np.float64]  # For each band, what the extractor sees where pixels do not count.

    @classmethod
    def choose(
        cls, function: Extractor, images: Sequence[Image], value_range: Range | None
    ) -> Self:
        """Prepare for a fit to some images."""
        sample = sample_pixels(images)
        fill = np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)
        if isinstance(function, Dino):
            dino = function._showing(Display.choose(sample, value_range))
            return cls(repr(dino), dino, fill)
        named = function if hasattr(function, "__qualname__") else type(function)
        return cls(f"{getattr(named, '__module__', '')}.{named.__qualname__}", function, fill)

    @classmethod
    def from_recipe(cls, recipe: bytes, bands: int) -> Self:
        """Read a model's recipe, as data. One from a C program may be any text."""
        with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
            record = json.loads(recipe)
            fill = np.nan_to_num(np.array(record["fill"], np.float64).reshape(bands))
            dino = Dino._from_record(record["dino"], bands) if "dino" in record else None
            return cls(str(record["name"]), dino, fill)
        return cls(recipe.decode(errors="replace")[:200], None, np.zeros(bands))

    def recipe(self) -> bytes:
        """Return the text that a model keeps."""
        record = {"name": self.name, "fill": self.fill.tolist()}
        dino = {"dino": self.function._record()} if isinstance(self.function, Dino) else {}
        return json.dumps(record | dino).encode()

    def using(self, function: Extractor) -> Self:
        """Take the user's function for that of the fit."""
        own = self.function
        if isinstance(own, Dino) and isinstance(function, Dino) and own._display:
            if function._weights.sha256 != own._weights.sha256:
                raise ValueError(
                    f"the model needs the weights of {own!r}, and {function!r} has others; "
                    "give those, or fit the model again"
                )
            function = function._showing(own._display)
        return replace(self, function=function)

    def load(self) -> Extractor:
        """Return the function, with any weights loaded, or say what is missing."""
        if self.function is None:
            raise ValueError(
                f"the model needs the extra features of {self.name!r}, and its file holds no code; "
                "in Python, pass that function to load_model as extra_features"
            )
        if isinstance(self.function, Dino):
            network_of(self.function._weights)
        return self.function

    def open(
        self,
        images: Sequence[Image],
        threads: int | None,
        progress: Progress | None,
        *,
        convert: Callable[[NDArray[Any]], NDArray[Any]] | None = None,
        store: Store | None = None,
    ) -> tuple[_core.Context, _core.Supply]:
        """Give a context, and a supply of the images' features for one call in it."""
        check_progress(progress)
        function = self.load()
        shared = None
        if progress and isinstance(function, Dino):
            count = sum(image.shape[0] if image.is_volume else 1 for image in images)
            progress = shared = _SharedProgress(progress, count)
        context, kept = new_context(threads, progress), store or Store(0)

        def fetch(index: int, z: int) -> Grid:
            if grid := kept.grids.get((index, z)):
                return grid
            image = images[index].slice(z) if images[index].is_volume else images[index]
            pixels = self._shown(image, convert)
            values = function(pixels, shared.of_next_image()) if shared else function(pixels)  # type: ignore[call-arg]
            grid = _check_grid(values, image.shape, getattr(function, "step", None))
            kept.keep((index, z), grid)
            return grid

        grid, halo = (getattr(function, name, 0) for name in ("grid", "halo"))
        check_integer("extra_features.grid", grid, 0, 4096)
        check_integer("extra_features.halo", halo, 0, 65536)
        return context, _core.Supply(context, fetch, self.recipe(), grid, halo)

    def _shown(
        self, image: Image, convert: Callable[[NDArray[Any]], NDArray[Any]] | None
    ) -> NDArray[Any]:
        """A copy, so that the extractor can neither change the image nor see under a mask."""
        pixels = convert(image.pixels) if convert else image.pixels
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), "C")
        with np.errstate(all="ignore"):
            pixels[~_core.valid_pixels(new_context(1), image)] = self.fill.astype(pixels.dtype)
        return pixels[..., 0] if image.bands == 1 else pixels


def converted(pixels: NDArray[Any], given: Range, wanted: Range, dtype: Any) -> NDArray[Any]:
    """Bring pixels to the range and the dtype of a model's images."""
    with np.errstate(all="ignore"):
        values = np.subtract(pixels, given[0], dtype=np.result_type(pixels, dtype, np.float32))
        values *= (wanted[1] - wanted[0]) / (given[1] - given[0])
        values += wanted[0]
        if dtype.kind in "iu":
            values = values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(values.astype(dtype))


class _SharedProgress:
    """Adds the network's progress to the core's, which stands still meanwhile."""

    def __init__(self, report: Progress, images: int) -> None:
        self._report, self._images = report, images
        self._begun, self._core, self._network = 0, 0.0, 0.0
        if hasattr(report, "before_phases"):
            self.before_phases = report.before_phases

    def __call__(self, share: float) -> None:
        self._core = share
        total = _NETWORK_SHARE * self._network + (1 - _NETWORK_SHARE) * share
        self._report(total if share < 1 else 1.0)

    def of_next_image(self) -> Progress:
        def report(share: float) -> None:
            self._network = min((self._begun - 1 + share) / self._images, 1)
            self(self._core)

        self._begun += 1
        return report


def _check_grid(result: Any, shape: tuple[int, ...], step: Any) -> Grid:
    values = real_array("the result of extra_features", result)
    values = values[..., np.newaxis] if values.ndim == 2 else values
    said = f"extra_features gave shape {np.shape(result)} for an image of {shape[0]} x {shape[1]}"
    if values.ndim != 3 or values.size == 0:
        raise ValueError(f"{said}; it must give (h, w, F): a grid over the image, features last")
    first, second, third = values.shape
    if not _fits(first, second, shape) and _fits(second, third, shape) and third > 1:
        raise ValueError(f"{said}; it must give (h, w, F), so move the features' axis last")
    check_number("extra_features.step", step, 2**-4, 2**20, optional=True)
    with np.errstate(over="ignore"):  # The core refuses infinities.
        values = np.require(values, np.float32, "A")
    return values, (step, step) if step else (shape[0] / first, shape[1] / second)


def _fits(rows: int, columns: int, shape: tuple[int, ...]) -> bool:
    """Tell whether a grid is square, as for a resized image, or has about the image's shape."""
    height, width = shape
    return rows == columns or (
        (rows - 1) * width <= _MAX_STRETCH * (columns + 1) * height
        and (columns - 1) * height <= _MAX_STRETCH * (rows + 1) * width
    )
