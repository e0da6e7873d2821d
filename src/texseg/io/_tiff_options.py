"""The options of `tifffile.imwrite` that make an output line up with its source."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg.io._read import ImageFile
from texseg.io._tiff import NODATA_TAG

_CLASSIC_TIFF_BYTES = 2**31  # Half the format's limit, since compression can also enlarge.


def tiff_options(
    shape: tuple[int, ...],
    dtype: "np.dtype[Any]",
    like: ImageFile | None,
    *,
    palette: NDArray[np.uint8] | None = None,
    has_bands: bool = False,
) -> dict[str, Any]:
    """Return the options for an array; a `palette` marks it as labels."""
    stack_rank = len(shape) - has_bands - 2
    stack_axes = like.axes[:stack_rank] if like else "TZ"[2 - stack_rank :]
    size = like.pixel_size if like and not like.geo_tags else None
    is_rgb = has_bands and shape[-1] == 3
    options: dict[str, Any] = {
        "photometric": "rgb" if is_rgb else "minisblack",
        "planarconfig": "contig" if has_bands else None,
        "compression": "zlib",
        "compressionargs": {"level": 3},
        "bigtiff": math.prod(shape) * dtype.itemsize > _CLASSIC_TIFF_BYTES,
        "extratags": [(*tag, True) for tag in like.geo_tags] if like else [],
        "metadata": None,
    }
    if size:
        options["resolution"] = (1 / size.width, 1 / size.height)
        options["resolutionunit"] = {"inch": "inch", "cm": "centimeter"}.get(size.unit, "none")

    # Plain TIFF has no stack axes and no other units. ImageJ's dialect has, for some types.
    fits_imagej = dtype == np.uint8 if is_rgb else not has_bands and dtype in ("u1", "u2", "f4")
    axes = stack_axes + "YX" + "S" * has_bands
    if fits_imagej and (stack_axes or options.get("resolutionunit") == "none"):
        options |= {"imagej": True, "metadata": {"axes": axes}}
        if size:
            options["metadata"]["unit"] = _imagej_unit(size.unit)
        if size and size.depth:
            options["metadata"]["spacing"] = size.depth
    elif stack_axes:
        options["metadata"] = {"axes": axes}

    if palette is not None:
        options["extratags"].append((NODATA_TAG, "s", 0, "0", True))
        if dtype == np.uint8 or "imagej" not in options:  # ImageJ has no 16-bit palettes.
            options |= {"photometric": "palette", "colormap": palette.T.astype(np.uint16) * 257}
    return options


def _imagej_unit(unit: str) -> str:
    escaped = (c if c.isascii() and c.isprintable() else f"\\u{ord(c):04X}" for c in unit)
    return "micron" if unit == "µm" else "".join(escaped)
