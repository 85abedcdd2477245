"""What a table says of its values beside their label: in other columns, its names and its title.

Words there never make a column a measure. They only stop one from being taken without a question.
"""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import some
from spatial_dtr.inputs.labels import description_of, is_header, known, meaning_of, sign_in
from spatial_dtr.inputs.lookup import find_column, source
from spatial_dtr.inputs.publishers.options import ReadingOptions, flag
from spatial_dtr.inputs.publishers.periods import Span, span_in, whole_year
from spatial_dtr.inputs.publishers.tabular.age_groups import is_under_five
from spatial_dtr.inputs.publishers.tabular.layouts import distinct_texts
from spatial_dtr.inputs.undecided import UndecidedError, unit_question
from spatial_dtr.inputs.units import NUMBER, PERCENT, PROPORTION, split_unit

_MOST_KINDS = 30  # a column with more values holds names, not kinds of thing
_EDGE_ROWS = 3  # where units and footnotes stand
_FEW_PEOPLE = 1000


def names_of(table: pd.DataFrame) -> list[str]:
    """The table's sheet, title and file, the most telling first."""
    return [*filter(None, [table.attrs.get("sheet"), table.attrs.get("title"), _stem(table)])]


def span_in_name(table: pd.DataFrame) -> Span | None:
    """The one year in the name of the table's sheet, or else of its file."""
    for name in (table.attrs.get("sheet") or "", _stem(table)):
        span, rest = span_in(name)
        if span is not None and span == whole_year(span.year) and span_in(rest)[0] is None:
            return span
    return None


def _stem(table: pd.DataFrame) -> str:
    return PurePath(source(table).partition("#")[0]).stem


def is_of_young(table: pd.DataFrame, label: str) -> bool:
    """Whether the label, or a name of its table, is a known label of prevalence under five."""
    names = [] if sign_in(label, ["2 ?(to)? ?10"]) else names_of(table)
    meanings = (meaning_of(split_unit(text)[0]) for text in (label, *names))
    return any(meaning and meaning.under_five for meaning in meanings)


def without_kept(table: pd.DataFrame, columns: Sequence[str], options: ReadingOptions) -> list[str]:
    """The `columns` whose value the user has not chosen, and so vouched for."""
    chosen = {find_column(table, name) for name in options.keep}
    return [name for name in columns if name not in chosen]


def _names_subject(text: str, role: str) -> bool:
    """Whether `text` names what `role` is about: nets, or malaria."""
    return bool(sign_in(text, known()["subjects"][role]))


def _ruled_out(text: str, role: str, settled: str, of_people: bool) -> str:
    """What `text` says that the values are of, if that is not `role` and is not `settled`."""
    for rule in known()["other_people" if of_people else "other_things"]:
        if role in rule["measures"] and sign_in(text, rule["words"]):
            excuses = [*rule.get("unless", ())] or known()["subjects"][role]
            if not sign_in(f"{settled} {text}", excuses):
                return rule["is"]
    return ""


def misnamed(table: pd.DataFrame, role: str, label: str, is_neutral: bool) -> str:
    """How a name of the table says that `label` is not `role`, or ""."""
    settled = label
    for name in names_of(table):
        meaning = meaning_of(split_unit(name)[0]) if is_neutral else None
        if meaning and meaning.measure == role:
            is_neutral = False
        elif meaning:
            return f"{name!r} says that it is {meaning.description}"
        if what := _ruled_out(name, role, settled, False) or _ruled_out(name, role, settled, True):
            return f"{name!r} says that it is about {what}"
        settled += f" {name}"
    return ""


def refuse_other_things(table: pd.DataFrame, columns: Sequence[str], role: str, label: str) -> None:
    """Refuse rows that one of the `columns` gives to another disease or intervention."""
    for column in columns if role in known()["subjects"] else ():
        values = distinct_texts(table, column)
        if not 0 < len(values) <= _MOST_KINDS:
            continue
        others = [text for text in values if _ruled_out(text, role, label, False)]
        ours = [text for text in values if text not in others and _names_subject(text, role)]
        is_kinds = is_header(column, "subject") and not _names_subject(label, role)
        if (is_kinds and ours != values) or (others and (ours or others == values)):
            raise other_rows(table, column, values, f"{role} is {description_of(role)}", ours)


def is_group(text: str) -> bool:
    """Whether `text` names some of the people, by sex or residence."""
    return is_header(text, "some_people") or bool(_ruled_out(text, "population", "", True))


def one_group(table: pd.DataFrame, column: str, role: str) -> list[str]:
    """The column's one value, if that is only some of the people, such as pregnant women."""
    if len(values := distinct_texts(table.head(1000), column)) != 1:
        return []
    is_young = role != "prevalence" and not values[0].isdecimal() and is_under_five(values[0])
    is_coded = is_header(column, "group") and is_header(values[0], "some_people")
    is_some = is_young or is_coded or _ruled_out(values[0], role, "", True)
    return values if is_some and distinct_texts(table, column) == values else []


def other_rows(
    table: pd.DataFrame, column: str, values: list[str], meant: str, ours: Sequence[str] = ()
) -> UndecidedError:
    """The refusal of rows whose `values` in `column` may not be what is `meant`, as `ours` are."""
    chosen = flag("--keep", column, (ours or values)[0] if len(ours or values) == 1 else "VALUE")
    remedy = f"Give a file of that. Only if some rows are that, add {chosen}"
    if len(ours) == 1:
        remedy = f"Choose its rows with {chosen}"
    return UndecidedError(
        f"{source(table)} has values for {some(values, 12)} in {column!r}, but {meant}. {remedy}.",
        "keep",
        column,
        list(ours or values),
        file=source(table),
    )


def refuse_doubtful_unit(
    table: pd.DataFrame, column: pd.DataFrame, measure: str, unit: Sequence[str], values: np.ndarray
) -> None:
    """Refuse a `column` of `values` read in an undeclared `unit`, if the `table` doubts it."""
    (label,) = column.columns
    title, values = table.attrs.get("title") or "", values[~np.isnan(values)]
    if list(unit) == [PROPORTION.name] and split_unit(title)[1] == PERCENT and values.any():
        reason, units = f"its title is {title!r}", [PERCENT.name, PROPORTION.name]
    elif list(unit) == [NUMBER.name] and measure == "population" and len(values):
        reason, units = _larger_unit(table, values), ["thousands", "millions", NUMBER.name]
    else:
        return
    if reason:
        flags = " or ".join(f"--unit {measure}={each}" for each in units)
        raise unit_question(column, label, measure, units)(
            f"{source(table)}: {label} has no unit, and {reason}. Say what its highest value, "
            f"{values.max():g}, is in, with {flags}."
        )


def _larger_unit(table: pd.DataFrame, people: np.ndarray) -> str:
    """Why numbers of `people` may be in thousands or millions, or ""."""
    edges = [*table.head(_EDGE_ROWS).to_numpy().ravel(), *table.tail(_EDGE_ROWS).to_numpy().ravel()]
    for text in (*names_of(table), *(cell for cell in edges if isinstance(cell, str))):
        if sign_in(text, known()["scales"]["words"]):
            return f"the table says {text!r}"
    if people.max() < _FEW_PEOPLE and np.mean(people % 1 > 0) > 0.5:
        return "it is small and has decimals"
    return ""
