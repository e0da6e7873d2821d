"""A DataArray brings its dimension names, nodata and spacing, and gets its coordinates back."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from rasterio.crs import CRS

import texseg
from texseg import synth, tiled

LAYOUT = synth.split_layout((96, 96), rng=0)
PIXELS = synth.gaussian_fields(LAYOUT, [[900] * 6, [1500] * 6], [60, 250], rng=0).astype("i2")
PIXELS[:10], PIXELS[50, 50, 0] = -9999, -9999
VALID = np.indices(LAYOUT.shape)[0] >= 10
SEEDS = np.where(np.indices(LAYOUT.shape)[0] % 30 == 20, LAYOUT, 0)


def scene(crs="EPSG:32633", step=10):
    """As rioxarray opens a GeoTIFF."""
    places = step * (np.arange(96) + 0.5)
    coords = {"band": range(1, 7), "y": 5e5 * step - places, "x": 5e4 * step + places}
    coords["spatial_ref"] = (), 0, {"crs_wkt": CRS.from_string(crs).to_wkt()}
    attrs = {"_FillValue": np.int16(-9999), "long_name": "reflectance"}
    array = xr.DataArray(np.moveaxis(PIXELS, -1, 0), coords, ("band", "y", "x"), attrs=attrs)
    array.encoding["grid_mapping"] = "spatial_ref"
    return array


@pytest.fixture(scope="module")
def bare():
    return texseg.segment(PIXELS, mask=VALID, seeds=SEEDS, channel_axis=-1)


@pytest.mark.parametrize("order", [("band", "y", "x"), ("x", "band", "y")])
def test_a_scene_works_as_it_is(bare, order):
    array = scene().transpose(*order)
    result = texseg.segment(array, seeds=xr.DataArray(SEEDS.T, dims=("x", "y")))
    np.testing.assert_array_equal(result.labels, bare.labels)
    assert (result.spacing, result.unit) == ((10, 10), "m")
    table = pd.DataFrame(result.region_table())
    assert table["area"].sum() == 100 * VALID.sum()
    labels = pickle.loads(pickle.dumps(result)).to_xarray()
    assert labels.dims == tuple(dim for dim in order if dim != "band")
    np.testing.assert_array_equal(labels.transpose("y", "x"), bare.labels)
    assert labels.coords.identical(array.isel(band=0, drop=True).coords)
    assert (labels.encoding, labels.attrs) == ({"grid_mapping": "spatial_ref"}, {"_FillValue": 0})


def test_models_painters_and_the_other_methods_take_it(bare):
    model = texseg.TextureSegmenter(n_classes=2).fit([scene()])
    assert (model.spacing, model.unit, model.bands) == ((10, 10), "m", 6)
    results = [model.predict(scene().chunk(40)), texseg.Painter(scene()).update(SEEDS)]
    results.append(texseg.QuadtreeSegmenter(features="intensity").segment(scene()))
    for result in results:
        np.testing.assert_array_equal(result.mask, VALID)
        assert result.to_xarray().x.identical(scene().x)
        assert set(result.region_table()["unit"]) == {"m"}
    with pytest.raises(ValueError, match="pixel size is 30 x 30 m"):
        model.predict(scene(step=30))


def test_tiles_and_time_series_take_it(bare):
    series = xr.concat([scene()] * 2, pd.Index(pd.to_datetime(["2020", "2021"]), name="time"))
    with pytest.raises(ValueError, match=r"tiled\.segment"):
        texseg.segment(series)
    assert bare.model.predict(series[:1]).to_xarray().time.identical(series[:1].time)
    expected = bare.model.predict(scene()).labels
    done = tiled.segment(series.transpose("x", ...), model=bare.model)
    np.testing.assert_array_equal(done.labels, [expected] * 2)
    assert (done.table[0]["t"], done.table[0]["area_unit"]) == (0, "m²")
    lazy = tiled.predict(bare.model, scene().chunk(40))
    np.testing.assert_array_equal(lazy.compute(), expected)


def test_the_file_behind_it_is_never_overwritten(tmp_path):
    np.save(path := tmp_path / "scene.npy", PIXELS)
    array = scene()
    array.encoding["source"] = str(path)
    with pytest.raises(ValueError, match="is an input"):
        tiled.segment(array, out=path, overwrite=True)


def test_a_z_dimension_makes_a_volume():
    values = np.stack([PIXELS[10:50, :, 1]] * 6)
    steps = {"z": (0.05, "um"), "y": (4, "nm"), "x": (4, "nanometers")}
    coords = {
        dim: (dim, np.arange(n) * step, {"units": unit})
        for n, (dim, (step, unit)) in zip(values.shape, steps.items(), strict=True)
    }
    array = xr.DataArray(values, coords, tuple(steps)).transpose("x", "y", "z")
    result = texseg.segment(array, seeds=np.stack([SEEDS[10:50]] * 6))
    assert (result.spacing, result.unit, result.labels.shape) == ((50, 4, 4), "nm", values.shape)
    assert result.region_table()["volume"].sum() == pytest.approx(800 * values.size)
    assert result.to_xarray().coords.identical(array.coords)
    done = tiled.segment(array, model=result.model, regions=True)
    assert done.regions["volume"].sum() == pytest.approx(800 * values.size)
    with pytest.raises(ValueError, match=r"spacing=\(z, y, x\)"):
        texseg.segment(array.drop_vars("z"))
    with pytest.raises(ValueError, match="slices are 100 nm"):
        result.model.predict(array.assign_coords(z=array.z.copy(data=array.z * 2)))


@pytest.mark.parametrize(
    ("array", "spacing"),
    [
        (scene("EPSG:4326", 1e-4), None),
        (scene().assign_coords(x=np.arange(96.0) ** 2), None),
        (xr.DataArray(LAYOUT, {"y": range(96), "x": range(96)}), None),
        (xr.DataArray(LAYOUT, {"lat": np.arange(96) / 4, "lon": np.arange(96) / 4}), None),
        (xr.DataArray(LAYOUT, {"y": np.arange(96) / 4, "x": np.arange(96) / 2}), (0.25, 0.5)),
        (xr.DataArray(PIXELS[..., :3]), None),
    ],
)
def test_only_even_lengths_are_a_spacing(array, spacing):
    assert texseg.segment(array).spacing == spacing


def test_unnamed_dimensions_go_by_the_rules_of_bare_arrays():
    with pytest.raises(ValueError, match="channel_axis="):
        texseg.segment(xr.DataArray(PIXELS))
    assert texseg.segment(xr.DataArray(PIXELS), channel_axis=2).model.bands == 6
    labels = texseg.segment(LAYOUT, spacing=(2, 3)).to_xarray()
    assert labels.dims == ("y", "x") and labels.x[1] == 3


def test_a_fit_to_a_sample_keeps_the_pixel_size():
    model = tiled.fit(scene())
    assert (model.spacing, model.unit) == ((10, 10), "m")
    with pytest.warns(UserWarning, match="image 0 is 10 x 10 m and that of image 1 is 30 x 30 m"):
        assert tiled.fit([scene(), scene(step=30)]).spacing is None


def test_volumes_of_unlike_steps_share_no_model():
    def volume(step):
        coords = {"z": step * np.arange(3), "y": np.arange(96) / 2, "x": np.arange(96) / 2}
        return xr.DataArray(np.stack([LAYOUT] * 3), coords)

    with pytest.raises(ValueError, match=r"slices 2 apart, and another .* slices 5 apart"):
        texseg.TextureSegmenter().fit([volume(2), volume(5)])
