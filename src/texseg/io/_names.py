"""What a file's name tells: whether it is an image's, and its place among others."""

import re
from pathlib import Path

from texseg._identity import is_zarr

_IMAGE_SUFFIX = re.compile(
    r"\.((g|geo|p|qp)?tiff?|btf|tf[28]|svs|ndpi|scn|bif|lsm|stk"
    r"|png|jpe?g|jpe|jfif|bmp|webp|p[bgpnf]m|npy|zarr|(nii|mrcs?|rec|st)(\.gz)?)",
    re.IGNORECASE,
)
_SHAPE_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp")


def is_folder(path: Path) -> bool:
    """Tell a folder of images from an image, which in Zarr is a folder too."""
    return path.is_dir() and not is_zarr(path)


def has_shapes(path: Path) -> bool:
    """Tell whether a file is named as one of points, lines and polygons."""
    return path.suffix.lower() in _SHAPE_SUFFIXES


def ending(path: Path) -> str:
    """Return a name's suffix, with the one before it if that is .gz."""
    return "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix


def stem(path: Path) -> str:
    """Return a name without its `ending`. That of a folder of slices has none."""
    if is_folder(path):
        return path.name
    return path.name.removesuffix(ending(path))


def is_image(path: Path) -> bool:
    """Tell whether an entry of a folder is to be read as an image."""
    is_named = bool(_IMAGE_SUFFIX.fullmatch(ending(path))) and not path.name.startswith(".")
    return is_named and (path.is_file() or is_zarr(path))


def is_shapes(path: Path) -> bool:
    """Tell whether an entry of a folder is to be read as shapes. Other JSON is too common."""
    return has_shapes(path) and path.suffix.lower() != ".json" and not path.name.startswith(".")


def natural_key(path: Path) -> list[str | int]:
    """Sort names as people do, with slice2 before slice10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
