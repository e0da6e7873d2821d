"""A model, as lines of text and as JSON."""

import dataclasses
from typing import Any

from texseg._model import Model
from texseg.cli._report import title


def headline(model: Model) -> str:
    """Say in one line what a model is for."""
    count, size = len(model.classes), model._pixel_size
    parts = [
        f"a model of {count} class{'es' * (count > 1)}",
        f"for {model.bands} band{'s' * (model.bands > 1)} of {model.dtype}",
        f"pixel size {size or 'unknown'}",
        f"scale {model.scale}",
    ]
    return ", ".join(parts + [f"min size {model.min_size}"] * bool(model.min_size))


def class_lines(model: Model) -> list[str]:
    """Return a line for each class."""
    lines = []
    for class_id in model.classes:
        parts = [f"  class {title(class_id, model.names)}"]
        if colour := model.colours.get(class_id):
            parts.append(f"#{bytes(colour).hex()}")
        lines.append(", ".join(parts))
    return lines


def record(model: Model) -> dict[str, Any]:
    """Return a model's attributes, for JSON."""
    plain = ("classes", "names", "colours", "bands", "scale", "min_size")
    return {name: getattr(model, name) for name in plain} | {
        "dtype": model.dtype.name,
        "pixel_size": model._pixel_size and dataclasses.asdict(model._pixel_size),
    }
