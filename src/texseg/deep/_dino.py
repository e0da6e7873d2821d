"""DINOv2 as a callable, on fixed windows of an image."""

import copy
import os
from collections.abc import Callable
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg._extras import import_extra
from texseg._inputs import check_image
from texseg._pixel_sample import sample_pixels
from texseg.deep._display import Display
from texseg.deep._network import STEP, network_of
from texseg.deep._weights import DEFAULT_NAME, Weights, find

# In tokens. Windows start at multiples of the stride, and each overlaps the next by two margins.
_STRIDE, _MARGIN, _MIN_WINDOW = 32, 3, 24


class Dino:
    """DINOv2's features, to pass as `extra_features`. It uses a GPU if PyTorch has one.

    Parameters
    ----------
    name : str or path
        A name on the Hugging Face Hub, which is downloaded once, or a folder that holds
        config.json and model.safetensors. No code is ever loaded from either.

    Attributes
    ----------
    step, grid, halo : int
        The pixels for each node of its features, and how local those are; see `Model`.

    Raises
    ------
    ImportError
        Without the `deep` extra.
    OSError
        If the weights cannot be found or downloaded.

    References
    ----------
    Oquab and others, DINOv2: Learning robust visual features without supervision, 2023.
    """

    step = STEP
    grid = STEP * _STRIDE
    halo = STEP * (_STRIDE - _MARGIN)

    _weights: Weights
    _display: Display | None = None

    def __init__(self, name: str | os.PathLike[str] = DEFAULT_NAME) -> None:
        import_extra("torch")  # Before a download that would be of no use.
        self._weights = find(name)
        network_of(self._weights)

    def __call__(
        self, image: ArrayLike, progress: Callable[[float], object] | None = None
    ) -> NDArray[np.float32]:
        """Compute the features of an image.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array
        progress : callable, optional
            Called with the share that is done, after each window.

        Returns
        -------
        (ceil(H / step), ceil(W / step), F) float32 array
        """
        checked = check_image(image, None, -1 if np.ndim(image) == 3 else None)
        display = self._display or Display.choose(sample_pixels([checked]))
        network, features = network_of(self._weights), None
        shape = [-(-side // STEP) for side in checked.shape]
        windows = list(product(*map(_windows, shape)))
        for done, ((ys, rows), (xs, columns)) in enumerate(windows, 1):
            rgb = display.show(checked.pixels[_scaled(ys, STEP), _scaled(xs, STEP)])
            rgb = np.pad(rgb, [(0, -side % STEP) for side in rgb.shape[:2]] + [(0, 0)], "symmetric")
            tokens = network.features(rgb)
            if features is None:
                features = np.empty((*shape, tokens.shape[2]), np.float32)
            features[ys, xs][rows, columns] = tokens[rows, columns]
            if progress:
                progress(done / len(windows))
        assert features is not None
        return features

    def __repr__(self) -> str:
        return f"Dino({self._weights.name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dino) and self._record() == other._record()

    def __hash__(self) -> int:
        return hash(self._weights)

    def _showing(self, display: Display) -> Self:
        """Return a copy that shows every image alike."""
        fitted = copy.copy(self)
        fitted._display = display
        return fitted

    def _record(self) -> dict[str, Any]:
        """Return what a model must keep, to get the same features in another process."""
        return {**self._weights._asdict(), "display": self._display and self._display.record()}

    @classmethod
    def _from_record(cls, record: Any, bands: int) -> Self:
        """Read a record, which may be anyone's. Nothing is loaded until it is called."""
        dino = cls.__new__(cls)
        dino._weights = Weights(*(record[name] for name in Weights._fields))
        name, revision, sha256 = dino._weights
        if not (
            isinstance(name, str) and isinstance(sha256, str) and isinstance(revision, str | None)
        ):
            raise ValueError("the weights are not named")
        return dino._showing(Display.from_record(record["display"], bands))


def _windows(count: int) -> list[tuple[slice, slice]]:
    """Along an axis of so many tokens, give each window and the part of it that is used."""
    windows = []
    for start in range(0, max(count - 2 * _MARGIN, 1), _STRIDE):
        stop = min(start + _STRIDE + 2 * _MARGIN, count)
        first = max(min(start, stop - _MIN_WINDOW), 0)
        begin, end = start + _MARGIN * (start > 0), stop - _MARGIN * (stop < count)
        windows.append((slice(first, stop), slice(begin - first, end - first)))
    return windows


def _scaled(span: slice, factor: int) -> slice:
    return slice(span.start * factor, span.stop * factor)
