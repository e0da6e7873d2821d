"""Where a TIFF image lies and how large its pixels are."""

import math
import re
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile, TiffPage, TiffPageSeries

from texseg.io._header import GeoTag, PixelSize, size_from_resolution

_PIXEL_SCALE, _TRANSFORM = 33550, 34264
_GEO_TAGS = (_PIXEL_SCALE, 33922, _TRANSFORM, 34735, 34736, 34737, 50844)
_GEOGRAPHIC_MODEL = 2
_MAP_UNITS = {9001: "m", 9002: "ft", 9003: "US ft"}
_MICROMETRES = ("micron", "microns", "um", "\N{GREEK SMALL LETTER MU}m")


def geo_tags(page: TiffPage) -> tuple[GeoTag, ...]:
    """Return the tags that carry the map projection and the transform."""
    tags = (tag for tag in page.tags if tag.code in _GEO_TAGS)
    return tuple(
        # Names of projections are not always ASCII, and other tags point into them by offset.
        (t.code, t.dtype, t.count, t.astuple()[3] if isinstance(t.value, str) else t.value)
        for t in tags
    )


def pixel_size(tiff: TiffFile, image: TiffPageSeries) -> PixelSize | None:
    """Return the size of a stored pixel, from the most specific metadata that the file has."""
    page = image.keyframe
    if geo_tags(page):
        return _map_size(page)
    if tiff.ome_metadata and (size := _ome_size(tiff.ome_metadata, image.name)):
        return size
    if tiff.is_svs and (microns := re.search(r"\|MPP = (\d*\.?\d+)", page.description)):
        return PixelSize(float(microns[1]), float(microns[1]), "µm")
    x, y = (_ratio(page.tags.valueof(name)) for name in ("XResolution", "YResolution"))
    imagej = tiff.imagej_metadata or {}
    if x and y and (unit := str(imagej.get("unit", "pixel"))) not in ("pixel", "pixels"):
        return PixelSize(1 / y, 1 / x, _unit_name(unit), imagej.get("spacing"))
    if page.resolutionunit == RESUNIT.INCH:
        return size_from_resolution(x, y, "inch")
    return size_from_resolution(x, y, "cm") if page.resolutionunit == RESUNIT.CENTIMETER else None


def _map_size(page: TiffPage) -> PixelSize | None:
    keys = page.geotiff_tags or {}
    if keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC_MODEL:
        return None  # A degree is no fixed length.
    unit = _MAP_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 0), "map unit")
    if (scale := page.tags.valueof(_PIXEL_SCALE)) is not None:
        return PixelSize(abs(scale[1]), abs(scale[0]), unit)
    if (matrix := page.tags.valueof(_TRANSFORM)) is not None:
        width = math.hypot(matrix[0], matrix[4])
        area = abs(matrix[0] * matrix[5] - matrix[1] * matrix[4])
        return PixelSize(area / width, width, unit) if area else None
    return None


def _ome_size(xml: str, name: str) -> PixelSize | None:
    images = ElementTree.fromstring(xml).findall("{*}Image")
    named = [image for image in images if image.get("Name") == name] or images
    pixels = named[0].find("{*}Pixels") if named else None
    if pixels is None:
        return None
    x, y, z = (float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XYZ")
    x_unit, y_unit, z_unit = (_unit_name(pixels.get(f"PhysicalSize{a}Unit", "µm")) for a in "XYZ")
    if not (x > 0 and y > 0 and x_unit == y_unit):
        return None
    return PixelSize(y, x, x_unit, z if z > 0 and z_unit == x_unit else None)


def _unit_name(unit: str) -> str:
    # ImageJ writes other characters than ASCII as escapes.
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), unit)
    return "µm" if unit in _MICROMETRES else unit


def _ratio(rational: Any) -> float:
    return float(rational[0] / rational[1]) if isinstance(rational, tuple) and rational[1] else 0.0
