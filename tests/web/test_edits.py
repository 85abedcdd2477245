import json
import re
import tomllib
from copy import deepcopy
from functools import cache, reduce

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import Planner
from spatial_dtr.core.errors import InputError
from spatial_dtr.report.csv_files import write_csv
from spatial_dtr.web.edits import described, edited, study_text
from spatial_dtr.web.form import form_of
from spatial_dtr.web.refusals import refusal

HOSTILE = ['Kasaï "d\'Est" \\', "</script>", "a]]\n[[locks]]", "'''{x}", "=1+1 # é"]
TABLES = "panel", "zones", "fit"
KINDS = "coverage", "campaigns", "mix"


class Page:
    """A study's options and their plan, as the live page has them."""

    def __init__(self, planner, options):
        self.planner, self.options, self.plan = planner, options, planner.plan_for(options)
        self.ids, self.provinces = self.plan.panel.ids, self.plan.problem.places.provinces

    def options_after(self, *edits):
        return reduce(lambda options, edit: edited(options, edit, self.plan), edits, self.options)

    def after(self, *edits):
        return Page(self.planner, self.options_after(*edits))

    def column(self, name):
        """[zones, years] from the plan's table."""
        return self.plan.table.pivot(index="zone_id", columns="year", values=name).loc[self.ids]

    @property
    def given(self):
        """[zones] what each gets in all: its cost, or else its coverage."""
        return self.column("cost" if "cost" in self.plan.table else "coverage").sum(axis=1)

    def package(self, zone):
        mix = self.plan.funding.mix
        return {*mix.loc[(mix["zone_id"] == zone) & (mix["quantity"] > 0), "intervention"]}

    def rules(self, language="en"):
        return form_of(self.plan, self.options, language)["rules"]


def on_map(action, interventions=(), **place):
    place = {key: [name] for key, name in place.items()}
    return {"place": place, "action": action, "interventions": list(interventions)}


def setting(key, value):
    return {"set": key.split("."), "value": value}


@pytest.fixture(scope="module")
def tables(mix_study):
    zones = mix_study["zones"].copy()
    zones["name"] = [*HOSTILE, "Twin", "Twin", *zones["name"][len(HOSTILE) + 2 :]]
    zones["province"] = [f"Province {number // 8}" for number in range(len(zones))]
    return {key: mix_study[key] for key in TABLES} | {"zones": zones}


@pytest.fixture(scope="module")
def page_of(tables, mix_study, small_study):
    plain = {"synthetic": True, "weight_draws": 0}
    studies = {"coverage": plain | {"coverage": 0.4}, "campaigns": small_study, "mix": mix_study}

    @cache
    def page_of(kind):
        options = {key: value for key, value in studies[kind].items() if key not in TABLES} | plain
        options = json.loads(json.dumps(options, default=int))
        return Page(Planner(**tables, **options), options)

    return page_of


@pytest.mark.parametrize("kind", KINDS)
def test_a_later_choice_on_the_map_overrides_an_earlier_one(page_of, kind):
    page = page_of(kind)
    province = page.given.groupby(page.provinces).sum().idxmax()
    inside = page.ids[page.provinces == province]
    zone, outside = page.given[inside].idxmin(), page.given.drop(inside).idxmin()
    changed = page.after(
        on_map("cover", province=province),
        on_map("exclude", province=province),
        on_map("cover", zones=zone),
        on_map("exclude", zones=outside),
        on_map("cover", zones=outside),
    )
    assert page.given[inside.drop(zone)].sum() > 0
    assert changed.given[inside.drop(zone)].max() == pytest.approx(0, abs=1e-6)
    first = changed.column("coverage").iloc[:, 0]
    assert page.column("coverage").iloc[:, 0][outside] < 0.8 * first.max()
    assert first[[zone, outside]].min() > 0.95 * first.max()


@pytest.mark.parametrize("kind", KINDS)
def test_a_province_that_is_kept_is_spared_a_cut(page_of, kind):
    page, cut = page_of(kind), setting("budget.scale", 0.5)
    province = (page.given - page.after(cut).given).groupby(page.provinces).sum().idxmax()
    inside = page.ids[page.provinces == province]
    kept = page.after(on_map("keep", province=province), cut)
    np.testing.assert_allclose(
        kept.column("coverage").loc[inside], page.column("coverage").loc[inside], atol=0.005
    )
    assert kept.given.sum() == pytest.approx(page.given.sum() / 2, rel=0.02)
    if kind == "mix":
        assert [*map(kept.package, inside)] == [*map(page.package, inside)]


def test_a_zone_gets_exactly_its_package(page_of):
    page = page_of("mix")
    poorest, richest = page.given.idxmin(), page.given.idxmax()
    changed = page.after(
        on_map("package", ["irs"], zones=poorest), on_map("package", ["standard"], zones=richest)
    )
    assert page.package(poorest) != changed.package(poorest) == {"irs"}
    assert page.package(richest) != changed.package(richest) == {"standard"}


@pytest.mark.parametrize("kind", KINDS)
def test_any_choices_on_the_map_can_be_removed_or_freed(page_of, kind):
    page, rng = page_of(kind), np.random.default_rng(0)
    before = deepcopy(page.options)
    places = [{"zones": x} for x in page.ids[:12]] + [{"province": f"Province {n}"} for n in (0, 1)]
    for _ in range(5):
        edits = [
            on_map(rng.choice(["cover", "exclude", "keep"]), **x) for x in rng.choice(places, 6)
        ]
        rules = form_of(page.plan, page.options_after(*edits), "en")["rules"]
        assert rules
        removed = [{"remove": each["key"], "rule": each["rule"]} for each in rules]
        freed = [on_map("free", **each) for each in places[-2:]]
        assert page.options_after(*edits, *removed) == page.options_after(*edits, *freed) == before
    assert page.options == before


def test_rules_are_listed_and_described_in_both_languages(page_of):
    page, floor = page_of("mix"), {"zones": [page_of("mix").ids[1]], "coverage": 0.3}
    options = page.options_after(
        on_map("package", ["irs"], province="Province 2"),
        {"add": "floors", "rule": floor},
        setting("budget.scale", 0.7),
    )
    assert [each["text"] for each in form_of(page.plan, options, "en")["rules"]] == [
        "Floor in '</script>': 30%",
        "Locked package in 'Province 2': Spraying",
    ]
    english, french = (described(page.options, options, language) for language in ("en", "fr"))
    assert english[0] == "share of the stated budget: 70%"
    assert len(english) == len(french) == 3 and french[2].startswith("paquet imposé")


def test_a_coverage_plan_becomes_a_mix_of_about_its_size(page_of):
    page = page_of("coverage")
    options = page.options_after(setting("interventions", ["nets", "smc"]))
    people = page.column("population").iloc[:, [0, 3]].to_numpy().sum()
    use = page.after(setting("budget.money", options["budget"]["money"])).column("coverage")
    assert "coverage" not in options and 0.5 < options["budget"]["money"] / people < 1.5
    assert use.iloc[:, [0, 3]].mean(axis=None) > 0.4


def test_a_budget_year_by_year_starts_from_the_plan_and_binds(page_of):
    page = page_of("mix")
    kinds = {
        each["kind"]: each for each in form_of(page.plan, page.options, "en")["budget"]["kinds"]
    }
    yearly = page.after(setting("budget.money_per_year", kinds["by_year"]["value"]))
    assert yearly.given.sum() == pytest.approx(page.given.sum(), rel=0.02)
    budget = form_of(yearly.plan, yearly.options, "en")["budget"]
    assert budget["kind"] == "by_year" and len(budget["fields"]) == 3
    cut = yearly.after({"set": budget["fields"][1]["path"], "value": 0}).column("cost").sum()
    assert page.column("cost").sum().iloc[1] > cut.iloc[1] == 0 < cut.iloc[0]


def test_the_study_file_gives_the_same_plan_on_the_command_line(page_of, tables, run, tmp_path):
    page = page_of("mix")
    changed = page.after(
        *(on_map("exclude", zones=zone) for zone in page.ids[[0, 2, 3, 5]]),
        *(on_map("cover", zones=zone) for zone in page.ids[[1, 4, 6]]),
        on_map("keep", province="Province 3"),
        setting("budget.scale", 0.7),
        setting("net_types.pbo.price", 2.4),
        {"add": "reserves", "rule": {"name": HOSTILE[2], "money": 1000}},
    )
    tables["zones"].to_file(tmp_path / "zones.gpkg")
    write_csv(tables["panel"], tmp_path / "panel.csv")
    tables["fit"].save(tmp_path / "fit.nc")
    keys = changed.options | {"zones": "zones.gpkg", "panel": "panel.csv", "fit": "fit.nc"}
    (tmp_path / "study.toml").write_text(study_text(keys), encoding="utf-8")
    assert tomllib.loads(study_text(keys)) == keys
    assert run("plan", tmp_path / "study.toml", "--out", tmp_path / "out")[0] == 0
    table = pd.read_csv(tmp_path / "out" / "plan.csv")
    for name in ("coverage", "nets", "cost"):
        np.testing.assert_allclose(table[name], changed.plan.table[name], rtol=1e-6, atol=0.005)
    assert (changed.given.iloc[[0, 2, 3, 5]] == 0).all() and changed.given.iloc[6] > 0


def adding(key, **rule):
    return {"add": key, "rule": rule}


@pytest.mark.parametrize(
    ("kind", "edits", "said"),
    [
        ("coverage", [setting("coverage", 0.99)], "99% mean coverage cannot be spent"),
        ("coverage", [setting("start", 1990)], "Give a first year from"),
        ("coverage", [setting("smoothing", [0, 1, 2])], "the two ends of a range"),
        ("coverage", [setting("min_coverage", 0.7)], "Raise it to"),
        ("coverage", [adding("floors")], "Give a coverage"),
        ("coverage", [adding("caps", coverage=0.5, years=[2099])], "is for 2099"),
        ("campaigns", [setting("budget.currency", "XOF")], "your own for Standard net"),
        ("campaigns", [setting("campaigns.previous", 2099)], "not before the plan"),
        ("campaigns", [adding("envelopes", at_least=2, at_most=1)], "least is above the most"),
        ("campaigns", [adding("funders", name="X", nets=1e12)], "whole campaigns in its zones"),
        ("campaigns", [adding("cycles", first=2099)], "No zone has a campaign"),
        ("campaigns", [adding("reserves", name="X")], "either the money in total"),
        ("mix", [setting("objective", "prevalence")], "SMC averts cases without"),
        ("mix", [setting("link", "expit")], "A mix takes the default"),
        ("mix", [setting("budget.money", None)], "need a budget in money"),
        ("mix", [setting("intervention.smc.effect", [0.2, 0.5, 0.6])], "95% interval"),
        ("mix", [setting("intervention.smc.ages", [5, 1])], "the younger first"),
        ("mix", [setting("intervention.smc.ages", [5])], "does not take that value"),
        ("mix", [setting("intervention.irs.in_season", True)], "Spraying acts on transmission"),
        ("mix", [on_map("package", ["nets", "irs"], province="Province 1")], "Nets, Spraying"),
        (
            "mix",
            [on_map("package", ["irs"], province="Province 1"), setting("interventions", ["nets"])],
            "A rule names Spraying",
        ),
    ],
)
def test_a_refusal_is_in_the_language_of_the_page(page_of, kind, edits, said):
    with pytest.raises(InputError) as caught:
        page_of(kind).after(*edits)
    english, french = (refusal(caught.value, language) for language in ("en", "fr"))
    assert said in english
    assert not re.search(r"`|--|\[|=|\w_\w|[a-z]\.[a-z]", english + " " + french)
    assert not re.search(r"\b(the|is|in|of|and|nets|with)\b", french, re.IGNORECASE)


@pytest.mark.parametrize(
    "edit",
    [
        {},
        setting("panel", "other.csv"),
        setting("seed", 3),
        setting("budget", 3),
        setting("locks", []),
        setting("budget.money.2026", 3),
        setting("budget.money", "much"),
        setting("horizon", 0),
        adding("budget", money=3),
        on_map("exclude"),
        on_map("exclude", zones="Nowhere"),
        on_map("burn", province="Province 1"),
    ],
)
def test_other_edits_are_refused(page_of, edit):
    with pytest.raises(InputError):
        page_of("campaigns").options_after(edit)
