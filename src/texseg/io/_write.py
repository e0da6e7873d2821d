"""Writing labels, confidence and images, atomically and in line with their source."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg._atomic import atomic_path
from texseg._extras import import_extra
from texseg._identity import refuse_overwriting
from texseg._inputs import MAX_ID
from texseg._metadata import check_names
from texseg.io._encoders import Layout, Put, npy_writer, png_writer, tiff_writer, zarr_writer
from texseg.io._names import ending as ending_of
from texseg.io._read import ImageFile
from texseg.io._tiff_options import tiff_options
from texseg.pictures import RGB, class_colours, remembered
lazy from texseg.io._mrc import mrc_dtype, mrc_writer
lazy from texseg.io._nifti import nifti_writer
lazy from texseg.io._ome_zarr import is_one_level, ome_zarr_writer

SUFFIXES = (".tif", ".png", ".npy", ".zarr", ".nii", ".nii.gz", ".mrc")


def write_labels(
    path: str | os.PathLike[str],
    labels: ArrayLike,
    *,
    like: ImageFile | None = None,
    colours: Mapping[int, RGB] | None = None,
    names: Mapping[int, str] | None = None,
    overwrite: bool = False,
) -> None:
    """Write class ids, with a palette so that any viewer shows them.

    Parameters
    ----------
    path : path
        Its suffix picks the format: .tif, .ome.tif, .png, .npy, .zarr, .ome.zarr, .nii, .nii.gz
        or .mrc. TIFF carries georeferencing, pixel size, stack axes and nodata 0.
    labels : integer array, or a result
        Ids from 0 to 65535.
    like : ImageFile, optional
        The image that was segmented. It is never overwritten.
    colours : dict, optional
        A (red, green, blue) for some ids, in place of the standard palette's.
    names : dict, optional
        A name for some ids, for the file's metadata. Both are by default those of a result's model.
    overwrite : bool
        Replace the file if it exists.
    """
    ids = check_labels(labels)
    palette = class_colours(max(int(ids.max()), 255), remembered(labels, "colours", colours))
    names = check_names(remembered(labels, "names", names))
    _write(path, ids, like, overwrite, palette=palette, names=names)


def check_labels(labels: ArrayLike) -> NDArray[Any]:
    """Return class ids as an array."""
    ids = np.asarray(labels)
    if ids.dtype.kind not in "biu" or ids.size == 0 or ids.min() < 0 or ids.max() > MAX_ID:
        raise ValueError(f"labels must be integers from 0 to {MAX_ID}, got {ids.dtype} {ids.shape}")
    return ids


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
    if suffix(path) == ".png" and ((values < 0) | (values > 1)).any():
        raise ValueError(f"{path}: a PNG holds only values from 0 to 1; use .tif")
    _write(path, values, like, overwrite, is_picture=False)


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


def suffix(path: str | os.PathLike[str]) -> str:
    """Return the ending that picks an output's format, or refuse it."""
    ending = ending_of(Path(path)).lower()
    if ending not in (*SUFFIXES, ".tiff"):
        raise ValueError(f"{path}: the name must end in one of {', '.join(SUFFIXES)}")
    return ending


@contextmanager
def open_output(
    path: str | os.PathLike[str], layout: Layout, like: ImageFile | None, overwrite: bool
) -> Iterator[Put]:
    """Yield a function that writes a window of a slice, or of a run of slices.

    The file appears only if the block succeeds.
    """
    ending, (shape, axes, dtype, palette, is_picture, *_) = suffix(path), layout
    refuse_overwriting([path], like.files if like else ())
    is_share = ending == ".png" and not is_picture  # Values from 0 to 1, kept as 0 to 255.
    if is_share or (palette is not None and ending not in (".npy", ".zarr", ".mrc")):
        layout = layout._replace(
            dtype=np.min_scalar_type(0 if palette is None else len(palette) - 1)
        )
    is_plain = axes == "YX" or (axes == "YXC" and shape[2] in (1, 3) and is_picture)
    if ending == ".png" and not (is_plain and layout.dtype.name in ("uint8", "uint16")):
        raise ValueError(
            f"{path}: PNG holds one grey or RGB image of 8 or 16 bits, "
            f"not {dtype} {shape}; use .tif"
        )
    if ending == ".mrc":
        layout = layout._replace(dtype=dtype if palette is None else np.dtype(np.uint16))
        if not mrc_dtype(layout):
            raise ValueError(
                f"{path}: MRC holds one band of float32 or of up to 16 bits, "
                f"not {dtype} {shape}; use .tif"
            )
    is_ome = Path(path).stem.lower().endswith(".ome")
    if ending == ".zarr" and overwrite and os.path.exists(os.path.realpath(path)):
        _require_replaceable(path, is_ome)
    writer = _writer(ending, is_ome, layout, like)
    with (
        atomic_path(path, overwrite=overwrite, folder=ending == ".zarr") as scratch,
        writer(scratch, layout) as write,
    ):

        def put(place: tuple[Any, ...], values: NDArray[Any]) -> None:
            if len(place) > 2 and isinstance(run := place[-3], slice):
                for at, plane in enumerate(values, run.start):
                    put((*place[:-3], at, *place[-2:]), plane)
            else:
                write(place, (values * 255).round() if is_share else values)

        vars(put).update(getattr(write, "__dict__", {}))
        yield put


def _writer(ending: str, is_ome: bool, layout: Layout, like: ImageFile | None) -> Any:
    size, time, frame = (like.pixel_size, like.time_step, like.frame) if like else (None, None, {})
    steps = _steps(like) if like else {}
    match ending:
        case ".png":
            return png_writer
        case ".npy":
            return npy_writer
        case ".zarr" if is_ome:
            return partial(ome_zarr_writer, steps=steps, frame=frame)
        case ".zarr":
            return partial(zarr_writer, steps=steps)
        case ".mrc":
            return partial(mrc_writer, size=size, frame=frame)
        case ".nii" | ".nii.gz":
            return partial(
                nifti_writer, size=size, time=time, frame=frame, is_packed=ending != ".nii"
            )
    return partial(tiff_writer, options=tiff_options(layout, like, is_ome))


def _require_replaceable(path: str | os.PathLike[str], is_ome: bool) -> None:
    """A Zarr is a folder, which may hold much else than an earlier output."""
    zarr = import_extra("zarr")
    with suppress(OSError, ValueError):
        node = zarr.open(os.path.realpath(path), mode="r")
        if isinstance(node, zarr.Array) or (is_ome and is_one_level(node)):
            return
    also = " or an OME-Zarr image of one level" * is_ome
    raise FileExistsError(f"{path} is not a Zarr array{also}, so it is never replaced")


def _steps(like: ImageFile) -> dict[str, Any]:
    """Return the step and the unit of each axis that has them."""
    size, steps = like.pixel_size, {"t": like.time_step}
    if size:
        lengths = {"z": size.depth, "y": size.height, "x": size.width}
        steps |= {axis: (length, size.unit) for axis, length in lengths.items() if length}
    return {axis: step for axis, step in steps.items() if step}


def _write(
    path: str | os.PathLike[str],
    array: NDArray[Any],
    like: ImageFile | None,
    overwrite: bool,
    has_bands: bool = False,
    **kind: Any,
) -> None:
    shape = array.shape[:-1] if has_bands else array.shape
    if not 2 <= len(shape) <= 4 or array.size == 0 or array.dtype.hasobject:
        raise ValueError(f"{path}: an array of shape {array.shape} is not an image or a stack")
    if like and shape != like.shape:
        raise ValueError(f"{path}: shape {shape} does not match {like.shape} of {like.path}")
    axes = (like.axes[: len(shape)] if like else "TZYX"[-len(shape) :]) + "C" * has_bands
    with open_output(path, Layout(array.shape, axes, array.dtype, **kind), like, overwrite) as put:
        for position in np.ndindex(shape[:-2]):
            put((*position, slice(0, shape[-2]), slice(0, shape[-1])), array[position])
