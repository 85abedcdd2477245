import zipfile

import geopandas
import pytest
import shapely
from numpy.testing import assert_allclose

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs import zones as zones_module
from spatial_dtr.inputs.zones import has_shapes, read_zones, tidy_zones

BOW_TIE = shapely.Polygon([(21, 0), (22, 1), (22, 0), (21, 1)])


def two_zones(second=None, **attributes):
    shapes = [shapely.box(20, 0, 21, 1), shapely.box(21, 0, 22, 1) if second is None else second]
    return geopandas.GeoDataFrame({"id": ["0042", "NA"], **attributes}, geometry=shapes, crs=4326)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "shp", "fgb"])
def test_formats_give_the_same_zones(tmp_path, suffix):
    path = tmp_path / f"zones.{suffix}"
    two_zones(Name=["Ségou", None], POPULATION=[10, 0], rain=[1.5, 2]).to_crs(32734).to_file(path)
    zones, notes = tidy_zones(read_zones(path))
    assert zones.index.tolist() == ["0042", "NA"]
    assert zones["name"].tolist() == ["Ségou", "NA"]
    assert zones["population"].tolist() == [10, 0]
    assert zones["rain"].tolist() == [1.5, 2]
    assert zones.crs.to_epsg() == 4326
    assert_allclose(zones.total_bounds, [20, 0, 22, 1], atol=1e-7)
    assert notes == []


@pytest.mark.parametrize("folder", ["", "boundaries/"])
def test_a_zipped_shapefile(tmp_path, folder):
    two_zones().to_file(tmp_path / "zones.shp")
    with zipfile.ZipFile(tmp_path / "map.zip", "w") as archive:
        for part in tmp_path.glob("zones.*"):
            archive.write(part, folder + part.name)
    assert read_zones(tmp_path / "map.zip")["id"].tolist() == ["0042", "NA"]


def test_a_geopackages_key_column_can_be_the_id(tmp_path):
    two_zones(id=[7, 9]).to_file(tmp_path / "zones.gpkg", layer_options={"FID": "id"})
    assert tidy_zones(read_zones(tmp_path / "zones.gpkg"))[0].index.tolist() == ["7", "9"]


def test_several_layers_need_a_choice(tmp_path):
    path = tmp_path / "zones.gpkg"
    two_zones().to_file(path, layer="districts")
    two_zones().head(1).to_file(path, layer="regions")
    assert len(read_zones(path, "regions")) == 1
    for layer in (None, "other"):
        with pytest.raises(InputError, match="'districts', 'regions'"):
            read_zones(path, layer)


def test_unreadable_and_oversized_files_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        read_zones(path := tmp_path / "zones.geojson")
    path.write_text("not a map")
    with pytest.raises(InputError, match="cannot be read as a map"):
        read_zones(path)
    two_zones().to_file(path := tmp_path / "zones.gpkg")
    monkeypatch.setattr(zones_module, "MAX_ZONES", 1)
    with pytest.raises(InputError, match="over the limit"):
        read_zones(path)


def test_a_table_gives_zones_without_shapes(tmp_path):
    (path := tmp_path / "zones.csv").write_text("zone_id;population\n02;1 500\n01;20\n")
    zones, _ = tidy_zones(read_zones(path))
    assert zones["population"].to_dict() == {"01": 20, "02": 1500}
    assert not has_shapes(zones)


def test_an_invalid_shape_is_repaired_on_a_copy():
    raw = two_zones(BOW_TIE)
    zones, notes = tidy_zones(raw)
    assert zones.geometry["NA"].is_valid
    assert zones.geometry["NA"].area == pytest.approx(0.5)
    assert "repaired for 'NA'" in notes[0]
    assert not raw.geometry[1].is_valid


def test_a_missing_shape_is_kept_and_noted():
    raw = two_zones()
    raw.loc[1, "geometry"] = None
    zones, notes = tidy_zones(raw)
    assert zones.is_empty.tolist() == [False, True]
    assert "empty shape" in notes[0]


def test_degrees_are_assumed_only_where_coordinates_fit():
    zones, notes = tidy_zones(two_zones().set_crs(None, allow_override=True))
    assert zones.crs.to_epsg() == 4326
    assert "longitude and latitude were assumed" in notes[0]
    for claimed in (None, 4326):
        zones, notes = tidy_zones(two_zones().to_crs(32734).set_crs(claimed, allow_override=True))
        assert zones.crs is None
        assert "cannot be placed" in notes[0]


def test_another_column_can_be_the_id_and_tidying_twice_changes_nothing():
    zones, _ = tidy_zones(two_zones(code=[2.0, 1.0]).rename_geometry("shape"), "CODE")
    assert zones["original_id"].to_dict() == {"1": "NA", "2": "0042"}
    assert tidy_zones(zones)[0].equals(zones)


@pytest.mark.parametrize(
    ("zones", "message"),
    [
        (two_zones(id=["Bili", "Bili "]), "duplicate ids in 'id': 'Bili'"),
        (two_zones(id=["a", None]), "row 1: id is empty"),
        (two_zones().rename(columns={"id": "x"}), "no usual column .* --id from 'x'"),
        (two_zones(population=[5, -9999]), "zone 'NA': population is '-9999'"),
        (two_zones(shapely.Point(21, 0)), "points or lines .* 'NA'"),
        (two_zones().head(0), "has no zones"),
    ],
)
def test_unusable_zones_are_refused(zones, message):
    with pytest.raises(InputError, match=message):
        tidy_zones(zones)


def test_a_real_export_with_invalid_shapes(shared_data):
    path = shared_data / "drc_health_zones/raw/RDC-org-units.gpkg"
    raw = read_zones(path)
    assert "'level-3-Zone de santé' was read" in raw.attrs["notes"][0]
    zones, notes = tidy_zones(raw, "ref")
    assert not raw.is_valid.all()
    assert zones.is_valid.all()
    assert any("repaired" in note for note in notes)
