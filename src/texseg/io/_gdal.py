"""What a GIS reads of a file, through rasterio: its pixels, mask, scale and place on the map."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.warp
import tifffile
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning

from texseg._units import PixelSize, size_of
from texseg.io._header import Decoded, Index, Placement, Stored, UnusableFileError, class_names

_BAND_BYTES = 2**24  # Rows are read so many at a time that their mask comes from GDAL's cache.
_PLACING_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_FILTER_LOCK = threading.Lock()  # The filters of warnings are process-wide.


@contextmanager
def _dataset(path: Any, *arguments: Any, **options: Any) -> Iterator[Any]:
    with rasterio.Env(GDAL_CACHEMAX=4 * _BAND_BYTES):
        with (
            _FILTER_LOCK,
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        ):
            dataset = rasterio.open(path, *arguments, **options)
        with dataset:
            yield dataset


@contextmanager
def open_band(path: Path, cache_bytes: int) -> Iterator[Any]:
    """Open a file's first band, for those of rasterio's functions that read it by rows."""
    with _dataset(path) as dataset, rasterio.Env(GDAL_CACHEMAX=max(cache_bytes, _BAND_BYTES)):
        yield rasterio.band(dataset, 1)


def through_gdal(path: Path, stored: Stored, level: int) -> Stored:
    """Add GDAL's view to an open file. It decodes a TIFF of one page, and of a stack sees one."""
    header = stored.header
    name = f"GTIFF_DIR:off:{stored.page_offset}:" * bool(stored.page_offset) + str(path.absolute())
    overview = {"overview_level": level - 1} if level else {}
    with _dataset(name, **overview) as dataset:
        if level and dataset.shape != header.plane:
            raise UnusableFileError(f"has a level {level} that GDAL does not find")
        # Transparency is known already, and GDAL turns CMYK and its like into RGBA.
        flags = {flag for band in dataset.mask_flag_enums for flag in band}
        has_mask = not flags & {MaskFlags.all_valid, MaskFlags.alpha}
        is_one_plane = dataset.count * math.prod(header.plane) >= math.prod(header.shape)
        decodes = (
            is_one_plane
            and header.format.endswith("TIFF")
            and header.colour not in ("CMYK", "YCbCr")
        )
        placement, scaling = _placement(dataset), (dataset.scales, dataset.offsets)
        header = replace(
            header,
            format="GeoTIFF" if placement and header.format == "TIFF" else header.format,
            nodata=dataset.nodata if len(set(map(str, dataset.nodatavals))) == 1 else None,
            scaling=scaling if set(zip(*scaling, strict=True)) != {(1, 0)} else None,
            placement=placement,
            names=class_names(dataset.tags()),
            # A GIS ignores the orientation tag, and the transform refers to the stored grid.
            orientation=1 if placement else header.orientation,
            pixel_size=_map_size(dataset) if placement else header.pixel_size,
            notes=(*header.notes, *(f"with {Path(file).name}" for file in dataset.files[1:])),
        )
    has_mask &= is_one_plane or MaskFlags.nodata not in flags
    y, x = header.axes.index("Y"), header.axes.index("X")

    def decode(index: Index, threads: int) -> Decoded:
        rows, columns = index[y], index[x]
        if not decodes and not has_mask:
            return stored.decode(index, threads)
        with _dataset(name, num_threads=threads, **overview) as dataset:
            shape = (rows.stop - rows.start, columns.stop - columns.start)
            bands = np.empty((dataset.count * decodes, *shape), dataset.dtypes[0])
            mask, block = np.empty(shape, bool) if has_mask else None, dataset.block_shapes[0][0]
            tall = max(_BAND_BYTES // (block * header.plane[1] * header.pixel_bytes), 1) * block
            for top in range(rows.start // tall * tall, rows.stop, tall):
                top, bottom = max(top, rows.start), min(top + tall, rows.stop)
                window = (top, bottom), (columns.start, columns.stop)
                part = slice(top - rows.start, bottom - rows.start)
                if decodes:
                    dataset.read(window=window, out=bands[:, part])
                if mask is not None:
                    mask[part] = dataset.read_masks(window=window).any(axis=0)
        if not decodes:
            return stored.decode(index, threads)[0], mask
        samples = np.moveaxis(bands, 0, 0 if y else 2) if len(bands) > 1 else bands[0]
        return samples[(*index[:y], slice(None), slice(None), *index[x + 1 :])], mask

    return stored._replace(header=header, decode=decode)


def _placement(dataset: Any) -> Placement | None:
    points, points_crs = dataset.gcps
    found = {"crs": dataset.crs or points_crs, "gcps": points, "rpcs": dataset.rpcs}
    found["transform"] = None if dataset.transform.is_identity else dataset.transform
    return {name: value for name, value in found.items() if value} or None


def _map_size(dataset: Any) -> PixelSize | None:
    transform, crs = dataset.transform, dataset.crs
    if transform.is_identity or transform.is_degenerate or (crs and crs.is_geographic):
        return None  # A degree is no fixed length.
    unit = crs.linear_units if crs and crs.is_projected else "map unit"
    width = math.hypot(transform.a, transform.d)
    return size_of((abs(transform.determinant) / width, unit), (width, unit))


def is_same_grid(
    first: Placement, second: Placement, plane: tuple[int, ...], first_plane: tuple[int, ...]
) -> bool:
    """Tell whether two rasters' corners lie together. `plane` is the second's shape."""
    if "transform" not in first or "transform" not in second:
        return True
    corners = np.array([[0, 0, plane[1], plane[1]], [0, plane[0], 0, plane[0]], [1, 1, 1, 1]])
    places = np.reshape(second["transform"][:9], (3, 3)) @ corners
    if "crs" in first and "crs" in second and first["crs"] != second["crs"]:
        try:
            places[:2] = rasterio.warp.transform(second["crs"], first["crs"], *places[:2])
        except Exception:  # GDAL's errors have no public class.
            return False
    found = np.reshape((~first["transform"])[:9], (3, 3)) @ places
    found[:2] *= np.divide(plane, first_plane)[::-1, None]
    # A reduced copy's sides are rounded to whole pixels, so it may overhang by up to one.
    return bool(np.abs(found - corners).max() < (0.499 if plane == first_plane else 1))


def placing_tags(placement: Placement) -> list[tuple[Any, ...]]:
    """Return the TIFF tags in which GDAL writes a placement, as they are.

    GDAL does not write the output itself, because it leaves a cut file on a full disk and raises
    nothing.
    """
    for flavour in ("STANDARD", "ESRI_PE"):  # The second holds projections that GeoTIFF lacks.
        with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.MemoryFile() as file:
            options = {"dtype": "uint8", "geotiff_keys_flavor": flavour, **placement}
            with _dataset(file.name, "w", "GTiff", 1, 1, 1, **options):
                pass
            with _dataset(file.name) as written, tifffile.TiffFile(BytesIO(file.read())) as tiff:
                tags = [t.astuple() for t in tiff.pages.first.tags if t.code in _PLACING_TAGS]
                if "crs" not in placement or written.crs or written.gcps[1]:
                    return tags
    warnings.warn("a GeoTIFF cannot hold this projection; assign it to the output", stacklevel=2)
    return tags
