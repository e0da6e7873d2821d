"""What ``texseg segment`` does with an image: choosing the way, fitting, labelling, storing."""

import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from texseg import _budget
from texseg._context import Progress
from texseg._evidence import UnfamiliarImageWarning
from texseg._inputs import check_choice
from texseg._metadata import Spacing, check_names, require_same_size, sides_of
from texseg._model import Model
from texseg._texture import TextureSegmenter
from texseg.io import ImageFile, PixelSize
from texseg.io._header import Selection
from texseg.io._open import read_header
from texseg.io._windows import FileArray
from texseg.pictures import RGB
from texseg.tiled import _files
from texseg.tiled._blocks import Cost
from texseg.tiled._labeller import Keeper, Labeller, Piece, extractor_bytes, predict_bytes
from texseg.tiled._legend import Legend, check_paints, shown_colours
from texseg.tiled._maps import EXTRA_MAPS, asked_maps, map_bytes
from texseg.tiled._measures import Polygons, RegionRows, check_measures
from texseg.tiled._outputs import (
    VIEWS,
    check_targets,
    held_bytes,
    new_overlay,
)
from texseg.tiled._progress import Guarded, rising, step
from texseg.tiled._run import Pieces, PiecesOf, in_turn, run
from texseg.tiled._source import Source
from texseg.tiled._spacing import given_size, joined, with_depth_of
from texseg.tiled._table import mean_confidence
from texseg.tiled._tiles import Tiling
from texseg.tiled._verdict import columns, warn_once
lazy from texseg.tiled import _dask, _sample, _slabs
lazy from texseg.tiled._examples import count_classes
lazy from texseg.tiled._fit import fit_examples, warn_of_one_class

_FITTING = 0.3  # Roughly, its share of a run's time.
_LEAST_CLASSES, _USUAL_CLASSES = 2, 8  # For the budget, where the number is yet to be found.
_PREDICT_OPTIONS = ("value_range", "reject_unknown", "min_size", "threads")


@dataclass(frozen=True, kw_only=True, eq=False)
class Segmentation:
    """What `segment` made.

    Attributes
    ----------
    maps : dict
        The "labels" and each map that was asked for: its array, or the path that it went to.
    table : list of dict
        A row for each class of each slice, with the columns of ``--table``; `mean` is a tuple.
        Class 0 stands for pixels that count and got no class.
    model : Model or None
        From the default method. It remembers the names, the seeds' colours and the pixel size.
    colours : dict
        The (red, green, blue) that each id's seeds were painted in.
    source : ImageFile or None
        How a file was read.
    warning : UnfamiliarImageWarning or None
        The one that was given, if the labels are likely to be wrong.
    novelty_score : float or None
        The highest novelty, if that map was asked for or the model has one class.
    regions : dict of arrays, path or None
        The table of regions, or where it went, if it was asked for.
    """

    maps: dict[str, Any] = field(repr=False)
    table: list[dict[str, Any]] = field(repr=False)
    model: Model | None
    colours: dict[int, RGB]
    source: ImageFile | None
    warning: UnfamiliarImageWarning | None
    novelty_score: float | None
    regions: Any = field(default=None, repr=False)
    _confidence: float | None = field(default=None, repr=False)  # The mean.
    _preview: Any = field(default=None, repr=False)  # As `Overlay` keeps it.

    @property
    def labels(self) -> Any:
        """The labels, or `out` if that was given."""
        return self.maps["labels"]


def segment(
    image: Any,
    *,
    segmenter: Any = None,
    model: Model | None = None,
    mask: Any = None,
    seeds: Any = None,
    out: Any = None,
    overlay: Any = None,
    view: str = "tints",
    regions: Any = None,
    polygons: Any = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    series: int | None = None,
    level: int | None = None,
    bands: Sequence[int] | None = None,
    class_field: str | None = None,
    pixel_size: PixelSize | None = None,
    spacing: Spacing | None = None,
    volume: bool | None = None,
    names: Mapping[int, str] | None = None,
    memory: int | str | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    _preview: bool = False,
    **options: Any,
) -> Segmentation:
    """Segment an image, a stack or a volume of any size, as ``texseg segment`` does.

    A small image is segmented in one piece. A stack gets one model, which labels it slice by
    slice, and a large image one that labels it tile by tile. A volume is as an image is.

    Parameters
    ----------
    image : array, path or ImageFile
        An array may be of NumPy (a memmap too), Zarr or Dask.
    segmenter : optional
        A method with its settings; by default a `TextureSegmenter`.
    model : Model, optional
        Label with this, in place of a segmenter. It refuses an image of another pixel size.
    mask, seeds : array or path, optional
        Of the image's shape without its bands. A stack's mask may also be one slice.
    out : path or array, optional
        Where the labels go. Files appear only once all of them are complete.
    overlay : path, optional
        Also draw the classes on the image.
    view : {"tints", "outlines", "tones", "dimmed"}
        The overlay's style.
    regions : True or path, optional
        Also measure each connected region, as `Result.region_table` does, or into a .csv file.
    polygons : path, optional
        Also write the labels as polygons, as `io.write_polygons` does.
    channel_axis, axes, series, level, bands, class_field : optional
        As in `fit`.
    pixel_size : PixelSize, optional
        In place of the file's, for the table, the outputs and the model.
    spacing : optional
        The same, as `TextureSegmenter.segment` takes it. Three lengths make an array a volume.
    volume : bool, optional
        Whether the Z slices are one volume. By default they are if the step between them is known.
    names : dict, optional
        A name for some ids, beside those that a model has.
    memory, overwrite, progress : optional
        As in `predict`.
    scheduler : str, optional
        The address of a Dask cluster that labels the tiles.
    **options
        `confidence` and `probabilities`: True, or a path or an array to put that map into. With a
        model, also `novelty`, and its `value_range`, `reject_unknown`, `min_size` and `threads`.

    Returns
    -------
    Segmentation
    """
    maps, report, memory = asked_maps(options), rising(progress), _budget.parse_memory(memory)
    options = {name: value for name, value in options.items() if name not in EXTRA_MAPS}
    segmenter = _check_method(segmenter, model, options, [*maps, *["seeds"] * (seeds is not None)])
    check_choice("view", view, VIEWS)
    names, is_given = check_names(names), model is not None
    if model and names:
        model = model.with_metadata(names={**model.names, **names})
    targets = {"labels": True if out is None else out, **maps}
    measures = check_measures(regions, polygons)
    check_targets([*targets.values(), overlay], [image, mask, seeds], measures)

    # A model of one class is for inspection, so its score is wanted even if the map is not.
    is_scored = "novelty" in maps or bool(
        model and len(model.classes) == 1 and model._knows_novelty
    )
    computed = dict.fromkeys([*maps, *["novelty"] * is_scored], True)
    if (regions or _preview) and isinstance(segmenter, TextureSegmenter):
        computed["confidence"] = True
    kind: tuple[Any, ...]
    choose: Any = partial(_goes_by_tiles, options, computed, memory, bool(scheduler))
    tiled, is_seeded = None, seeds is not None and isinstance(segmenter, TextureSegmenter)
    if pixel_size and spacing is not None:
        raise TypeError("give either pixel_size or spacing")
    pixel_size, axes = given_size(image, pixel_size or spacing, axes, channel_axis, model)
    selection = Selection(axes, series, level, bands)
    if _files.is_path(image):
        header = read_header(Path(image), selection)
        kind = (bool(header.stack_axes), header.plane, header.pixel_bytes, header.bands)
        try:
            tiled = choose(model or segmenter, *kind, _LEAST_CLASSES * is_seeded)
        except ValueError:  # The seeds are yet to be read, so name a budget that is likely to do.
            tiled = choose(model or segmenter, *kind, _USUAL_CLASSES * is_seeded)
        whole, keep_rgb = not (tiled or header.stack_axes), model is not None and model.bands == 3
        image = _files.open_image(image, selection, keep_rgb, memory, whole)
        selection = Selection()
        check_targets([*targets.values(), overlay], image.files, measures)
    paints = shown_colours(model) if model else None
    source = Source.of(
        image,
        mask,
        seeds,
        channel_axis,
        selection=selection,
        memory=memory,
        colours=paints,
        names=model.names if model else names,
        class_field=class_field,
    )
    kind = (bool(source.stack), source.shape, source.pixel_bytes, source.bands)
    if tiled is None:
        tiled = choose(model or segmenter, *kind)
    source = joined(source, pixel_size, volume, model)
    if source.voxel:
        if pixel_size and source.voxel.unit:  # With `volume`, one length may stand for three.
            pixel_size = source.voxel
        choose = partial(_goes_by_blocks, source, options, computed, memory, bool(scheduler))
        kind, tiled = (), choose(model or segmenter)
    if model:
        require_same_size(pixel_size or source.pixel_size, model._pixel_size)
        check_paints(model, source)

    options = {"threads": segmenter.threads, **options, "spacing": source.voxel} | computed
    held = sum(a.nbytes for a in source.arrays if type(a) is np.ndarray and source.file)
    is_whole = model is None and not (tiled or source.stack)
    if is_whole and is_seeded:
        choose(segmenter, *kind, count_classes([source.read_seeds(source.whole)]))
    elif model is None and not is_whole:
        model = _fit(segmenter, source, memory, held, step(report, 0, _FITTING))
        report = step(report, _FITTING, 1)
        if model and source.stack:  # Only now is it known what a slice takes.
            tiled = tiled or choose(model, *kind)
    source = described(source, pixel_size, tiled)
    colours = model.colours if model and is_given else source.colours
    drawn = new_overlay(overlay, view, source, tiled, colours, _preview)
    keep = Keeper(tuple(targets), source.shape, drawn.step if drawn else None)
    tiling, spare = Tiling.whole(source.shape), 0
    pieces_of: PiecesOf
    if is_whole:
        guarded = Guarded(step(report, 0, 0.9), partial(_require_phases, source, computed, memory))
        pixels, result = _segment_whole(segmenter, source, computed, guarded)
        model, classes = result.model, result.classes.tolist()
        pieces_of = partial(_just, keep(pixels, result, tiling[0, 0, 0]))
    else:
        labeller, classes = Labeller(model or _blank_model(source), options, keep), ()
        if tiled:
            held += held_bytes(targets, source) + (drawn.nbytes if drawn else 0)
            tiling, spare = labeller.plan(source, memory, on_dask=bool(scheduler), held=held)
        pieces_of = partial(in_turn, labeller, tiling, spare)
        if tiled and scheduler and not source.stack:
            pieces_of = partial(_dask.on_cluster, scheduler, labeller, tiling)
    classes = model.classes if model else classes
    if not classes and any(EXTRA_MAPS[name].per_class for name in maps):
        raise ValueError("every pixel is masked, so there are no classes to give probabilities of")
    size = source.pixel_size or pixel_size
    if model and is_given:
        legend = Legend.of_model(model)
    else:
        legend = Legend.of_classes(classes, names, colours, source.names)
        model = model and legend.given_to(model, size)
    is_confident = "confidence" in computed
    rows = RegionRows(regions, source, legend, size, is_confident) if regions else None
    tallies = run(
        source,
        pieces_of,
        targets,
        legend,
        tiled=tiled,
        overwrite=overwrite,
        progress=report,
        overlay=drawn,
        regions=rows,
        polygons=None if polygons is None else Polygons(polygons, source, legend),
    )
    # Classes that were found in this very image need no check that it is like itself.
    is_judged = bool(model and model._knows_novelty and (is_given or is_seeded) and not is_whole)
    table = [
        row | columns(tally.evidence, is_judged, is_scored)
        for plane, tally in zip(source.slices(), tallies, strict=True)
        for row in tally.rows(plane, legend, size, bool(options.get("reject_unknown")))
    ]
    painted = {} if is_given else source.colours
    evidence = [tally.evidence for tally in tallies]
    return Segmentation(
        maps=targets,
        table=table,
        model=model,
        colours=painted,
        source=source.file,
        warning=warn_once(source, evidence) if is_judged else None,
        novelty_score=max(part.score for part in evidence) if is_scored else None,
        regions=rows and rows.result,
        _confidence=mean_confidence(tallies) if is_confident else None,
        _preview=drawn and drawn.preview,
    )


def _check_method(segmenter: Any, model: Any, options: dict[str, Any], asked: list[str]) -> Any:
    if model is not None and not isinstance(model, Model):
        raise TypeError(f"model is a {type(model).__name__}; it must be a Model, as fit returns")
    if model is not None and segmenter is not None:
        raise ValueError("a model already fixes the classes; give either model or segmenter")
    for name in options:
        if name not in _PREDICT_OPTIONS:
            raise TypeError(f"{name} is no option here; a method's settings go in segmenter=")
        if model is None:
            raise TypeError(f"{name} needs a model; a method's settings go in segmenter=")
    segmenter = TextureSegmenter() if segmenter is None else segmenter
    for name in asked if model is None else ():
        if name in EXTRA_MAPS and EXTRA_MAPS[name].needs_model:
            raise TypeError(f"{name} needs a model, against which to measure it")
        if name not in inspect.signature(segmenter.segment).parameters:
            raise TypeError(f"{name} does not work with a {type(segmenter).__name__}")
    return segmenter


def _goes_by_tiles(
    options: dict[str, Any],
    maps: dict[str, Any],
    memory: int,
    on_cluster: bool,
    method: Any,
    is_stack: bool,
    plane: tuple[int, int],
    pixel_bytes: int,
    bands: int,
    seeded: int = 0,
) -> bool:
    """Choose the way, or refuse. The budget has a say only where both give equal labels."""
    is_default, pixels = isinstance(method, Model | TextureSegmenter), math.prod(plane)
    if is_stack and not is_default:
        raise ValueError("is a stack, and only the default method keeps ids across slices")
    if is_default and not is_stack and _budget.is_large(pixels, pixel_bytes):
        return True
    if isinstance(method, Model):
        each = predict_bytes(method, pixel_bytes, maps)
    else:
        each = _budget.working_bytes(pixel_bytes, bands, getattr(method, "scale", None), seeded)
        each += map_bytes(maps, seeded or getattr(method, "n_classes", None) or _USUAL_CLASSES)
        each += _budget.SEED_BYTES * bool(seeded) + (0 if is_default else 16 + 4 * bands)
    network, extra = extractor_bytes(method, seeded or _USUAL_CLASSES, pixel_bytes)
    needed = network + pixels * (each + extra)
    is_local = is_default and (options.get("min_size") or method.min_size or 1) == 1
    is_wanted = (on_cluster and not is_stack) or needed + _budget.PROGRAM_BYTES > memory
    if is_local and is_wanted and (is_stack or isinstance(method, Model)):
        return True
    other_way = "" if is_default else "use the default method, which works by tiles"
    _budget.require(needed, memory, "segmenting it in one piece", other_way)
    return False


def _goes_by_blocks(
    source: Source,
    options: dict[str, Any],
    maps: dict[str, Any],
    memory: int,
    on_cluster: bool,
    method: Any,
    seeded: int = 0,
) -> bool:
    """Do for a volume what `_goes_by_tiles` does for an image."""
    if _budget.is_large(math.prod(source.shape), source.pixel_bytes):
        return True
    is_fitted, min_size = isinstance(method, Model), options.get("min_size") or method.min_size or 1
    classes = len(method.classes) if is_fitted else seeded or method.n_classes or _LEAST_CLASSES
    needed = (
        Cost.of(source, method.scale, classes, maps).with_min_size(min_size).of_block(source.shape)
    )
    network, extra = extractor_bytes(method, classes, source.pixel_bytes)
    needed += network + extra * math.prod(source.shape[1:])
    is_wanted = on_cluster or needed + _budget.PROGRAM_BYTES > memory
    if min_size == 1 and is_wanted and (is_fitted or source.stack):
        return True
    _budget.require(needed, memory, "segmenting it in one piece")
    return False


def described(source: Source, size: PixelSize | None, tiled: bool) -> Source:
    """Note on a source's file how it is labelled, and any pixel size that replaces its own."""
    size = with_depth_of(source.pixel_size, size)
    if source.file is None:
        return replace(source, array_size=size) if source.array_size else source
    notes = source.file.notes + ("as a volume",) * bool(source.voxel)
    if source.voxel and not (size and size.depth):  # They are a model's, or those of a cube.
        steps = ",".join(f"{side:.6g}" for side in sides_of(source.voxel))
        notes += (f"Z,Y,X steps taken to be {steps}",)
    notes += ("by tiles",) * tiled
    return replace(source, file=replace(source.file, pixel_size=size, notes=notes))


def _fit(
    segmenter: Any, source: Source, memory: int, held: int, progress: Progress
) -> Model | None:
    """Fit a model to a sample, unless no pixel counts."""
    held += extractor_bytes(segmenter, 0, 0)[0]
    if source.voxel:
        examples = _slabs.sample_slabs(source, segmenter.scale, memory, held)
    elif source.stack:
        examples = _sample.sample_slices(source, segmenter.scale, memory, held)
    else:
        held += source.pixels.piece_bytes if isinstance(source.pixels, FileArray) else 0
        needed = held + _sample.sample_bytes(source, segmenter.scale) + _budget.FIT_BYTES
        _budget.require(needed, memory, "fitting a model")
        examples = _sample.sample(source, segmenter.scale)
    if not examples and source.seeds is None:
        return None
    if not source.voxel:
        _sample.require_fit(examples, segmenter.scale, memory, held)
    return fit_examples(segmenter, [source], examples, progress)


def _blank_model(source: Source) -> Model:
    """Where no pixel counts, any model gives the zeros that are wanted."""
    pixel = np.zeros((*[1] * len(source.shape), source.bands), source.pixels.dtype)
    return TextureSegmenter().fit(pixel, channel_axis=-1, spacing=source.voxel)


def _just(piece: Piece, plane: Source, progress: Progress) -> Pieces:
    yield piece


def _require_phases(source: Source, maps: dict[str, Any], memory: int) -> None:
    """Refuse phases that break the budget. Few images have any, so it is not set aside for them."""
    each = _budget.working_bytes(source.pixel_bytes, source.bands, None, _budget.PHASES)
    each += map_bytes(maps, _budget.PHASES) + _budget.PHASE_BYTES
    _budget.require(math.prod(source.shape) * each, memory, "labelling its fine phases")


def _segment_whole(segmenter: Any, source: Source, maps: dict[str, Any], progress: Progress) -> Any:
    image, seeds = source.read(source.whole), source.read_seeds(source.whole)
    options: dict[str, Any] = dict.fromkeys(maps, True) | (
        {} if seeds is None else {"seeds": seeds}
    )
    options |= {"spacing": source.voxel} if source.voxel else {}
    if "progress" in inspect.signature(segmenter.segment).parameters:
        options["progress"] = progress
    result = segmenter.segment(image.pixels, mask=image.mask, channel_axis=-1, **options)
    if seeds is not None:
        warn_of_one_class(result.classes.tolist())
    return image, result
