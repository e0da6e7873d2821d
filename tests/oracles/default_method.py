"""The default method's features, narrow band and region classifier, in plain float64 NumPy."""

import numpy as np
from scipy import ndimage, special

CELL, FLOOR, HALO = 8, 0.02, 32
DIRECTIONS = {"x": (0, 1), "y": (1, 0), "diagonal": (1, 1), "antidiagonal": (1, -1)}


def log_magnitude(x):
    """log2(1 + |x| / FLOOR), linear between powers of two."""
    mantissa, exponent = np.frexp(1 + abs(x) / FLOOR)
    return exponent - 2 + 2 * mantissa


def ahead(v, dy, dx):
    """It wraps around, so callers cut off a rim."""
    return np.roll(v, (-dy, -dx), (0, 1))


def differences(v):
    first, second = {}, {}
    for name, (dy, dx) in DIRECTIONS.items():
        a, b = ahead(v, dy, dx), ahead(v, -dy, -dx)
        first[f"d1_{name}"], second[f"d2_{name}"] = abs(a - v) + abs(b - v), a + b - 2 * v
    return first | second


def intensities(v):
    return {"mean": v} | {f"distance_from_{t}": abs(v - t) for t in (-1, -0.33, 0.33, 1)}


def derivatives(v):
    d = differences(v)
    laplacian = d["d2_x"] + d["d2_y"]
    d["laplacian"] = laplacian
    d["d4_xxyy"] = ndimage.correlate(v, np.outer([1, -2, 1], [1, -2, 1]))
    d["d2_xy"] = ndimage.correlate(v, np.outer([-1, 0, 1], [-1, 0, 1]))
    d["d2_xx_minus_yy"] = d["d2_x"] - d["d2_y"]
    logs = {f"log_{name}": log_magnitude(value) for name, value in d.items()}
    return logs | {"laplacian_sign": laplacian / (abs(laplacian) + FLOOR)}


def chroma_derivatives(v):
    d = differences(v)
    return {
        "log_gradient": log_magnitude(d["d1_x"] + d["d1_y"]),
        "log_laplacian": log_magnitude(d["d2_x"] + d["d2_y"]),
    }


def envelopes(v):
    """Zero-mean complex prolate filters, tuned in units of π / 4, at every second pixel."""
    at, core = np.arange(8) - 3.5, np.arange(-1, 2)
    vector = np.linalg.eigh(np.sinc((core[:, None] - core) / 4))[1][:, -1]
    window = np.sinc((at[:, None] - core) / 4) @ vector
    window /= np.linalg.norm(window)
    out = {}
    for across, down in [(3, 1), (-3, 1), (3, 3), (-3, 3), (1, 3), (-1, 3)]:
        rows, columns = (window * np.exp(1j * np.pi / 4 * k * at) for k in (down, across))
        rows, columns = (taps - window * taps.sum() / window.sum() for taps in (rows, columns))
        response = sum(tap * ahead(v, k - 3, 0) for k, tap in enumerate(rows))
        response = sum(tap * ahead(response, 0, k - 3) for k, tap in enumerate(columns))
        out[f"log_envelope_{across}_{down}"] = abs(response[::2, ::2])
    return out


def downsample(v):
    for _ in range(2):
        v = ((ahead(v, -1, 0) + 3 * v + 3 * ahead(v, 1, 0) + ahead(v, 2, 0)) / 8)[::2].T
    return v


def compress(channels):
    """Make the luminance logarithmic beyond 10, and chroma beyond 24."""
    limits = np.where(np.arange(len(channels)), 24, 10)[:, None, None]
    inner = channels.clip(-limits, limits)
    return (inner + np.sign(channels) * np.log1p(abs(channels - inner))).astype(np.float32)


def cell_features(channels):
    """Give each feature of the cells by name, from (channels, height, width)."""
    rim = [(0, 0), *((HALO, HALO + -n % CELL) for n in channels.shape[1:])]
    octaves = [np.pad(channels.astype(float), rim, "symmetric")]
    rows, columns = np.array(octaves[0].shape[1:]) // CELL
    for _ in range(3):
        octaves.append([downsample(v) for v in octaves[-1]])
    inner = np.s_[HALO // CELL : -HALO // CELL]

    def mean(v):
        return v.reshape(rows, -1, columns, v.shape[1] // columns).mean((1, 3))[inner, inner]

    out, fine = {}, octaves[0][0]

    def add(prefix, values, finish=lambda means: means):
        out.update({f"{prefix}.{name}": finish(mean(v)) for name, v in values.items()})

    add("luminance", intensities(fine))
    strips = fine.reshape(rows, CELL, -1)
    add("luminance", {"column_minimum": strips.min(1), "column_maximum": strips.max(1)})
    sizes = {f"log_mean_{name}": abs(v) for name, v in differences(fine).items()}
    add("luminance.octave0", sizes, log_magnitude)
    for k, (v, *chromas) in enumerate(octaves):
        kept = {name: d for name, d in derivatives(v).items() if k < 3 or "d1" in name}
        add(f"luminance.octave{k}", kept)
        add(f"luminance.octave{k}", envelopes(v) if k < 3 else {}, log_magnitude)
        for c, chroma in enumerate(chromas, 1):
            kept = {n: d for n, d in chroma_derivatives(chroma).items() if k < 3 or "grad" in n}
            add(f"chroma{c}.octave{k}", kept)
            add(f"chroma{c}", {"mean": chroma} if k == 0 else {})
            if k < 2:
                g, h = (np.array([ahead(u, 0, 1) - u, ahead(u, 1, 0) - u]) for u in (v, chroma))
                slope = mean((g * h).sum(0)) / (mean((g * g).sum(0)) + 4 * FLOOR**2)
                out[f"chroma{c}.octave{k}.regression_on_luminance"] = slope / (1 + abs(slope))
    return out


def blur(values, valid, dilation):
    """The mean of 3 x 3 cells. A cell stands in for its neighbours that do not count."""
    padded, counts = np.pad(values, [(dilation,) * 2] * 2 + [(0, 0)]), np.pad(valid, dilation)
    steps = (0, dilation, 2 * dilation)
    shifts = [np.s_[y : y + len(valid), x : x + valid.shape[1]] for y in steps for x in steps]
    return np.mean([np.where(counts[at][..., None], padded[at], values) for at in shifts], axis=0)


def node_inputs(fine, coarse, weights, biases, typical_step):
    """Give the first 16 inputs of the border network, as (16, node rows, node columns)."""
    features = [*intensities(fine[0]).values()]
    is_intensity = [True] * len(features)
    for c, (v, half) in enumerate(zip(fine, coarse, strict=True)):
        of = chroma_derivatives if c else derivatives
        more = [*of(v).values(), *(np.kron(d, np.ones((2, 2))) for d in of(half).values())]
        features += [v] * (c > 0) + more
        is_intensity += [True] * (c > 0) + [False] * len(more)
    used = weights * np.array([np.ones(len(features)), is_intensity])
    planes = [*np.clip(np.tensordot(used, features, 1) + biases[:, None, None], -4, 4)]
    for step in [(0, 1), (1, 0)]:
        total = sum(abs(ahead(v, *step) - v) for v in fine[:3])
        planes.append((log_magnitude(total) - typical_step) / 2)
    return np.array([plane[y::2, x::2] for plane in planes for y in (0, 1) for x in (0, 1)])


def classify(inputs, valid, linear, hidden, second, smoothness, seeds, likely):
    """Give probabilities by mean field. The last row of `linear` and of `hidden` is the bias."""
    x = np.dstack([inputs.astype(float), np.ones(valid.shape)])
    scores = x @ linear + np.maximum(x @ hidden, 0) @ second
    unary = np.maximum(scores - scores.max(-1, keepdims=True), -10)
    labels = np.arange(1, linear.shape[1] + 1)
    unary += 2 * (likely[..., None] == labels) + 1000 * (seeds[..., None] == labels)
    p = special.softmax(unary, -1)
    for inverse_temperature in (1, 1, 1, 0.25):
        p = special.softmax(inverse_temperature * (unary + 7 * smoothness * blur(p, valid, 1)), -1)
    return p
