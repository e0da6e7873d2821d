"""The prolate spheroidal quadrature filter bank (Spann 1985, section 5.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texseg import _core
from texseg._context import new_context
from texseg._inputs import check_image, check_integer
from texseg.quadtree import MAX_OCTAVES

__all__ = ["ProlateBank"]

# An octave's centre frequencies, across and down, in units of π / 2**(octave + 1).
_TUNINGS = ((3, 1), (-3, 1), (3, 3), (-3, 3), (1, 3), (-1, 3), (0, 0))


@dataclass(frozen=True, kw_only=True)
class ProlateBank:
    """Band-limited filters that are as concentrated in space as can be.

    Each octave, from fine to coarse, has six quadrature filters that tile half of a square ring of
    the frequency plane, and then a low-pass filter for the inside. All have unit energy, and so
    equal gain for white noise.

    Parameters
    ----------
    octaves : int

    Examples
    --------
    >>> ProlateBank().features(np.zeros((64, 48))).shape
    (64, 48, 14)
    """

    octaves: int = 2

    def __post_init__(self) -> None:
        check_integer("octaves", self.octaves, 1, MAX_OCTAVES)

    def __len__(self) -> int:
        return self.octaves * len(_TUNINGS)

    @property
    def centres(self) -> NDArray[np.float64]:
        """(n, 2): each filter's centre frequency, across and down, in radians a pixel."""
        return np.vstack([np.multiply(_TUNINGS, np.pi / 4 / 2**k) for k in range(self.octaves)])

    @property
    def low_pass(self) -> NDArray[np.bool_]:
        """(n,): True for the low-pass filters."""
        return np.asarray(~self.centres.any(axis=1))

    def kernels(self) -> list[NDArray[np.complex128]]:
        """Return each filter's impulse response: 15 x 15 in the first octave, 31 x 31 next."""
        return [np.outer(down, across) for across, down in self._factors()]

    def frequency_responses(self, shape: tuple[int, int]) -> NDArray[np.float64]:
        """Return the (n, H, W) responses, which are real, laid out as by ``numpy.fft.fft2``."""
        height, width = shape
        check_integer("shape[0]", height, 1, 2**16)
        check_integer("shape[1]", width, 1, 2**16)
        return np.stack(
            [
                np.outer(_response(down, height), _response(across, width))
                for across, down in self._factors()
            ]
        )

    def features(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        threads: int | None = None,
    ) -> NDArray[np.float32]:
        """Filter an image, mirrored at its edges and at the mask's.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array
        mask : (H, W) array, optional
        channel_axis, threads : int, optional

        Returns
        -------
        (H, W, bands * n) float32 array
            Band by band: the quadrature filters' envelopes, and the low-pass outputs as they are.
        """
        checked = check_image(image, mask, channel_axis)
        planes = _core.prolate_features(new_context(threads), checked, self.octaves)
        return np.moveaxis(planes, 0, 2)

    def _factors(self) -> list[tuple[NDArray[np.complex128], NDArray[np.complex128]]]:
        factors = []
        for octave in range(1, self.octaves + 1):
            low, even_1, odd_1, even_3, odd_3 = _core.prolate_taps(new_context(1), octave)
            taps = {0: low + 0j, 1: even_1 + 1j * odd_1, 3: even_3 + 1j * odd_3}
            taps |= {-1: taps[1].conj(), -3: taps[3].conj()}
            factors += [(taps[across], taps[down]) for across, down in _TUNINGS]
        return factors


def _response(taps: NDArray[np.complex128], size: int) -> NDArray[np.float64]:
    offsets = np.arange(len(taps)) - len(taps) // 2
    return np.asarray(np.exp(-2j * np.pi * np.outer(np.fft.fftfreq(size), offsets)) @ taps).real
