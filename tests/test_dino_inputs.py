"""What `Dino` does without PyTorch. tests/deep has the network."""

import sys

import numpy as np
import pytest

import texseg
from texseg.cli import main
from texseg.deep._dino import _windows
from texseg.deep._display import Display

IMAGE = np.random.default_rng(0).integers(0, 256, (160, 160), np.uint8)


def test_dinos_windows_use_each_token_once_and_lie_alike_in_a_tile():
    def used(count, start=0):
        return [
            (start + whole.start, start + whole.stop, start + token)
            for whole, part in _windows(count)
            for token in range(whole.start, whole.stop)[part]
        ]

    halo, grid = texseg.deep.Dino.halo // 16, texseg.deep.Dino.grid // 16
    for count in range(1, 5 * grid):
        assert [token for *_, token in used(count)] == list(range(count))
        assert used(max(count - grid, 1), grid)[halo:] == used(count)[grid + halo :]
    assert used(3 * grid)[:-halo] == used(5 * grid)[: 3 * grid - halo]


def test_every_kind_of_image_is_shown_to_the_network_alike():
    def shown(image):
        image = np.atleast_3d(image)
        return Display.choose(image.reshape(-1, image.shape[2])).show(image)

    plain = shown(IMAGE)
    assert np.allclose(plain, IMAGE[..., None] / 255)
    opaque = np.dstack([IMAGE] * 3 + [np.full_like(IMAGE, 255)])
    for image in (IMAGE * np.uint16(257), IMAGE / 255, opaque):
        assert np.allclose(shown(image), plain, atol=1e-6)
    for image in (IMAGE * np.uint16(16), IMAGE * 1e200 - 1e203, IMAGE[..., None] * np.arange(1, 9)):
        assert np.allclose(shown(image), plain, atol=0.02)
    assert np.isfinite(shown(np.zeros((4, 4, 5)))).all()


def test_dino_names_the_extra_that_it_needs(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"\[deep\]"):
        texseg.deep.Dino()
    np.save(path := tmp_path / "image.npy", IMAGE)
    assert main(["segment", str(path), "--deep"])
    assert "[deep]" in capsys.readouterr().err
