"""Finding where shapes lie in an image, and drawing them a window at a time."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.features
import rasterio.warp
from numpy.typing import DTypeLike, NDArray
from rasterio.errors import CRSError

from texseg.io._header import UnusableFileError, Window
from texseg.io._open import naming_faults
from texseg.io._read import ImageFile
from texseg.io._shapes import Classes, Layer, Part, Shape, find_classes, read_layers
from texseg.io._stand_ins import StandIn

_LONGITUDE_LATITUDE = "OGC:CRS84"
_SUBPIXELS = 1024  # Corners are rounded to these, so that no shift to a window can change a pixel.


class Drawing(StandIn):
    """Shapes in pixel coordinates. A polygon marks the pixels whose centres it holds.

    Smaller shapes lie on top of larger ones, as a class that is drawn within another must.
    """

    def __init__(
        self, shapes: Sequence[Shape], values: Sequence[int], like: ImageFile, dtype: DTypeLike
    ) -> None:
        is_flat = dtype is bool and not any(
            s.plane.get(a) is not None for s in shapes for a in "zt"
        )
        shape = like.shape[-2:] if is_flat else like.shape
        super().__init__(shape, dtype, f"from {len(shapes)} shape{'s' * (len(shapes) > 1)}")
        owned = [(_at_least_a_pixel(p), n) for n, s in enumerate(shapes) for p in s.parts]
        owned.sort(key=lambda pair: -_area(pair[0]))
        self._parts, owners = [part for part, _ in owned], [n for _, n in owned]
        self._values = np.take(values, owners)
        self._boxes = np.array([_box(part.rings[0]) for part in self._parts])
        axes = like.axes[: len(shape) - 2]
        self._planes = np.array([_position(shapes[n], axes) for n in owners], int)
        inside = _overlaps(self._boxes, shape[-2:]) & (self._planes >= 0).all(axis=1)
        inside &= (self._planes < shape[:-2]).all(axis=1)
        self.n_outside = len(shapes) - len(set(np.compress(inside, owners)))
        self.values_inside = set(self._values[inside].tolist())

    def draw(self, position: tuple[int, ...], window: Window, out: NDArray[Any]) -> None:
        corner = window[1].start, window[0].start
        chosen = _overlaps(self._boxes - np.tile(corner, 2), out.shape)
        if not (chosen := chosen & (self._planes == position).all(axis=1)).any():
            return
        pairs = [(_geometry(self._parts[n]), self._values[n]) for n in np.flatnonzero(chosen)]
        # Half a pixel keeps rasterio from taking the first window's transform for none at all.
        shift = rasterio.Affine.translation(corner[0] - 0.5, corner[1] - 0.5)
        out[...] = rasterio.features.rasterize(pairs, out.shape, transform=shift, dtype="uint16")


def shapes_as_mask(path: Path, like: ImageFile) -> Drawing:
    """Open a mask in which the pixels of all shapes count."""
    with naming_faults(path, "shapes"):
        shapes = _in_pixels(read_layers(path), like)
        mask = Drawing(shapes, [1] * len(shapes), like, bool)
        _tell_of_outside(mask, len(shapes), "mask's", like)
    return mask


def shapes_as_seeds(
    path: Path, like: ImageFile, field: str | None, names: Mapping[int, str]
) -> tuple[Drawing, Classes]:
    """Open seeds. Text that is among `names` gets the id that it has there."""
    with naming_faults(path, "shapes"):
        shapes = _in_pixels(read_layers(path), like)
        classes = find_classes(shapes, field, names)
        marked = [shape for shape, class_id in zip(shapes, classes.ids, strict=True) if class_id]
        seeds = Drawing(marked, list(filter(None, classes.ids)), like, np.uint16)
        lost = sorted(set(classes.ids) - {0} - seeds.values_inside)
        titles = [classes.names.get(class_id, str(class_id)) for class_id in lost]
        also = f", among them all of class {', '.join(titles)}" * bool(lost)
        _tell_of_outside(seeds, len(marked), "seeds'", like, also)
    return seeds, classes


def _tell_of_outside(
    drawing: Drawing, count: int, whose: str, like: ImageFile, also: str = ""
) -> None:
    if drawing.n_outside == count:
        raise UnusableFileError(
            f"has no shape on {like.path}: all lie outside it; check that they were drawn on "
            f"this image{', and that their CRS is right' * bool(like.placement)}"
        )
    if drawing.n_outside:
        warnings.warn(
            f"outside the image lie {drawing.n_outside} of the {whose} {count} shapes{also}",
            stacklevel=2,
        )


def _in_pixels(layers: Sequence[Layer], like: ImageFile) -> list[Shape]:
    shapes = []
    for layer in layers:
        rings = [ring for shape in layer.shapes for part in shape.parts for ring in part.rings]
        points = np.concatenate(rings)
        if not np.isfinite(points).all():
            raise UnusableFileError("has a coordinate that is not a number")
        points = np.round(_to_pixels(points, layer, like) * _SUBPIXELS) / _SUBPIXELS
        moved = iter(np.split(points, np.cumsum([len(ring) for ring in rings])))
        for shape in layer.shapes:
            parts = [Part(kind, [next(moved) for _ in old]) for kind, old in shape.parts]
            shapes.append(shape._replace(parts=parts))
    return shapes


def _to_pixels(points: NDArray[Any], layer: Layer, like: ImageFile) -> NDArray[Any]:
    """Return the column and the row of each point, where (0, 0) is the image's top left corner."""
    placement, plane = like.placement or {}, like.shape[-2:]
    crs, is_bare = placement.get("crs"), layer.is_geojson and not layer.crs
    unplaced = points * np.divide(plane, like.full_plane or plane)[::-1]
    is_qupath_s = is_bare and any(shape.is_qupath_s for shape in layer.shapes)
    if not placement:
        # QGIS lays an image that has no place below the x axis, in whatever CRS the project has.
        if np.median(points[:, 1]) < 0 and not is_qupath_s:
            return unplaced * (1, -1)
        if layer.crs:
            raise UnusableFileError(f"is on a map, but {like.path} has no georeferencing")
        return unplaced
    are_degrees = bool((np.abs(points) <= (360, 90)).all())
    if is_qupath_s and not (crs and are_degrees and "transform" in placement):
        return unplaced
    if "transform" not in placement:
        raise UnusableFileError(f"is on a map, so {like.path} must be warped to that map first")
    if crs and not (layer.crs or (is_bare and are_degrees)):
        raise UnusableFileError(
            f"has an unknown CRS: it names none{', and is not in degrees' * is_bare}; "
            "assign one in your GIS, and save it again"
        )
    if crs:
        points = _reprojected(points, layer.crs or _LONGITUDE_LATITUDE, crs)
    inverse = np.reshape((~placement["transform"])[:6], (2, 3))
    placed = points @ inverse[:, :2].T + inverse[:, 2]
    return unplaced if is_qupath_s and not _overlaps(np.tile(placed, 2), plane).any() else placed


def _reprojected(points: NDArray[Any], name: str, to: Any) -> NDArray[Any]:
    with rasterio.Env():
        try:
            # Only a code or WKT: GDAL would also take a file's name or an address, and open it.
            code = re.fullmatch(
                r"(?:urn:ogc:def:crs:)?(\w+):(?:[\d.]*:)?(\w+)", name, re.IGNORECASE
            )
            crs = (
                rasterio.CRS.from_authority(*code.groups()) if code else rasterio.CRS.from_wkt(name)
            )
        except CRSError, ValueError:
            raise UnusableFileError(f"has an unknown CRS, {name[:80]}") from None
        try:
            return (
                points if crs == to else np.transpose(rasterio.warp.transform(crs, to, *points.T))
            )
        except Exception as error:  # GDAL's errors have no public class.
            raise UnusableFileError(
                f"has shapes that cannot be brought from their CRS to the image's ({error})"
            ) from None


def _position(shape: Shape, axes: str) -> list[int]:
    """Return the slice of a stack that a shape lies on. QuPath names none for the first."""
    if axes and not shape.is_qupath_s and any(shape.plane.get(a) is None for a in axes.lower()):
        raise UnusableFileError(
            "does not say which slice a shape is on; "
            f"give it a field {' and '.join(axes.lower())}, counted from 0"
        )
    return [int(shape.plane.get(axis) or 0) for axis in axes.lower()]


def _box(points: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _overlaps(boxes: NDArray[Any], plane: Sequence[int]) -> NDArray[np.bool_]:
    return np.asarray((boxes[:, 2:] >= 0).all(axis=1) & (boxes[:, :2] < plane[::-1]).all(axis=1))


def _area(part: Part) -> float:
    x, y = (part.rings[0] - part.rings[0][0]).T
    return float(abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2) if part.kind == "Polygon" else 0.0


def _at_least_a_pixel(part: Part) -> Part:
    """Turn a polygon that might slip between the pixels' centres into its outline."""
    ring = part.rings[0]
    if part.kind == "Polygon" and len(ring) > 3 and _area(part) > 0.5:
        return part
    return Part("LineString" if np.ptp(ring, axis=0).any() else "Point", [ring])


def _geometry(part: Part) -> dict[str, Any]:
    rings = [(ring - 0.5).tolist() for ring in part.rings]
    nested = {"Polygon": rings, "LineString": rings[0], "Point": rings[0][0]}
    return {"type": part.kind, "coordinates": nested[part.kind]}
