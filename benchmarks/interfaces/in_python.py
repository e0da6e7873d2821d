"""The features of the Python package, and their peers."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import baselines
import cv2
import numpy as np
import tifffile
import timing
import xarray
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage import color, measure, segmentation
from sklearn.cluster import MeanShift
from sklearn.metrics.cluster import contingency_matrix

import texseg
from interfaces.forms import Scene, as_volume
from texseg import cluster, filters, histograms, io, metrics, pictures, quadtree, synth, tiled

Runs = dict[str, Callable[[], object]]


def _nodes(scene: Scene) -> np.ndarray:
    """Return the means of up to 64 x 64 blocks, as points to cluster."""
    level = max(int(np.log2(max(scene.form.shape) / 64)), 0)
    nodes = quadtree.build(scene.image, level, channel_axis=2)[-1]
    return nodes.reshape(-1, scene.form.bands).astype(float)


def _every_eighth(image: np.ndarray) -> np.ndarray:
    """Stand in for an extractor, at no cost of its own."""
    return np.atleast_3d(image)[::8, ::8].astype(np.float32)


def _volumes(scene: Scene) -> Runs:
    volume, seeds = as_volume(scene.image), as_volume(scene.seeds)
    mask = None if scene.mask is None else as_volume(scene.mask)
    seen = {"mask": mask, "channel_axis": 3, "spacing": (1, 1, 1), "threads": 1}
    model = texseg.segment(volume, seeds=seeds, **seen).model
    return {
        "volume": partial(texseg.segment, volume, **seen),
        "volume with seeds": partial(texseg.segment, volume, seeds=seeds, **seen),
        "predict a volume": partial(model.predict, volume, **seen),
        "tiled volume": partial(tiled.predict, model, volume, **seen),
        "stack": partial(
            tiled.segment,
            volume,
            mask=mask,
            axes="TYXC",
            segmenter=texseg.TextureSegmenter(threads=1),
        ),
    }


def _methods(scene: Scene, model: texseg.Model) -> Runs:
    image, seeds, seen = scene.image, scene.seeds, {"mask": scene.mask, "channel_axis": 2}
    default = texseg.TextureSegmenter(threads=1)
    predict = partial(model.predict, image, threads=1, **seen)
    painter = texseg.Painter(image, threads=1, **seen)
    labelled = xarray.DataArray(image, dims=("y", "x", "band"))
    spectral = texseg.SpectralHistogramSegmenter(threads=1)
    return {
        "segment": partial(default.segment, image, **seen),
        "with seeds": partial(default.segment, image, seeds=seeds, **seen),
        "another count": partial(default.segment(image, **seen).with_classes, 2),
        "new strokes": partial(painter.update, seeds),
        "with min_size": partial(texseg.segment, image, min_size=200, threads=1, **seen),
        "fit": partial(default.fit, image, seeds=seeds, masks=scene.mask, channel_axis=2),
        "fit one class": partial(default.fit, image, seeds=1, masks=scene.mask, channel_axis=2),
        "predict": predict,
        "with confidence": partial(predict, confidence=True),
        "rejecting": partial(predict, reject_unknown=True),
        "with probabilities": partial(predict, probabilities=True),
        "with novelty": partial(predict, novelty=True),
        "with corrections": partial(predict, seeds=seeds),
        "xarray": lambda: model.predict(labelled, mask=scene.mask, threads=1).to_xarray(),
        "extra features": partial(
            texseg.segment, image, seeds=seeds, extra_features=_every_eighth, threads=1, **seen
        ),
        "features": partial(texseg.extract_features, image, threads=1, **seen),
        "model bytes": lambda: texseg.Model.from_bytes(model.to_bytes()),
        "tiled fit": partial(tiled.fit, image, segmenter=default, **seen),
        "tiled predict": partial(tiled.predict, model, image, threads=1, **seen),
        "quadtree method": partial(texseg.QuadtreeSegmenter(threads=1).segment, image, **seen),
        "histogram method": partial(spectral.segment, image, **seen),
    }


def _blocks(scene: Scene) -> Runs:
    image, band, mask = scene.image, scene.image[..., 0], scene.mask
    plain = texseg.QuadtreeSegmenter(features="intensity", height=3, threads=1)
    codes = histograms.bin_responses(band, filters=[histograms.intensity()], mask=mask, threads=1)
    return {
        "quadtree levels": partial(quadtree.build, image, 4, threads=1, channel_axis=2),
        "clustering": partial(cluster.local_centroid, _nodes(scene), threads=1),
        "strip refinement": partial(
            plain.refine, image, scene.truth[::8, ::8], mask=mask, channel_axis=2
        ),
        "prolate bank": partial(filters.ProlateBank().features, band, mask=mask, threads=1),
        "binned responses": partial(
            histograms.bin_responses, image, mask=mask, channel_axis=2, threads=1
        ),
        "dense histograms": codes.dense,
    }


def _around(scene: Scene, result: texseg.Result, folder: Path) -> Runs:
    image, band, truth = scene.image, scene.image[..., 0], scene.truth
    write = partial(io.write_image, folder / "image.tif", image, overwrite=True)
    shapes = folder / "labels.geojson"
    ramp = np.arange(scene.form.classes)
    shown = pictures.to_rgb(image)
    paint = pictures.class_colours(len(ramp))[scene.seeds]
    io.write_image(folder / "shown.tif", shown, overwrite=True)
    io.write_image(
        folder / "copy.tif", np.where(scene.seeds[..., None], paint, shown), overwrite=True
    )
    original = io.read_image(folder / "shown.tif")
    return {
        "read a painted copy": partial(io.read_seeds, folder / "copy.tif", like=original),
        "regions": result.regions,
        "summary": result.summary,
        "region table": result.region_table,
        "score": partial(metrics.score, result, truth),
        "overlay": partial(pictures.overlay, image, result),
        "mean tones": partial(pictures.mean_tones, image, result),
        "write image": write,
        "read image": partial(io.read_image, folder / "image.tif"),
        "write labels": partial(io.write_labels, folder / "labels.tif", result, overwrite=True),
        "read labels": partial(io.read_labels, folder / "labels.tif"),
        "write polygons": partial(io.write_polygons, shapes, result, overwrite=True),
        "read shapes": lambda: io.read_seeds(shapes, like=io.open_image(folder / "image.tif")),
        "layout": partial(synth.voronoi_layout, truth.shape, len(ramp), spread=4, rng=0),
        "impulse texture": partial(synth.impulse_texture, truth.shape, rng=0),
        "band-pass texture": partial(synth.bandpass_texture, truth.shape, 1, rng=0),
        "Gaussian fields": partial(synth.gaussian_fields, truth, ramp, 1, rng=0),
        "mosaic": partial(synth.mosaic, truth, [image] * len(ramp)),
        "random phase": partial(synth.randomize_phase, band, rng=0),
        "autocorrelation": partial(synth.autocorrelation, band),
    }


def measure_all(scene: Scene, folder: Path, is_large: bool) -> Iterator[timing.Measurement]:
    result = texseg.segment(scene.image, seeds=scene.seeds, mask=scene.mask, channel_axis=2)
    runs = _methods(scene, result.model) | _volumes(scene) | _blocks(scene)
    runs |= _around(scene, result, folder)
    for name, run in runs.items():
        yield timing.measure(name, run, is_large)


def peers(scene: Scene, folder: Path) -> dict[str, tuple[str, Callable[[], object]]]:
    """Name the nearest thing to each feature that a user can assemble, for 8-bit RGB."""
    image, truth, path = scene.image, scene.truth, folder / "peer.tif"
    band, nodes = image[..., 0].astype(np.float32), _nodes(scene)
    gabor = "Gabor, k-means", partial(baselines.gabor_kmeans, image, scene.form.classes)
    forest = baselines.fit_forest([image], [scene.seeds])
    kernels = [
        part.astype(np.float32)
        for kernel in filters.ProlateBank().kernels()
        for part in (kernel.real, kernel.imag)
        if part.any()
    ]
    planes = [(band // 24 == code).astype(np.uint8) for code in range(11)]
    labels_path = folder / "peer_labels.tif"

    def pyramid() -> None:
        level = image.astype(np.float32)
        for _ in range(4):
            level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    def tinted() -> None:
        segmentation.mark_boundaries(color.label2rgb(truth, image), truth)

    def matched() -> None:
        linear_sum_assignment(-contingency_matrix(truth.ravel(), truth.ravel()))

    return {
        "segment": gabor,
        "with seeds": ("Forest", lambda: baselines.fit_forest([image], [scene.seeds])(image)),
        "fit": ("Forest", partial(baselines.fit_forest, [image], [scene.seeds])),
        "predict": ("Forest", partial(forest, image)),
        "quadtree method": gabor,
        "histogram method": gabor,
        "quadtree levels": ("cv2.resize", pyramid),
        "clustering": ("MeanShift", partial(MeanShift(bandwidth=20, bin_seeding=True).fit, nodes)),
        "prolate bank": ("cv2.filter2D", lambda: [cv2.filter2D(band, -1, k) for k in kernels]),
        "dense histograms": (
            "cv2.boxFilter",
            lambda: [cv2.boxFilter(plane, cv2.CV_32F, (29, 29)) for plane in planes],
        ),
        "regions": ("skimage", partial(measure.label, truth)),
        "summary": (
            "ndimage.mean",
            lambda: [ndimage.mean(image[..., k], truth, [1, 2]) for k in range(3)],
        ),
        "score": ("sklearn", matched),
        "overlay": ("skimage", tinted),
        "write image": ("tifffile", partial(tifffile.imwrite, path, image, compression="zlib")),
        "read image": ("tifffile", partial(tifffile.imread, path)),
        "write labels": (
            "tifffile",
            partial(tifffile.imwrite, labels_path, truth.astype(np.uint8), compression="zlib"),
        ),
        "read labels": ("tifffile", partial(tifffile.imread, labels_path)),
    }
