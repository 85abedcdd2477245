"""The study's form: what the schema gives it, and how it behaves in Chromium."""

import pytest

from spatial_dtr.core.schema import options_of
from spatial_dtr.spatial.planning.study.schema import Study
from spatial_dtr.web.edits import EDITABLE, LISTS, edited
from spatial_dtr.web.form import form_of

MONEY, SHARE = {"unit": "money", "suffix": "USD"}, {"unit": "share", "suffix": "%"}
# What is typed, and what it is in English and in French. A word names a refusal.
TYPED = [
    ("1,5", MONEY, 1.5, 1.5),
    ("1.5", MONEY, 1.5, 1.5),
    ("0,125", MONEY, 0.125, 0.125),
    ("80 000 000", MONEY, 8e7, 8e7),
    ("80\u202f000\u00a0000 USD", MONEY, 8e7, 8e7),
    ("80,000,000", MONEY, 8e7, 8e7),
    ("80.000.000", MONEY, 8e7, 8e7),
    ("1,234.5", MONEY, 1234.5, 1234.5),
    ("1.234,5", MONEY, 1234.5, 1234.5),
    ("1,500", MONEY, 1500, 1.5),
    ("1.500", MONEY, 1.5, "ambiguous"),
    ("1,500 m", MONEY, "ambiguous", 1.5e6),
    ("80,5 millions", MONEY, 8.05e7, 8.05e7),
    ("1 billion", MONEY, 1e9, "notNumber"),
    ("8e7", MONEY, 8e7, 8e7),
    ("80 00 000", MONEY, "notNumber", "notNumber"),
    ("1,2,3", MONEY, "notNumber", "notNumber"),
    ("80 EUR", MONEY, "notNumber", "notNumber"),
    ("30%", MONEY, "notNumber", "notNumber"),
    ("-5", MONEY | {"bounds": {"ge": 0}}, "ge", "ge"),
    ("30%", SHARE, 0.3, 0.3),
    ("30", SHARE, 0.3, 0.3),
    ("7,5 %", SHARE, 0.075, 0.075),
    ("0.3", SHARE, "unsureShare", "unsureShare"),
    ("0,3%", SHARE, 0.003, 0.003),
    ("2,5", {"whole": True}, "notWhole", "notWhole"),
    ("\u22127,5 %", {"relative": True}, "-7.5%", "-7.5%"),
]
READ = """(cases) => cases.map(([text, field]) => {
  try { return Typed.read(text, field); } catch (error) { return error.word; }
})"""


def fields_in(form):
    parts = (part for group in form["groups"].values() for part in group)
    return [*form["budget"]["fields"], *(field for part in parts for field in part["fields"])]


@pytest.fixture
def options(mix_study):
    plain = {key: each for key, each in mix_study.items() if key not in ("panel", "zones", "fit")}
    return plain | {"objective": "equity", "budget": {"money": 5e6}}


def test_the_form_has_every_option_of_the_schema(small_mix, options):
    form = form_of(small_mix, options, "en")
    paths = [each["path"] for each in [*fields_in(form), *form["budget"]["kinds"]]]
    shown = {".".join(path[:size]) for path in paths for size in (1, 2)}
    wanted = {key for key, _ in options_of(Study) if key.partition(".")[0] in EDITABLE}
    assert [each["key"] for each in form["adders"]] == list(LISTS)
    # The scale has its slider, and a mix is budgeted in money.
    apart = {"budget.scale", "coverage", "budget.nets", "budget.nets_per_year"}
    assert wanted - shown - {*LISTS} == apart


def test_every_value_that_is_shown_can_be_sent_back(small_mix, options):
    before = fields_in(form_of(small_mix, options, "en"))
    for field in before:
        if field["kind"] != "fixed" and field["value"] not in (None, []):
            options = edited(options, {"set": field["path"], "value": field["value"]}, small_mix)
    after = fields_in(form_of(small_mix, options, "en"))
    assert [each["value"] for each in after] == [each["value"] for each in before]


def test_every_label_and_help_is_translated(small_mix, options):
    def texts(language):
        form = form_of(small_mix, options, language)
        added = [field for each in form["adders"] for field in [each, *each["fields"]]]
        return {each[key] for each in [*fields_in(form), *added] for key in ("label", "help")}

    assert texts("en") & texts("fr") <= {"Exclusion", "Interventions", "Source"}


def field(page, key):
    return page.locator(f"[data-key='{key}']")


def enter(page, key, text):
    field(page, key).locator("input").fill(text)
    page.keyboard.press("Enter")


def test_numbers_are_read_as_each_language_types_them(server, open_page, settled):
    for column, language, price in ((2, "en", "1.5"), (3, "fr", "1,5")):
        page = open_page(server, language)
        settled(page)
        assert page.evaluate(READ, [list(x[:2]) for x in TYPED]) == [x[column] for x in TYPED]
        page.click("#form-prices summary")
        enter(page, "net_types.pbo.price", "1,5")
        enter(page, "budget.money", f"{column} 000 000")
        settled(page)
        study = server.session.desk.shown.plan.study
        assert (study.budget.money, study.net_type("pbo").price) == (column * 1e6, 1.5)
        assert field(page, "net_types.pbo.price").locator("input").input_value() == price


def test_a_phone_and_a_keyboard_can_change_a_study(server, open_page, settled):
    page = open_page(server, "fr", width=390)
    settled(page)
    desk, keys = server.session.desk, page.keyboard
    page.focus("[data-scale='0.7']")
    keys.press("Enter")
    field(page, "interventions").locator("[value=vaccine]").focus()
    keys.press("Space")
    settled(page)
    assert page.evaluate("document.activeElement.value") == "vaccine"
    study = desk.shown.plan.study
    assert study.budget.scale == 0.7 and "vaccine" not in study.interventions

    field(page, "objective").locator("select").select_option("prevalence")
    problem = field(page, "objective").locator(".problem:not(:empty)")
    assert "sans réduire la prévalence" in problem.inner_text()
    assert field(page, "objective").locator("select").input_value() == "cases"

    zone, name = desk.shown.plan.table.nlargest(1, "cost").iloc[0], "<img src=x onerror=alert(1)>"
    page.press("#form-limits summary", "Enter")
    page.select_option("#rule-kind", "exclusions")
    page.select_option("#rule-place", "zones")
    page.fill("#rule-zone", zone["name"])
    keys.press("Enter")
    enter(page, "name", name)
    settled(page)
    assert name in page.inner_text("#form-rules .rules") and not page.locator("aside img").count()
    assert not problem.count()
    assert desk.shown.plan.table.groupby("zone_id")["cost"].sum()[zone["zone_id"]] == 0

    page.evaluate("document.querySelectorAll('aside details').forEach((x) => (x.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.press("#form-rules .rules button", "Enter")
    settled(page)
    assert desk.shown.plan.study.exclusions == []
