"""``--deep`` and ``--weights``: DINOv2's features, as a setting of the default method."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

import texseg

HELP = "Also use the features of DINOv2. It is slower, and needs the deep extra."


def options[F: Callable[..., Any]](command: F) -> F:
    """Add both flags to a command."""
    click.option(
        "--weights",
        metavar="NAME|DIR",
        help="Implies --deep: a DINOv2 on the Hugging Face Hub, or in a folder.",
    )(command)
    return click.option("--deep", is_flag=True, help=HELP)(command)


def extractor(deep: bool, weights: str | None) -> Any:
    """Load the network that the flags ask for, if any."""
    return texseg.deep.Dino(weights) if weights else texseg.deep.Dino() if deep else None


def added_to(segmenter: Any, deep: bool, weights: str | None) -> Any:
    """Give a segmenter the network that the flags ask for."""
    if not (deep or weights):
        return segmenter
    if not isinstance(segmenter, texseg.TextureSegmenter):
        raise click.UsageError("--deep is a setting of --method default")
    return dataclasses.replace(segmenter, extra_features=extractor(deep, weights))


def settings_of(segmenter: Any) -> dict[str, Any]:
    """Return a segmenter's settings, for JSON."""
    settings = dataclasses.asdict(segmenter)
    if dino := settings.get("extra_features"):
        settings["extra_features"] = dino._weights._asdict()
    return settings
