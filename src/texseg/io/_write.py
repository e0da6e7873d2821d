"""Writing labels, confidence and images, atomically and in line with their source."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg._atomic import atomic_path
from texseg._inputs import MAX_ID
from texseg.io._read import ImageFile
from texseg.pictures import RGB, class_colours

ARRAY_SUFFIXES = (".npy", ".zarr")
OUTPUT_SUFFIXES = (".tif", ".tiff", ".png", *ARRAY_SUFFIXES)


def write_labels(
    path: str | os.PathLike[str],
    labels: ArrayLike,
    *,
    like: ImageFile | None = None,
    colours: Mapping[int, RGB] | None = None,
    overwrite: bool = False,
) -> None:
    """Write class ids, with a palette so that any viewer shows them.

    Parameters
    ----------
    path : path
        Its suffix picks the format: .tif, .png, .npy or .zarr. TIFF carries georeferencing, pixel
        size, stack axes and nodata 0.
    labels : integer array, or a result
        Ids from 0 to 65535.
    like : ImageFile, optional
        The image that was segmented. It is never overwritten.
    colours : dict, optional
        A (red, green, blue) for some ids, in place of the standard palette's.
    overwrite : bool
        Replace the file if it exists.
    """
    ids = np.asarray(labels)
    if ids.dtype.kind not in "biu" or ids.size == 0 or ids.min() < 0 or ids.max() > MAX_ID:
        raise ValueError(f"labels must be integers from 0 to {MAX_ID}, got {ids.dtype} {ids.shape}")
    palette = label_palette(ids.max(), colours)
    if suffix(path) not in ARRAY_SUFFIXES:
        ids = ids.astype(np.min_scalar_type(len(palette) - 1), copy=False)
    _write(path, ids, like, overwrite, palette=palette)


def label_palette(highest_id: int, colours: Mapping[int, RGB] | None) -> NDArray[np.uint8]:
    """Return a colour for every value of the narrowest type that holds the ids."""
    return class_colours(255 if highest_id <= 255 else MAX_ID, colours)


def write_confidence(
    path: str | os.PathLike[str],
    confidence: ArrayLike,
    *,
    like: ImageFile | None = None,
    overwrite: bool = False,
) -> None:
    """Write a map of values from 0 to 1: as float32, or in a PNG scaled to 0..255.

    The other arguments are those of `write_labels`.
    """
    if confidence is None:
        raise ValueError("confidence is None; segment with confidence=True to get the map")
    values = np.asarray(confidence, np.float32)
    is_png = suffix(path) == ".png"
    _write(path, (values * 255).round().astype(np.uint8) if is_png else values, like, overwrite)


def write_image(
    path: str | os.PathLike[str],
    pixels: ArrayLike,
    *,
    like: ImageFile | None = None,
    overwrite: bool = False,
) -> None:
    """Write an (H, W) or (H, W, bands) image, such as an overlay, without changing its values.

    The other arguments are those of `write_labels`.
    """
    values = np.asarray(pixels)
    _write(path, values, like, overwrite, has_bands=values.ndim > len(like.shape if like else "YX"))


def check_suffix(path: str | os.PathLike[str]) -> None:
    """Refuse a name whose format cannot be written."""
    if suffix(path) not in OUTPUT_SUFFIXES:
        raise ValueError(f"{path}: the name must end in .tif, .png, .npy or .zarr")


def check_target(
    path: str | os.PathLike[str], shape: tuple[int, ...], like: ImageFile | None
) -> None:
    """Refuse an output that cannot be written, does not match its source or would replace it."""
    check_suffix(path)
    if like and shape != like.shape:
        raise ValueError(f"{path}: shape {shape} does not match {like.shape} of {like.path}")
    if like and Path(path).exists() and like.path.exists() and like.path.samefile(path):
        raise ValueError(f"{path} is the input image, which is never overwritten")


def suffix(path: str | os.PathLike[str]) -> str:
    """Return the ending that picks an output's format."""
    return Path(path).suffix.lower()


def _write(
    path: str | os.PathLike[str],
    array: NDArray[Any],
    like: ImageFile | None,
    overwrite: bool,
    *,
    palette: NDArray[np.uint8] | None = None,
    has_bands: bool = False,
) -> None:
    shape = array.shape[:-1] if has_bands else array.shape
    if not 2 <= len(shape) <= 4:
        raise ValueError(f"{path}: an array of shape {array.shape} is not an image or a stack")
    check_target(path, shape, like)
    if suffix(path) == ".zarr":
        from texseg.io._zarr import new_zarr

        axes = (like.axes[: len(shape)] if like else "TZYX"[-len(shape) :]) + "C" * has_bands
        with new_zarr(Path(path), array.shape, array.dtype, axes, overwrite) as stored:
            stored[...] = array
        return
    is_png = suffix(path) == ".png"
    bands = array.shape[-1] if has_bands else 1
    if is_png and (
        len(shape) > 2 or bands not in (1, 3) or array.dtype.name not in ("uint8", "uint16")
    ):
        raise ValueError(
            f"{path}: PNG holds one grey or RGB image of 8 or 16 bits, "
            f"not {array.dtype} {array.shape}; use .tif"
        )
    with atomic_path(path, overwrite=overwrite) as scratch:
        if suffix(path) == ".npy":
            with scratch.open("wb") as file:
                np.save(file, array, allow_pickle=False)
        elif is_png:
            _write_png(scratch, array, palette)
        else:
            _write_tiff(scratch, array, like, palette, has_bands)


def _write_png(path: Path, array: NDArray[Any], palette: NDArray[np.uint8] | None) -> None:
    if palette is None or array.dtype != np.uint8:
        import imagecodecs

        png = imagecodecs.PNG
        packed = np.ascontiguousarray(array, array.dtype.name)
        quickest = {"level": 1, "filter": png.FILTER.UP, "strategy": png.STRATEGY.RLE}
        path.write_bytes(imagecodecs.png_encode(packed, **quickest))
    else:
        from PIL import Image

        picture = Image.fromarray(array)
        picture.putpalette(palette.tobytes())
        picture.save(path, "PNG")


def _write_tiff(
    path: Path,
    array: NDArray[Any],
    like: ImageFile | None,
    palette: NDArray[np.uint8] | None,
    has_bands: bool,
) -> None:
    import tifffile

    from texseg.io._tiff_options import tiff_options

    if has_bands and array.shape[-1] == 1:
        array, has_bands = array[..., 0], False
    if has_bands and array.dtype == bool:  # tifffile packs bits wrongly for several bands.
        array = array.astype(np.uint8)
    options = tiff_options(array.shape, array.dtype, like, palette=palette, has_bands=has_bands)
    tifffile.imwrite(path, array, **options)
