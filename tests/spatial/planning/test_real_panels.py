import numpy as np
import pytest

import spatial_dtr

OTHERS = "ghana_regions", "burkina_provinces", "africa_admin1", "drc_health_zones"


def inputs(folder):
    if folder.name == "africa_admin1":
        return {
            "panel": spatial_dtr.read_table(folder / "panel.csv"),
            "neighbours": spatial_dtr.read_table(folder / "edges.csv"),
        }
    zones = spatial_dtr.read_zones(folder / "zones.gpkg")
    if folder.name == "drc_health_zones":
        return {"panel": spatial_dtr.simulate_panel(zones), "zones": zones}
    return {"panel": spatial_dtr.read_table(folder / "panel.csv"), "zones": zones}


@pytest.mark.parametrize(
    "name", ["drc_provinces", *(pytest.param(name, marks=pytest.mark.study) for name in OTHERS)]
)
def test_the_default_plan_is_safe_and_within_budget(shared_data, name):
    plan = spatial_dtr.plan(**inputs(shared_data / name), weight_draws=2)
    summary, coverage = plan.summary(), plan.table["coverage"].to_numpy().reshape(5, -1)
    assert summary["net_effect"]["share_harmful"] == 0
    assert summary["diagnostics"]["max_rhat"] <= 1.03 and summary["diagnostics"]["min_ess"] >= 200
    spent = np.average(coverage, axis=1, weights=plan.panel.population)
    np.testing.assert_allclose(spent, plan.limits.budget, rtol=0, atol=1e-6)
    assert plan.gains["even"].mean > 3 * plan.gains["even"].se
