"""``texseg fit``."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import texseg
from texseg._atomic import atomic_path
from texseg._identity import refuse_overwriting
from texseg._units import PixelSize
from texseg.cli import _deep, _models, _options, _paths, _reading, _report
from texseg.cli._pairs import pair
from texseg.cli._settings import SettingsCommand, build_segmenter
from texseg.tiled._fit import as_volumes, fit_sources, open_alike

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
    help="Strokes, shapes or labels: a file for each image, or a folder of files named after them.",
)
@click.option("--samples", is_flag=True, help="Each image shows one class, numbered in order.")
@click.option(
    "--one-class",
    is_flag=True,
    help="All images show one class, as the good samples for inspection do.",
)
@click.option(
    "--mask",
    multiple=True,
    type=_paths.FILE_OR_FOLDER,
    metavar="FILE...",
    help="Black where pixels do not count: one file for all images, or as for --seeds.",
)
@_deep.options
@_options.names_option
@_options.pixel_size_option
@_options.memory_option
@_reading.volume_option
@_reading.class_field_option
@_reading.selection_options
@_paths.overwrite_option
@_options.json_option
def fit(
    paths: Sequence[Path],
    output: Path,
    seeds: Sequence[Path],
    samples: bool,
    one_class: bool,
    mask: Sequence[Path],
    deep: bool,
    weights: str | None,
    names: dict[int, str],
    pixel_size: PixelSize | None,
    memory: int,
    volume: bool | None,
    class_field: str | None,
    overwrite: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Learn a model that gives the same class ids in every image.

    \b
    Examples:
      texseg fit a.tif b.tif --seeds a_marks.png b_marks.png -o steel.model
      texseg fit rock.tif --seeds marks.png --names 1=pore,2=quartz -o rock.model
      texseg fit grass.png sand.png water.png --samples -o ground.model
      texseg fit good/ --one-class -o good.model
      texseg fit scans/ --classes 3 -o scans.model
    """
    selection = _reading.pop_selection(flags, volume, pixel_size)
    images = _reading.find_inputs(paths, volume, pixel_size)
    if bool(seeds) + samples + one_class > 1:
        raise click.UsageError("give only one of --seeds, --samples and --one-class")
    marks, masks = (
        pair("--seeds", images, seeds, shared=False),
        pair("--mask", images, mask, shared=True),
    )
    segmenter = build_segmenter("default", flags)
    _paths.check_outputs([(output, "the model")], [*images, *marks, *masks], overwrite)
    segmenter = _deep.added_to(segmenter, deep, weights)

    shown = [1] * len(images) if one_class else range(1, len(images) + 1)
    sources = open_alike(
        images,
        masks,
        shown if samples or one_class else marks,
        selection,
        memory,
        names=names,
        class_field=class_field,
    )
    sources = as_volumes(sources, pixel_size, volume)
    files = [source.file for source in sources if source.file]
    refuse_overwriting([output], [file.files for file in files])
    model, origins = fit_sources(segmenter, sources, pixel_size, memory)
    model = model.with_metadata(names={**model.names, **names})
    with atomic_path(_paths.with_folder(output), overwrite=overwrite) as scratch:
        scratch.write_bytes(model.to_bytes())

    records = [{"input": str(file.path), "read_as": file.describe()} for file in files]
    for record, path in zip(records, filter(None, marks), strict=False):
        record["seeds"] = str(path)
    colours = sources[-1].colours
    advised = _models.advice(model, origins, "samples" if samples else "strokes")
    if as_json:
        report = {"version": texseg.__version__, "settings": _deep.settings_of(segmenter)}
        found = {"model": str(output), **_models.record(model, advised), "seed_colours": colours}
        click.echo(json.dumps(report | found | {"images": records}))
        return
    for index, record in enumerate(records):
        role = f"; seeds {record['seeds']}" if seeds else f"; class {index + 1}" * samples
        _report.say(f"{record['input']}: {record['read_as']}{role}")
    _report.say_colours(output, colours)
    classes = ", ".join(_report.title(class_id, model.names) for class_id in model.classes)
    size = _models.fitted_at(model)
    noun = "classes" if len(model.classes) > 1 else "the one class"
    _report.say(f"wrote {output}, with {noun} {classes}{size}")
    for line in _models.summary(model, advised) if model.validation else ():
        _report.say(line)
