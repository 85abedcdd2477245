import json
import zipfile

import pandas as pd
import pytest
import shapely
from geopandas import GeoDataFrame

from spatial_dtr import InputError, read_zones
from spatial_dtr.inputs.zones import has_shapes, tidy_zones
from spatial_dtr.report.maps.geopackage import write_geopackage

NAMES = ["Kpévé", "SÉGOU", "Bafatà", "N\u2019Zérékoré", "São Tomé", "Ménaka", "الخرطوم"]


def strip(names=NAMES, **columns):
    shapes = [shapely.box(x, 0, x + 1, 1) for x in range(len(names))]
    return GeoDataFrame({"name": names, **columns}, geometry=shapes, crs=4326)


def zipped(folder, **renamed):
    """A zipped shapefile. `renamed` gives a part another name, or None to leave it out."""
    strip().to_file(folder / "z.shp")
    with zipfile.ZipFile(folder / "map.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for part in sorted(folder.glob("z.*")):
            if name := renamed.get(part.suffix[1:], part.name):
                archive.write(part, name)
    return folder / "map.zip"


def geojson(folder, *features):
    collection = [
        {"type": "Feature", "id": uid, "properties": values, "geometry": shape.__geo_interface__}
        for uid, shape, values in features
    ]
    path = folder / "units.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": collection}))
    return path


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:100] + bytes(20) + data[120:],
        lambda data: data.replace(b"PK\x01\x02", b"XXXX"),
        lambda data: b"",
    ],
)
def test_a_damaged_archive_is_named(tmp_path, damage):
    path = zipped(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"map\.zip is a damaged archive"):
        read_zones(path)


@pytest.mark.parametrize("part", ["shp", "shx", "dbf"])
def test_a_missing_part_is_named(tmp_path, part):
    with pytest.raises(InputError, match=rf"has no z\.{part} beside"):
        read_zones(zipped(tmp_path, **{part: None}))
    if part != "shp":
        (tmp_path / f"z.{part}").rename(tmp_path / f"z (1).{part}")
        with pytest.raises(InputError, match=rf"has no z\.{part} .* 'z \(1\)\.{part}'"):
            read_zones(tmp_path / "z.shp")


@pytest.mark.parametrize("part", ["shp", "shx", "dbf"])
def test_a_part_that_was_cut_short_is_refused(tmp_path, part):
    strip().to_file(tmp_path / "z.shp")
    (cut := tmp_path / f"z.{part}").write_bytes(cut.read_bytes()[: cut.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="damaged"):
        tidy_zones(read_zones(tmp_path / "z.shp"))


@pytest.mark.parametrize(("encoding", "names"), [("utf-8", NAMES), ("cp1252", NAMES[:3])])
def test_a_shapefile_that_does_not_give_its_encoding(tmp_path, encoding, names):
    strip(names).to_file(tmp_path / "z.shp", encoding=encoding)
    (tmp_path / "z.cpg").unlink()
    assert tidy_zones(read_zones(tmp_path / "z.shp"))[0]["name"].tolist() == sorted(names)


def test_nested_properties_are_ignored_but_for_the_parents_name(tmp_path):
    nested = {"dimensions": {}, "groups": ["a", "b"], "numbers": [1, 2]}
    features = [
        (f"u{x}", shapely.box(x, 0, x + 1, 1), {"name": f"N{x}", "parent": {"name": up}} | nested)
        for x, up in enumerate("AAB")
    ]
    zones, notes = tidy_zones(read_zones(geojson(tmp_path, *features)))
    assert zones["parent"].to_dict() == {"u0": "A", "u1": "A", "u2": "B"}
    assert notes == [
        "units.geojson: columns that hold objects or lists were ignored: "
        "'dimensions', 'groups', 'numbers'."
    ]


def test_the_level_that_the_table_names_is_read_without_facilities(tmp_path):
    def unit(uid, shape, level, parent):
        return uid, shape, {"name": uid.title(), "level": level, "parent": parent, "groups": ["g"]}

    path = geojson(
        tmp_path,
        unit("west", shapely.box(0, 0, 2, 1), "2", "land"),
        unit("east", shapely.box(2, 0, 3, 1), "2", "land"),
        unit("arvo", shapely.box(0, 0, 1, 1), "3", "west"),
        unit("belun", shapely.box(1, 0, 2, 1), "3", "west"),
        unit("cotari", shapely.box(2, 0, 3, 1), "3", "east"),
        unit("clinic", shapely.Point(0.5, 0.5), "4", "arvo"),
    )
    table = pd.DataFrame({"province": ["West", "West", "East"], "x": ["Arvo", "Belun", "Cotari"]})
    zones, notes = tidy_zones(read_zones(path, tables=[table]))
    assert zones["parent"].to_dict() == {"arvo": "West", "belun": "West", "cotari": "East"}
    assert "left out (1): 'Clinic'" in notes[0]
    assert read_zones(path, "level 2")["id"].tolist() == ["west", "east"]
    with pytest.raises(InputError, match="--layer, from 'level 2', 'level 3'"):
        read_zones(path)


def test_levels_that_lie_side_by_side_are_one_layer(tmp_path):
    strip(NAMES[:3], level=[1, 2, 2]).to_file(tmp_path / "z.geojson")
    assert len(read_zones(tmp_path / "z.geojson")) == 3


@pytest.mark.parametrize("with_shapes", [True, False])
def test_a_geopackage_keeps_columns_that_differ_only_in_case(tmp_path, with_shapes):
    zones = strip(NAMES[:2], Type="a", TYPE="b", type_2="c", FID="d", geom="e")
    write_geopackage(zones if with_shapes else zones.drop(columns="geometry"), tmp_path / "z.gpkg")
    written = read_zones(tmp_path / "z.gpkg")
    assert has_shapes(written) == with_shapes
    expected = {"Type": "a", "TYPE_3": "b", "type_2": "c", "FID_2": "d", "geom_2": "e"}
    assert written.iloc[0][list(expected)].to_dict() == expected


@pytest.mark.parametrize("kind", ["feature", "Polygon", None])
def test_a_feature_that_would_be_skipped_is_refused(tmp_path, kind):
    shape = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}
    features = [
        {"type": each, "properties": {"id": name}, "geometry": shape}
        for name, each in zip("ABC", ["Feature", kind, "Feature"], strict=True)
    ]
    path = tmp_path / "zones.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    with pytest.raises(InputError, match="feature 2: it lacks"):
        read_zones(path)
