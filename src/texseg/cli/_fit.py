"""``texseg fit``."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

import texseg
from texseg import io
from texseg._budget import parse_memory
from texseg.cli import _memory, _paths, _report, _slices
from texseg.cli._errors import blaming
from texseg.cli._settings import SettingsCommand, build_segmenter
from texseg.io._open import read_header

_LIST_OPTIONS = ("--seeds", "--mask")


class _FitCommand(SettingsCommand):
    methods = ("default",)

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        """Let a list follow one flag, so that ``--seeds marks/*.png`` works."""
        spread: list[str] = []
        for argument in args:
            if len(spread) > 1 and spread[-2] in _LIST_OPTIONS and not argument.startswith("-"):
                spread.append(spread[-2])
            spread.append(argument)
        return super().parse_args(context, spread)


@click.command(cls=_FitCommand)
@click.argument("paths", metavar="IMAGE...", nargs=-1, required=True, type=_paths.FILE_OR_FOLDER)
@click.option("-o", "--output", type=_paths.FILE, required=True, help="The model.")
@click.option(
    "--seeds",
    multiple=True,
    type=_paths.FILE_OR_FOLDER,
    metavar="FILE...",
    help="Strokes or labels: a file for each image, in the same order.",
)
@click.option("--samples", is_flag=True, help="Each image shows one class, numbered in order.")
@click.option(
    "--mask",
    multiple=True,
    type=_paths.FILE_OR_FOLDER,
    metavar="FILE...",
    help="Black where pixels do not count: one file for all images, or one for each.",
)
@_paths.axes_option
@_paths.series_option
@_paths.overwrite_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON report instead of text.")
def fit(
    paths: Sequence[Path],
    output: Path,
    seeds: Sequence[Path],
    samples: bool,
    mask: Sequence[Path],
    axes: str | None,
    series: int | None,
    overwrite: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Learn a model that gives the same class ids in every image.

    \b
    Examples:
      texseg fit a.tif b.tif --seeds a_marks.png b_marks.png -o steel.model
      texseg fit grass.png sand.png water.png --samples -o ground.model
      texseg fit scans/ --classes 3 -o scans.model
    """
    images, seeds, masks = (_paths.find_images(given) for given in (paths, seeds, mask))
    if seeds and samples:
        raise click.UsageError("give either --seeds or --samples")
    masks = masks * len(images) if len(masks) == 1 else masks
    for flag, files in (("--seeds", seeds), ("--mask", masks)):
        if files and len(files) != len(images):
            raise click.UsageError(
                f"{flag} needs a file for each image: {len(images)}, not {len(files)}"
            )
    segmenter = build_segmenter("default", flags)
    _paths.check_outputs([(output, "the model")], [*images, *seeds, *masks], overwrite)

    memory = parse_memory(None)
    large = {path for path in images if _memory.is_large(read_header(path, axes, series))}

    def read(path: Path, keep_rgb: bool) -> io.ImageFile:
        if path in large:
            return _memory.open_large(path, axes, series, keep_rgb, memory)
        return io.read_image(path, axes=axes, series=series, keep_rgb=keep_rgb)

    sources = _read_alike(images, read)
    training, records = [], []
    marks = io.LabelFile(np.zeros(0, np.uint16))
    for index, source in enumerate(sources):
        record = {"input": str(source.path), "read_as": source.describe()}
        if seeds:
            marks = _memory.read_seeds(seeds[index], memory, marks.colours)
            record["seeds"] = str(seeds[index])
        valid = _memory.read_mask(masks[index], memory) if masks else None
        with blaming(source.path):
            ids = marks.ids if seeds else index + 1 if samples else None
            if source.path in large:
                training += _slices.sample(source, valid, ids, segmenter.scale, 1 / len(large))
            else:
                training += _slices.worth_fitting(_slices.split(source, valid, ids))
        records.append(record)
    if not training:
        raise ValueError("the seeds mark no pixel" if seeds else "every pixel is masked")
    model = _slices.fit_model(segmenter, training)
    model.save(_paths.with_folder(output))

    classes = np.asarray(model.classes).tolist()
    if as_json:
        report = {"version": texseg.__version__, "settings": dataclasses.asdict(segmenter)}
        found = {"model": str(output), "classes": classes, "seed_colours": marks.colours}
        click.echo(json.dumps(report | found | {"images": records}))
        return
    for index, record in enumerate(records):
        role = f"; seeds {record['seeds']}" if seeds else f"; class {index + 1}" * samples
        _report.say(f"{record['input']}: {record['read_as']}{role}")
    _report.say_colours(output, marks)
    _report.say(f"wrote {output}, with classes {', '.join(map(str, classes))}")


def _read_alike(
    images: Sequence[Path], read: Callable[[Path, bool], io.ImageFile]
) -> list[io.ImageFile]:
    """Read images that must share a model, among which an RGB one may happen to be grey."""
    sources = [read(path, False) for path in images]
    if len({source.bands for source in sources}) > 1:
        sources = [read(path, True) for path in images]
    first = sources[0]
    for source in sources:
        if (source.bands, source.pixels.dtype) != (first.bands, first.pixels.dtype):
            raise ValueError(
                "one model needs images of one kind, but "
                + " and ".join(
                    f"{s.path} is {s.bands}-band {s.pixels.dtype}" for s in (first, source)
                )
            )
    return sources
