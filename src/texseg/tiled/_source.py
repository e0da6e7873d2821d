"""An image or a stack of any kind with its mask and seeds, read a window of a slice at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from texseg import _budget
from texseg._inputs import (
    MAX_ID,
    Image,
    check_image,
    check_integer,
    check_mask,
    check_seeds,
    computed,
    is_dask,
    real_array,
)
from texseg._xarray import in_order, is_data_array, named_dims, own_spacing, unwrap
from texseg.io import ImageFile, PixelSize
from texseg.io._header import DEFAULT, Selection, check_axes
from texseg.io._interpret import is_data
from texseg.io._windows import FileArray
from texseg.pictures import RGB
from texseg.tiled import _files
from texseg.tiled._tiles import Window
lazy from texseg.io import LabelFile
lazy from texseg.io._zarr import zarr_nodata


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Arrays that are only ever sliced, so that each may lie in memory, in a file or in a graph.

    `shape` is that of a slice, and `position` picks the one that is read. With a `voxel`, the
    Z slices are one volume, which takes the place of a slice here and in all that labels it.
    """

    pixels: Any
    axes: str
    masks: tuple[Any, ...]
    seeds: Any
    colours: dict[int, RGB]
    file: ImageFile | None
    stack: tuple[int, ...]
    shape: tuple[Any, ...]
    bands: int
    is_painted: bool = False  # The seeds' ids were made up for their colours or names.
    names: Mapping[int, str] = frozendict()  # Of the classes, from the seeds' file.
    nodata: Any = None  # Of a Zarr array.
    position: tuple[int, ...] = ()
    voxel: PixelSize | None = None
    array_size: PixelSize | None = None  # From a DataArray's coordinates.

    @classmethod
    def of(
        cls,
        image: Any,
        mask: Any = None,
        seeds: Any = None,
        channel_axis: int | None = None,
        *,
        selection: Selection = DEFAULT,
        keep_rgb: bool = False,
        memory: int | None = None,
        colours: Mapping[int, RGB] | None = None,
        names: Mapping[int, str] | None = None,
        class_field: str | None = None,
    ) -> Self:
        """Check an image, its mask and its seeds, each an array, a path or what `io` returns."""
        memory = _budget.parse_memory(memory)
        if _files.is_path(image):
            image = _files.open_image(image, selection, keep_rgb, memory)
        elif selection.series or selection.level or selection.bands is not None:
            raise TypeError(
                "series, level and bands choose what to read of a file, so they need its path"
            )
        file = image if isinstance(image, ImageFile) else None
        own_mask, array_size = file.mask if file else None, None
        if is_data_array(image):
            letters = selection.axes and check_axes(selection.axes)
            dims = named_dims(image, channel_axis, letters=letters)
            array_size, selection = own_spacing(image, dims), Selection("".join(dims))
            (image, own_mask), channel_axis = unwrap(image, dims), None
        image = _sliceable(file.pixels if file else image)
        real_array("image", np.empty(1, image.dtype))
        axes = file.axes if file else _name_axes(image.shape, selection.axes, channel_axis)
        if _files.is_path(mask):
            mask = _files.open_mask(mask, file or _files.as_file(image, axes), memory)
        if _files.is_path(seeds):
            like = file or _files.as_file(image, axes)
            seeds = _files.open_seeds(seeds, like, memory, colours or {}, names or {}, class_field)
        is_painted, own_names = False, {}
        if seeds is not None and isinstance(seeds, LabelFile):
            own_names = seeds.names
            seeds, colours, is_painted = seeds.ids, seeds.colours, seeds._is_painted
        one_id = int(seeds) if isinstance(seeds, Integral) else None
        check_integer("seeds", one_id, 1, MAX_ID, optional=True)
        mask, seeds = map(_sliceable, (in_order(mask), None if one_id else in_order(seeds)))
        lengths = dict(zip(axes, image.shape, strict=True))
        stack, shape = tuple(lengths[a] for a in "TZ" if a in axes), (lengths["Y"], lengths["X"])
        if mask is not None and tuple(mask.shape) not in (stack + shape, shape):
            raise ValueError(f"the mask has shape {mask.shape}, but the image has {stack + shape}")
        if seeds is not None and tuple(seeds.shape) != stack + shape:
            raise ValueError(
                f"the seeds have shape {seeds.shape}, but the image has {stack + shape}"
            )
        return cls(
            pixels=image,
            axes=axes,
            masks=tuple(m for m in (mask, own_mask) if m is not None),
            seeds=one_id or seeds,
            colours=dict(colours or {}),
            is_painted=is_painted,
            names=own_names,
            array_size=array_size,
            file=file and _files.noting(file, seeds=seeds, mask=mask),
            stack=stack,
            shape=shape,
            bands=lengths.get("C", 1),
            nodata=zarr_nodata(image) if hasattr(image, "store_path") else None,
        )

    def as_volume(self, voxel: PixelSize | None) -> Self:
        """Join the Z slices, if a voxel's size is given."""
        if voxel is None:
            return self
        return replace(
            self, stack=self.stack[:-1], shape=(self.stack[-1], *self.shape), voxel=voxel
        )

    @property
    def pixel_size(self) -> PixelSize | None:
        """That of the file or the DataArray."""
        return self.file.pixel_size if self.file else self.array_size

    @property
    def stack_axes(self) -> str:
        """The letters of `stack`."""
        return "".join(a for a in "TZ" if a in self.axes and a not in self.window_axes)

    @property
    def window_axes(self) -> str:
        """The letters of `shape`."""
        return "ZYX" if self.voxel else "YX"

    def arranged(self, pixels: Any) -> Any:
        """Give the pixels of a window the order of `window_axes`, and then an axis of bands."""
        order = self.window_axes + "C"
        own = [axis for axis in self.axes if axis in order]
        pixels = pixels.transpose([own.index(axis) for axis in order if axis in own])
        return pixels if "C" in own else pixels[..., np.newaxis]

    @property
    def pixel_bytes(self) -> int:
        """The size of a pixel, as stored or as read, whichever is larger."""
        if isinstance(self.pixels, FileArray):
            return self.pixels.header.pixel_bytes
        return int(self.bands * self.pixels.dtype.itemsize)

    @property
    def may_be_masked(self) -> bool:
        """Whether it takes reading to know that all pixels count."""
        if self.masks or self.pixels.dtype.kind == "f":
            return True
        if isinstance(self.pixels, FileArray):
            header = self.pixels.header
            has_marks = (header.nodata, header.alpha, header.placement) != (None, None, None)
            return has_marks or header.palette is not None or header.data_bar > 0
        return type(self.pixels) not in (np.ndarray, np.memmap)

    @property
    def whole(self) -> Window:
        """The window of all of a slice."""
        return tuple(slice(0, length) for length in self.shape)

    @property
    def arrays(self) -> list[Any]:
        """The pixels, the seeds or None, and the masks."""
        return [self.pixels, self.seeds, *self.masks]

    @property
    def place(self) -> dict[str, int]:
        """The "t" and the "z" of the slice that is read, where it has them."""
        return dict(zip(self.stack_axes.lower(), self.position, strict=True))

    def scaled(self, means: NDArray[np.float64]) -> NDArray[np.float64]:
        """Apply the file's scale and offset to values that have their bands last."""
        scales, offsets = (self.file and self.file.scaling) or ((1,), (0,))
        return means * np.resize(scales, means.shape[-1]) + np.resize(offsets, means.shape[-1])

    def name_slice(self, position: tuple[int, ...]) -> str:
        """Return a slice's place in the stack as the table has it, such as "t=0 z=3"."""
        return " ".join(map("{}={}".format, self.stack_axes.lower(), position, strict=True))

    def slices(self) -> Iterator[Self]:
        """Yield each slice of a stack, or an image itself."""
        return (replace(self, position=position) for position in np.ndindex(self.stack))

    def read(self, window: Window, threads: int = 1, spare: int = 0) -> Image:
        """Read pixels and mask. A file may decode on `threads`, and keep `spare` bytes."""
        index, _, *indices = self.indices(window)
        if isinstance(self.pixels, FileArray):
            position = (*self.position, *window[:-2])
            pixels, mask = self.pixels.read(window[-2:], threads, spare, position)
            pixels = self.arranged(pixels)
        else:
            pixels, mask = self.arranged(_load(self.pixels[index])), None
            if self.nodata is not None:
                mask = is_data(pixels, self.nodata).any(axis=-1)
        masks = (_load(m[index]) for m, index in zip(self.masks, indices, strict=True))
        return join(pixels, mask, *masks)

    def read_seeds(self, window: Window) -> NDArray[np.uint16] | None:
        """Read the seeds, if there are any."""
        if self.seeds is None:
            return None
        if isinstance(self.seeds, int):
            raise TypeError("seeds is one number, which only fit takes; it must be an array")
        seeds = _load(self.seeds[(*self.position, *window)])
        return check_seeds(seeds, seeds.shape)

    def indices(self, window: Window) -> list[tuple[Any, ...]]:
        """Return what picks a window out of each of `arrays`. A mask may be one for all slices."""
        place = (*self.position, *window)
        spans = dict(zip(self.stack_axes + self.window_axes, place, strict=True))
        pixels = tuple(spans.get(axis, slice(None)) for axis in self.axes)
        return [pixels, place, *(place[-len(mask.shape) :] for mask in self.masks)]

    def cut(self, window: Window) -> tuple[Self, list[Any]]:
        """Part a source into what is small enough to send away, and the windows of its arrays."""
        parts = [
            array[index] if isinstance(array, np.ndarray) or is_dask(array) else None
            for array, index in zip(self.arrays, self.indices(window), strict=True)
        ]
        return replace(
            self.with_parts([p if p is None else _NOTHING for p in parts]), file=None
        ), parts

    def with_parts(self, parts: Sequence[Any]) -> Self:
        """Return a source that reads, for any window, the parts that `cut` gave."""
        pixels, seeds, *masks = (
            array if part is None else _Cut(part)
            for array, part in zip(self.arrays, parts, strict=True)
        )
        return replace(self, pixels=pixels, seeds=seeds, masks=tuple(masks))

    def close(self) -> None:
        """Let go of any files."""
        for array in self.arrays:
            if isinstance(array, FileArray):
                array.close()


def join(pixels: NDArray[Any], *masks: NDArray[Any] | None) -> Image:
    """Check pixels that have their bands last. Those count that every mask lets count."""
    image = check_image(pixels, None, -1, _CUBES if pixels.ndim == 4 else None)
    for mask in masks:
        # One slice may serve a whole volume.
        shape = image.shape if mask is None else image.shape[-np.ndim(mask) :]
        valid = None if mask is None else np.broadcast_to(check_mask(mask, shape), image.shape)
        if valid is not None:
            image = Image(image.pixels, valid if image.mask is None else valid & image.mask)
    return image


_CUBES = PixelSize(1, 1, "", 1)
_NOTHING = np.empty((0, 0))


@dataclass(frozen=True)
class _Cut:
    values: NDArray[Any]
    shape = (0, 0)

    def __getitem__(self, window: Any) -> NDArray[Any]:
        return self.values


def _name_axes(shape: tuple[int, ...], axes: str | None, channel_axis: int | None) -> str:
    if axes is None:
        if len(shape) > 3:
            raise ValueError(f"image has shape {shape}; for a stack, pass axes= such as ZYXC")
        check_image(np.broadcast_to(np.uint8(), shape), None, channel_axis)
        return (
            "YX"
            if len(shape) == 2
            else ("CYX", "YCX", "YXC")[-1 if channel_axis is None else channel_axis]
        )
    axes = check_axes(axes)
    if (
        len(axes) != len(shape)
        or axes.count("C") > 1
        or axes.index("X") < axes.index("Y")
        or 0 in shape
    ):
        raise ValueError(f"axes={axes} must name each axis of the image, {shape}, with Y before X")
    if channel_axis is not None and axes.find("C") != channel_axis % len(axes):
        raise ValueError(f"channel_axis is {channel_axis}, which is not the C of axes={axes}")
    return axes


def _sliceable(array: Any) -> Any:
    if array is None or isinstance(getattr(array, "dtype", None), np.dtype):
        return array
    return np.asarray(array)


def _load(part: Any) -> Any:
    return np.asanyarray(computed(part))
