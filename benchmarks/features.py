"""Times each feature of the Python package on one thread, on generated images of many forms.

It needs no data. Figures are nanoseconds a pixel. The last column is the peak memory in bytes
a pixel, outputs included, at the largest size.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import best_ms, peak_bytes

import texseg
from texseg import filters, histograms, io, metrics, pictures, quadtree, synth, tiled


class Form(NamedTuple):
    side: int = 512
    bands: int = 1
    dtype: str = "u1"
    classes: int = 2
    masked: bool = False


def draw(form: Form) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return an image of noise fields with its bands last, its truth, and its mask."""
    rng = np.random.default_rng(form.side)
    layout = synth.voronoi_layout(form.side, form.classes, spread=form.side / 100, rng=rng)
    means = rng.uniform(60, 190, (form.classes, form.bands))
    image = synth.gaussian_fields(layout, means, rng.uniform(5, 20, form.classes), rng=rng)
    mask = np.hypot(*np.indices(layout.shape) - form.side / 2) < form.side / 2
    return image.clip(0, 255).astype(form.dtype), layout, mask if form.masked else None


def features(form: Form, folder: Path) -> dict[str, Callable[[], object]]:
    image, layout, mask = draw(form)
    seen = {"mask": mask, "channel_axis": 2}
    seeds = (
        layout
        * (np.arange(form.side) % (form.side // 8) == 4)[:, None]
        * (mask if form.masked else True)
    )
    default = texseg.TextureSegmenter(threads=1)
    result = default.segment(image, seeds=seeds, **seen)
    predict = partial(result.model.predict, image, threads=1, **seen)
    path = folder / "labels.tif"
    return {
        "segment": partial(default.segment, image, **seen),
        "segment with seeds": partial(default.segment, image, seeds=seeds, **seen),
        "segment with min_size": partial(texseg.segment, image, min_size=200, threads=1, **seen),
        "fit": partial(default.fit, image, seeds=seeds, masks=mask, channel_axis=2),
        "predict": predict,
        "predict with confidence": partial(predict, confidence=True),
        "predict, rejecting": partial(predict, reject_unknown=True),
        "tiled.predict": partial(tiled.predict, result.model, image, threads=1, **seen),
        "quadtree method": partial(texseg.QuadtreeSegmenter(threads=1).segment, image, **seen),
        "histogram method": partial(
            texseg.SpectralHistogramSegmenter(threads=1).segment, image, **seen
        ),
        "quadtree.build": partial(quadtree.build, image, 4, threads=1, channel_axis=2),
        "prolate features, one band": partial(
            filters.ProlateBank().features, image[..., 0], threads=1
        ),
        "bin_responses": partial(histograms.bin_responses, image, threads=1, **seen),
        "summary": result.summary,
        "metrics.score": partial(metrics.score, result, layout),
        "impulse_texture": partial(synth.impulse_texture, form.side, rng=0),
        "overlay": partial(pictures.overlay, image, result),
        "write_labels": partial(io.write_labels, path, result, overwrite=True),
        "read_labels": partial(io.read_labels, path),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=int, default=4096, help="the side of the largest image")
    forms = {
        "512 px": Form(),
        "64 px": Form(side=64),
        "501 px": Form(side=501),
        "RGB": Form(bands=3),
        "32 bands": Form(bands=32),
        "uint16": Form(dtype="u2"),
        "float64": Form(dtype="f8"),
        "30 classes": Form(classes=30),
        "masked": Form(masked=True),
        "largest": Form(side=parser.parse_args().largest),
    }
    table: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, form in forms.items():
            for feature, run in features(form, Path(folder)).items():
                table.setdefault(feature, []).append(1e6 * best_ms(run, 0.02) / form.side**2)
                if name == "largest":
                    table[feature].append(peak_bytes(run) / form.side**2)
    print(f"| Feature | {' | '.join(forms)} | Memory |\n{'|---' * (len(forms) + 2)}|")
    for feature, figures in table.items():
        print(f"| {feature} | {' | '.join(f'{figure:.0f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
