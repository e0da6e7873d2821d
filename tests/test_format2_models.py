"""Models that version 0.2.0 saved give the results that they gave then."""

import numpy as np
import pinned_format2 as pinned
import pytest
from model_files import sections
from pinned_format2 import load


@pytest.mark.parametrize("name", pinned.MODELS)
def test_labels_and_maps_are_as_released(name):
    found = pinned.results(name, load(name))
    with np.load(pinned.FOLDER / f"{name}.npz") as stored:
        assert set(found) == set(stored)
        for key, value in found.items():
            np.testing.assert_array_equal(value, stored[key], err_msg=key)


@pytest.mark.parametrize("name", pinned.MODELS)
def test_a_model_has_its_sections_and_is_written_again_as_it_was(name):
    data = (pinned.FOLDER / f"{name}.model").read_bytes()
    assert load(name).with_metadata().to_bytes() == data
    assert b" ".join(list(sections(data))[5:]).decode() == pinned.MODELS[name][1]


def test_what_a_model_remembers():
    model = load("named")
    assert (model.names, model.colours) == ({3: "pore", 9: "α"}, {6: (255, 128, 0)})
    assert (model.spacing, model.unit, model.min_size) == ((0.5, 0.25), "µm", 30)
    assert load("volume").spacing == pinned.VOXEL
    assert load("volume").depth_halo > 0
    assert load("seeded").withstands
    assert load("extra").extra_weight > 0
