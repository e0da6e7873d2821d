"""Segmenting one file: reading it, labelling its slices, and writing what was asked for."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg import Result, _budget, io, pictures
from texseg.cli import _memory, _slices
from texseg.cli._errors import blaming
from texseg.cli._paths import with_folder
from texseg.cli._report import class_rows
from texseg.io._open import read_header

VIEWS = ("tints", "outlines", "tones", "dimmed")


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that is the same for every file of a run."""

    method: str
    segmenter: Any
    model: Any
    predict_options: Mapping[str, Any]
    seeds: io.LabelFile | None
    mask: Any  # An array, what stands in for a large one, or None.
    axes: str | None
    series: int | None
    view: str
    overwrite: bool
    memory: int
    scheduler: str | None

    @property
    def colours(self) -> Mapping[int, pictures.RGB] | None:
        """The colours that the seeds were painted in."""
        return self.seeds.colours if self.seeds else None

    def run(self, path: Path, outputs: Mapping[str, Path]) -> dict[str, Any]:
        """Write the "labels" of a file, and its "confidence" and "overlay" if they are named."""
        start = time.perf_counter()
        keep_rgb = self.model is not None and self.model.bands == 3
        if self._goes_by_tiles(path, "confidence" in outputs):
            from texseg.cli import _large

            source = _memory.open_large(path, self.axes, self.series, keep_rgb, self.memory)
            source = replace(source, notes=(*source.notes, "by tiles"))
            with blaming(path):
                classes = list(class_rows(source, (), _large.run(self, source, outputs)))
        else:
            source = io.read_image(path, axes=self.axes, series=self.series, keep_rgb=keep_rgb)
            classes = self._run_whole(source, outputs)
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

    def draw(self, pixels: Any, labels: Any, mask: Any = None) -> NDArray[np.uint8]:
        """Draw the overlay."""
        views: dict[str, Callable[..., NDArray[np.uint8]]] = {
            "tints": partial(pictures.overlay, colours=self.colours),
            "outlines": partial(pictures.overlay, colours=self.colours, opacity=0),
            "tones": pictures.mean_tones,
            "dimmed": pictures.dim_background,
        }
        return views[self.view](pixels, labels, mask=mask)

    def _goes_by_tiles(self, path: Path, confidence: bool) -> bool:
        """Choose the way, or refuse. The budget has a say only where both give equal labels."""
        header = read_header(path, self.axes, self.series)
        if self.method == "default" and _memory.is_large(header):
            return True
        scale = getattr(self.model or self.segmenter, "scale", None)
        needed = _memory.whole_bytes(header, self.method, scale, confidence)
        if self.model and not header.stack_axes:
            is_local = (self.predict_options["min_size"] or self.model.min_size or 1) == 1
            if is_local and (self.scheduler or needed + _budget.PROGRAM_BYTES > self.memory):
                return True
        other_way = "" if self.method == "default" else "use --method default, which works by tiles"
        _budget.require(needed, self.memory, f"{path}: segmenting it in one piece", other_way)
        return False

    def _run_whole(self, source: io.ImageFile, outputs: Mapping[str, Path]) -> list[dict[str, Any]]:
        with blaming(source.path):
            slices = _slices.split(source, self.mask, self.seeds.ids if self.seeds else None)
            maps = (output for kind, output in outputs.items() if kind != "overlay")
            if len(slices) > 1 and any(output.suffix.lower() == ".png" for output in maps):
                raise ValueError("is a stack, which a PNG cannot hold; write .tif")
            results = list(self._label(slices, "confidence" in outputs))
        self._write(source, slices, results, outputs)
        return [
            row
            for part, result in zip(slices, results, strict=True)
            for row in class_rows(source, part.position, result.summary())
        ]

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

        write_labels = partial(io.write_labels, colours=self.colours)
        write(write_labels, "labels", [r.labels for r in results])
        if "confidence" in outputs:
            write(io.write_confidence, "confidence", [r.confidence for r in results])
        if "overlay" not in outputs:
            return
        if outputs["overlay"].suffix.lower() == ".png":
            middle = len(slices) // 2
            picture = self.draw(slices[middle].pixels, results[middle])
            io.write_image(with_folder(outputs["overlay"]), picture, overwrite=self.overwrite)
        else:
            drawn = [self.draw(part.pixels, r) for part, r in zip(slices, results, strict=True)]
            write(io.write_image, "overlay", drawn)
