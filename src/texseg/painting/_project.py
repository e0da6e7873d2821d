"""Several painted images, their classes, and the one model that they make."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg import tiled
from texseg._context import Progress
from texseg._evidence import UnfamiliarImageWarning
from texseg._extraction import Extractor
from texseg._identity import refuse_overwriting
from texseg._inputs import check_choice, marked_ids
from texseg._metadata import check_colours, check_names
from texseg._model import Model
from texseg._painter import Painter
from texseg._result import Result
from texseg._texture import TextureSegmenter
from texseg.io import ImageFile, write_labels
from texseg.painting import _files
from texseg.painting._canvas import Canvas
from texseg.painting._strokes import Box, as_box, extent, holds
from texseg.painting._views import Marked, Part, sizes_agree
from texseg.pictures import RGB, class_colours

type Basis = Literal["unaided", "strokes", "model"]
type Doubt = Literal["unsure", "novel"]

# A window of more pixels than this gets a draft of the view first, if that is a small part of it.
_QUICK_PIXELS = 2**20
_SMALL_PART = 1 / 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Update:
    """The labels of a part of a canvas.

    Attributes
    ----------
    box : tuple of slices
        Where they lie, along each axis but the bands'.
    labels : uint16 array
    doubt : float32 array or None
        The map that was asked for: one minus the confidence, or the novelty.
    shares : dict
        Each class's share of the pixels of `box` that count.
    scores : dict
        As `Model.validation`.
    basis : {"unaided", "strokes", "model"}
        What the classes come from: the image alone, strokes, or the model that was loaded.
    warning : UnfamiliarImageWarning or None
    is_final : bool
        False for a draft, which a better update follows.
    """

    box: Box
    labels: NDArray[np.uint16] = field(repr=False)
    doubt: NDArray[np.float32] | None = field(repr=False)
    shares: dict[int, float]
    scores: dict[int, float]
    basis: Basis
    warning: UnfamiliarImageWarning | None
    is_final: bool


class _Learned(NamedTuple):
    teachers: tuple[Marked, ...]
    model: Model
    segmenter: TextureSegmenter


class _Prepared(NamedTuple):
    """What is kept of the window that was last labelled by itself."""

    image: ImageFile
    box: Box
    painter: Painter
    unaided: Result | None = None


class Project:
    """Labels its canvases by the strokes on all of them.

    One thread may paint while others label: each call goes by the strokes as they were at its
    start. Every `progress` is as in `TextureSegmenter.segment`, so an exception in it cancels.

    Parameters
    ----------
    **settings
        Those of `TextureSegmenter`.

    Attributes
    ----------
    canvases : list of Canvas
    names, colours : dict
        The name and the (red, green, blue) of each id that has them.
    loaded : Model or None
        If it is set, it gives the labels, and strokes only correct them.
    """

    def __init__(self, **settings: Any) -> None:
        self._segmenter, self._settings = TextureSegmenter(**settings), settings
        self.canvases: list[Canvas] = []
        self.names: dict[int, str] = {}
        self.colours: dict[int, RGB] = {}
        self.loaded: Model | None = None
        self._fitted: _Learned | None = None
        self._latest: _Learned | None = None  # It may be a quick one, which serves for drafts.
        self._prepared: _Prepared | None = None

    def add(self, image: Any, **options: Any) -> Canvas:
        """Add and return a `Canvas` of these arguments."""
        self.canvases.append(canvas := Canvas(image, **options))
        return canvas

    def use_model(self, model: Model | None) -> None:
        """Label by a model, whose names and colours are taken over; or, with None, by strokes."""
        self.loaded = model
        if model:
            self.names, self.colours = (
                {**self.names, **model.names},
                {**self.colours, **model.colours},
            )

    def remove_class(self, class_id: int) -> None:
        """Forget a class's name and colour, and erase its strokes, which each canvas can undo."""
        self.names.pop(class_id, None)
        self.colours.pop(class_id, None)
        for canvas in self.canvases:
            canvas.clear(class_id)

    def teachers(self, canvas: Canvas) -> list[Canvas]:
        """Return the canvases whose strokes label this one: those of its bands and pixel size."""
        alike, found = [canvas._now()], []
        for other in tuple(self.canvases):
            # An image of unknown pixel size is like any, so each must be like all before it.
            if (marked := other._now()).strokes.ids and all(map(marked.is_like, alike)):
                alike.append(marked)
                found.append(other)
        return found

    def updates(
        self,
        canvas: Canvas,
        view: Any = (),
        *,
        doubt: Doubt | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Update]:
        """Label a canvas, yielding a draft first where the final labels take long.

        Parameters
        ----------
        canvas : Canvas
        view : index, optional
            What is looked at, such as ``numpy.s_[:1000, :1000]``. A small image in memory is
            labelled whole all the same. Of any other, only a window about the view is read.
        doubt : {"unsure", "novel"}, optional
            A map to give as well.
        progress : callable, optional
            It starts anew for each step.
        """
        marked = canvas._now()
        seen = as_box(view, marked.image.shape)[0]
        return self._updates(canvas, marked.window(seen), seen, doubt, progress)

    def model(self, canvas: Canvas, view: Any = (), *, progress: Progress | None = None) -> Model:
        """Return the model for images like a canvas, with the classes' names and colours.

        It is the one that was loaded, or else that of the strokes. Without any strokes it has the
        classes that are found in `view`.
        """
        model, teachers = self.loaded, self._teachers(canvas)
        if model is None and not teachers:
            marked = canvas._now()
            box = marked.window(as_box(view, marked.image.shape)[0])
            found = self._unaided(marked, box, canvas.n_classes, progress).model
            if found is None:
                raise ValueError("there is nothing to fit: every pixel is masked")
            model = found.with_metadata(spacing=marked.spacing)
        elif model is None:
            if len(_ids(teachers)) < 2:
                raise ValueError("the strokes mark only one class; paint another, or clear them")
            model = self._fit(teachers, progress)
        names = {i: name for i, name in dict(self.names).items() if i in model.classes}
        return model.with_metadata(names=names, colours=self._colours_of(model.classes))

    def export_labels(
        self,
        canvas: Canvas,
        path: str | os.PathLike[str],
        view: Any = (),
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Write the labels of all of a canvas, with its pixel size and its place on the map.

        An image that is labelled only about `view` goes by tiles, with the `model` for that view.
        """
        self._protect(path)
        marked = canvas._now()
        if marked.window(marked.whole) == marked.whole:
            *_, update = self._updates(canvas, marked.whole, None, None, progress)
            legend: dict[str, Any] = {"names": dict(self.names), "colours": dict(self.colours)}
            write_labels(path, update.labels, like=marked.image, overwrite=overwrite, **legend)
            return
        model = self.model(canvas, view, progress=progress)
        tiled.predict(
            model,
            marked.image,
            out=path,
            seeds=marked.strokes if marked.strokes.ids else None,
            spacing=marked.spacing_for(model),
            threads=self._segmenter.threads,
            overwrite=overwrite,
            progress=progress,
        )

    def save_strokes(
        self, canvas: Canvas, path: str | os.PathLike[str], *, overwrite: bool = False
    ) -> None:
        """Write a canvas's strokes as a label image, which ``texseg fit --seeds`` reads too."""
        self._protect(path)
        names, colours = check_names(dict(self.names)), check_colours(dict(self.colours))
        _files.write_strokes(Path(path), canvas._now(), names, colours, overwrite)

    def load_strokes(self, canvas: Canvas, path: str | os.PathLike[str]) -> None:
        """Lay the strokes of a file over a canvas's own. This can be undone."""
        self._take_strokes(canvas, self._read_strokes(canvas, Path(path)))

    def _read_strokes(
        self, canvas: Canvas, path: Path, before: _files.StrokesFile | None = None
    ) -> _files.StrokesFile:
        """Read a file, in which a colour or a name that is in use keeps its id."""
        marked = _ids(tuple(other._now() for other in tuple(self.canvases)))
        colours = self._colours_of(marked.union(self.loaded.classes if self.loaded else ()))
        names = {i: name for i, name in dict(self.names).items() if name}
        if before:  # It may not have been taken yet.
            names, colours = {**before.names, **names}, {**before.colours, **colours}
        return _files.read_strokes(path, [canvas._now().image, *canvas._levels], names, colours)

    def _take_strokes(self, canvas: Canvas, file: _files.StrokesFile) -> None:
        canvas._add(file.strokes)
        self.names, self.colours = (
            {**self.names, **file.names, **{i: n for i, n in self.names.items() if n}},
            {**self.colours, **file.colours},
        )

    def _use_extractor(self, extractor: Extractor | None) -> None:
        self._settings = self._settings | {"extra_features": extractor}
        self._segmenter = TextureSegmenter(**self._settings)

    def _protect(self, path: str | os.PathLike[str]) -> None:
        refuse_overwriting([path], [canvas._levels[0].files for canvas in tuple(self.canvases)])

    def _colours_of(self, ids: Any) -> dict[int, RGB]:
        table = class_colours(max(ids, default=0), dict(self.colours))
        return {i: tuple(table[i].tolist()) for i in ids}

    def _teachers(self, canvas: Canvas) -> tuple[Marked, ...]:
        return tuple(other._now() for other in self.teachers(canvas))

    def _settle_level(self, canvas: Canvas, shown: int) -> None:
        """Move an unmarked pyramid to the level that the model is for, or else to the one shown."""
        if canvas.strokes.ids:
            return
        levels = [Marked(level, canvas.strokes) for level in canvas._levels]
        shown = min(shown, len(levels) - 1)
        marked = [other._now() for other in self.canvases if other.strokes.ids]

        def is_known(level: Marked) -> bool:
            if self.loaded:
                return sizes_agree(level.spacing, self.loaded._pixel_size)
            return any(map(level.is_like, marked))

        canvas.level = next((n for n, level in enumerate(levels) if is_known(level)), shown)

    def _updates(
        self, canvas: Canvas, box: Box, view: Box | None, doubt: Any, progress: Progress | None
    ) -> Iterator[Update]:
        """Label a window. Without a view, nobody waits for a draft."""
        if doubt is not None:
            check_choice("doubt", doubt, ("unsure", "novel"))
        marked, teachers, model = canvas._now(), self._teachers(canvas), self.loaded
        basis: Basis = "model" if model else "strokes" if len(_ids(teachers)) > 1 else "unaided"
        is_alone = teachers == (marked,) and box == marked.whole
        if basis == "strokes" and view and (is_alone or not self._is_fitted(teachers)):
            yield from self._drafts(marked, teachers, box, view, is_alone, doubt, progress)

        if basis == "unaided":
            result = self._unaided(marked, box, canvas.n_classes, progress)
        elif model is None and is_alone:
            result = self._from_own_strokes(marked, box, doubt, progress)
            self._latest = _Learned(teachers, result.model, self._segmenter)
        else:
            model = model or self._fit(teachers, progress)
            result = self._predict(model, marked, box, doubt, progress)
        update = _update(result, box, doubt, basis)
        if basis == "unaided" and marked.strokes.ids:
            update = _renumbered(update, marked.strokes[box])
        if doubt == "novel" and result.novelty is None and result.model:
            yield replace(update, is_final=False)
            if not result.model._knows_novelty:
                raise ValueError("this model is of an old format, which cannot tell what is novel")
            unmarked = marked._replace(strokes=type(marked.strokes)(marked.strokes.shape))
            novelty = self._predict(result.model, unmarked, box, doubt, progress).novelty
            update = replace(update, doubt=np.reshape(novelty, extent(box)))  # type: ignore[arg-type]
        yield update

    def _drafts(
        self,
        marked: Marked,
        teachers: tuple[Marked, ...],
        window: Box,
        view: Box,
        is_alone: bool,
        doubt: Doubt | None,
        progress: Progress | None,
    ) -> Iterator[Update]:
        """Yield quick labels: from the strokes in view, or from the last model, corrected."""
        pixels = math.prod(extent(window))
        is_slow = pixels > _QUICK_PIXELS and holds(window, view)
        box = view if is_slow and math.prod(extent(view)) <= _SMALL_PART * pixels else window
        if is_alone and box == window:
            return
        seeds, latest = marked.strokes[box], self._latest
        if latest and (
            set(latest.model.classes) != _ids(teachers) or not marked.is_like(latest.teachers[0])
        ):
            latest = None
        ids = set(marked_ids(seeds))
        # A volume's model needs the slices around, so one slice is better off with its own strokes.
        is_slice = "Z" in marked.axes and extent(box)[-3] == 1
        has_all = np.count_nonzero(seeds) == sum(other.strokes.count() for other in teachers)
        if latest and not (has_all or (is_slice and ids == _ids(teachers))):
            if is_slice and holds(window, wider := marked.with_context(box)):
                box = wider
            result = self._predict(latest.model, marked, box, doubt, progress)
        elif len(ids) < 2:
            return
        elif box == window:
            result = self._from_own_strokes(marked, box, doubt, progress)
        else:
            part = marked.read(box)
            if is_slice:
                part = Part(*(None if array is None else array[0] for array in part))  # type: ignore[arg-type]
            result = self._segmenter.segment(
                part.pixels,
                seeds=part.seeds,
                confidence=doubt == "unsure",
                **_options(marked, part, progress),
            )
        yield replace(_update(result, box, doubt, "strokes"), is_final=False, warning=None)

    def _prepare(self, marked: Marked, box: Box, progress: Progress | None) -> _Prepared:
        kept = self._prepared
        is_current = kept and kept.painter._segmenter == self._segmenter
        if not (kept and is_current and kept.image is marked.image and kept.box == box):
            self._prepared = kept = None  # Frees its features before the next are made.
            part = marked.read(box)
            painter = Painter(part.pixels, **_options(marked, part, progress), **self._settings)
            self._prepared = kept = _Prepared(marked.image, box, painter)
        return kept

    def _unaided(
        self, marked: Marked, box: Box, n_classes: int | None, progress: Progress | None
    ) -> Result:
        kept = self._prepare(marked, box, progress)
        result = kept.unaided or kept.painter.update(None, confidence=True, progress=progress)
        self._prepared = kept._replace(unaided=result)
        return result if n_classes is None else result.with_classes(n_classes)

    def _from_own_strokes(
        self, marked: Marked, box: Box, doubt: Doubt | None, progress: Progress | None
    ) -> Result:
        seeds = marked.strokes[box]
        return self._prepare(marked, box, progress).painter.update(
            seeds[0] if "T" in marked.axes else seeds,
            confidence=doubt == "unsure",
            progress=progress,
        )

    def _is_fitted(self, teachers: tuple[Marked, ...]) -> bool:
        fitted = self._fitted
        return bool(fitted and fitted.teachers == teachers and fitted.segmenter is self._segmenter)

    def _fit(self, teachers: tuple[Marked, ...], progress: Progress | None) -> Model:
        fitted, segmenter = self._fitted, self._segmenter
        if fitted and fitted.teachers == teachers and fitted.segmenter is segmenter:
            return fitted.model
        parts = []
        for part in (part for marked in teachers for part in marked.examples()):
            parts.append(part)
            if progress:
                progress(0.0)  # Reading a slide takes long enough to be worth cancelling.
        pixels, masks, seeds = zip(*parts, strict=True)
        model = segmenter.fit(
            pixels,
            masks=masks,
            seeds=seeds,
            channel_axis=-1,
            spacing=next(filter(None, (marked.spacing for marked in teachers)), None),
            progress=progress,
        )
        self._fitted = self._latest = _Learned(teachers, model, segmenter)
        return model

    def _predict(
        self, model: Model, marked: Marked, box: Box, doubt: Doubt | None, progress: Progress | None
    ) -> Result:
        if unknown := marked.strokes.ids.difference(model.classes):
            raise ValueError(
                f"the loaded model has no class {min(unknown)}; "
                "erase those strokes, or unload the model to learn from them"
            )
        part = marked.read(box)
        options = _options(marked, part, progress)
        options["spacing"] = marked.spacing_for(model)
        return model.predict(
            part.pixels,
            seeds=part.seeds if part.seeds.any() else None,
            confidence=doubt == "unsure",
            novelty=doubt == "novel" and model._knows_novelty,
            threads=self._segmenter.threads,
            _inner=(slice(None),) * part.seeds.ndim,  # So it gives its verdict without a warning.
            **options,
        )


def _ids(teachers: tuple[Marked, ...]) -> set[int]:
    return set().union(*(marked.strokes.ids for marked in teachers))


def _options(marked: Marked, part: Part, progress: Progress | None) -> dict[str, Any]:
    return {"mask": part.mask, "channel_axis": -1, "spacing": marked.spacing, "progress": progress}


def _update(result: Result, box: Box, doubt: Doubt | None, basis: Basis) -> Update:
    shown = result.novelty
    if doubt == "unsure" and result.confidence is not None:
        shown = (1 - result.confidence) * result.mask
    return Update(
        box=box,
        labels=result.labels.reshape(extent(box)),
        doubt=None if shown is None else shown.reshape(extent(box)),
        shares={row.id: row.share for row in result.summary()},
        scores=result.model.validation if result.model else {},
        basis=basis,
        warning=result._evidence.warning() if result._evidence else None,
        is_final=True,
    )


def _renumbered(update: Update, seeds: NDArray[np.uint16]) -> Update:
    """Give the one class that is marked so far to the found class that most of it lies in."""
    under = update.labels[(seeds > 0) & (update.labels > 0)]
    if not under.size:
        return update
    found, painted = int(np.bincount(under).argmax()), int(seeds.max())
    table = np.arange(max(painted, *update.shares) + 1, dtype=np.uint16)
    table[[found, painted]] = painted, found
    shares = {int(table[i]): share for i, share in update.shares.items()}
    return replace(update, labels=table[update.labels], shares=shares)
