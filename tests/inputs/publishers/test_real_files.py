import json

import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr.spatial.panel import build_panel


@pytest.fixture
def africa(shared_data):
    return shared_data / "drc_provinces/raw/00_ITN_table_Africa_admin1_2000-2020.csv"


def largest_error(panel, folder, columns):
    tidy = pd.read_csv(folder / "panel.csv", dtype={"zone_id": str}).set_index(["zone_id", "year"])
    ours = panel.set_index(["zone_id", "year"]).loc[tidy.index]
    return (ours[columns] - tidy[columns]).abs().to_numpy().max()


def test_ghana_from_portal_exports(shared_data):
    raw = shared_data / "ghana_regions/raw"
    prepared = spatial_dtr.prepare(next(raw.glob("*.shp")), raw, raw / "ghana_intervention.csv")
    assert largest_error(prepared.panel, raw.parent, ["prevalence", "coverage"]) < 1e-6
    rates = prepared.panel.rename(columns={"use_rate": "itn_use_rate"})
    assert largest_error(rates, raw.parent, ["itn_use_rate"]) < 1e-6


def test_drc_with_one_confirmed_alias(shared_data, africa, run, tmp_path):
    folder, out = shared_data / "drc_provinces", tmp_path / "out"
    command = ["prepare", "--zones", folder / "zones.gpkg", "--nets", africa, "--out", out]
    command += ["--prevalence", folder / "raw/DRC combined data.csv"]
    assert run(*command)[0] == 2
    aliases = tmp_path / "out-aliases.csv"
    assert pd.read_csv(aliases).iloc[:, :2].to_numpy().tolist() == [["Tanganyka", "Tanganyika"]]
    assert run(*command, "--aliases", aliases)[0] == 0
    panel = pd.read_csv(out / "panel.csv")
    assert largest_error(panel, folder, ["prevalence", "coverage"]) < 1e-6
    assert largest_error(panel, folder, ["population"]) <= 0.5
    assert json.loads((out / "summary.json").read_bytes())["zones"] == 26


def test_burkina_from_rasters_and_regions(shared_data, africa):
    raw = shared_data / "burkina_provinces/raw"
    zones, aliases = raw / "geoBoundaries-BFA-ADM2.geojson", {"Haut-Bassins": "Hauts-Bassins"}
    prepared = spatial_dtr.prepare(zones, raw / "*.tiff", africa, aliases=aliases)
    assert largest_error(prepared.panel, raw.parent, ["prevalence", "coverage"]) < 0.002
    assert set(prepared.panel["coverage_source"].dropna()) == {"parent"}
    assert "population" not in prepared.panel


def test_the_raw_health_zone_file(shared_data, africa, found):
    prepared = spatial_dtr.prepare(
        shared_data / "drc_health_zones/raw/RDC-org-units.gpkg",
        shared_data / "drc_provinces/raw/DRC combined data.csv",
        africa,
        aliases={"Tanganyka": "Tanganyika"},
    )
    assert prepared.zones.is_valid.all()
    assert len(found(prepared, "invalid_shapes")) == 17
    assert prepared.panel.groupby("year")["coverage"].count()[2020] == 519
    panel = build_panel(prepared.panel, zones=prepared.zones)
    assert panel.coverage.shape == (519, 25)
    assert panel.surveys.modelled.tolist() == [True] * 26 * 25
