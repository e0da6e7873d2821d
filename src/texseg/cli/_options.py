"""Options that several commands take, and whose text has to be parsed."""

import re

import click

from texseg import _budget
from texseg._metadata import check_names
from texseg._units import PixelSize, parse_size


def _parse_memory(context: click.Context, option: click.Parameter, text: str | None) -> int:
    try:
        return _budget.parse_memory(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a size, such as 500MB or 2GB") from None


def _parse_pixel_size(
    context: click.Context, option: click.Parameter, text: str | None
) -> PixelSize | None:
    try:
        return None if text is None else parse_size(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _parse_names(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[int, str]:
    names: dict[int, str] = {}
    # A comma ends a name only where an id follows, so that a name may hold one.
    for entry in (entry for text in texts for entry in re.split(r",(?=\s*\d+\s*=)", text)):
        parts = re.fullmatch(r"\s*(\d{1,5})\s*=\s*(\S.*?)\s*", entry, re.DOTALL)
        if parts is None:
            raise click.BadParameter(f"{entry!r} is not an id and a name, as in 1=pore,2=quartz")
        if int(parts[1]) in names:
            raise click.BadParameter(f"class {parts[1]} has two names")
        names[int(parts[1])] = parts[2]
    try:
        return check_names(names)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


memory_option = click.option(
    "--memory",
    metavar="SIZE",
    callback=_parse_memory,
    help="The most to use, such as 500MB. It never changes a label. [default: half the machine's]",
)
pixel_size_option = click.option(
    "--pixel-size",
    metavar="LENGTH",
    callback=_parse_pixel_size,
    help="Such as 12nm, or Z,Y,X as in 50,4.6,4.6nm, in place of the file's.",
)
names_option = click.option(
    "--names",
    metavar="ID=NAME,...",
    multiple=True,
    callback=_parse_names,
    help="The classes' names, such as 1=pore,2=quartz.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON report instead of text."
)
