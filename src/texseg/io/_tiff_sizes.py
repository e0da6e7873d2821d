"""How large a TIFF's pixels are, and how far apart its slices: right, or absent."""

import re
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile, TiffPageSeries

from texseg._units import PixelSize, converted, size_from_dots_per_cm, size_of
from texseg.io._header import BESIDE_A_SLIDE, TimeStep

_ZEISS_WIDTH = 1024  # The width to which its plain "Pixel Size" refers.


def steps(tiff: TiffFile, image: TiffPageSeries) -> tuple[PixelSize | None, TimeStep | None]:
    """Return the pixel size and the time step, from the most specific metadata that has them."""
    page, imagej = image.keyframe, tiff.imagej_metadata or {}
    size, time = _ome_steps(tiff, image) if image.kind == "ome" else (None, None)
    if imagej.get("finterval"):
        time = float(imagej["finterval"]), str(imagej.get("tunit", "s"))
    if BESIDE_A_SLIDE.fullmatch(image.name or ""):
        return size, time  # A slide's extra picture may carry the tags of its full resolution.
    x, y = (_ratio(page.tags.valueof(name)) for name in ("XResolution", "YResolution"))
    if not size and x and y and (unit := imagej.get("unit")):
        depth = imagej.get("spacing"), imagej.get("zunit", unit)
        size = size_of((1 / y, imagej.get("yunit", unit)), (1 / x, unit), depth)
    if not size and (page.is_fei or page.is_sem or tiff.is_svs):
        return _vendor_size(tiff) if page.shape == tiff.pages.first.shape else None, time
    if not size and page.resolutionunit == RESUNIT.CENTIMETER:  # One in inches is for printing.
        size = size_from_dots_per_cm(x, y)
    return size, time


def _vendor_size(tiff: TiffFile) -> PixelSize | None:
    page = tiff.pages.first
    if fei := tiff.fei_metadata:
        scan = fei.get("Scan") or fei.get("EScan", {})
        if fei.get("Image", {}).get("ResolutionX", page.imagewidth) != page.imagewidth:
            return None  # It was resized or cropped, and does not say which.
        y, x = (converted(scan.get(f"Pixel{side}"), "m", "nm") for side in ("Height", "Width"))
        return size_of((y or x, "nm"), (x, "nm"))
    if zeiss := tiff.sem_metadata:
        plain = zeiss.get("ap_pixel_size", ()) if page.imagewidth == _ZEISS_WIDTH else ()
        step = zeiss.get("ap_image_pixel_size", plain)[1:]
        return size_of(step, step) if len(step) == 2 else None
    microns = re.search(r"\|MPP = (\d*\.?\d+)", page.description)
    return size_of((float(microns[1]), "µm"), (float(microns[1]), "µm")) if microns else None


def _ome_steps(tiff: TiffFile, image: TiffPageSeries) -> tuple[PixelSize | None, TimeStep | None]:
    images = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image")
    if len(images) == len(tiff.series):
        images = [xml for xml, series in zip(images, tiff.series, strict=True) if series is image]
    else:  # tifffile left some out, so only the name can tell.
        images = [xml for xml in images if xml.get("Name") == image.name]
    pixels = images[0].find("{*}Pixels") if len(images) == 1 else None
    if pixels is None:
        return None, None
    y, x, z = (
        (float(pixels.get(f"PhysicalSize{a}", 0)), pixels.get(f"PhysicalSize{a}Unit", "µm"))
        for a in "YXZ"
    )
    time = float(pixels.get("TimeIncrement", 0)), pixels.get("TimeIncrementUnit", "s")
    return size_of(y, x, z), time if time[0] > 0 else None


def _ratio(rational: Any) -> float:
    return float(rational[0] / rational[1]) if isinstance(rational, tuple) and rational[1] else 0.0
