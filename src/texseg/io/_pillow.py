"""PNG, JPEG, BMP, WebP and PNM files: Pillow reads the headers and decodes most of them."""

import importlib
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile
lazy import imagecodecs

from texseg._units import size_from_dots_per_cm
from texseg.io._header import Colour, Header, Stored, UnusableFileError, class_names

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # It remarks on sound files.

_PLUGINS = {"PNG": "Png", "JPEG": "Jpeg", "BMP": "Bmp", "WebP": "WebP", "PNM": "Ppm"}
_COLOURS: dict[str, Colour] = {"P": "palette", "RGB": "RGB", "RGBA": "RGB", "CMYK": "CMYK"}
_JFIF_CENTIMETRES = 2
_LIMIT_LOCK = threading.Lock()
_PNG_MODES = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}


@contextmanager
def open_picture(path: Path, format_name: str) -> Iterator[Stored]:
    """Open a file of one of Pillow's formats."""
    plugin = _PLUGINS[format_name]
    reader = getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    # Pillow's limit, which is process-wide, refuses real slides. We have our own.
    with _LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            picture = reader(path)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    with picture:
        if getattr(picture, "n_frames", 1) > 1:
            raise UnusableFileError(
                f"is an animation of {picture.n_frames} frames; save it as a TIFF stack"
            )
        header = _describe(path, picture, format_name)
        yield Stored(header, lambda index, threads: (_decode(path, picture, header), None))


def _describe(path: Path, picture: ImageFile.ImageFile, format_name: str) -> Header:
    mode = picture.mode
    dtype = {"1": "bool", "I": "uint16", "F": "float32"}.get(mode, "uint8")
    if format_name == "PNG" and mode != "P":
        depth, colour_type = _png_kind(path)
        dtype = "uint16" if depth == 16 else "uint8"
        mode = _PNG_MODES[colour_type] + ("A" if "transparency" in picture.info else "")
    elif format_name == "PNM" and _pnm_maximum(picture) > 255:
        dtype = "uint16"
    samples = len(mode)
    exif = Image.Image.getexif(picture)  # PNG's own method would decode the image.
    from_camera = ExifTags.Base.ExposureTime in exif.get_ifd(ExifTags.IFD.Exif)
    in_cm = picture.info.get("jfif_unit") == _JFIF_CENTIMETRES and not from_camera
    return Header(
        format=format_name,
        shape=(picture.height, picture.width) + ((samples,) if samples > 1 else ()),
        axes="YXS" if samples > 1 else "YX",
        dtype=np.dtype(dtype),
        colour=_COLOURS.get(mode, "bands"),
        palette=_palette(picture) if mode == "P" else None,
        alpha=samples - 1 if mode.endswith("A") else None,
        orientation=exif.get(ExifTags.Base.Orientation, 1),
        names=class_names(picture.info),
        pixel_size=size_from_dots_per_cm(*picture.info["jfif_density"]) if in_cm else None,
    )


def _png_kind(path: Path) -> bytes:
    """Return the bit depth and the colour type, which Pillow's mode does not tell."""
    with path.open("rb") as file:
        return file.read(26)[24:]


def _palette(picture: ImageFile.ImageFile) -> NDArray[np.uint8]:
    if picture.palette is None:
        raise UnusableFileError("is a palette image without a palette")
    # A strip of every index lets Pillow resolve the palette without decoding the image.
    strip = Image.frombytes("P", (256, 1), bytes(range(256)))
    strip.putpalette(picture.palette.palette, picture.palette.rawmode or picture.palette.mode)
    if "transparency" in picture.info:
        strip.info["transparency"] = picture.info["transparency"]
    return np.asarray(strip.convert("RGBA" if picture.has_transparency_data else "RGB"))[0]


def _pnm_maximum(picture: ImageFile.ImageFile) -> int:
    """Return the declared maximum where Pillow would rescale the samples by it, else 0."""
    tile = picture.tile[0]
    rescales = tile.codec_name != "raw" and isinstance(tile.args, tuple)
    return int(tile.args[-1]) if rescales and tile.args else 0


def _decode(path: Path, picture: ImageFile.ImageFile, header: Header) -> NDArray[Any]:
    # Pillow cuts 16-bit colour to 8 bits, in PNG and in PNM.
    if header.format == "PNG" and header.colour != "palette":
        return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    if header.format == "PNM" and _pnm_maximum(picture):
        tile, count = picture.tile[0], int(np.prod(header.shape))
        if tile.codec_name == "ppm":
            return np.fromfile(path, header.dtype.newbyteorder(">"), count, offset=tile.offset)
        text = path.read_bytes()[tile.offset :].splitlines()
        numbers = b" ".join(line.partition(b"#")[0] for line in text).split()
        return np.array(numbers[:count], header.dtype)
    if picture.mode == "1":
        return np.asarray(picture.convert("L")) > 0
    return np.array(picture)
