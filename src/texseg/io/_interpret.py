"""From stored samples to pixels and a mask. Each step works on any window of an image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg.io._header import Header, Window

_YCBCR_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)
_FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}  # After any transposing.


def arrange(header: Header, samples: NDArray[Any]) -> NDArray[Any]:
    """Put stored samples in the order (slices..., Y, X, channels, samples of a pixel)."""
    order = sorted(range(samples.ndim), key=lambda index: "TZYXCS".index(header.axes[index]))
    samples = samples.transpose(order)
    per_pixel = samples.shape[-1] if "S" in header.axes else 1
    return samples.reshape(*samples.shape[: len(header.stack_axes) + 2], -1, per_pixel)


def interpret(
    header: Header,
    samples: NDArray[Any],
    stored_mask: NDArray[Any] | None = None,
    *,
    by_index: bool = False,
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Return (slices..., Y, X, bands) pixels as displayed, and their mask if there is one.

    `by_index` gives a palette's indices in place of its colours.
    """
    samples, alpha = split_alpha(header, arrange(header, samples))
    picked = [band - 1 for band in header.selection.bands or ()]
    if picked and header.colour in ("bands", "RGB"):  # The gaps in other bands mask nothing.
        samples, picked = samples.reshape(*samples.shape[:-2], -1, 1).take(picked, axis=-2), []
    valid = [] if stored_mask is None else [stored_mask != 0]
    if alpha is not None:
        valid.append(alpha > 0)
    if header.nodata is not None:
        valid.append(_in_any_band(is_data(samples, header.nodata)))
    if samples.dtype.kind == "f":
        valid.append(~_in_any_band(~np.isfinite(samples)))
    mask = np.ones(samples.shape[:-2], bool) if valid else None
    for part in valid:
        mask &= part
    if by_index:
        return samples[..., 0, :1].astype(np.uint16), mask
    pixels = _displayed(header, samples)
    pixels = pixels.reshape(*pixels.shape[:-2], -1)
    return pixels.take(picked, axis=-1) if picked else pixels, mask


def is_data(samples: NDArray[Any], nodata: Any) -> Any:
    """Mark the samples that are not nodata. The end of float32's range is often written rounded."""
    if 3.4028e38 < abs(nodata) < 3.4029e38:
        return samples / np.float64(nodata) < 0.9999
    return samples != nodata


def split_alpha(header: Header, samples: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Part arranged samples into the colour samples and each pixel's opacity."""
    if header.alpha is not None:
        last = header.alpha == samples.shape[-1] - 1
        others = samples[..., :-1] if last else np.delete(samples, header.alpha, axis=-1)
        return others, samples[..., header.alpha].max(axis=-1)
    if header.palette is not None and header.palette.shape[1] == 4:
        return samples, header.palette[:, 3][samples[..., 0, 0]]
    return samples, None


def upright(header: Header, array: NDArray[Any]) -> NDArray[Any]:
    """Turn a whole image or mask, slices first, the way its orientation tag says."""
    y = len(header.stack_axes)
    if is_transposed(header):
        array = array.swapaxes(y, y + 1)
    return np.flip(array, tuple(y + axis for axis in _FLIPS.get(header.orientation, ())))


def displayed_plane(header: Header) -> tuple[int, int]:
    """Return the height and width of the upright image."""
    return header.plane[::-1] if is_transposed(header) else header.plane


def stored_window(header: Header, window: Window) -> Window:
    """Find where a window of the upright image is stored."""
    flips, plane = _FLIPS.get(header.orientation, ()), displayed_plane(header)
    rows, columns = (
        slice(plane[axis] - span.stop, plane[axis] - span.start) if axis in flips else span
        for axis, span in enumerate(window)
    )
    return (columns, rows) if is_transposed(header) else (rows, columns)


def is_transposed(header: Header) -> bool:
    """Tell whether stored rows are displayed as columns."""
    return header.orientation in (5, 6, 7, 8)


def is_grey(pixels: NDArray[Any], mask: NDArray[np.bool_] | None) -> bool:
    """Tell whether some pixels count, and all of those have three equal bands."""
    if pixels.shape[-1] != 3 or (mask is not None and not mask.any()):
        return False
    # A few rows settle it for nearly every colour picture.
    for rows in (slice(None, None, 64), slice(None)):
        red, green, blue = np.moveaxis(pixels[..., rows, :, :], -1, 0)
        if ((red != green) | (red != blue)).any(where=True if mask is None else mask[..., rows, :]):
            return False
    return True


def _displayed(header: Header, samples: NDArray[Any]) -> NDArray[Any]:
    if header.palette is not None:
        return np.take(header.palette[:, :3], samples[..., 0], axis=0, mode="clip")
    if header.colour in ("bands", "RGB"):
        return samples
    kind = samples.dtype.kind
    if header.colour == "min-is-white" and kind != "u":
        return -samples if kind == "f" else ~samples
    white = 1.0 if kind == "f" else 2**header.bits - 1
    if header.colour == "min-is-white":
        return np.asarray(white - samples)
    values = samples.astype(np.float32)
    if header.colour == "CMYK":
        rgb = (white - values[..., :3]) * (1 - values[..., 3:] / white)
    else:
        values[..., 1:] -= 2 ** (header.bits - 1)
        rgb = values @ _YCBCR_TO_RGB
    return np.asarray(rgb if kind == "f" else rgb.round().clip(0, white), samples.dtype)


def _in_any_band(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Reduce plane by plane, which is many times quicker than `any` along short last axes."""
    found = np.zeros(flags.shape[:-2], bool)
    for channel, sample in np.ndindex(flags.shape[-2:]):
        found |= flags[..., channel, sample]
    return found
