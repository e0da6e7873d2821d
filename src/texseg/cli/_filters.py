"""A bank of filters, written as text for ``--filters``."""

import re
from pathlib import Path

import click

from texseg import histograms, io

HELP = (
    "Any of intensity, gradient:ANGLE, laplacian:SIGMA, gabor:WAVELENGTH:ANGLE and a kernel's .npy "
    "file, parted by commas. End one with @1 or @2 to filter a colour tone."
)
_MAKERS = ("intensity", "gradient", "laplacian", "gabor")


def parse_filters(text: str) -> list[histograms.Filter]:
    """Read a list such as ``intensity,gabor:8:45,intensity@1``."""
    return [_parse_filter(part.strip()) for part in text.split(",")]


def kernel_files(text: str) -> list[Path]:
    """Return the files that a list reads."""
    bodies = (re.sub(r"@\d+$", "", part.strip()) for part in text.split(","))
    return [Path(body) for body in bodies if body.lower().endswith(".npy")]


def _parse_filter(text: str) -> histograms.Filter:
    body, at, ending = text.rpartition("@")
    body, tone = (body, int(ending)) if at and ending.isdecimal() else (text, 0)
    if body.lower().endswith(".npy"):
        return histograms.kernel(io.read_image(body).pixels, tone=tone)
    name, *numbers = body.split(":")
    try:
        if name in _MAKERS:
            return getattr(histograms, name)(*map(click.FLOAT, numbers), tone=tone)
    except TypeError:
        pass  # Too many numbers or too few, which the form below explains.
    raise click.BadParameter(f"{text!r} is no filter. {HELP}")
