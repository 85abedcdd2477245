import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from spatial_dtr.core import kept, traces

TRACED = []


class Pair(NamedTuple):
    total: object
    scaled: object


def summed(factor, values):
    TRACED.append(factor)
    return Pair(values["x"].sum(), factor * values["x"])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for module in (kept, traces):
        monkeypatch.setattr(module, "kept_folder", lambda: tmp_path)
    TRACED.clear()
    return tmp_path


def test_a_result_is_found_again_only_for_the_same_inputs_and_code(folder, monkeypatch):
    values = np.arange(5000.0)
    assert kept.kept("sum", values, values.sum) == kept.kept("sum", values.copy(), None)
    values[2500] = np.nextafter(2500, 0)
    assert kept.kept("sum", values, lambda: "other data") == "other data"
    monkeypatch.setattr(kept, "_code", lambda: "another release")
    assert kept.kept("sum", values, lambda: "other code") == "other code"


@pytest.mark.parametrize("damage", [lambda x: x[:-9], lambda x: x.replace(b"first", b"wrong")])
def test_a_damaged_result_is_made_again(folder, damage):
    kept.kept("text", 1, lambda: "the first result")
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert kept.kept("text", 1, lambda: "made again") == kept.kept("text", 1, None) == "made again"


def test_nothing_is_kept_unless_the_command_asked_for_it():
    assert [kept.kept("count", 1, lambda n=n: n) for n in range(2)] == [0, 1]


def test_a_trace_serves_new_values_but_not_new_shapes_types_or_settings(folder):
    def in_a_new_run(factor, x):
        found = traces.compiled_and_kept(summed, static_argnums=0)(factor, {"x": x})
        assert found.total == x.sum() and np.array_equal(found.scaled, factor * x)
        return len(TRACED)

    x = np.arange(4, dtype=np.float32)
    runs = [(2, x), (2, x + 1), (3, x), (2, x[:3]), (2, x.astype(np.int32))]
    assert [in_a_new_run(*each) for each in runs] == [1, 1, 2, 3, 4]
    with pytest.raises(TypeError, match="name"):
        traces.compiled_and_kept(lambda x: x)


@pytest.mark.study
def test_a_second_run_reuses_the_draws_and_changed_data_do_not(tmp_path, small_country):
    zones, panel = small_country
    zones.to_file(tmp_path / "zones.gpkg")
    own = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}

    def planned(table):
        table.to_csv(tmp_path / "panel.csv", index=False)
        words = "plan --zones zones.gpkg --panel panel.csv --model paper --weight-draws 0 --out out"
        subprocess.run(
            [sys.executable, "-m", "spatial_dtr", *words.split(), "--horizon", "1"],
            cwd=tmp_path,
            env=own | {"SPATIAL_DTR_CACHE": str(tmp_path / "cache")},
            check=True,
            capture_output=True,
        )
        stored = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("draws-*")}
        return (tmp_path / "out" / "plan.csv").read_text(), stored

    first = planned(panel)
    assert planned(panel) == first and len(first[1]) == 1
    changed = planned(panel.assign(coverage=panel["coverage"].mask(panel.index == 50, 0.7)))
    assert changed[0] != first[0] and len(changed[1]) == 2
