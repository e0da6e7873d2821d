"""``texseg segment``."""

import dataclasses
import inspect
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import texseg
from texseg.cli import _errors, _memory, _paths, _report
from texseg.cli._job import VIEWS, Job
from texseg.cli._settings import METHODS, SettingsCommand, build_segmenter, prediction_settings
from texseg.io._write import check_suffix


@click.command(cls=SettingsCommand)
@click.argument("paths", metavar="IMAGE...", nargs=-1, required=True, type=_paths.FILE_OR_FOLDER)
@click.option("-o", "--output", metavar="FILE|DIR", help="The labels. [default: IMAGE_labels.tif]")
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="default",
    help="Its settings are listed below.",
)
@click.option("--seeds", type=_paths.IMAGE, help="Class ids or coloured strokes over the image.")
@click.option("--mask", type=_paths.IMAGE, help="Black or transparent where pixels do not count.")
@click.option("--model", type=_paths.FILE, help="Label with a model from `texseg fit`.")
@click.option(
    "--value-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="With --model: black and white, for images of another type than the model's.",
)
@click.option("--reject-unknown", is_flag=True, help="With --model: give 0 to unknown textures.")
@click.option("--overlay", metavar="FILE|DIR", help="Also draw the classes on the image.")
@click.option("--view", type=click.Choice(VIEWS), default="tints", help="The overlay's style.")
@click.option("--confidence", metavar="FILE|DIR", help="Also write each pixel's confidence.")
@click.option("--table", type=_paths.FILE, help="Also write each class's area and mean, as CSV.")
@click.option(
    "--format",
    "suffix",
    type=click.Choice(["tif", "png", "npy", "zarr"]),
    default="tif",
    help="Of labels and confidence that are not given a name. [default: tif]",
)
@_memory.memory_option
@click.option(
    "--scheduler", metavar="ADDRESS", help="Label the tiles of large images on this Dask cluster."
)
@_paths.axes_option
@_paths.series_option
@_paths.overwrite_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON report instead of text.")
def segment(
    paths: Sequence[Path],
    output: str | None,
    method: str,
    seeds: Path | None,
    mask: Path | None,
    model: Path | None,
    value_range: tuple[float, float] | None,
    reject_unknown: bool,
    overlay: str | None,
    view: str,
    confidence: str | None,
    table: Path | None,
    suffix: str,
    memory: int,
    scheduler: str | None,
    axes: str | None,
    series: int | None,
    overwrite: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Label the textures of images, or of all images in a folder.

    \b
    Examples:
      texseg segment photo.png --overlay overlay.png
      texseg segment scene.tif --classes 5 -o cover.tif --table cover.csv
      texseg segment section.tif --seeds strokes.png --confidence confidence.tif
      texseg segment scans/ --model steel.model -o labels/
      texseg segment slide.tif --memory 2GB --overlay overview.png
      texseg segment noisy.png --method quadtree --features intensity
    """
    images = _paths.find_images(paths)
    segmenter = build_segmenter(method, flags)
    for name, value in (("seeds", seeds), ("confidence", confidence)):
        if value and name not in inspect.signature(segmenter.segment).parameters:
            raise click.UsageError(f"--{name} does not work with --method {method}")
    if seeds and len(images) > 1:
        raise click.UsageError("--seeds marks one image; for more, use `texseg fit` and --model")
    if model and (seeds or method != "default"):
        raise click.UsageError("--model already fixes the classes; leave out --seeds and --method")
    if not model and (value_range or reject_unknown):
        raise click.UsageError("--value-range and --reject-unknown need --model")
    if scheduler and method != "default":
        raise click.UsageError(f"--scheduler does not work with --method {method}")
    predict_options: dict[str, Any] = {"threads": segmenter.threads}
    if model:
        predict_options = prediction_settings(segmenter, flags)
        predict_options |= {"value_range": value_range, "reject_unknown": reject_unknown}

    options = {"labels": output, "confidence": confidence, "overlay": overlay}
    plan = _plan(images, options, suffix)
    purposes = [(p, f"the {kind} of {image}") for image, named in plan for kind, p in named.items()]
    purposes += [(table, "the table")] if table else []
    _paths.check_outputs(purposes, [*images, seeds, mask, model], overwrite)

    job = Job(
        method=method,
        segmenter=segmenter,
        model=texseg.load_model(model) if model else None,
        predict_options=predict_options,
        seeds=_memory.read_seeds(seeds, memory) if seeds else None,
        mask=_memory.read_mask(mask, memory) if mask else None,
        axes=axes,
        series=series,
        view=view,
        overwrite=overwrite,
        memory=memory,
        scheduler=scheduler,
    )
    if seeds and job.seeds and not as_json:
        _report.say_colours(seeds, job.seeds)
    records = _run_all(job, plan, quiet=as_json)
    failures = sum("error" in record for record in records)
    if table and failures < len(records):
        _report.write_table(_paths.with_folder(table), records, overwrite)
    if as_json:
        settings = (
            {"model": str(model), **predict_options} if model else dataclasses.asdict(segmenter)
        )
        report: dict[str, Any] = {
            "version": texseg.__version__,
            "method": method,
            "settings": settings,
        }
        if job.seeds and job.seeds.colours:
            report["seed_colours"] = job.seeds.colours
        click.echo(json.dumps(report | {"images": records}))
    if failures and len(records) > 1:
        click.echo(f"texseg: {failures} of {len(records)} files failed", err=True)
    return 1 if failures else 0


def _plan(
    images: Sequence[Path], options: Mapping[str, str | None], suffix: str
) -> list[tuple[Path, dict[str, Path]]]:
    """Pair each image with the path of each kind of output."""
    plan: list[tuple[Path, dict[str, Path]]] = [(image, {}) for image in images]
    for kind, option in options.items():
        if option is None and kind != "labels":
            continue
        ending = f"_{kind}.{'png' if kind == 'overlay' else suffix}"
        for image, outputs in plan:
            outputs[kind] = _paths.name_output(image, option, ending, many=len(images) > 1)
            check_suffix(outputs[kind])
    return plan


def _run_all(
    job: Job, plan: Sequence[tuple[Path, dict[str, Path]]], quiet: bool
) -> list[dict[str, Any]]:
    """Run the job on each file, going on past those that fail."""
    records = []
    show_bar = len(plan) > 1 and sys.stderr.isatty()
    bar = click.progressbar(plan, file=sys.stderr, hidden=not show_bar, show_pos=True)
    with bar as files:
        for image, outputs in files:
            failure = None
            try:
                records.append(job.run(image, outputs))
            except _errors.USER_ERRORS as error:
                failure = error
                records.append({"input": str(image), "error": _errors.describe(error)})
            if show_bar:
                click.echo("\r\033[K", nl=False, err=True)  # Lines scroll up above the bar.
            if failure:
                _errors.report(failure)
            elif not quiet:
                _report.say_record(records[-1])
    return records
