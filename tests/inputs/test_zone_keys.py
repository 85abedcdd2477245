"""Every command finds the same zones, and matches a table to them by any of their columns."""

import numpy as np
import pandas as pd
import pytest
import shapely
from geopandas import GeoDataFrame

from spatial_dtr import InputError, draw_map, prepare, read_study, write_prepared
from spatial_dtr.inputs import name_columns
from spatial_dtr.inputs.matching import locate
from spatial_dtr.inputs.zones import tidy_zones
from spatial_dtr.spatial.panel import build_panel
from spatial_dtr.spatial.planning.context import PolicyContext

NAMES, PROVINCES = ["Arvo", "Belun", "Arvo", "Cotari"], ["North", "North", "South", "South"]
UNIQUE, PAIRS = ["Arvo", "Belun", "Cotari", "Dumo"], {"up": PROVINCES, "area": NAMES}
WITHIN = ["North / Arvo", "North / Belun", "South / Arvo", "South / Cotari"]
CODES, PREVALENCE = ["01", "02", "03", "04"], [0.1, 0.2, 0.3, 0.4]


def strip(**columns):
    return GeoDataFrame(columns, geometry=[shapely.box(x, 0, x + 1, 1) for x in range(4)], crs=4326)


def history(**columns):
    rows = pd.DataFrame(columns | {"prevalence": PREVALENCE, "coverage": 0.5})
    return pd.concat([rows.assign(year=year) for year in (2020, 2021)], ignore_index=True)[::-1]


def located(cells, **zones):
    tidy, _ = tidy_zones(pd.DataFrame(zones))
    return tidy.index[locate(pd.DataFrame({"x": cells}), "x", tidy, "the zones", [])].tolist()


@pytest.mark.parametrize(
    ("zones", "table", "ids"),
    [
        ({"id": "", "pcode": CODES, "name": UNIQUE}, {"name": UNIQUE}, CODES),
        ({"ADM2_PCODE": CODES, "ADM2_FR": UNIQUE}, {"zone_id": [1.0, 2, 3, 4]}, CODES),
        ({"id": CODES, "name": UNIQUE}, {"zone_id": [x.upper() for x in UNIQUE]}, CODES),
        ({"id": CODES, "name": NAMES, "uid": list("wxyz")}, {"ou": list("wxyz")}, CODES),
        ({"zone_id": list("wxyz"), "id": CODES}, {"zone_id": CODES}, CODES),
        ({"id": CODES, "name": NAMES, "region": PROVINCES}, PAIRS, CODES),
        ({"wilaya": UNIQUE, "chief": list("wxyz")}, {"id": [4, 3, 2, 1], "at": UNIQUE}, UNIQUE),
        ({"adm0_code": "XMP", "adm1": PROVINCES, "adm2": NAMES}, PAIRS, WITHIN),
        ({"wilaya": PROVINCES, "daira": NAMES}, PAIRS, WITHIN),
    ],
)
def test_every_command_reads_the_same_zones(tmp_path, zones, table, ids):
    zones, table = strip(**zones), history(**table)
    prepared = prepare(zones, table, table).panel.query("year == 2021")
    assert prepared.set_index("zone_id")["prevalence"].to_dict() == dict(
        zip(ids, PREVALENCE, strict=True)
    )
    panel = build_panel(table, zones=zones)
    assert (panel.ids.tolist(), panel.prevalence[:, -1].tolist()) == (ids, PREVALENCE)
    later, _ = PolicyContext.of(panel, None, {}, 2022, None, {}).read(table)
    assert later.prevalence[:, -1].tolist() == PREVALENCE
    notes = draw_map(table[table["prevalence"] != 0.4], zones, "prevalence", tmp_path / "a.html")
    assert notes[-1].endswith(f"1 of 4 zones: {ids[-1]!r}.")


def test_what_was_chosen_is_said_and_a_parent_is_the_province():
    zones = strip(ADM2_PCODE=CODES, ADM2_FR=UNIQUE, ADM1_FR=PROVINCES)
    panel = build_panel(history(district=UNIQUE), zones=zones)
    assert panel.notes[:2] == (
        "the zones table was read with id = ADM2_PCODE, name = ADM2_FR, parent = ADM1_FR.",
        "the panel: zones were matched by name, from the column 'district'.",
    )
    assert panel.attributes["province"].tolist() == PROVINCES


def test_a_study_reads_the_layer_that_its_panel_names(tmp_path):
    strip(name=list("wxyz")).to_file(tmp_path / "z.gpkg", layer="other")
    strip(name=UNIQUE).to_file(tmp_path / "z.gpkg", layer="districts")
    study = read_study(None, panel=history(name=UNIQUE), zones=tmp_path / "z.gpkg")
    assert study["zones"]["name"].tolist() == UNIQUE


def test_zones_that_nothing_tells_apart_are_refused_by_their_own_column():
    with pytest.raises(InputError, match="duplicate ids in 'adm2': 'Arvo'"):
        tidy_zones(strip(adm0_code="XMP", adm2=NAMES))


@pytest.mark.parametrize(
    "text",
    [
        "District\nArvo\nBelun\nCotari\nDumo\n",
        "Our zones\n\nDistrict\nArvo\nBelun\nCotari\nDumo\nTotal\nSource: the census\n",
        "Province;Area;Population\nN;Arvo;1\nN;Belun;2\nTotal N;;3\nS;Cotari;3\nS;Dumo;4\n;Total;",
    ],
)
def test_a_table_of_names_goes_from_prepare_to_a_panel(tmp_path, text):
    (tmp_path / "names.csv").write_text(text)
    table = history(name=UNIQUE)
    write_prepared(prepare(tmp_path / "names.csv", table, table), tmp_path / "tidy")
    study = read_study(None, panel=tmp_path / "tidy/panel.csv", zones=tmp_path / "tidy/zones.gpkg")
    alone = build_panel(study["panel"], zones=study["zones"])
    assert (alone.ids.tolist(), alone.graph.pairs.size, alone.zones) == (UNIQUE, 0, None)
    assert any("no spillover" in note for note in alone.notes)
    pairs = pd.DataFrame({"zone_a": ["Dumo"], "zone_b": ["Belun"]})
    joined = build_panel(study["panel"], zones=study["zones"], neighbours=pairs)
    assert joined.graph.pairs.tolist() == [[1, 3]]


def test_a_national_row_is_a_total_but_a_national_capital_is_a_zone():
    names = ["Arvo", "Belun", "Cotari", "National Capital", "National"]
    zones, _ = tidy_zones(pd.DataFrame({"name": names, "province": [*"NNS", "", ""]}))
    assert zones.index.tolist() == names[:4]


def test_a_province_typed_in_two_ways_is_one():
    zones = strip(name=UNIQUE, province=["North", "NORTH", "North", "South"])
    panel = build_panel(history(name=UNIQUE), zones=zones)
    assert panel.attributes["province"].tolist() == ["North", "North", "North", "South"]


def test_a_list_of_names_without_a_header_is_refused():
    with pytest.raises(InputError, match=r"'Arvo' is a zone.*header"):
        tidy_zones(pd.DataFrame({"Arvo": UNIQUE[1:]}), tables=[history(name=UNIQUE)])


@pytest.mark.parametrize(
    "style",
    [
        *("0{n} {}", "{n}. {}", "AR-{}", "CD0{n} - {}", "{} (0{n})", "{} [GH0{n}]", "tp {}"),
        *("tp {} Province", "TP {} ZONE DE SANTE", "{} District", "District sanitaire de {}"),
    ],
)
def test_codes_and_kinds_of_unit_match_on_either_side(style):
    plain = ["Arvo", "La Belun", "Kasaï-Est", "Bo"]
    styled = [style.format(name, n=n) for n, name in enumerate(plain, 1)]
    assert located(styled, id=CODES, name=plain) == CODES
    assert located(plain, id=CODES, name=styled) == CODES


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["Zone 1", "Zone 3"], ["Zone 1", "Zone 2"]),
        (["1er Arrondissement", "3e Arrondissement"], ["1er Arrondissement", "Arrondissement"]),
        (["Arvo", "Kano Municipal"], ["Arvo", "Kano"]),
        (["01 Arvo", "02 Kano", "03 Kano"], ["Arvo", "Kano"]),
        (["01 Arvo", "02 Kano"], ["01 Arvo", "03 Kano"]),
        (["Arvo LGA", "Kano State"], ["Arvo LGA", "Kano LGA"]),
        (["Arvo LGA", "Kano LGA", "Kano State"], ["Arvo", "Kano"]),
        (["Arvo District", "Kano District", "Kano"], ["Arvo", "Kano"]),
        (["Arvo", "Paz"], ["Arvo", "La Paz"]),
    ],
)
def test_zones_that_differ_are_never_merged(cells, names):
    with pytest.raises(InputError, match="unknown zone"):
        located(cells, id=CODES[:2], name=names)


def test_names_come_before_ids_that_hold_them():
    known = name_columns.name_columns(strip(id=[f"COD-{x}" for x in UNIQUE], name=UNIQUE))
    assert name_columns.best_match(history(x=UNIQUE), ["x"], known).zone_names.column == "name"


def test_garbled_accents_match():
    garbled = [name.encode().decode("cp1252") for name in ("Kpévé", "SÉGOU")]
    assert located(garbled, id=CODES[:2], name=["Kpeve", "Ségou"]) == CODES[:2]


def test_leading_zeros_are_ignored_only_where_that_is_unique():
    assert located(["7.0", "042", "0100"], id=["007", "42", "100"]) == ["007", "42", "100"]
    with pytest.raises(InputError, match="'7' could be any of '007', '07'"):
        located(["7"], id=["07", "007"])
    with pytest.raises(InputError, match="unknown zone"):
        located(["1.000"], id=["1", "2"])


def test_ids_that_lost_their_zeros_are_noted_for_the_panel_and_the_surveys():
    surveys = pd.DataFrame({"area": [2], "year": 2021, "prevalence": 0.2})
    table = history(zone_id=[1, 2, 3, 4]).drop(columns="prevalence")
    notes = build_panel(table, zones=strip(id=CODES), surveys=surveys).notes
    noted = [note.split(":")[0] for note in notes if "'2 = 02'" in note]
    assert noted == ["the panel", "the surveys table"]


def test_a_name_that_could_be_two_zones_is_refused():
    with pytest.raises(InputError, match="one zone's old and another's new"):
        located(UNIQUE, id=CODES, name=list("wxyz"), old=UNIQUE, new=UNIQUE[::-1])
    zones = strip(id=CODES, name=NAMES, province=PROVINCES)
    with pytest.raises(InputError, match="more than one zone"):
        build_panel(history(area=NAMES), zones=zones)
    with pytest.raises(InputError, match=r"'Cotari'.* only in another province"):
        build_panel(history(area=NAMES, up=[*PROVINCES[:3], "North"]), zones=zones)


def test_columns_of_many_values_are_not_read_as_names(monkeypatch):
    seen, spellings, rows = [], name_columns.spellings, np.arange(70_000)
    monkeypatch.setattr(name_columns, "spellings", lambda x: seen.extend(x) or spellings(x))
    table = pd.DataFrame({"stamp": rows.astype("M8[s]").astype(str), "value": rows % 9000 + 0.5})
    table["at"] = np.array(UNIQUE)[rows % 4]
    known = name_columns.name_columns(strip(name=UNIQUE))
    assert name_columns.best_match(table, list(table), known).column == "at"
    assert set(seen) == set(UNIQUE)
