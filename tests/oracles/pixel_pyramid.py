"""The pixel pyramid in plain NumPy and double precision, for an image's channels."""

import numpy as np
from scipy import ndimage

LEVELS = 6


def smooth(plane):
    return ndimage.correlate(plane, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="reflect")


def halve(plane, sign=1):
    """`sign` is what a mirror does to the values."""
    for _ in range(2):
        padded = np.pad(plane, [(2, 2), (0, 0)], "symmetric")
        padded[[1, -2, -1]] *= [[sign], [sign], [sign if len(plane) > 1 else 1]]
        plane = ndimage.correlate1d(padded, [1 / 8, 3 / 8, 3 / 8, 1 / 8], 0, origin=-1)[2:-2:2].T
    return plane


def enlarge(plane, shape, factor):
    nodes = (np.indices(shape) + 0.5) / factor - 0.5
    return ndimage.map_coordinates(plane, nodes, order=1, mode="nearest")


def box_means(plane, side):
    starts = [np.arange(0, size, side) for size in plane.shape]

    def sums(values):
        return np.add.reduceat(np.add.reduceat(values, starts[0]), starts[1], axis=1)

    return sums(plane) / sums(np.ones_like(plane))


def soft_bins(plane, first, width, count):
    position = np.clip((plane - first) / width, 0, count - 1)
    return [np.maximum(1 - abs(position - k), 0) for k in range(count)]


def local_shape(smoothed):
    padded = np.pad(smoothed, 1, "symmetric")

    def at(y, x):
        return padded[1 + y :, 1 + x :][: smoothed.shape[0], : smoothed.shape[1]]

    gx, gy = (at(0, 1) - at(0, -1)) / 2, (at(1, 0) - at(-1, 0)) / 2
    xy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4
    xx, yy = at(0, 1) + at(0, -1) - 2 * smoothed, at(1, 0) + at(-1, 0) - 2 * smoothed
    low, high = np.moveaxis(
        np.linalg.eigvalsh(np.moveaxis([[xx, xy], [xy, yy]], (0, 1), (2, 3))), 2, 0
    )
    return np.hypot(gx, gy), 2 * np.arctan2(gy, gx), high, low


def features(channels):
    """Give a dict from each name to its plane. It holds some that the core does not keep."""
    found = {}
    for index, plane in enumerate(channels):
        channel = f"chroma{index}" if index else "luminance"
        plane = np.sign(plane) * (
            np.minimum(abs(plane), 4) + np.log1p(np.maximum(abs(plane) - 4, 0))
        )
        mean = smooth(box_means(halve(plane), 16))
        if not index:
            contrast = np.sqrt(smooth(box_means(halve(plane) ** 2, 16)) - mean**2 + 0.02)
        energies, histograms = {}, {}
        for level in range(LEVELS):
            smoothed = smooth(smooth(plane))
            slope, angle, high, low = local_shape(smoothed)
            near, inverse, log_contrast = (
                enlarge(each, plane.shape, 32 >> level)
                for each in (mean, 1 / contrast, np.log(contrast))
            )
            own = {"detail": plane - smoothed, "high_curvature": high, "low_curvature": low}
            own |= {f"relative_{name}": value * inverse for name, value in own.items()}
            own |= {
                "value": smoothed if level else plane if index else smooth(plane),
                "root_slope": np.sqrt(slope),
            }
            own["relative_value"] = (smoothed - near) * inverse
            for origin, pooled in energies.items():
                pooled = {name: smooth(energy) for name, energy in pooled.items()}
                of = f"_of_level{origin}"
                for name in ("detail", "slope", "skew"):
                    own[f"{name}_energy{of}"] = np.log(pooled[name] + 0.01)
                    own[f"relative_{name}_energy{of}"] = own[f"{name}_energy{of}"] - log_contrast
                cosine, sine = (pooled[name] / (pooled["slope"] + 0.003) for name in ("cos", "sin"))
                own |= {f"direction_cosine{of}": cosine, f"direction_sine{of}": sine}
                own[f"coherence{of}"] = np.hypot(cosine, sine)
            if level == 1:
                histograms = {
                    "histogram": soft_bins(plane, -2, 0.5, 9),
                    "relative_histogram": soft_bins((plane - near) * inverse, -2.1, 0.7, 7),
                    "slope_histogram": soft_bins(np.log(energies[0]["slope"] + 0.01), -4.2, 0.7, 6),
                }
            for name, bins in histograms.items():
                own |= {f"{name}_bin{k}": share for k, share in enumerate(bins, 1)}
            found |= {f"level{level}.{channel}.{name}": value for name, value in own.items()}

            energies[level] = {
                "detail": abs(plane - smoothed),
                "slope": slope,
                "skew": (high - low) / 2,
            }
            energies[level] |= {"cos": slope * np.cos(angle), "sin": slope * np.sin(angle)}
            energies = {
                origin: {
                    k: halve(v, -1 if (k, origin) == ("sin", level) else 1) for k, v in each.items()
                }
                for origin, each in energies.items()
            }
            histograms = {
                name: [halve(share) for share in bins] for name, bins in histograms.items()
            }
            plane = halve(plane)
    return found
