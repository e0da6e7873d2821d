"""Reading points, lines and polygons, as QGIS and QuPath save them, and finding their classes."""

import json
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg._extras import import_extra
from texseg._inputs import MAX_ID
from texseg._metadata import is_text
from texseg.io._header import UnusableFileError
from texseg.pictures import RGB

_QUPATH_KEYS = {"objecttype", "object_type", "classification", "islocked"}


class Part(NamedTuple):
    """A point, a line, or a polygon with its holes. Each ring is an (n, 2) array of x and y."""

    kind: str
    rings: list[NDArray[np.float64]]


class Shape(NamedTuple):
    """One feature."""

    parts: list[Part]
    fields: dict[str, Any]  # By their names in lower case.
    plane: dict[str, Any]  # Its z and t, where it says.

    @property
    def is_qupath_s(self) -> bool:
        """Whether it has a field that QuPath writes."""
        return not _QUPATH_KEYS.isdisjoint(self.fields)


class Layer(NamedTuple):
    """Shapes in one system of coordinates."""

    shapes: list[Shape]
    crs: str | None
    is_geojson: bool  # Then no CRS may mean longitude and latitude.


class Classes(NamedTuple):
    """The id of each shape, 0 if it has none, and what is known of the ids."""

    ids: list[int]
    names: dict[int, str]
    colours: dict[int, RGB]
    is_text: bool  # The ids were made up for the names.


def read_layers(path: Path) -> list[Layer]:
    """Read GeoJSON, or each layer of a GeoPackage or a Shapefile."""
    if path.suffix.lower() in (".geojson", ".json"):
        # GDAL would drop QuPath's planes, and refuse its bare lists of features.
        document = json.loads(path.read_bytes())
        named = (document.get("crs") or {}) if isinstance(document, dict) else {}
        layers = [Layer(_shapes(document), named.get("properties", {}).get("name"), True)]
    else:
        pyogrio = import_extra("pyogrio")
        names = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]
        layers = [_through_ogr(path, name) for name in names]
    if not any(layer.shapes for layer in layers):
        raise UnusableFileError("holds no points, lines or polygons")
    return [layer for layer in layers if layer.shapes]


def _through_ogr(path: Path, name: str) -> Layer:
    """pyogrio gives geometry only as WKB, so it is asked to write that as GeoJSON."""
    raw, text = import_extra("pyogrio.raw"), BytesIO()
    about, _, geometry, columns = raw.read(path.absolute(), layer=name, force_2d=True)
    raw.write(text, geometry, [], [], driver="GeoJSON", geometry_type="Unknown", crs="EPSG:4326")
    features = json.loads(text.getvalue())["features"]
    for feature, *row in zip(features, *(column.tolist() for column in columns), strict=True):
        feature["properties"] = dict(zip(about["fields"], row, strict=True))
    crs = about["crs"]
    return Layer(_shapes(features), None if crs and "Undefined" in crs else crs, False)


def _shapes(document: Any) -> list[Shape]:
    features = document if isinstance(document, list) else document.get("features", [document])
    shapes = []
    for feature in features:
        geometry = feature.get("geometry", feature) or {}
        fields = {name.casefold(): v for name, v in (feature.get("properties") or {}).items()}
        if parts := list(_parts(geometry)):
            shapes.append(Shape(parts, fields, geometry.get("plane") or fields))
    return shapes


def _parts(geometry: Mapping[str, Any]) -> Iterator[Part]:
    for inner in geometry.get("geometries", ()):
        yield from _parts(inner)
    kind, coordinates = geometry.get("type", ""), geometry.get("coordinates") or []
    for part in filter(None, coordinates if kind.startswith("Multi") else [coordinates]):
        single = kind.removeprefix("Multi")
        rings = {"Point": [[part]], "LineString": [part], "Polygon": part}[single]
        if arrays := [np.array([(x, y) for x, y, *_ in ring], float) for ring in rings if ring]:
            yield Part(single, arrays)


def find_classes(shapes: Sequence[Shape], field: str | None, known: Mapping[int, str]) -> Classes:
    """Take whole numbers as ids. Number text in its order, where it has no `known` id."""
    values = [_value(shape, field) for shape in shapes]
    given = [value for value in values if value is not None]
    if not given:
        fields = ", ".join(dict.fromkeys(name for shape in shapes for name in shape.fields))
        raise UnusableFileError(
            f"has no shape with a class in the field {field or 'class'}; "
            + (f"choose among {fields} with class_field=NAME" if fields else "it has no fields")
        )
    if len(given) < len(values):
        missing = f"{len(values) - len(given)} of the seeds' {len(values)} shapes"
        warnings.warn(f"no class is given for {missing}, which are left out", stacklevel=2)
    if are_names := any(isinstance(value, str) for value in given):
        names, by_name = dict(known), {name.casefold(): i for i, name in known.items()}
        free = (i for i in range(1, MAX_ID + 1) if i not in known)
        for name in sorted(set(map(str, given)), key=lambda name: (name.casefold(), name)):
            if name.casefold() not in by_name:
                by_name[name.casefold()] = class_id = next(free)
                names[class_id] = name
        ids = [0 if value is None else by_name[str(value).casefold()] for value in values]
    else:
        if wrong := [v for v in given if not (isinstance(v, int) and 1 <= v <= MAX_ID)]:
            raise UnusableFileError(
                f"has the class {wrong[0]}, but a class is a name or a whole number "
                f"from 1 to {MAX_ID}; 0 means unmarked"
            )
        ids = [value or 0 for value in values]
        names = _shared_names(ids, shapes) | dict(known)
    painted = ((i, _colour(shape)) for i, shape in zip(ids, shapes, strict=True) if i)
    return Classes(ids, names, {i: rgb for i, rgb in painted if rgb}, are_names)


def _value(shape: Shape, field: str | None) -> Any:
    """Return a shape's class as a number or as text, or None."""
    fields = [field.casefold()] if field else ["class", "classification"]
    value = next((v for v in map(shape.fields.get, fields) if v is not None), None)
    if isinstance(value, dict):  # QuPath's, in which a derived class has several names.
        value = value.get("name") or ": ".join(value.get("names", ()))
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", " ".join(value.split()))
        if not is_text(text):
            raise UnusableFileError(
                f"has the class {text[:40]!r}, which is not one short line of text"
            )
        return int(text) if text.isdecimal() else text or None
    if isinstance(value, float):
        return None if np.isnan(value) else int(value) if value.is_integer() else value
    return str(value) if isinstance(value, bool) else value


def _shared_names(ids: Sequence[int], shapes: Sequence[Shape]) -> dict[int, str]:
    """Return the `name` of each class whose shapes all have the same."""
    found: dict[int, set[Any]] = {}
    for class_id, shape in zip(ids, shapes, strict=True):
        name = shape.fields.get("name")
        found.setdefault(class_id, set()).add(
            name if isinstance(name, str) and is_text(name) else None
        )
    return {i: name for i, (name, *others) in found.items() if i and name and not others}


def _colour(shape: Shape) -> RGB | None:
    """Return the colour of QuPath's class, which before its version 0.4 was one number."""
    about = shape.fields.get("classification")
    colour = about.get("color", about.get("colorRGB")) if isinstance(about, dict) else None
    if colour is None:
        return None
    if np.ndim(colour) == 0:
        colour = (int(colour) & 0xFFFFFF).to_bytes(3)
    red, green, blue = (round(float(level)) % 256 for level in colour[:3])
    return red, green, blue
