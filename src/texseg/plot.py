"""Figures of results and of how they came about. Each function returns a matplotlib figure."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import pictures
from texseg._inputs import check_image, check_seeds, shown_axis
from texseg._result import Result
from texseg.filters import ProlateBank
from texseg.quadtree import QuadtreeResult

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("texseg.plot needs matplotlib: pip install matplotlib") from error

__all__ = ["class_histograms", "frequency_plane", "quadtree_levels", "segmentation"]

_MAX_LEGEND = 20
_MAX_PANELS = 16


def segmentation(image: ArrayLike, result: Result) -> Figure:
    """Draw the overlay with a legend of the classes, and the confidence if the result has it.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
    result : Result
    """
    figure, panels = _panels(1 if result.confidence is None else 2, 5, extra_width=1.6)
    panels[0].imshow(pictures.overlay(image, result))
    colours = _colours(result, int(result.classes.max(initial=0)))
    listed = sorted(result.summary(), key=lambda summary: -summary.area)[:_MAX_LEGEND]
    patches = [
        Patch(
            facecolor=colours[summary.id],
            edgecolor="0.3",
            label=f"{_title(result, summary.id)}: {summary.share:.1%}",
        )
        for summary in sorted(listed)
    ]
    title = "Class" if len(listed) == result.n_classes else "Largest classes"
    _legend(figure, handles=patches, title=title, loc="outside left center", frameon=False)
    if result.confidence is not None:
        confidence = np.ma.masked_array(result.confidence, ~result.mask)
        shown = panels[1].imshow(confidence, vmin=0, vmax=1, cmap="cividis")
        figure.colorbar(shown, ax=panels[1], label="Confidence", shrink=0.8)
    for panel in panels:
        panel.set_axis_off()
    return figure


def quadtree_levels(result: QuadtreeResult) -> Figure:
    """Draw the labels of each level from the top down, with the strip of fresh decisions darker.

    Parameters
    ----------
    result : QuadtreeResult
        From ``segment(image, keep_levels=True)``.
    """
    if not isinstance(result, QuadtreeResult) or result.levels is None:
        raise ValueError("result has no levels; use QuadtreeSegmenter with keep_levels=True")
    figure, panels = _panels(len(result.levels), 2.6, max_columns=5)
    colours = pictures.class_colours(result.n_classes)
    for panel, (level, labels) in zip(
        panels, reversed(list(enumerate(result.levels))), strict=True
    ):
        picture = colours[labels]
        picture[result.strip(level)] //= 2
        panel.imshow(picture, interpolation="nearest")
        panel.set_title(f"Level {level}: {labels.shape[1]} x {labels.shape[0]}")
        panel.set_axis_off()
    return figure


def frequency_plane(bank: ProlateBank | None = None) -> Figure:
    """Draw where each filter of a bank responds, outlined at half its peak and numbered from 0.

    Parameters
    ----------
    bank : ProlateBank, optional
        By default, that of the quadtree method.
    """
    bank = bank or ProlateBank()
    side = 256
    gains = np.abs(np.fft.fftshift(bank.frequency_responses((side, side)), axes=(1, 2)))
    gains /= gains.max(axis=(1, 2), keepdims=True)
    frequencies = np.linspace(-1, 1, side, endpoint=False)
    figure, (panel,) = _panels(1, 5)
    panel.pcolormesh(
        frequencies, frequencies, gains[~bank.low_pass].max(axis=0), cmap="Blues", vmax=1.6
    )
    for index, (gain, centre) in enumerate(zip(gains, bank.centres / np.pi, strict=True)):
        style = "dashed" if bank.low_pass[index] else "solid"
        panel.contour(
            frequencies, frequencies, gain, [0.5], colors="0.2", linestyles=style, linewidths=0.8
        )
        if bank.low_pass[index]:  # These share their centre, so each is numbered at its rim.
            centre = (0, 0.8 * frequencies[np.argmax(gain[:, side // 2] > 0.5)])
        panel.text(centre[0], centre[1], str(index), ha="center", va="center")
    panel.set(
        xlabel="Frequency across / π", ylabel="Frequency down / π", aspect="equal", ylim=(1, -1)
    )
    return figure


def class_histograms(
    image: ArrayLike, labels: ArrayLike, *, names: Sequence[str] | None = None, bins: int = 48
) -> Figure:
    """Draw how the values of each band are distributed in each class.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array
        An image, or up to 16 filter responses of one.
    labels : (H, W) integer array, or a result
    names : sequence of str, optional
        A title for each band.
    bins : int
    """
    pixels = check_image(image, None, shown_axis(image)).pixels
    height, width, bands = pixels.shape
    if bands > _MAX_PANELS:
        raise ValueError(f"image has {bands} bands; choose at most {_MAX_PANELS} to draw")
    if names is not None and len(names) != bands:
        raise ValueError(f"names has {len(names)} entries, but image has {bands} bands")
    ids = check_seeds(labels, (height, width), "labels")
    counted = (ids > 0) & np.isfinite(pixels).all(axis=2)
    if not counted.any():
        raise ValueError("labels has no labelled pixel")
    ids, values = ids[counted], pixels[counted].astype(np.float64)
    colours = _colours(labels, int(ids.max()))
    figure, panels = _panels(bands, 3, extra_width=1.5)
    for band, panel in enumerate(panels):
        low, high = values[:, band].min(), values[:, band].max()
        edges = np.histogram_bin_edges([low, high], bins)
        if pixels.dtype.kind in "iu":  # Whole bins, or the curves would be combs.
            step = math.ceil((high - low + 1) / bins)
            edges = np.arange(low - 0.5, high + step, step)
        for class_id in np.unique(ids):
            counts = np.histogram(values[ids == class_id, band], edges)[0]
            panel.stairs(
                counts / counts.sum(),
                edges,
                color=colours[class_id],
                lw=2,
                label=_title(labels, int(class_id)),
            )
        panel.set(xlabel=names[band] if names else f"Band {band + 1}", facecolor="0.9")
    panels[0].set_ylabel("Share of the class")
    handles = panels[0].get_legend_handles_labels()[0][:_MAX_LEGEND]
    _legend(figure, handles=handles, title="Class", loc="outside right center", facecolor="0.9")
    return figure


def _colours(labels: Any, max_id: int) -> NDArray[Any]:
    return pictures.class_colours(max_id, pictures.remembered(labels, "colours")) / 255


def _title(labels: Any, class_id: int) -> str:
    return f"{class_id} {pictures.remembered(labels, 'names').get(class_id, '')}".rstrip()


def _legend(figure: Figure, **options: Any) -> None:
    for text in figure.legend(**options).get_texts():
        text.set(parse_math=False, usetex=False)  # A name with dollar signs is no formula.


def _panels(
    count: int, inches: float, *, max_columns: int = 4, extra_width: float = 0
) -> tuple[Figure, list[Axes]]:
    columns = min(count, max_columns)
    rows = math.ceil(count / columns)
    size = (columns * inches + extra_width, rows * inches)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
