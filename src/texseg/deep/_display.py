"""Showing an image of any dtype and bands to a network that was trained on RGB photographs."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_TAILS = (0.5, 99.5)  # The percentiles that become black and white.
_MIN_SPAN = 0.2  # Of the nominal range. Images that use less of it are stretched.
# Brightness and two opponent colours, each of unit length.
_COLOURS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
_CHUNK = 2**20  # Samples that are converted at once.


class Display(NamedTuple):
    """RGB from 0 to 1 is ``(pixel - black) @ mix + lift``. A model keeps one for all images."""

    black: NDArray[np.float64]  # (bands,)
    mix: NDArray[np.float64]  # (bands, 3)
    lift: float

    @classmethod
    def choose(cls, sample: NDArray[Any], value_range: tuple[float, float] | None = None) -> Self:
        """Suit some (N, bands) pixels. Grey and RGB keep their look; more bands give components."""
        values = sample.astype(np.float64)
        bands, varying = values.shape[1], np.flatnonzero(np.ptp(values, axis=0))
        black, mix = np.zeros(bands), np.zeros((bands, 3))
        shown = np.arange(bands) if bands in (1, 3) else varying if len(varying) else np.arange(1)
        is_picture = len(shown) in (1, 3)
        if is_picture:
            mix[shown] = np.eye(3) if len(shown) == 3 else 1
        else:
            black = values.mean(axis=0)
            mix[shown] = _components(values[:, shown] - black[shown])
        low, high = map(float, np.percentile((values - black) @ mix, _TAILS))
        first, last = value_range or _nominal_range(sample.dtype)
        fills_range = first <= low and high <= last and high - low >= _MIN_SPAN * (last - first)
        if is_picture and fills_range:
            low, high = first, last
        if not high > low:
            return cls(black, mix / max(abs(low), 1.0) / 2, 0.0)
        return cls(black, mix / (high - low), -low / (high - low))

    @classmethod
    def from_record(cls, record: Any, bands: int) -> Self:
        """Read what `record` gave."""
        black, mix, lift = (np.array(record[name], np.float64) for name in cls._fields)
        if not all(np.isfinite(part).all() for part in (black, mix, lift)):
            raise ValueError("the display is not finite")
        return cls(black.reshape(bands), mix.reshape(bands, 3), lift.item())

    def record(self) -> dict[str, Any]:
        """Return it as plain data."""
        return {"black": self.black.tolist(), "mix": self.mix.tolist(), "lift": self.lift}

    def show(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        """Turn (H, W, bands) into (H, W, 3). NaN becomes a middle grey."""
        rgb = np.empty((*pixels.shape[:2], 3), np.float32)
        rows = max(1, _CHUNK // pixels[0].size)
        with np.errstate(all="ignore"):
            for y in range(0, len(pixels), rows):
                values = (pixels[y : y + rows] - self.black) @ self.mix + self.lift
                rgb[y : y + rows] = np.nan_to_num(values.clip(0, 1), nan=0.5)
        return rgb


def _nominal_range(dtype: np.dtype[Any]) -> tuple[float, float]:
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)


def _components(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mix the bands so that their first principal component is brightness, and two more colour."""
    peaks = np.abs(centred).max(axis=0)  # Squares of the values themselves could overflow.
    spreads = (centred / peaks).std(axis=0) * peaks
    standard = centred / spreads
    vectors = np.linalg.eigh(standard.T @ standard).eigenvectors[:, :-4:-1]
    vectors *= np.where(vectors.sum(axis=0) < 0, -1, 1)
    return (vectors / spreads[:, np.newaxis]) @ _COLOURS[: vectors.shape[1]]
