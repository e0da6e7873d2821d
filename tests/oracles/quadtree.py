"""Spann's method, a stage at a time, written as the thesis states it."""

import numpy as np
from scipy import ndimage, signal

TUNINGS = [(3, 1), (-3, 1), (3, 3), (-3, 3), (1, 3), (-1, 3), (0, 0)]


def prolate(octave, length):
    """The band-limited extension of the shortest Slepian sequence with half its energy in band."""
    half_band = 0.25 / 2**octave
    for side in range(3, 200, 2):
        sequence, ratio = signal.windows.dpss(side, side * half_band, return_ratios=True)
        if ratio > 0.5:
            break
    x = np.arange(length) - (length - 1) / 2
    taps = np.sinc(2 * half_band * (x[:, None] - np.arange(side) + side // 2)) @ sequence
    return taps / np.linalg.norm(taps)


def kernels(octave, length):
    window = prolate(octave, length)
    x = np.arange(length) - (length - 1) / 2

    def tuned(multiple):
        taps = window * np.exp(1j * multiple * np.pi / 2 ** (octave + 1) * x)
        if abs(multiple) == 3:
            taps -= window * taps.sum() / window.sum()
        return taps / np.linalg.norm(taps)

    return [np.outer(tuned(down), tuned(across)) for across, down in TUNINGS]


def octave_features(image, octave, level):
    """The seven features of an octave, at the node centres of a level."""
    step, length = 2**level, 8 * 2**octave - (level == 0)
    margin = (length - step) // 2
    padded = np.pad(image, [(margin, margin + -side % step) for side in image.shape], "symmetric")
    outputs = [
        signal.fftconvolve(padded, kernel, "valid")[::step, ::step]
        for kernel in kernels(octave, length)
    ]
    return [*np.abs(outputs[:6]), outputs[6].real]


def high_pass(image):
    return np.abs(image - ndimage.gaussian_filter(image, np.sqrt(2), radius=4))


def halve(plane):
    padded = np.pad(plane, [(0, side % 2) for side in plane.shape], "edge")
    return (padded[::2, ::2] + padded[::2, 1::2] + padded[1::2, ::2] + padded[1::2, 1::2]) / 4


def feature_trees(image, features, top):
    """For each feature, a map from level to plane."""
    if features == "texture":
        trees = [{k: plane} for k in (1, 2) for plane in octave_features(image, k, k)]
    else:
        trees = [{0: image}] + [{0: high_pass(image)}] * (features == "mean_variance")
    for tree in trees:
        for level in range(min(tree), top):
            tree[level + 1] = halve(tree[level])
    return trees


def local_centroid(points, radius):
    """Blurring mean shift with a flat kernel, with no sparse histogram and no joining."""
    points = np.array(points, float)
    for _ in range(100):
        near = np.linalg.norm(points[:, None] - points, axis=2) <= radius
        points = near @ points / near.sum(axis=1, keepdims=True)
    return near.argmax(axis=1)


def on_border(labels):
    return ndimage.maximum_filter(labels, 3) != ndimage.minimum_filter(labels, 3)


def double(plane, shape):
    return plane.repeat(2, axis=0).repeat(2, axis=1)[: shape[0], : shape[1]]


def smooth(plane, rho):
    for number in (1, 2, 3, 4):
        centre = np.interp(rho * number, [2, 8], [1 / 9, 1])
        kernel = np.full((3, 3), (1 - centre) / 8)
        kernel[1, 1] = centre
        plane = ndimage.correlate(plane, kernel)
    return plane


def remove_isolated(labels):
    padded = np.pad(labels, 1)
    for y, x in np.argwhere(on_border(labels)):
        around = np.delete(padded[y : y + 3, x : x + 3], 4)
        if labels[y, x] not in around:
            labels[y, x] = np.bincount(around[around > 0]).argmax()
    return labels


def refine_two_classes(image, features, top_labels, top):
    """Boundary estimation between classes 1 and 2."""
    trees = feature_trees(image, features, top)
    inside = [(top_labels == label) & ~on_border(top_labels) for label in (1, 2)]
    means = np.array([[tree[top][nodes].mean() for nodes in inside] for tree in trees])
    labels, deviations = top_labels, np.zeros_like(means)
    for level in range(top - 1, -1, -1):
        shape = [-(-side >> level) for side in image.shape]
        strip, labels = double(on_border(labels), shape), double(labels, shape)
        inside = [double(nodes, shape) for nodes in inside]
        score = np.zeros(shape)
        for index, (tree, mean) in enumerate(zip(trees, means, strict=True)):
            if level in tree:
                squares = [(tree[level][inside[k]] - mean[k]) ** 2 for k in (0, 1)]
                deviations[index] = [np.sqrt(part.mean()) for part in squares]
            step, noise = mean[1] - mean[0], deviations[index].mean()
            rho, middle = abs(step) / noise, mean.mean()
            if level not in tree:
                plane = smooth(mean[labels - 1], 0)
            else:
                plane = smooth(tree[level], rho)
                if features == "texture" and index % 7 < 6:
                    middle = np.sqrt(np.mean(mean**2))
            score += (rho / noise) ** 2 * step * (plane - middle)
        labels = remove_isolated(np.where(strip, 1 + (score > 0), labels))
    return labels
