"""A planner that is asked again and again: what it keeps must never show in a plan."""

import gc
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import InfeasibleError, Planner
from spatial_dtr.allocation import exact, knapsack
from spatial_dtr.core import compute
from spatial_dtr.spatial.model.sampling import sampler
from spatial_dtr.spatial.planning import planner as planner_module

PLACES = {"zones": "id", "province": "province"}


class StoppedError(Exception):
    pass


@pytest.fixture(scope="module")
def planner(mix_study):
    return Planner(**mix_study)


def budgets_and_locks(study, rng):
    zones = study["zones"]
    zone, province = ({key: str(rng.choice(zones[x]))} for key, x in PLACES.items())
    return [
        {"budget": {"money": round(rng.uniform(0.7, 2) * study["budget"]["money"])}},
        {"floors": [zone | {"coverage": 0.5}]},
        {"exclusions": [province]},
        {"locks": [zone | {"interventions": ["pbo"]}]},
    ]


def other_changes(study, rng):
    """Each bears on something that the planner keeps."""
    zone, factor = str(rng.choice(study["zones"]["id"])), rng.uniform(1.1, 1.5)
    return [
        {"objective": "deaths"},
        {"net_effect": 1 / factor},
        {"nets": {"type": ["pbo", "standard", "chlorfenapyr"], "half_life": 1.5 * factor}},
        {"net_types": {"pbo": {"effect": factor}}},
        {"funders": [{"name": "Others", "zones": zone, "nets": "all"}]},
        {"intervention": {"vaccine": {"price": factor / 4}}},
        {"burden": {"cases": 1e6 * factor}},
        {"population_growth": factor / 100},
        {"climate": {"temperature": factor}},
        {"earlier_campaigns": [{"zones": zone, "years": 2025}]},
        {"seed": 1},
    ]


def shown(plan):
    """What the live page reads first."""
    return plan.table, plan.totals, plan.averted("cases"), plan.averted("deaths"), plan.notes


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found[0], expected[0], check_exact=True)
    assert found[1:] == expected[1:]


def test_a_plan_does_not_depend_on_those_before_it(mix_study, planner):
    """Each step makes one change to the last, so that anything stale would be reused."""
    rng, changes = np.random.default_rng(0), {}
    steps = [*budgets_and_locks(mix_study, rng)[::2], *other_changes(mix_study, rng)]
    for step in rng.permutation(steps):
        changes |= step
        found = shown(planner.plan_for(planner.options | changes))
        assert_same(found, shown(Planner(**mix_study | changes).plan()))
    assert_same(found, shown(spatial_dtr.plan(**mix_study | changes)))


def test_two_threads_each_get_their_own_plan(mix_study, planner):
    rng = np.random.default_rng(1)
    changes = [*budgets_and_locks(mix_study, rng), *rng.choice(other_changes(mix_study, rng), 2)]
    shared = Planner(**mix_study)

    def planned(by, change):
        return shown(by.plan_for(by.options | change))

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(planned, [shared] * len(changes), changes))
    for change, found in zip(changes, together, strict=True):
        assert_same(found, planned(planner, change))


def test_budgets_and_locks_compile_nothing(mix_study, planner, caplog):
    shown(planner.plan())
    with jax.log_compiles():
        for change in budgets_and_locks(mix_study, np.random.default_rng(2)):
            shown(planner.plan(**change))
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x)(0.0)
        assert "Compiling" in caplog.text


def held():
    """Python's blocks of memory, and JAX's arrays. Pandas clears dead references 500 at a time."""
    gc.collect()
    dead = sum(type(each) is weakref.ref and each() is None for each in gc.get_objects())
    return np.array([sys.getallocatedblocks() - dead, len(jax.live_arrays())])


@pytest.mark.study
def test_a_hundred_changes_hold_less_memory_than_one_plan(mix_study, planner, monkeypatch):
    monkeypatch.setattr(knapsack, "GOOD_ENOUGH", 0.05)  # spares the proof of the last few percent
    rng = np.random.default_rng(3)
    # The first plan that sprays gives the futures a NumPy view, which they keep.
    shown(planner.plan(floors={"zones": "Z001", "interventions": ["irs"]}))
    for change in budgets_and_locks(mix_study, rng):
        shown(planner.plan(**change))
    before = held()
    for _ in range(25):
        for change in budgets_and_locks(mix_study, rng):
            shown(planner.plan(**change))
    after, last = held(), planner.plan()
    (blocks, arrays), (of_one_plan, _) = after - before, held() - after
    assert last and blocks < of_one_plan and arrays == 0


def test_a_plan_is_stopped_before_the_next_call_to_a_solver(mix_study, planner, monkeypatch):
    stopped, solved, answer = Planner(**mix_study), [], exact._answer

    def counted(*arguments, **options):
        solved.append(answer(*arguments, **options))
        time.sleep(compute.REPEAT_SECONDS)
        return solved[-1]

    def stop(*_):
        if len(solved) >= calls:
            raise StoppedError

    with monkeypatch.context() as patch:
        patch.setattr(exact, "_answer", counted)
        for calls in range(3):
            solved.clear()
            with pytest.raises(StoppedError):
                stopped.plan_for(stopped.options, stop)
            assert len(solved) == calls
    with pytest.raises(InfeasibleError):
        stopped.plan(min_coverage=0.7, budget={"money": 1000})
    assert_same(shown(stopped.plan()), shown(planner.plan()))


def test_a_fit_is_stopped_within_a_block_of_iterations(mix_study, monkeypatch):
    planner, iterations = Planner(**mix_study | {"fit": None}), []

    def slow(kernel, state, *_):
        iterations.append(time.sleep(compute.REPEAT_SECONDS))
        return state, 0.8, False

    def stop(*_):
        if iterations:
            raise StoppedError

    monkeypatch.setattr(sampler, "transition", slow)
    with pytest.raises(StoppedError):
        planner.plan_for(planner.options, stop)
    assert len(iterations) < sampler.WINDOWS[0] * sampler.CHAINS / 2 and planner.awaits_fit
    monkeypatch.setattr(planner_module, "fit_model", lambda *_, **__: mix_study["fit"])
    assert_same(shown(planner.plan()), shown(Planner(**mix_study).plan()))
