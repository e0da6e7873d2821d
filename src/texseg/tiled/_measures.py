"""What is made of a slice's labels once all its pieces are in: regions' rows, and polygons."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any
lazy import tempfile

import numpy as np
from numpy.typing import NDArray
lazy import tifffile

from texseg._atomic import atomic_path
from texseg._regions import Columns, Regions
from texseg._units import PixelSize
from texseg.io._encoders import TILE, Layout, Put
from texseg.io._write import open_output
from texseg.tiled._files import is_path
from texseg.tiled._legend import Legend
from texseg.tiled._regions import Stitcher
from texseg.tiled._source import Source
lazy from texseg.io._gdal import open_band
lazy from texseg.io._polygons import open_polygons, polygons_suffix
lazy from texseg.tiled._csv import open_regions


def check_measures(regions: Any, polygons: Any) -> list[Any]:
    """Refuse outputs that cannot be written, and return the paths among them."""
    if not (is_path(regions) or callable(regions) or regions in (None, False, True)):
        raise TypeError(f"regions is {regions!r}; it must be True or a path")
    if is_path(regions) and Path(regions).suffix.lower() != ".csv":
        raise ValueError(f"{regions}: the name of a table of regions must end in .csv")
    if polygons is not None:
        if not is_path(polygons):
            raise TypeError(f"polygons is {polygons!r}; it must be a path")
        polygons_suffix(polygons)
    return [target for target in (regions, polygons) if is_path(target)]


class RegionRows:
    """Sends the rows of each slice's regions to a CSV file or a function, or gathers them."""

    def __init__(
        self, target: Any, source: Source, legend: Legend, size: PixelSize | None, confident: bool
    ) -> None:
        self._target, self._source, self._parts = target, source, list[Columns]()
        self._options = size, legend.names, confident
        self._take: Callable[[Columns], object] = target if callable(target) else self._parts.append

    @property
    def result(self) -> Any:
        """The table, or else the target that it went to."""
        if self._target is not True:
            return self._target
        return {name: np.concatenate([p[name] for p in self._parts]) for name in self._parts[0]}

    def open(self, files: ExitStack, overwrite: bool) -> IO[bytes]:
        """Start the table, which `files` completes, and return a spool for stitchers."""
        folder = getattr(self._target, "folder", None)
        if is_path(self._target):
            scratch = files.enter_context(atomic_path(self._target, overwrite=overwrite))
            self._take, folder = files.enter_context(open_regions(scratch)), scratch.parent
        return files.enter_context(tempfile.TemporaryFile(dir=folder))

    def add(self, plane: Source, stitcher: Stitcher) -> None:
        """Take in a slice that is complete."""
        number = 1
        for regions in stitcher.in_order():
            self._take(self._columns(plane, regions, number))
            number += len(regions.records)
        if number == 1:  # The table still has its columns.
            self._take(self._columns(plane, Regions.empty(plane.bands), number))

    def _columns(self, plane: Source, regions: Regions, number: int) -> Columns:
        regions = regions._replace(means=plane.scaled(regions.means))
        place = {axis: np.full(len(regions.records), at) for axis, at in plane.place.items()}
        return place | regions.columns(plane.shape, *self._options, number)


class Polygons:
    """Traces each slice. One that comes in tiles or blocks waits in a scratch file."""

    def __init__(self, path: Any, source: Source, legend: Legend) -> None:
        self._path, self._source, self._legend = path, source, legend
        self._whole: NDArray[np.uint16] | None = None
        self._put: Put | None = None

    def open(self, files: ExitStack, overwrite: bool) -> None:
        """Start the file, which `files` completes."""
        _, names, colours = self._legend
        self._trace = files.enter_context(
            open_polygons(self._path, self._source.file, names, colours, overwrite)
        )
        folder = Path(os.path.realpath(self._path)).parent
        self._scratch = folder / f".texseg-{os.urandom(8).hex()}.part.tif"
        files.callback(self._scratch.unlink, missing_ok=True)
        self._tiles = files.enter_context(ExitStack())

    def add(self, core: tuple[slice, ...], labels: NDArray[np.uint16]) -> None:
        """Take in a piece of the slice or the volume in hand."""
        if labels.shape == self._source.shape:
            self._whole = labels
            return
        if self._put is None:
            layout = Layout(
                self._source.shape, self._source.window_axes, labels.dtype, None, False, True
            )
            self._put = self._tiles.enter_context(open_output(self._scratch, layout, None, True))
        self._put(core, labels)

    def trace(self, plane: Source) -> None:
        """Write the slice or the volume in hand, now that it is complete."""
        whole, self._whole, self._put = self._whole, None, None
        self._tiles.close()
        with ExitStack() as files:
            if not plane.voxel:
                cache = 4 * TILE * plane.shape[1]  # GDAL reads a row of pixels at a time.
                band = (
                    files.enter_context(open_band(self._scratch, cache)) if whole is None else whole
                )
                self._trace(band, plane.place)
                return
            slices: Any = whole
            if whole is None:
                pages = files.enter_context(tifffile.TiffFile(self._scratch)).pages
                slices = (page.asarray() for page in pages)
            for z, labels in enumerate(slices):
                self._trace(labels, plane.place | {"z": z})
