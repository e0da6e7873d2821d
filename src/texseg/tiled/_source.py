"""An image of any kind with its mask and seeds, read a window at a time."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from texseg._inputs import Image, check_image, check_seeds, real_array
from texseg.io import ImageFile, open_image
from texseg.io._header import Window
from texseg.io._windows import FileArray


def is_dask(array: Any) -> bool:
    """Tell a Dask array without importing Dask."""
    return type(array).__module__.partition(".")[0] == "dask"


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Arrays that are only ever sliced, so that each may lie in memory, in a file or in a graph."""

    pixels: Any
    channel_axis: int | None
    masks: tuple[Any, ...]
    seeds: Any
    file: ImageFile | None
    shape: tuple[int, int]
    bands: int

    @classmethod
    def of(
        cls,
        image: Any,
        mask: Any = None,
        seeds: Any = None,
        channel_axis: int | None = None,
        *,
        keep_rgb: bool = False,
    ) -> Self:
        """Check an array, an `ImageFile` or a path, with its mask and seeds, and read nothing."""
        if isinstance(image, str | os.PathLike):
            image = open_image(image, keep_rgb=keep_rgb)
        file = image if isinstance(image, ImageFile) else None
        if file:
            if len(file.shape) > 2:
                raise ValueError(f"{file.path} is a stack; pass its slices one by one")
            image, channel_axis = file.pixels, file.channel_axis
        image, mask, seeds = (_sliceable(array) for array in (image, mask, seeds))
        real_array("image", np.empty(1, image.dtype))
        layout = check_image(np.broadcast_to(np.uint8(), image.shape), None, channel_axis)
        if len(image.shape) == 3:
            channel_axis = 2 if channel_axis is None else channel_axis % 3
        for name, plane in (("mask", mask), ("seeds", seeds)):
            if plane is not None and tuple(plane.shape) != layout.shape:
                raise ValueError(
                    f"{name} has shape {plane.shape}; it must match the image's {layout.shape}"
                )
        return cls(
            pixels=image,
            channel_axis=channel_axis,
            masks=tuple(m for m in (mask, file.mask if file else None) if m is not None),
            seeds=seeds,
            file=file,
            shape=layout.shape,
            bands=layout.bands,
        )

    @property
    def pixel_bytes(self) -> int:
        """The size of a pixel, as stored or as read, whichever is larger."""
        if isinstance(self.pixels, FileArray):
            return self.pixels.header.pixel_bytes
        return int(self.bands * self.pixels.dtype.itemsize)

    def read(self, window: Window, threads: int = 1, spare: int = 0) -> Image:
        """Read pixels and mask. A file may decode on `threads`, and keep `spare` bytes."""
        if isinstance(self.pixels, FileArray):
            pixels, mask = self.pixels.read(window, threads, spare)
        else:
            pixels, mask = _load(self.pixels[self._index(window)]), None
        return join(pixels, self.channel_axis, mask, *(_load(m[window]) for m in self.masks))

    def read_seeds(self, window: Window) -> NDArray[np.uint16] | None:
        """Read the seeds, if there are any."""
        if self.seeds is None:
            return None
        seeds = _load(self.seeds[window])
        return check_seeds(seeds, seeds.shape)

    def only(self, window: Window) -> Self:
        """Return a source that can read just this window, and is small enough to send away."""

        def cut(array: Any, index: tuple[slice, ...]) -> Any:
            return _Cut(array[index]) if isinstance(array, np.ndarray) else array

        return replace(
            self,
            pixels=cut(self.pixels, self._index(window)),
            masks=tuple(cut(mask, window) for mask in self.masks),
            seeds=cut(self.seeds, window),
            file=None,
        )

    def _index(self, window: Window) -> tuple[slice, ...]:
        axis = self.channel_axis
        return window if axis is None else (*window[:axis], slice(None), *window[axis:])


def join(pixels: NDArray[Any], channel_axis: int | None, *masks: NDArray[Any] | None) -> Image:
    """Check some pixels, of which those count that every mask lets count."""
    image = check_image(pixels, None, channel_axis)
    for mask in masks:
        valid = check_image(image.pixels, mask, -1).mask
        if valid is not None:
            image = Image(image.pixels, valid if image.mask is None else valid & image.mask)
    return image


@dataclass(frozen=True)
class _Cut:
    values: NDArray[Any]

    def __getitem__(self, window: Any) -> NDArray[Any]:
        return self.values


def _sliceable(array: Any) -> Any:
    if array is None or isinstance(getattr(array, "dtype", None), np.dtype):
        return array
    return np.asarray(array)


def _load(part: Any) -> Any:
    return np.asanyarray(part.compute() if is_dask(part) else part)
