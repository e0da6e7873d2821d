"""``texseg segment``."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import texseg
from texseg.cli import _deep, _errors, _filters, _options, _paths, _reading, _report
from texseg.cli._batch import run_batch
from texseg.cli._pairs import pair
from texseg.cli._settings import METHODS, SettingsCommand, build_segmenter, prediction_settings
from texseg.cli._worker import Asked
from texseg.io._header import Selection
from texseg.io._write import suffix as output_suffix
from texseg.tiled._maps import EXTRA_MAPS, MAPS
from texseg.tiled._outputs import VIEWS
lazy from texseg.io._polygons import polygons_suffix


def _map_options(command: Callable[..., int]) -> Callable[..., int]:
    for name, kind in reversed(EXTRA_MAPS.items()):
        click.option(f"--{name}", metavar="FILE|DIR", help=f"Also write {kind.meaning}.")(command)
    return command


@click.command(cls=SettingsCommand)
@click.argument("paths", metavar="IMAGE...", nargs=-1, required=True, type=_paths.FILE_OR_FOLDER)
@click.option("-o", "--output", metavar="FILE|DIR", help="The labels. [default: IMAGE_labels.tif]")
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="default",
    help="Its settings are listed below.",
)
@click.option(
    "--seeds",
    type=_paths.IMAGE,
    help="Class ids, coloured strokes, or shapes from QGIS or QuPath, or a folder of such "
    "files. With --model, they correct its labels.",
)
@click.option(
    "--mask",
    type=_paths.IMAGE,
    help="Black where pixels do not count, or shapes around those that do, or a folder of such.",
)
@click.option("--model", type=_paths.FILE, help="Label with a model from `texseg fit`.")
@click.option(
    "--value-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="With --model: black and white, for images of another type than the model's.",
)
@click.option("--reject-unknown", is_flag=True, help="With --model: give 0 to unknown textures.")
@click.option(
    "--any-pixel-size", is_flag=True, help="With --model: label images of another pixel size too."
)
@click.option("--overlay", metavar="FILE|DIR", help="Also draw the classes on the image.")
@click.option("--view", type=click.Choice(VIEWS), default="tints", help="The overlay's style.")
@_map_options
@click.option("--table", type=_paths.FILE, help="Also write each class's area and mean, as CSV.")
@click.option("--regions", type=_paths.FILE, help="Also measure each connected region, as CSV.")
@click.option(
    "--polygons", metavar="FILE|DIR", help="Also write the classes' outlines, as .geojson or .gpkg."
)
@click.option(
    "--report", type=_paths.FILE, help="Also write an HTML page of overlays, most doubtful first."
)
@click.option(
    "--format",
    "suffix",
    type=click.Choice(["tif", "ome.tif", "png", "npy", "zarr", "ome.zarr", "nii", "nii.gz", "mrc"]),
    default="tif",
    help="Of labels and other maps that are not given a name. [default: tif]",
)
@_deep.options
@_options.names_option
@_options.pixel_size_option
@_options.memory_option
@click.option(
    "--scheduler", metavar="ADDRESS", help="Label the tiles of large images on this Dask cluster."
)
@_reading.volume_option
@_reading.class_field_option
@_reading.selection_options
@_paths.overwrite_option
@click.option(
    "--skip-existing",
    is_flag=True,
    help="Keep the labels that exist, and do the rest. Tables and the report are written anew.",
)
@_options.json_option
def segment(
    paths: Sequence[Path],
    output: str | None,
    method: str,
    seeds: Path | None,
    mask: Path | None,
    model: Path | None,
    value_range: tuple[float, float] | None,
    reject_unknown: bool,
    any_pixel_size: bool,
    deep: bool,
    weights: str | None,
    names: dict[int, str],
    overlay: str | None,
    table: Path | None,
    regions: Path | None,
    polygons: str | None,
    report: Path | None,
    suffix: str,
    overwrite: bool,
    skip_existing: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Label the textures of images, or of all images in a folder.

    \b
    Examples:
      texseg segment photo.png --overlay overlay.png
      texseg segment scene.tif --classes 5 -o cover.tif --table cover.csv
      texseg segment section.tif --seeds strokes.png --confidence confidence.tif
      texseg segment scans/ --model steel.model -o labels/ --report report.html
      texseg segment scene.tif --seeds strokes.png --polygons cover.gpkg --regions patches.csv
      texseg segment parts/ --model good.model --novelty defects/ --table scores.csv
      texseg segment slide.tif --memory 2GB --overlay overview.png
      texseg segment ct_slices/ --volume --pixel-size 5um --classes 2 --overlay views.png
      texseg segment noisy.png --method quadtree --features intensity
    """
    passed_on = ("view", "pixel_size", "memory", "scheduler", "class_field", "volume")
    shared = {name: flags.pop(name) for name in passed_on}
    maps = {name: flags.pop(name) for name in EXTRA_MAPS}
    reading = {name: flags.pop(name) for name in Selection._fields}
    segmenter = build_segmenter(method, flags)
    for name, value in {"seeds": seeds, **maps}.items():
        if value and name in MAPS and MAPS[name].needs_model:
            if not model:
                raise click.UsageError(f"--{name} needs --model; make one with `texseg fit`")
        elif value and name not in inspect.signature(segmenter.segment).parameters:
            raise click.UsageError(f"--{name} does not work with --method {method}")
    if model and method != "default":
        raise click.UsageError("--model already fixes the classes; leave out --method")
    if not model and (value_range or reject_unknown or any_pixel_size):
        raise click.UsageError("--value-range, --reject-unknown and --any-pixel-size need --model")
    if shared["scheduler"] and method != "default":
        raise click.UsageError(f"--scheduler does not work with --method {method}")
    segmenter = segmenter if model else _deep.added_to(segmenter, deep, weights)
    settings = _deep.settings_of(segmenter)
    if model:
        settings = prediction_settings(segmenter, flags)
        settings |= {"value_range": value_range, "reject_unknown": reject_unknown}

    loaded = _load(model, names, any_pixel_size, weights) if model else None
    if loaded and deep and not loaded.extra_features:
        raise click.UsageError("--deep has no effect with this --model; give it to `texseg fit`")
    is_volume = True if loaded and loaded.ndim == 3 else shared["volume"]
    shared |= _reading.pop_selection(reading, is_volume, shared["pixel_size"])._asdict()
    images = _reading.find_inputs(paths, is_volume, shared["pixel_size"])
    if seeds and len(images) > 1 and not _paths.is_folder(seeds):
        raise click.UsageError("--seeds marks one image; for more, use `texseg fit` and --model")
    for given in filter(None, (seeds, mask)):
        given.stat()  # One error, not one for each image.
    marks = pair("--seeds", images, [seeds] if seeds else [], shared=True)
    masks = pair("--mask", images, [mask] if mask else [], shared=True)
    plan = _plan(
        images, {"labels": output, **maps, "overlay": overlay, "polygons": polygons}, suffix
    )
    purposes = [(p, f"the {kind} of {image}") for image, named in plan for kind, p in named.items()]
    summaries = {"the table": table, "the regions": regions, "the report": report}
    purposes += [(path, purpose) for purpose, path in summaries.items() if path]
    overwrite |= skip_existing
    kernels = _filters.kernel_files(flags["filters"] or "")
    _paths.check_outputs(purposes, [*images, *marks, *masks, *kernels, model], overwrite)

    if model:
        shared |= {"model": loaded, **settings}
    else:
        shared |= {"segmenter": segmenter, "names": names}
    jobs = [
        {"image": image, "outputs": outputs, "seeds": marks[n], "mask": masks[n], **shared}
        for n, (image, outputs) in enumerate(plan)
    ]
    asked = Asked(table, regions, report, as_json, skip_existing, overwrite, reject_unknown)
    records = run_batch(jobs, asked, segmenter.threads, shared["memory"])
    failures = sum("error" in record for record in records)
    if as_json:
        settings = {"model": str(model), **settings} if model else settings
        _report.say_json(
            {"version": texseg.__version__, "method": method, "settings": settings}, records
        )
    if failures and len(records) > 1:
        _errors.remark(f"{failures} of {len(records)} files failed")
    return 1 if failures else 0


def _load(
    path: Path, names: Mapping[int, str], any_pixel_size: bool, weights: str | None
) -> texseg.Model:
    model = texseg.load_model(path, extra_features=_deep.extractor(False, weights))
    if model._extraction:
        model._extraction.load()  # One error, not one for each image.
    if any_pixel_size:
        model = model.with_metadata(spacing=None)
    try:
        return model.with_metadata(names={**model.names, **names}) if names else model
    except ValueError as error:
        raise click.UsageError(str(error)) from None


def _plan(
    images: Sequence[Path], options: Mapping[str, str | None], suffix: str
) -> list[tuple[Path, dict[str, Path]]]:
    """Pair each image with the path of each kind of output."""
    plan: list[tuple[Path, dict[str, Path]]] = [(image, {}) for image in images]
    for kind, option in options.items():
        if option is None and kind != "labels":
            continue
        if kind == "polygons":
            for image, outputs in plan:
                outputs[kind] = _paths.name_output(
                    image, option, "_polygons.geojson", many=len(images) > 1
                )
            try:
                polygons_suffix(plan[0][1][kind])
            except ValueError as error:
                raise click.UsageError(str(error)) from None
            continue
        no_png = kind in MAPS and not MAPS[kind].fits_png
        has_bands = kind in MAPS and MAPS[kind].per_class
        is_unfit = (no_png and suffix == "png") or (has_bands and suffix == "mrc")
        ending = "png" if kind == "overlay" else "tif" if is_unfit else suffix
        for image, outputs in plan:
            outputs[kind] = _paths.name_output(
                image, option, f"_{kind}.{ending}", many=len(images) > 1
            )
            if output_suffix(outputs[kind]) == ".png" and no_png:
                raise click.UsageError(f"--{kind} does not fit in a PNG; use .tif")
    return plan
