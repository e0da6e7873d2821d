"""``texseg info``."""

import dataclasses
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import texseg
from texseg import _budget
from texseg._inputs import USER_ERRORS
from texseg._units import PixelSize
from texseg.cli import _errors, _models, _options, _paths, _reading, _report
from texseg.io._header import Selection
from texseg.tiled._files import open_image
from texseg.tiled._spacing import voxel_size, with_depth_of

_MODEL_MAGIC = b"\x89TEXSEG"


@click.command()
@click.argument(
    "paths", metavar="MODEL_OR_IMAGE...", nargs=-1, required=True, type=_paths.FILE_OR_FOLDER
)
@_options.pixel_size_option
@_reading.volume_option
@_reading.selection_options
@_options.json_option
def info(
    paths: Sequence[Path],
    pixel_size: PixelSize | None,
    volume: bool | None,
    as_json: bool,
    **flags: Any,
) -> int:
    """Describe a model, or how an image would be read.

    \b
    Examples:
      texseg info steel.model
      texseg info scans/ --json
    """
    records, selection = [], _reading.pop_selection(flags, volume, pixel_size)
    for path in _reading.find_inputs(paths, volume, pixel_size, outputs_too=True):
        try:
            with _errors.blaming(path):
                found, lines = (
                    _of_model(path)
                    if _is_model(path)
                    else _of_image(path, selection, pixel_size, volume)
                )
        except USER_ERRORS as error:
            found, lines = {"error": _errors.describe(error)}, []
            _errors.report(error)
        records.append({"input": str(path), **found})
        for line in () if as_json else lines:
            _report.say(line)
    if as_json:
        click.echo(json.dumps({"version": texseg.__version__, "files": records}))
    return int(any("error" in record for record in records))


def _is_model(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(len(_MODEL_MAGIC)) == _MODEL_MAGIC


def _of_model(path: Path) -> tuple[dict[str, Any], list[str]]:
    model = texseg.load_model(path)
    advised = _models.advice(model)
    lines = [f"{path}: {_models.headline(model)}", *_models.summary(model, advised)]
    return {"kind": "model", **_models.record(model, advised)}, lines


def _of_image(
    path: Path, selection: Selection, size: PixelSize | None, volume: bool | None
) -> tuple[dict[str, Any], list[str]]:
    source = open_image(path, selection, False, _budget.parse_memory(None), None)
    voxel = voxel_size(source.pixel_size, size, source.axes.partition("Y")[0], volume)
    source = dataclasses.replace(source, pixel_size=with_depth_of(source.pixel_size, size))
    whole = source.shape[-3 if voxel else -2 :]
    is_large = _budget.is_large(math.prod(whole), source.bands * source.pixels.dtype.itemsize)
    ways = ["slice by slice"] * (len(source.shape) > 2)
    if voxel:
        ways = ["as a volume" + " at each time point" * ("T" in source.axes)]
    ways += ["by tiles"] * is_large
    way = ", ".join(ways) or "in one piece"
    found = {
        "kind": "image",
        "read_as": source.describe(),
        "shape": source.shape,
        "axes": source.axes,
        "bands": source.bands,
        "dtype": source.pixels.dtype.name,
        "pixel_size": source.pixel_size and dataclasses.asdict(source.pixel_size),
        "labelled": way,
    }
    return found, [f"{path}: {source.describe()}", f"  would be labelled {way}"]
