"""Writing labels as polygons, which follow the pixels' edges."""

import json
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio.features
import rasterio.transform
from numpy.typing import ArrayLike, NDArray
from rasterio.crs import CRS

from texseg._atomic import atomic_path
from texseg._extras import import_extra
from texseg._identity import refuse_overwriting
from texseg._metadata import check_names
from texseg.io._read import ImageFile
from texseg.io._write import check_labels
from texseg.pictures import RGB, class_colours, remembered

_BATCH = 20_000  # Polygons that go into a GeoPackage at a time.
_NO_CRS = 'LOCAL_CS["Undefined Cartesian SRS"]'  # A GeoPackage's own name for none.
_WKB_POLYGON = b"\x01\x03\x00\x00\x00"  # Little-endian, and the type.

type Ring = NDArray[np.float64]  # Rows of (x, y), of which the last repeats the first.
type Position = Mapping[str, int]  # The "t" and the "z" of a slice.
type Trace = Callable[[Any, Position], None]  # Takes a slice's labels, or a band of a dataset.


class Polygon(NamedTuple):
    """A class id, with the outer ring and then the holes."""

    label: int
    rings: list[Ring]


type Write = Callable[[Iterable[Polygon], Position], None]


def write_polygons(
    path: str | os.PathLike[str],
    labels: ArrayLike,
    *,
    like: ImageFile | None = None,
    colours: Mapping[int, RGB] | None = None,
    names: Mapping[int, str] | None = None,
    overwrite: bool = False,
) -> None:
    """Write a polygon for each patch of one class, with its `class` and any `name`.

    Parameters
    ----------
    path : path
        Its suffix picks the format: .geojson, or .gpkg with the ``geo`` extra.
    labels : integer array, or a result
        Ids from 0 to 65535; 0 gets no polygon. Those of a stack have their slice as `z` and `t`.
    like : ImageFile, optional
        The image that was segmented, whose coordinates and CRS the polygons get. Without
        georeferencing they are in pixels, and a .geojson has QuPath's classifications.
    colours, names, overwrite : optional
        As in `write_labels`.
    """
    ids = check_labels(labels)
    if not 2 <= ids.ndim <= 4:
        raise ValueError(f"{path}: an array of shape {ids.shape} is not an image or a stack")
    if like and ids.shape != like.shape:
        raise ValueError(f"{path}: shape {ids.shape} does not match {like.shape} of {like.path}")
    axes = (like.axes if like else "TZYX"[-ids.ndim :]).lower()
    names = check_names(remembered(labels, "names", names))
    colours = remembered(labels, "colours", colours)
    with open_polygons(path, like, names, colours, overwrite) as trace:
        for position in np.ndindex(ids.shape[:-2]):
            trace(ids[position].astype(np.uint16), dict(zip(axes, position, strict=False)))


def polygons_suffix(path: str | os.PathLike[str]) -> str:
    """Return the ending that picks the format, or refuse one that cannot be written."""
    ending = Path(path).suffix.lower()
    if ending not in (".geojson", ".json", ".gpkg"):
        raise ValueError(f"{path}: the name of a file of polygons must end in .geojson or .gpkg")
    if ending == ".gpkg":
        import_extra("pyogrio")
    return ending


@contextmanager
def open_polygons(
    path: str | os.PathLike[str],
    like: ImageFile | None,
    names: Mapping[int, str],
    colours: Mapping[int, RGB],
    overwrite: bool,
) -> Iterator[Trace]:
    """Yield a function that adds a slice. The file appears only if the block succeeds."""
    ending = polygons_suffix(path)
    refuse_overwriting([path], like.files if like else ())
    with ExitStack() as stack:
        place, crs, is_on_map = _placing(like, stack)
        scratch = stack.enter_context(atomic_path(path, overwrite=overwrite))
        write = stack.enter_context(
            _geopackage(scratch, Path(path), crs, names)
            if ending == ".gpkg"
            else _geojson(scratch, crs, names, None if is_on_map else colours)
        )
        yield lambda labels, position: write(_traced(labels, place), position)


def _placing(like: ImageFile | None, stack: ExitStack) -> tuple[Callable[[Ring], Ring], Any, bool]:
    """Return what takes pixel corners to coordinates, their CRS, and whether they are a map's."""
    placement = (like and like.placement) or {}
    crs = placement.get("crs")
    if "transform" in placement:
        matrix = np.reshape(placement["transform"][:6], (2, 3)).T
        return lambda ring: ring @ matrix[:2] + matrix[2], crs, True
    if control := placement.get("gcps") or placement.get("rpcs"):
        to_map = stack.enter_context(rasterio.transform.get_transformer(control)())
        crs, height = (crs, 0) if "gcps" in placement else (CRS.from_epsg(4326), control.height_off)
        return lambda r: np.column_stack(to_map.xy(r[:, 1], r[:, 0], height, "ul")), crs, True
    # Viewers of a pyramid count the pixels of its full resolution.
    scale = np.divide(like.full_plane, like.shape[-2:])[::-1] if like and like.full_plane else 1
    return lambda ring: ring * scale, None, False


def _traced(labels: Any, place: Callable[[Ring], Ring]) -> Iterator[Polygon]:
    """Patches that meet only at a corner stay apart, since a valid ring may not touch itself."""
    (a, b), (c, d) = np.diff(place(np.array([[0.0, 0], [1, 0], [1, 1]])), axis=0)
    step = -1 if a * d > b * c else 1  # Outer rings run anticlockwise, as the standards ask.
    for shape, label in rasterio.features.shapes(labels, connectivity=4):
        if label:
            rings = [place(np.array(ring[::step])) for ring in shape["coordinates"]]
            yield Polygon(int(label), rings)


@contextmanager
def _geojson(
    path: Path, crs: Any, names: Mapping[int, str], qupath_colours: Mapping[int, RGB] | None
) -> Iterator[Write]:
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    known: dict[int, dict[str, Any]] = {}

    def describe(label: int) -> dict[str, Any]:
        found: dict[str, Any] = {"class": label}
        found |= {"name": names[label]} if label in names else {}  # QuPath fails on a null.
        if qupath_colours is not None:
            colour = class_colours(label, qupath_colours)[label].tolist()
            found["objectType"] = "annotation"
            found["classification"] = {"name": names.get(label, str(label)), "color": colour}
        return found

    def write(polygons: Iterable[Polygon], position: Position) -> None:
        plane = {"plane": {"c": -1, "z": 0, "t": 0, **position}} if position else {}
        for label, rings in polygons:
            file.write(",\n" if known else "\n")
            if label not in known:
                known[label] = describe(label)
            geometry = {"type": "Polygon", "coordinates": [r.tolist() for r in rings], **plane}
            properties = {**known[label], **position}
            file.write(encode({"type": "Feature", "properties": properties, "geometry": geometry}))

    with path.open("w", encoding="ascii", newline="") as file:
        file.write('{"type":"FeatureCollection",')
        if crs and crs != CRS.from_epsg(4326):
            code = crs.to_authority(confidence_threshold=100)
            name = "urn:ogc:def:crs:{}::{}".format(*code) if code else crs.to_wkt()
            file.write(f'"crs":{encode({"type": "name", "properties": {"name": name}})},')
        file.write('"features":[')
        yield write
        file.write("\n]}\n")


@contextmanager
def _geopackage(scratch: Path, path: Path, crs: Any, names: Mapping[int, str]) -> Iterator[Write]:
    pyogrio = import_extra("pyogrio")
    package = scratch.with_suffix(".part.gpkg")  # GDAL warns of any other ending.
    layer = path.stem if path.stem.isidentifier() and not path.stem.startswith("gpkg") else "labels"

    def append(polygons: tuple[Polygon, ...], position: Position) -> None:
        labels = [polygon.label for polygon in polygons]
        fields = {
            "class": np.array(labels, np.int32),
            "name": np.array([names.get(label) for label in labels], object),
        } | {axis: np.full(len(labels), at, np.int32) for axis, at in position.items()}
        try:
            pyogrio.raw.write(
                package,
                np.array([_wkb(polygon.rings) for polygon in polygons], object),
                list(fields.values()),
                list(fields),
                layer=layer,
                driver="GPKG",
                geometry_type="Polygon",
                crs=crs.to_wkt() if crs else _NO_CRS,
                append=package.exists(),
            )
        except RuntimeError as error:  # All of pyogrio's errors are such.
            raise OSError(f"cannot write {path}: {error}") from error

    def write(polygons: Iterable[Polygon], position: Position) -> None:
        for batch in batched(polygons, _BATCH, strict=False):
            append(batch, position)
        if not package.exists():
            append((), position)

    try:
        yield write
        package.replace(scratch)
    finally:
        package.unlink(missing_ok=True)


def _wkb(rings: list[Ring]) -> bytes:
    parts = (struct.pack("<I", len(ring)) + ring.astype("<f8").tobytes() for ring in rings)
    return _WKB_POLYGON + struct.pack("<I", len(rings)) + b"".join(parts)
