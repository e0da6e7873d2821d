"""The options that say what to read of a file, and how."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from texseg._units import PixelSize
from texseg.cli._paths import find_images
from texseg.io._header import UNNAMED_ARE_SLICES, Selection
from texseg.io._names import is_folder
from texseg.io._open import read_header
lazy from texseg.io._folder import slice_files

_MAX_BAND = 65535


def _parse_bands(
    context: click.Context, option: click.Parameter, text: str | None
) -> list[int] | None:
    if text is None:
        return None
    bands: list[int] = []
    for entry in text.split(","):
        ends = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", entry)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last <= _MAX_BAND:
            raise click.BadParameter(f"{text!r} does not list bands from 1, as in 1,3 or 1-4,7")
        bands += range(first, last + 1)
    return bands


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add


selection_options = _together(
    click.option(
        "--axes",
        metavar="LETTERS",
        help="The axes of files that do not name them, such as ZYX or CYX.",
    ),
    click.option(
        "--series", type=int, metavar="N", help="Which image, from 0, of a file that holds several."
    ),
    click.option(
        "--level", type=int, metavar="N", help="Which level of a pyramid; 0 is the full resolution."
    ),
    click.option(
        "--bands",
        metavar="N,...",
        callback=_parse_bands,
        help="Which bands to read, from 1, such as 1,3 or 2-5.",
    ),
)


class_field_option = click.option(
    "--class-field",
    metavar="NAME",
    help="The field of shapes that holds their class. [default: class, or QuPath's]",
)


volume_option = click.option(
    "--volume/--slices",
    default=None,
    help="Label Z slices, or a folder of them, as one volume; or one by one. "
    "[default: as a volume if their spacing is known]",
)


def pop_selection(flags: dict[str, Any], volume: bool | None, size: PixelSize | None) -> Selection:
    """Take the values of `selection_options` out of a command's. Any word of slices names them."""
    selection = Selection(*map(flags.pop, Selection._fields))
    if selection.axes is None and (volume is not None or (size and size.depth)):
        return selection._replace(axes=UNNAMED_ARE_SLICES)
    return selection


def find_inputs(
    paths: Sequence[Path], volume: bool | None, size: PixelSize | None, outputs_too: bool = False
) -> list[Path]:
    """Replace each folder by its images, unless they are the slices of a volume that is wanted."""
    is_wanted = bool(size and size.depth) if volume is None else volume
    inputs = []
    for path in paths:
        inputs += [path] if is_wanted and _holds_slices(path) else find_images([path], outputs_too)
    return inputs


def _holds_slices(path: Path) -> bool:
    with suppress(ValueError):  # Any fault is told when the files are read.
        if is_folder(path):
            first = slice_files(path)[0][0]
            return not read_header(first, Selection(UNNAMED_ARE_SLICES)).stack_axes
    return is_folder(path)
