"""Running DINOv2 on one window, and taking out of its tokens what is not about the picture."""

import hashlib
import threading
from collections import OrderedDict
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg._extras import import_extra
from texseg.deep import _weights

STEP = 16  # Pixels for each token. The window is resized so that these fill a patch.
KEPT_BYTES = 2**27  # The latest windows' features, for repeated fits and the margins of tiles.

_MEANS, _DEVIATIONS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # Of its training images.
_NOISE_GRAINS, _NOISE_TOKENS = (1, 2, 4, 8), 16
_POSITION_DIRECTIONS = 16
# The share of a window's mean token that is removed. That mean holds much of what differs from
# image to image, but it is also all that a window of one class shows.
_CENTRING = 0.5

_lock = threading.Lock()  # PyTorch fills the cores itself, and each run takes memory.


class Network:
    """A loaded network, on a GPU if PyTorch has one."""

    def __init__(self, weights: _weights.Weights) -> None:
        self._torch = torch = import_extra("torch")
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = _weights.load(weights).to(self._device)
        self._kept: OrderedDict[bytes, NDArray[np.float32]] = OrderedDict()

    def features(self, rgb: NDArray[np.float32]) -> NDArray[np.float32]:
        """Turn (STEP h, STEP w, 3), from 0 to 1, into (h, w, F)."""
        key = hashlib.sha256(rgb.data).digest() + repr(rgb.shape).encode()
        with _lock:
            if key not in self._kept:
                tokens = self._tokens(rgb)
                tokens -= tokens @ self._positions.T @ self._positions
                self._kept[key] = (tokens - _CENTRING * tokens.mean(dim=(0, 1))).numpy()
            self._kept.move_to_end(key)
            features = self._kept[key]
            while sum(kept.nbytes for kept in self._kept.values()) > KEPT_BYTES:
                self._kept.popitem(last=False)
        return features

    def _tokens(self, rgb: NDArray[np.float32]) -> Any:
        torch, patch = self._torch, self._model.config.patch_size
        rows, columns = (side // STEP for side in rgb.shape[:2])
        pixels = (torch.from_numpy(rgb) - torch.tensor(_MEANS)) / torch.tensor(_DEVIATIONS)
        pixels = torch.nn.functional.interpolate(
            pixels.permute(2, 0, 1)[None],
            (patch * rows, patch * columns),
            mode="bicubic",
            antialias=True,
        )
        with torch.no_grad():
            tokens = self._model(pixels.to(self._device)).last_hidden_state
        return tokens[0, -rows * columns :].reshape(rows, columns, -1).cpu()

    @cached_property
    def _positions(self) -> Any:
        """The directions in which tokens vary over pictures of noise, and so say where they are.

        A few strokes would otherwise teach a classifier their own places.
        """
        random, side = np.random.RandomState(0), STEP * _NOISE_TOKENS  # Its stream never changes.
        tokens = []
        for grain in _NOISE_GRAINS:
            noise = random.normal(0.45, 0.2, (side // grain, side // grain, 1)).astype(np.float32)
            tokens.append(self._tokens(noise.repeat(grain, 0).repeat(grain, 1).repeat(3, 2)))
        mean = self._torch.stack(tokens).mean(dim=0).flatten(0, 1)
        directions = self._torch.linalg.svd(mean - mean.mean(dim=0), full_matrices=False).Vh
        return directions[: min(_POSITION_DIRECTIONS, mean.shape[1] // 4)]


_shared = lru_cache(maxsize=2)(Network)


def network_of(weights: _weights.Weights) -> Network:
    """Load a network once for the whole process."""
    with _lock:
        return _shared(weights)
