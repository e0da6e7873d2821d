"""Spectral histograms, counted one window at a time."""

import numpy as np
from scipy import ndimage


def tone(image, number):
    bands = np.atleast_3d(image).astype(float)
    count = bands.shape[2]
    weights = np.sqrt(2) * np.cos(np.pi * number * (np.arange(count) + 0.5) / count)
    return bands @ (weights if number else np.ones(count)) / count


def response(image, item):
    plane = tone(image, item.tone)
    right, down = np.cos(np.radians(item.angle)), -np.sin(np.radians(item.angle))
    if item.kind == "intensity":
        return plane
    if item.kind == "gradient":
        steps = [ndimage.correlate1d(plane, [-1, 1, 0], axis) for axis in (0, 1)]
        return down * steps[0] + right * steps[1]
    if item.kind == "kernel":
        return ndimage.convolve(plane, np.array(item.weights))

    sigma = item.scale if item.kind == "laplacian" else 0.4 * item.scale
    radius = np.ceil(3 * sigma if item.kind == "laplacian" else item.scale)
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    window = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    window /= window.sum()
    if item.kind == "laplacian":
        wave = (x**2 + y**2) / sigma**4
    else:
        wave = np.cos(2 * np.pi / item.scale * (right * x + down * y))
    return ndimage.correlate(plane, window * (wave - np.sum(window * wave)))


def histogram(codes, bins):
    """Of (n_filters, ...) codes."""
    counts = np.array([np.bincount(plane.ravel(), minlength=256)[:bins] for plane in codes])
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def window(codes, bins, y, x, side):
    top, left = max(y - side // 2, 0), max(x - side // 2, 0)
    return histogram(codes[:, top : y + side // 2 + 1, left : x + side // 2 + 1], bins)
