"""Features from a pretrained vision network, for `extra_features=`. They need the `deep` extra."""

from texseg.deep._dino import Dino

__all__ = ["Dino"]
