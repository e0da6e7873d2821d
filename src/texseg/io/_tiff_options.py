"""The options of `tifffile.imwrite` that make an output line up with its source."""

import html
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from texseg._units import METRES, TIME_SYMBOLS, converted
from texseg.io._encoders import Layout
from texseg.io._read import ImageFile
lazy from texseg.io._gdal import placing_tags

_CLASSIC_TIFF_BYTES = 2**31  # Half the format's limit, since compression can also enlarge.
_NO_LABEL = (42113, "s", 0, "0", True)  # GDAL's tag for nodata.
_OME_TYPES = ("u1", "u2", "u4", "i1", "i2", "i4", "f4", "f8")


def tiff_options(layout: Layout, like: ImageFile | None, as_ome: bool = False) -> dict[str, Any]:
    """Choose the plainest dialect that holds the axes and the steps: TIFF, ImageJ or OME."""
    shape, axes, dtype = layout.shape, layout.axes.replace("C", "S"), layout.dtype.newbyteorder("=")
    if axes[-1] == "S" and shape[-1] == 1:
        shape, axes = shape[:-1], axes[:-1]
    has_bands, is_stack = axes[-1] == "S", axes[0] != "Y"
    is_rgb = has_bands and shape[-1] == 3 and layout.is_picture
    is_big = layout.tiled or math.prod(shape) * dtype.itemsize > _CLASSIC_TIFF_BYTES
    options: dict[str, Any] = {
        "shape": shape,
        "dtype": np.dtype(np.uint8) if has_bands and dtype.kind == "b" else dtype,
        "photometric": "rgb" if is_rgb else "minisblack",
        "planarconfig": "contig" if has_bands else None,
        "bigtiff": is_big,
        "extratags": [] if layout.palette is None else [_NO_LABEL],
        "metadata": {"axes": axes} if is_stack else None,
    }
    if layout.palette is not None and dtype == np.uint8:  # Pillow and ImageJ have no larger ones.
        options |= {"photometric": "palette", "colormap": layout.palette.T.astype(np.uint16) * 257}
    if layout.names:
        options["extratags"].append(_names_tag(layout.names))
    if like and like.placement:
        options["extratags"] += placing_tags(like.placement)
    size = like.pixel_size if like and not like.placement else None
    time = like.time_step if like else None

    fits_imagej = dtype == np.uint8 if is_rgb else not has_bands and dtype in ("u1", "u2", "f4")
    if fits_imagej and not (is_big or as_ome) and (is_stack or (size and size.unit != "cm")):
        known = {"unit": size and _imagej_unit(size.unit), "spacing": size and size.depth}
        known |= {"finterval": time[0], "tunit": _imagej_unit(time[1])} if time else {}
        options["metadata"] = {"axes": axes} | {name: v for name, v in known.items() if v}
        resolution = size and (1 / size.width, 1 / size.height)
        return options | {"imagej": True, "resolution": resolution, "resolutionunit": "none"}
    if size and size.unit in METRES:
        y, x = (1 / (converted(side, size.unit, "cm") or 1) for side in (size.height, size.width))
        if max(y, x) < 2**32:
            options |= {"resolution": (x, y), "resolutionunit": "centimeter"}
    if dtype in _OME_TYPES and (as_ome or (is_stack and (size or time))):
        options |= {"ome": True, "metadata": {"axes": axes}}
        if size and size.unit in METRES:
            for axis, step in zip("YXZ", (size.height, size.width, size.depth), strict=True):
                if microns := converted(step, size.unit, "µm"):
                    options["metadata"][f"PhysicalSize{axis}"] = microns
        if time:
            unit = TIME_SYMBOLS.get(time[1], time[1])
            options["metadata"] |= {"TimeIncrement": time[0], "TimeIncrementUnit": unit}
    return options


def _names_tag(names: Mapping[int, str]) -> tuple[Any, ...]:
    """Return GDAL's tag for metadata, which is XML in ASCII. GDAL undoes escapes twice."""
    items = "".join(
        f'<Item name="CLASS_{class_id}">{html.escape(name.replace("&", "&amp;"), False)}</Item>'
        for class_id, name in names.items()
    )
    xml = f"<GDALMetadata>{items}</GDALMetadata>".encode("ascii", "xmlcharrefreplace")
    return 42112, "s", 0, xml.decode(), True


def _imagej_unit(unit: str) -> str:
    escaped = (c if c.isascii() and c.isprintable() else f"\\u{ord(c):04X}" for c in unit)
    return {"µm": "micron", "s": "sec", "second": "sec"}.get(unit, "".join(escaped))
