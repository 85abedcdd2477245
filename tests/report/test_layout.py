"""Every kind of report, on a phone and on paper."""

import shutil
import subprocess

import pytest

import spatial_dtr

CUT_OFF = """() => all("table").filter((table) => {
  const edge = Math.min(table.parentElement.getBoundingClientRect().right, innerWidth) + 1;
  return [table, ...all("th, td", table)].some((cell) =>
    cell.getBoundingClientRect().right > edge || cell.scrollWidth > cell.clientWidth + 1);
}).map((table) => table.id || table.textContent.slice(0, 60))"""
# Puts a word at the start of each heading, and one at the start of what it heads.
MARK = """() => all("main :is(h2, h3, h4):not(#all-zones *)").filter(
  (heading) => heading.checkVisibility()
).map((heading, n) => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  texts.currentNode = heading;
  const isHeaded = ({ data, parentElement: parent }) =>
    data.trim() && parent.checkVisibility() && !parent.closest("h2, h3, h4, thead, .years");
  while (!isHeaded(texts.nextNode()));
  heading.prepend(`[h${n}] `);
  texts.currentNode.before(`[t${n}] `);
}).length"""


@pytest.fixture(scope="module", params=["plan", "mix", "scenarios", "backtest", "recall", "rule"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "mix":  # in French, whose words are longer
        spatial_dtr.write_plan(request.getfixturevalue("small_mix"), folder, language="fr")
    elif request.param == "rule":
        spatial_dtr.write_rule(request.getfixturevalue("small_rule"), folder)
    else:
        folder = request.getfixturevalue(f"{request.param}_folder")
    return folder / "report.html"


def test_no_table_is_cut_off_on_a_phone(visit, report):
    page = visit(report, 390)
    page.evaluate("document.querySelector('tr[data-zone]')?.click()")
    assert page.locator("table").count() > 0
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_no_table_is_cut_off_on_paper(visit, report):
    page = visit(report, 680)  # A4, less its margins
    page.emulate_media(media="print")
    assert page.evaluate(CUT_OFF) == []


def test_a_stacked_table_repeats_its_headings_until_there_is_room(visit, plan_folder):
    page = visit(plan_folder / "report.html", 390)
    page.press("#year", "End")
    labels = page.locator("#zones tbody tr").first.locator("td + td")
    shown = labels.evaluate_all("all => all.map((td) => getComputedStyle(td, '::before').content)")
    assert shown == [f'"{text}"' for text in page.locator("#zones th + th").all_text_contents()]
    page.set_viewport_size({"width": 1366, "height": 768})
    page.locator("#zones:not(.stacked)").wait_for()


def printed(page, paper):
    """The text of each sheet."""
    if not shutil.which("pdftotext"):
        pytest.skip("there is no pdftotext on PATH")
    text = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=page.pdf(format=paper))
    return text.decode().split("\f")[:-1]


def test_no_heading_is_parted_from_what_it_heads(visit, report):
    page = visit(report)
    page.emulate_media(media="print")
    headings = page.evaluate(MARK)
    assert headings >= 2
    for paper in ("A4", "Letter"):
        sheets = printed(page, paper)
        for n in range(headings):
            [sheet] = [each for each in sheets if f"[h{n}]" in each]
            assert f"[t{n}]" in sheet, (paper, sheet[sheet.index(f"[h{n}]") :])


def test_every_sheet_of_zones_has_the_tables_headings(visit, plan_folder):
    sheets = printed(visit(plan_folder / "report.html"), "A5")
    [first] = [n for n, sheet in enumerate(sheets) if "All zones" in sheet]
    assert len(sheets[first:]) >= 2
    assert all("Population" in sheet and "%" in sheet for sheet in sheets[first:])
