"""Turning a user's mistake into one line."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

# The library names its arguments, and here the user needs the flags. Paths stay as they are.
_FLAGS = {
    r"(?<![/\\])\b(axes|series|level|bands|memory)=(?![^\s/\\]*[/\\])": r"--\1 ",
    r"(?<=YX for a stack)(?= or )": ", with --pixel-size Z,Y,X if it is a volume,",
    r"\bclass_field=": "--class-field ",
    r"\bpixel_size=": "--pixel-size ",
    r"\bvolume=False": "--slices",
    r"\bvalue_range\b=?": "--value-range",
    r"\bby model\.with_metadata\(spacing=None\)": "with --any-pixel-size",
    r"^names has\b": "--names has",
    r"\bextra_features=Dino\(FOLDER\)": "--weights FOLDER",
    r"\boverwrite=True": "--overwrite",
    r"(?<![/\\])\bn_classes\b(?!\.\w|[/\\])=?": "--classes",
    r"\b(use|only) the default method\b": r"\1 --method default",
}


def describe(error: BaseException | str) -> str:
    """Word an error or a warning for the command line."""
    if isinstance(error, click.ClickException):
        message = error.format_message()
    elif isinstance(error, OSError) and error.filename:
        message = f"{os.fsdecode(error.filename)}: {error.strerror}"
    else:
        message = str(error) or ("out of memory" if isinstance(error, MemoryError) else repr(error))
    for argument, flag in _FLAGS.items():
        message = re.sub(argument, flag, message)
    return " ".join(message.splitlines())


def report(error: BaseException) -> None:
    """Print an error."""
    remark(describe(error))


def remark(line: str) -> None:
    """Print a line on standard error."""
    click.echo(f"texseg: {printable(line)}", err=True)


def printable(text: str) -> str:
    """Escape what a terminal would act on or cannot encode, as file names may hold it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Put a file's name before an error about its pixels."""
    try:
        yield
    except (ValueError, TypeError, MemoryError) as error:
        cause = describe(error).removeprefix(f"{path.absolute()}: ").removeprefix(f"{path}: ")
        raise ValueError(f"{path}: {cause}") from error
