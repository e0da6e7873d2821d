"""The options that say what to read of a file, and how."""

import re
from collections.abc import Callable
from typing import Any

import click

from texseg.io._header import Selection

SELECTION = Selection._fields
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


def pop_selection(flags: dict[str, Any]) -> Selection:
    """Take the values of `selection_options` out of a command's."""
    return Selection(*map(flags.pop, SELECTION))
