"""Filling the regions of a layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg.synth._checks import Rng, as_layout


def mosaic(layout: ArrayLike, textures: Sequence[ArrayLike]) -> NDArray[Any]:
    """Fill each class of a layout with a texture.

    Parameters
    ----------
    layout : (H, W) integer array
        Class ids from 1.
    textures : sequence of (h, w) or (h, w, bands) arrays
        The first fills class 1, and so on. A larger texture is cropped and a smaller one is
        continued by mirroring.

    Returns
    -------
    (H, W) or (H, W, bands) array
        Of the textures' common dtype.
    """
    ids = as_layout(layout, len(textures), "textures")
    arrays = [np.asarray(texture) for texture in textures]
    bands = arrays[0].shape[2:]
    if any(a.ndim not in (2, 3) or a.size == 0 or a.shape[2:] != bands for a in arrays):
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise ValueError(f"textures must be images with the same bands, got shapes {shapes}")
    image = np.empty(ids.shape + bands, np.result_type(*arrays))
    for class_id, texture in enumerate(arrays, 1):
        texture = texture[: ids.shape[0], : ids.shape[1]]
        missing = [(0, want - have) for want, have in zip(image.shape, texture.shape, strict=True)]
        whole = np.ascontiguousarray(np.pad(texture, missing, mode="symmetric"), image.dtype)
        np.copyto(_whole_pixels(image), _whole_pixels(whole), where=ids == class_id)
    return image


def _whole_pixels(image: NDArray[Any]) -> NDArray[Any]:
    """View a packed image with one item a pixel, which NumPy copies far faster than its bands."""
    return image if image.ndim == 2 else image.view(f"V{image[0, 0].nbytes}")[..., 0]


def gaussian_fields(
    layout: ArrayLike, means: ArrayLike, stds: ArrayLike, *, rng: Rng = None
) -> NDArray[np.float64]:
    """Fill each class of a layout with white Gaussian noise (sections 4.2 and 6.2).

    Two fields of one deviation have the signal-to-noise ratio ``abs(mean1 - mean2) / std``.

    Parameters
    ----------
    layout : (H, W) integer array
        Class ids from 1.
    means : (classes,) or (classes, bands) array
    stds : float, (classes,) array, or an array like `means`
        The standard deviations.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    (H, W) or (H, W, bands) float64 array
    """
    centres, deviations = np.asarray(means, float), np.asarray(stds, float)
    if centres.ndim not in (1, 2):
        raise ValueError(f"means must be (classes,) or (classes, bands), got shape {centres.shape}")
    if deviations.shape != centres.shape[: deviations.ndim] or not (deviations >= 0).all():
        raise ValueError(f"stds must be one value or one a mean, none negative; got {stds!r}")
    index = as_layout(layout, len(centres), "means") - 1
    image = np.random.default_rng(rng).standard_normal(index.shape + centres.shape[1:])
    image *= np.broadcast_to(deviations.T, centres.T.shape).T[index]
    image += centres[index]
    return image
