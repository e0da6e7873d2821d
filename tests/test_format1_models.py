"""Models that version 0.1.0 saved give the labels that they gave then.

Never remake the files in data/format1, or data/version1.*: they stand for users' saved models.
"""

import zlib

import numpy as np
import pinned
import pytest
from scipy import ndimage

import texseg


@pytest.mark.parametrize("name", pinned.MODELS)
def test_labels_and_confidence_are_as_released(name):
    model = texseg.load_model(pinned.FOLDER / f"{name}.model")
    with np.load(pinned.FOLDER / f"{name}.npz") as stored:
        for call, result in pinned.predictions(name, model):
            np.testing.assert_array_equal(result.labels, stored[call], err_msg=call)
            checksum = zlib.crc32(result.confidence.astype("<f4").tobytes())
            assert checksum == stored[f"{call}_confidence_crc32"], call


@pytest.mark.parametrize("name", pinned.MODELS)
def test_a_model_is_saved_again_as_it_was(name):
    path = pinned.FOLDER / f"{name}.model"
    assert texseg.load_model(path).to_bytes() == path.read_bytes()


def test_min_size_keeps_a_4_connected_region_of_just_that_size():
    model = texseg.load_model(pinned.FOLDER / "grey_seeded.model")
    image = pinned.scene((203, 277), 1, 100, sites=22, hard=True)[0]
    labels = model.predict(image).labels
    areas = [np.bincount(ndimage.label(labels == k)[0].ravel())[1:] for k in model.classes]
    sizes = [int(size) for size in np.unique(np.concatenate(areas)) if size < 60]
    assert len(sizes) > 3
    for size in sizes:
        kept, dropped = (model.predict(image, min_size=size + extra).labels for extra in (0, 1))
        assert (kept != dropped).any(), size


def test_a_model_with_large_ids_gives_the_labels_of_a_masked_image():
    stored = np.load(pinned.FOLDER.parent / "version1.npz")
    model = texseg.load_model(pinned.FOLDER.parent / "version1.model")
    assert model.classes == (2, 5, 300)
    assert (model.bands, model.dtype, model.min_size) == (3, np.uint8, 12)
    result = model.predict(stored["image"], mask=stored["labels"] > 0)
    np.testing.assert_array_equal(result, stored["labels"])
