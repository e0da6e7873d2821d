"""A model, as lines of text and as JSON."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from texseg._model import Model
from texseg._units import in_words
from texseg.cli._report import title

# Below these, more strokes are advised.
_GOOD_IOU, _GOOD_ACCURACY = 0.7, 0.8


def headline(model: Model) -> str:
    """Say in one line what a model is for."""
    count, size = len(model.classes), model._pixel_size
    bands = f"{model.bands} band{'s' * (model.bands > 1)}"
    parts = [
        f"a model of {count} class{'es' * (count > 1)}",
        f"for {'volumes in ' * (model.ndim == 3)}{bands} of {model.dtype}",
        in_words(size) if size else "pixel size unknown",
        f"scale {model.scale}",
    ]
    parts += [f"min size {model.min_size}"] * bool(model.min_size)
    return ", ".join(parts + [f"with {model.extra_features}"] * bool(model.extra_features))


def fitted_at(model: Model) -> str:
    """Return the end of a sentence that says what a model is for, if it has a pixel size."""
    size = model._pixel_size
    if size and model.ndim == 3:
        return f", for volumes of {in_words(size)}"
    return f", for a pixel size of {size}" if size else ""


def _class_lines(model: Model) -> list[str]:
    """Return a line for each class."""
    lines = []
    for class_id in model.classes:
        parts = [f"  class {title(class_id, model.names)}"]
        if colour := model.colours.get(class_id):
            parts.append(f"#{bytes(colour).hex()}")
        if (iou := model.validation.get(class_id)) is not None:
            parts.append(
                "too few marks to test" if math.isnan(iou) else f"IoU {iou:.0%} on held-out marks"
            )
        lines.append(", ".join(parts))
    return lines


def advice(model: Model, origins: Sequence[str] = (), marks: str = "strokes") -> list[str]:
    """Say which classes and which image need more marks. `origins` name the fit's examples."""
    lines = []
    if weak := [
        title(i, model.names) for i, iou in model.validation.items() if not iou >= _GOOD_IOU
    ]:
        subject = f"classes {', '.join(weak)} need" if weak[1:] else f"class {weak[0]} needs"
        lines.append(f"{subject} more {marks}")
    if model._weakest and model._weakest[1] < _GOOD_ACCURACY:
        index, accuracy = model._weakest
        place = origins[index] if origins else f"the fit's image, slice or window {index + 1}"
        lines.append(f"{place} needs more {marks}: {accuracy:.0%} of its held-out marks are right")
    return lines


def summary(model: Model, advised: Sequence[str]) -> list[str]:
    """Return the lines that follow a model's name."""
    withstands = [f"withstands changes of {', '.join(model.withstands)}"] * bool(model.withstands)
    return _class_lines(model) + [f"  {line}" for line in (*withstands, *advised)]


def record(model: Model, advised: Sequence[str]) -> dict[str, Any]:
    """Return a model's attributes, for JSON."""
    plain = ("classes", "names", "colours", "ndim", "bands", "scale", "min_size", "withstands")
    return {name: getattr(model, name) for name in plain} | {
        "validation": {i: None if math.isnan(iou) else iou for i, iou in model.validation.items()},
        "advice": advised,
        "extra_features": model.extra_features,
        "dtype": model.dtype.name,
        "pixel_size": model._pixel_size and dataclasses.asdict(model._pixel_size),
    }
