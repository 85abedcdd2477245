"""Files that earlier releases saved must open, and decide as they did. All are synthetic.

Never write these again: add a folder for each new format.
"""

import json
from pathlib import Path

import jax
import numpy as np
import pytest

import spatial_dtr
from spatial_dtr.core.policy import KINDS
from spatial_dtr.core.storage import FORMAT_VERSION
from spatial_dtr.spatial.model.futures import FutureSampler

FOLDERS = sorted((Path(__file__).parent / "fixtures").iterdir())
TABLES = FOLDERS[0]  # every format was saved from the same tables
DECISIONS = {
    folder / f"{name}.json": decisions
    for folder in FOLDERS
    for name, decisions in json.loads((folder / "decisions.json").read_bytes()).items()
}


@pytest.mark.parametrize("file", DECISIONS, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_saved_policy_decides_as_it_did_and_again_once_saved_anew(file, tmp_path):
    spatial_dtr.load_policy(file).save(tmp_path)
    for policy in map(spatial_dtr.load_policy, (file, tmp_path)):
        for table, expected in DECISIONS[file].items():
            actions = policy.decide(spatial_dtr.read_table(TABLES / table))
            assert actions.tolist() == pytest.approx(expected, abs=1e-5)


def test_every_kind_of_policy_is_kept_in_the_latest_format():
    saved = [json.loads(file.read_bytes()) for file in DECISIONS]
    latest = {each["kind"] for each in saved if each["format_version"] == FORMAT_VERSION}
    assert latest == set(KINDS)


def test_a_saved_fit_gives_the_forecast_that_it_gave(tmp_path):
    tables = (
        spatial_dtr.read_table(TABLES / f"{name}.csv") for name in ("panel", "zones", "neighbours")
    )
    plan = spatial_dtr.plan(*tables, fit=spatial_dtr.load_fit(TABLES / "fit.nc"), weight_draws=0)
    calm = FutureSampler(plan.panel, plan.fit.dynamics, plan.fit.latest, 5).calm(np.arange(500))
    forecast = plan.policies["even"].simulate(plan.panel, calm).logit
    assert forecast.mean(dtype=float) == pytest.approx(-0.727155, abs=1e-5)
    assert any("of the earlier model" in note for note in plan.summary()["notes"])
    plan.fit.save(tmp_path / "fit.nc")
    again = spatial_dtr.load_fit(tmp_path)
    again.require_same(plan.panel, None, None)
    jax.tree.map(np.testing.assert_array_equal, again.dynamics, plan.fit.dynamics)
    assert again.notes == plan.fit.notes
