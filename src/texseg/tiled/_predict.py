"""Labelling an image of any size, into memory or into a file."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from texseg._budget import parse_memory
from texseg._context import Progress
from texseg._inputs import is_dask
from texseg._metadata import Spacing, require_same_size
from texseg._model import Model
from texseg.io._header import Selection
from texseg.tiled import _dask
from texseg.tiled._labeller import Keeper, Labeller
from texseg.tiled._legend import Legend, check_paints, shown_colours
from texseg.tiled._maps import EXTRA_MAPS, asked_maps
from texseg.tiled._outputs import check_targets, open_maps
from texseg.tiled._progress import rising
from texseg.tiled._run import PiecesOf, in_turn, run
from texseg.tiled._source import Source
from texseg.tiled._spacing import given_size, joined
from texseg.tiled._verdict import warn_once


def predict(
    model: Model,
    image: Any,
    *,
    out: Any = None,
    mask: Any = None,
    seeds: Any = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    series: int | None = None,
    level: int | None = None,
    bands: Sequence[int] | None = None,
    class_field: str | None = None,
    value_range: tuple[float, float] | None = None,
    spacing: Spacing | None = None,
    volume: bool | None = None,
    reject_unknown: bool = False,
    min_size: int | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    tile_size: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **maps: Any,
) -> Any:
    """Label an image, a stack or a volume by tiles, with the labels of `Model.predict`.

    Parameters
    ----------
    model : Model
    image : array, path or ImageFile
        An array may be of NumPy (a memmap too), Zarr or Dask.
    out : path or array, optional
        Where the labels go. A .tif is a tiled BigTIFF with the georeferencing of the image's file.
        It, or a .zarr or .npy, appears only once it is complete.
    mask, seeds : array or path, optional
        As in `Model.predict`. A stack's mask may also be one slice. A file of strokes may be
        painted in the model's colours.
    axes, series, level, bands, class_field : optional
        As in `fit`.
    channel_axis, value_range, reject_unknown : optional
        As in `Model.predict`.
    spacing : optional
        As in `Model.predict`, in place of the pixel size of the image's file.
    volume : bool, optional
        True takes an unknown step between the slices to be a pixel's width.
    min_size : int, optional
        In place of the model's. It is applied in fixed blocks of 2048 pixels a side, each with a
        margin of ``model.halo + 2 * sqrt(min_size)``, and 128 more with seeds, rounded up to a
        multiple of ``model.grid``. A large volume's blocks are fixed by its shape.
    threads : int, optional
        For each tile. By default all cores, but one for a Dask array, whose tiles run side by side.
    memory : int or str, optional
        The budget of the process, such as "500MB", not counting arrays that are passed in or
        returned. By default half the machine's memory, of which tiles seldom need 1 GB.
    tile_size : int, optional
        In place of the size that `memory` allows. It is rounded up to one that gives exact labels.
        For a volume it is a block's depth too.
    overwrite : bool
        Replace output files that exist.
    progress : callable, optional
        Is given the share done, which rises to 1. An exception in it cancels, and leaves no file.
    **maps
        `confidence`, `probabilities` and `novelty`: a path or an array to put that map into.

    Returns
    -------
    uint16 array
        Of the image's shape without its bands. With `out`, that is returned, and has been written.
        A Dask array gives a lazy one, unless other maps or `progress` ask for it to be computed.

    Warns
    -----
    UnfamiliarImageWarning
        Once, if `Model.predict` would for the whole image or for some slice. Lazy labels do not.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model is a {type(model).__name__}; it must be a Model, as fit returns")
    for name, target in maps.items():
        if name not in EXTRA_MAPS:
            raise TypeError(f"predict() got an unexpected keyword argument {name!r}")
        if target is True:
            raise TypeError(
                f"{name} must be a path or an array here; tiled.segment returns new ones"
            )
    maps, report, memory = asked_maps(maps), rising(progress), parse_memory(memory)
    reading: dict[str, Any] = {
        "keep_rgb": model.bands == 3,
        "names": model.names,
        "class_field": class_field,
        "memory": memory,
    }
    size, axes = given_size(image, spacing, axes, channel_axis, model)
    reading["selection"] = Selection(axes, series, level, bands)
    source = Source.of(image, mask, seeds, channel_axis, colours=shown_colours(model), **reading)
    source = joined(source, size, volume, model)
    require_same_size(source.voxel or size or source.pixel_size, model._pixel_size)
    check_paints(model, source)
    legend = Legend.of_model(model)
    targets = {"labels": True if out is None else out, **maps}
    check_targets(list(targets.values()), [image, source, mask, seeds])

    lazy = is_dask(source.pixels)
    options = {"value_range": value_range, "reject_unknown": reject_unknown, "min_size": min_size}
    options |= {"threads": 1 if lazy and threads is None else threads, **dict.fromkeys(maps, True)}
    labeller = Labeller(model, options | {"spacing": source.voxel}, Keeper(tuple(targets)))
    tiling, spare = labeller.plan(source, memory, on_dask=lazy, side=tile_size)
    if lazy and not maps and progress is None:
        if out is None:
            return _dask.lazy_labels(labeller, source, tiling)
        if _dask.workers_write(out):
            with open_maps(targets, source, legend, True, overwrite) as puts:
                stored = getattr(puts["labels"], "array", out)
                evidence = _dask.store_zarr(labeller, source, tiling, stored)
            warn_once(source, evidence)
            return out
    pieces_of: PiecesOf = (
        partial(_dask.gathered, labeller, tiling)
        if lazy
        else partial(in_turn, labeller, tiling, spare)
    )
    tallies = run(
        source, pieces_of, targets, legend, tiled=True, overwrite=overwrite, progress=report
    )
    warn_once(source, [tally.evidence for tally in tallies])
    return targets["labels"]
