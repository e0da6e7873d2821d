"""Labelling a folder by a model, and telling which images it is unfit for."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from texseg._context import Progress
from texseg._evidence import UnfamiliarImageWarning
from texseg._model import Model
from texseg.io._names import stem
from texseg.painting._files import missing_axes
from texseg.tiled._batch import segment_files
from texseg.tiled._csv import write_table
from texseg.tiled._folders import list_images

TABLE = "areas.csv"


class Outcome(NamedTuple):
    """What became of one image of a folder.

    Attributes
    ----------
    path : pathlib.Path
    warning : UnfamiliarImageWarning or None
        If its labels are likely to be wrong.
    error : Exception or None
        If it has no labels.
    """

    path: Path
    warning: UnfamiliarImageWarning | None
    error: BaseException | None


def label_folder(
    model: Model,
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Iterator[Outcome]:
    """Write ``NAME_labels.tif`` for each image of a folder, and ``areas.csv`` for them all.

    Parameters
    ----------
    model : Model
    folder, out : path
        Where the images are, and where the results go. They may be one folder.
    overwrite : bool
        Replace results that exist. Otherwise they are refused before any work.
    progress : callable, optional
        Is given the share done. An exception in it cancels; the finished labels stay.
    **options
        Those of `tiled.segment`.

    Yields
    ------
    Outcome
        For each image in turn. One that fails does not stop the rest.
    """
    outputs, table = plan(Path(folder), Path(out)), Path(out, TABLE)
    if not overwrite and (taken := [p for p in (*outputs.values(), table) if p.exists()]):
        raise FileExistsError(f"{taken[0]} exists; pass overwrite=True to replace it")
    Path(out).mkdir(parents=True, exist_ok=True)
    jobs = [
        {"image": image, "model": model, "out": labels, "overwrite": overwrite}
        | {"axes": _axes(image, options.get("series"), model.bands), **options}
        for image, labels in outputs.items()
    ]
    tables = []
    with closing(segment_files(jobs, progress=progress)) as outcomes:
        for image, outcome in zip(outputs, outcomes, strict=True):
            if outcome.done:
                tables.append((str(image), outcome.done.table))
            yield Outcome(image, outcome.done and outcome.done.warning, outcome.error)
    if tables:
        rejects = bool(options.get("reject_unknown"))
        write_table(table, tables, rejects=rejects, overwrite=overwrite)


def plan(folder: Path, out: Path) -> dict[Path, Path]:
    """Return each image of a folder, with the file for its labels."""
    owners: dict[str, Path] = {}
    for image in list_images(folder).images:
        # Common file systems ignore case.
        if (other := owners.setdefault(stem(image).casefold(), image)) != image:
            raise ValueError(f"{other} and {image} would share one file of labels; rename one")
    if not owners:
        raise ValueError(f"{folder} holds no images")
    return {image: out / f"{stem(image)}_labels.tif" for image in owners.values()}


def _axes(path: Path, series: int | None, bands: int) -> str | None:
    try:
        return missing_axes(path, series, bands)
    except OSError, ValueError:
        return None  # Labelling the file meets the same fault, and reports it.
