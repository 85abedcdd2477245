"""Turning the readers' refusals and assumptions into questions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from spatial_dtr.core.paths import split_sheet
from spatial_dtr.inputs.publishers.findings import Finding
from spatial_dtr.inputs.publishers.places.aliases import UnmatchedNamesError
from spatial_dtr.inputs.publishers.tabular.layouts import distinct_texts, find_layout
from spatial_dtr.inputs.publishers.tabular.measures import numeric_labels
from spatial_dtr.inputs.tables import read_table
from spatial_dtr.inputs.undecided import EXAMPLES, UndecidedError
from spatial_dtr.web.intake.names import group_of
from spatial_dtr.web.intake.questions import Question, Unmatched
from spatial_dtr.web.intake.uploads import State

MOST_NAMES = 100  # on one screen
# The assumptions about a file's prevalence that the page asks about, in place of making them.
_ASSUMED = {
    "not_modelled": ("modelled", ("measured", "modelled")),
    "model_ages": ("ages", ("under-five", "2-10")),
}


def about_file(error: UndecidedError, state: State) -> Question | None:
    """The question that settles `error`, or None if it needs another file."""
    group = group_of(split_sheet(error.file)[0].name)
    if group not in state.groups:
        return None
    examples = {error.column: error.examples}
    question = Question(
        error.option, group, error.key, error.choices, error.column, examples, error.combinable
    )
    if error.option == "columns":
        question = _with_columns(question, error.file)
    return question if question.choices else None


def _with_columns(question: Question, file: str) -> Question:
    """Each choice with some of its values. A lone count opens the whole question of prevalence."""
    table = read_table(file)
    if question.key in ("tested", "positive") and not question.choices:
        labels = numeric_labels(table, find_layout(table, {}).blocks)
        question = replace(question, key="prevalence", choices=list(labels))
    top = table.head(1000)
    examples = {x: distinct_texts(top, x)[:EXAMPLES] for x in question.choices if x in top.columns}
    return replace(question, examples=examples)


def about_names(error: UnmatchedNamesError) -> Question:
    """A row for each of the first unmatched names."""
    asked = error.aliases[error.aliases["found_in"] != ""]
    lists: list[dict[str, str]] = []
    names = []
    for name, rows in list(asked.groupby("from", sort=False))[:MOST_NAMES]:
        file, _, line = rows["found_in"].iloc[0].rpartition(", ")
        if (places := error.places[name]) not in lists:
            lists.append(places)
        suggested = list(filter(None, rows["to"]))
        names.append(Unmatched(name, file, line.split()[-1], suggested, lists.index(places)))
    return Question("aliases", names=names, places=lists)


def about_assumptions(findings: Sequence[Finding], state: State) -> Iterator[Question]:
    """Questions in place of what `prepare` would assume, and would only mention."""
    items = {each.kind: each.items for each in findings}
    for kind, (option, choices) in _ASSUMED.items():
        for file in (each for each in items.get(kind, ()) if each not in items.get("atlas", ())):
            group = group_of(file.partition("#")[0])  # only a sheet's name follows a #
            yield Question(option, group, choices=choices)
    if "outliers_flag" in items and all(each.option != "outliers" for each in state.answers):
        yield Question("outliers", choices=("flag", "replace"))
