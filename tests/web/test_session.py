"""Changes, undo, scenarios and restarts, through the real server."""

import gc
import io
import shutil
import subprocess
import sys
import threading
import tomllib
import weakref
import zipfile

import numpy as np
import pandas as pd
import pytest
import tomli_w

import spatial_dtr
from spatial_dtr.web.workspace import digest


def budget(money):
    return {"set": ["budget", "money"], "value": money}


def same_plan(one, other):
    pd.testing.assert_frame_equal(one.table, other.table)


def test_each_plan_is_the_one_that_its_study_file_gives(server, mix_study, tmp_path):
    client, province = server.client, mix_study["zones"]["province"].iloc[0]
    excluded = {"place": {"province": [province]}, "action": "exclude"}
    assert client.take(budget(0.7 * mix_study["budget"]["money"]), excluded) == []
    (file := tmp_path / "elsewhere.toml").write_bytes(client.download("study.toml"))
    shown = server.session.desk.shown.plan
    same_plan(shown, spatial_dtr.Planner(**spatial_dtr.read_study(file)).plan())
    assert shown.table.query("province == @province")["cost"].sum() == 0
    assert shown.table["cost"].sum() <= 0.7 * mix_study["budget"]["money"]


def test_a_change_that_cannot_be_met_says_why_and_spares_the_others(server, mix_study):
    client, money = server.client, mix_study["budget"]["money"] / 10
    (refusal,) = client.take(
        budget(money), {"set": ["min_coverage"], "value": 0.7}, {"set": ["horizon"], "value": 3}
    )
    assert "budget" in refusal and "floor" in refusal
    options = server.session.desk.shown.work.options
    assert options["budget"]["money"] == money and "min_coverage" not in options
    assert client.take({"do": "undo"}) == []
    assert server.session.desk.shown.work.options == server.session.desk.shown.work.opened
    assert not client.state()["study"]["can"]["undo"]
    client.take({"do": "redo"})
    assert server.session.desk.shown.work.options == options


def test_two_tabs_and_a_hundred_quick_changes(server, client_of, mix_study):
    """Each tab ends on its own last value, and earlier plans are let go."""
    money, plans = mix_study["budget"]["money"], []
    server.client.state()

    def tab(key, values):
        with client_of(server.url) as client:
            for some in np.array_split(values, 5):
                assert client.take(*({"set": key, "value": each} for each in some.tolist())) == []
                plans.append(weakref.ref(server.session.desk.shown.plan))
            client.take({"do": "keep", "name": key[0]})

    changes = (["budget", "money"], np.linspace(money, money / 2, 50))
    other = (["nets", "delivery"], np.linspace(1, 2, 50))
    threads = [threading.Thread(target=tab, args=each) for each in (changes, other)]
    for act in ("start", "join"):
        for thread in threads:
            getattr(thread, act)()
    shown = server.session.desk.shown
    expected = {"budget": {"money": money / 2}, "nets": {"delivery": 2}}
    same_plan(shown.plan, spatial_dtr.Planner(**mix_study).plan(**expected))
    assert set(shown.work.scenarios) == {"budget", "nets"}
    server.session.desk.close()
    gc.collect()
    assert len(plans) == 10 and len({id(each()) for each in plans if each()}) <= 2


def test_the_curve_and_the_scenarios_follow(server, mix_study):
    client, money = server.client, mix_study["budget"]["money"]
    client.take({"do": "keep", "name": "Full"}, budget(money / 2))
    assert "already" in client.take({"do": "keep", "name": " Full "})[0]
    client.state(until=lambda _: server.session.desk.shown.explained)
    shown, planner = server.session.desk.shown, spatial_dtr.Planner(**mix_study)
    (kept,) = shown.compared.values()
    assert kept.averted["cases"].mean == planner.plan().averted("cases").mean
    assert len(shown.curve.points) >= 6
    size, point = min(shown.curve.points.items())
    direct = planner.plan(budget={"money": size})
    assert point.averted["cases"].mean == pytest.approx(direct.averted("cases").mean, rel=1e-9)
    client.take({"set": ["nets", "delivery"], "value": 3})
    assert point not in server.session.desk.shown.curve.points.values()


def test_the_downloads_are_of_the_plan_on_the_page(server):
    client = server.client
    earlier = client.state()["study"]["plan"]
    client.take(budget(1_000_000))
    late = client.get("/api/download/plan.xlsx", params={"plan": earlier})
    assert late.status_code == 400 and "has changed" in late.text
    with zipfile.ZipFile(io.BytesIO(client.download("plan.zip"))) as archive:
        assert tomllib.load(archive.open("study.toml"))["budget"]["money"] == 1_000_000
        assert 900_000 < pd.read_csv(archive.open("plan.csv"))["cost"].sum() <= 1_000_000
        assert archive.read("plan.xlsx") == client.download("plan.xlsx")


def test_a_killed_server_loses_no_work(running, client_of, study_file, tmp_path):
    with running(study_file) as first:
        first.client.take(budget(2_000_000), {"do": "keep", "name": "Two"}, budget(3_000_000))
        before = first.session.desk.shown
        # What is on disk now is what a kill would leave.
        shutil.copytree(first.folder, tmp_path / "killed")
    command = [sys.executable, "-m", "spatial_dtr", "serve", "--no-browser"]
    command += ["--work", tmp_path / "killed"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            with client_of(process.stdout.readline().decode().strip()) as client:
                assert client.get("/").status_code == 200
        finally:
            process.kill()
    shutil.rmtree(first.folder)
    (tmp_path / "killed").rename(first.folder)
    with running(study_file) as second:
        second.client.state()
        assert second.session.desk.shown.work == before.work
        same_plan(second.session.desk.shown.plan, before.plan)


def test_an_edited_study_file_wins_and_the_earlier_changes_are_kept(running, study_file, tmp_path):
    keys = tomllib.loads(study_file.read_text(encoding="utf-8"))
    keys |= {name: str(study_file.with_name(keys[name])) for name in ("zones", "panel", "fit")}
    keys["scenarios"] = [{"name": "Cut", "budget": {"scale": 0.7}}]
    (file := tmp_path / "study.toml").write_text(tomli_w.dumps(keys), encoding="utf-8")
    with running(file) as server:
        server.client.take(budget(2_000_000))
    file.write_text(tomli_w.dumps(keys | {"objective": "deaths"}), encoding="utf-8")
    with running(file) as server:
        server.client.state()
        work = server.session.desk.shown.work
    assert work.options["objective"] == "deaths" and work.options["budget"] == keys["budget"]
    assert [each["budget"] for each in work.scenarios.values()] == [
        keys["budget"] | {"scale": 0.7},
        {"money": 2_000_000},
    ]


def test_a_fit_shows_its_progress_can_be_cancelled_and_is_kept(running, study_file, tmp_path):
    keys = {name: str(next(study_file.parent.glob(f"{name}.*"))) for name in ("zones", "panel")}
    (file := tmp_path / "study.toml").write_text(tomli_w.dumps(keys), encoding="utf-8")
    with running(file) as server:
        client = server.client
        fitting = client.state(until=lambda state: state["opening"]["total"])["opening"]
        assert fitting["stage"] == "Fitting the model"
        client.post("/api/cancel")
        state = client.state(until=lambda state: "study.toml" in state["saved"])
        assert state["study"] is state["opening"] is None
        assert not list(server.folder.rglob("*.nc"))
        client.post("/api/open", json={"study": "saved", "name": digest(keys)})
        client.state()
        first = server.session.desk.shown.plan
    with running() as server:
        server.client.state()
        assert server.session.desk.planner.given_fit is not None
        same_plan(server.session.desk.shown.plan, first)
