"""The peers: what a Python user can assemble from OpenCV, scikit-image and scikit-learn."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

WAVELENGTHS = (3, 6, 12, 24)
ORIENTATIONS = 4
KMEANS_STRIDE = 17
FOREST_SAMPLES = 20_000


def use_one_thread() -> None:
    """Hold OpenCV, BLAS and OpenMP to one thread, for one-thread ratios."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _gabor_energy(plane: np.ndarray, wavelength: int, angle: float) -> np.ndarray:
    kernel = cv2.getGaborKernel((0, 0), 0.4 * wavelength, angle, wavelength, 1, 0)
    return np.abs(cv2.filter2D(plane, -1, kernel - kernel.mean()))


def gabor_kmeans(image: np.ndarray, n_classes: int) -> np.ndarray:
    """Label an 8-bit image by k-means on its smoothed Lab bands and 16 Gabor energies."""
    unit = image.astype(np.float32) / 255
    tones = [unit] if unit.ndim == 2 else list(cv2.split(cv2.cvtColor(unit, cv2.COLOR_RGB2Lab)))
    energies = [
        _gabor_energy(tones[0], wavelength, turn * np.pi / ORIENTATIONS)
        for wavelength in WAVELENGTHS
        for turn in range(ORIENTATIONS)
    ]
    table = np.stack([cv2.GaussianBlur(plane, (0, 0), 8).ravel() for plane in tones + energies])
    table -= table.mean(axis=1, keepdims=True)
    table /= table.std(axis=1, keepdims=True) + 1e-9
    pixels = table.T
    kmeans = KMeans(n_classes, n_init=3, random_state=0).fit(pixels[::KMEANS_STRIDE])
    return 1 + kmeans.predict(pixels).reshape(image.shape[:2])


def _forest_table(image: np.ndarray) -> np.ndarray:
    axis = None if image.ndim == 2 else -1
    stack = multiscale_basic_features(image, sigma_max=16, channel_axis=axis)
    return stack.reshape(-1, stack.shape[-1])


def fit_forest(
    images: Sequence[np.ndarray], seeds: Sequence[np.ndarray]
) -> Callable[[np.ndarray], np.ndarray]:
    """Fit scikit-image's trainable segmentation to the seeds, and return its predictor."""
    tables, targets = [], []
    for image, marks in zip(images, seeds, strict=True):
        marked = np.flatnonzero(marks)
        chosen = marked[:: len(marked) // FOREST_SAMPLES + 1]
        tables.append(_forest_table(image)[chosen])
        targets.append(marks.ravel()[chosen])
    forest = RandomForestClassifier(50, max_depth=12, random_state=0)
    forest.fit(np.concatenate(tables), np.concatenate(targets))
    return lambda image: forest.predict(_forest_table(image)).reshape(image.shape[:2])


def volume_forest(volume: np.ndarray, seeds: np.ndarray, by_slice: bool = False) -> np.ndarray:
    """Label a volume by a forest on 3-D features, which know no spacing, or on each slice's own."""
    if by_slice:
        table = np.concatenate([_forest_table(image) for image in volume])
    else:
        table = multiscale_basic_features(volume, sigma_max=8).reshape(volume.size, -1)
    marked = np.flatnonzero(seeds)
    forest = RandomForestClassifier(50, random_state=0).fit(table[marked], seeds.ravel()[marked])
    return forest.predict(table).reshape(volume.shape)
