"""Segmenting one file: reading it, labelling its slices, and writing what was asked for."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg import Result, io, pictures
from texseg.cli import _slices
from texseg.cli._errors import blaming
from texseg.cli._paths import with_folder
from texseg.cli._report import class_rows

VIEWS = ("tints", "outlines", "tones", "dimmed")


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that is the same for every file of a run."""

    segmenter: Any
    model: Any
    predict_options: Mapping[str, Any]
    seeds: io.LabelFile | None
    mask: NDArray[np.bool_] | None
    axes: str | None
    series: int | None
    view: str
    overwrite: bool

    def run(self, path: Path, outputs: Mapping[str, Path]) -> dict[str, Any]:
        """Write the "labels" of a file, and its "confidence" and "overlay" if they are named."""
        start = time.perf_counter()
        keep_rgb = self.model is not None and self.model.bands == 3
        source = io.read_image(path, axes=self.axes, series=self.series, keep_rgb=keep_rgb)
        with blaming(path):
            slices = _slices.split(source, self.mask, self.seeds.ids if self.seeds else None)
            maps = (output for kind, output in outputs.items() if kind != "overlay")
            if len(slices) > 1 and any(output.suffix.lower() == ".png" for output in maps):
                raise ValueError("is a stack, which a PNG cannot hold; write .tif")
            results = list(self._label(slices, "confidence" in outputs))
        self._write(source, slices, results, outputs)
        classes = [
            row
            for part, result in zip(slices, results, strict=True)
            for row in class_rows(source, part.position, result)
        ]
        return {
            "input": str(path),
            "read_as": source.describe(),
            "shape": source.shape,
            "bands": source.bands,
            "n_classes": len({row["class"] for row in classes}),
            "classes": classes,
            "outputs": {kind: str(output) for kind, output in outputs.items()},
            "seconds": round(time.perf_counter() - start, 4),
        }

    def _label(self, slices: Sequence[_slices.Slice], confidence: bool) -> Iterator[Result]:
        model = self.model
        if model is None and len(slices) > 1:
            if not hasattr(self.segmenter, "fit"):
                raise ValueError("is a stack, and only --method default keeps ids across slices")
            if training := _slices.worth_fitting(slices):
                model = _slices.fit_model(self.segmenter, training)
        options: dict[str, Any] = {"confidence": True} if confidence else {}
        for part in slices:
            inputs = {"mask": part.mask, "channel_axis": -1, **options}
            if model is not None:
                result = model.predict(part.pixels, **inputs, **self.predict_options)
                yield _slices.with_seeds_kept(result, part)
            elif part.seeds is not None:
                yield self.segmenter.segment(part.pixels, seeds=part.seeds, **inputs)
            else:
                yield self.segmenter.segment(part.pixels, **inputs)

    def _write(
        self,
        source: io.ImageFile,
        slices: Sequence[_slices.Slice],
        results: Sequence[Result],
        outputs: Mapping[str, Path],
    ) -> None:
        def write(writer: Callable[..., None], kind: str, planes: list[Any]) -> None:
            stacked = np.stack(planes) if len(planes) > 1 else planes[0]
            array = stacked.reshape(source.shape + planes[0].shape[2:])
            writer(with_folder(outputs[kind]), array, like=source, overwrite=self.overwrite)

        colours = self.seeds.colours if self.seeds else None
        write(partial(io.write_labels, colours=colours), "labels", [r.labels for r in results])
        if "confidence" in outputs:
            write(io.write_confidence, "confidence", [r.confidence for r in results])
        if "overlay" not in outputs:
            return
        views: dict[str, Callable[..., NDArray[np.uint8]]] = {
            "tints": partial(pictures.overlay, colours=colours),
            "outlines": partial(pictures.overlay, colours=colours, opacity=0),
            "tones": pictures.mean_tones,
            "dimmed": pictures.dim_background,
        }
        draw = views[self.view]
        if outputs["overlay"].suffix.lower() == ".png":
            middle = len(slices) // 2
            picture = draw(slices[middle].pixels, results[middle])
            io.write_image(with_folder(outputs["overlay"]), picture, overwrite=self.overwrite)
        else:
            drawn = [draw(part.pixels, r) for part, r in zip(slices, results, strict=True)]
            write(io.write_image, "overlay", drawn)
