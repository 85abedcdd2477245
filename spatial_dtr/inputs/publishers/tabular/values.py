"""A measure's cells as numbers: shares as proportions, and counts as numbers of people."""

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs import columns as convert
from spatial_dtr.inputs.labels import is_header, kind_of
from spatial_dtr.inputs.lookup import refuse, short_source, source
from spatial_dtr.inputs.numerals import NO_DATA_CODES, parse_column
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.undecided import unit_question
from spatial_dtr.inputs.units import NUMBER, PERCENT, PROPORTION, Unit, split_unit, unit_of

_EXCESS = {"use_rate": convert.USE_RATE_EXCESS, "reporting_rate": convert.REGISTER_EXCESS}


def read_values(
    column: pd.DataFrame,
    cells: pd.DataFrame,
    measure: str,
    flagged: Unit | None,
    settled: Unit | None,
    log: Log,
) -> tuple[np.ndarray, list[str]]:
    """The values [cells] of one label, and the names of the units in which they were written.

    `column` holds the cells' text under that label. `cells` has each one's `zone`, `year` and the
    text of its `units`. A unit that the user `flagged` wins over that, and that over the label's.
    Last comes the one that the file's other columns have `settled`.
    """
    label, values, names = column.columns[0], np.full(len(column), np.nan), []
    no_data = np.isin(parse_column(column, label, kind_of(measure) == "count")[0], NO_DATA_CODES)
    if no_data.any():
        log.add("no_data_code", short_source(column), label)
    codes, distinct = pd.factorize(cells["units"])
    for code, text in enumerate(distinct):
        rows = (codes == code) & ~no_data
        unit = flagged or _declared(column, text, measure) or settled
        values[rows], unit = _converted(column[rows], cells[rows], measure, unit, log)
        names += [unit.name] if unit else []
        if unit and not flagged:
            _check_low(column[rows], values[rows], measure, unit, log)
    return values, list(dict.fromkeys(names))


def _declared(column: pd.DataFrame, text: str, measure: str) -> Unit | None:
    """The unit that a row's `text` declares, or else the label. A covariate needs none."""
    label, kind = column.columns[0], kind_of(measure)
    if not kind:
        return None
    if not text or is_header(text, "no_unit"):
        return split_unit(label)[1]
    if unit := unit_of(text):
        return unit
    usual = ["percent", "proportion"] if kind == "share" else ["number", "thousands"]
    raise unit_question(column, label, measure, usual)(
        f"{source(column)}: {label} is in {text!r}, which is not a known unit of {measure}. Only "
        f"if that means one of them, add --unit {measure}={f' or --unit {measure}='.join(usual)}."
    )


def _converted(
    column: pd.DataFrame, cells: pd.DataFrame, measure: str, unit: Unit | None, log: Log
) -> tuple[np.ndarray, Unit | None]:
    """The values, and the unit in which they were written."""
    label, kind = column.columns[0], kind_of(measure)
    if not kind:
        return convert.numbers(column, label), None
    if unit and unit.kind != kind:
        raise InputError(
            f"{source(column)}: {label} is in {unit.name.replace('-', ' ')}, which is no unit of "
            f"{measure}. Give a column that holds a {kind} of people."
        )
    if kind == "count":
        return convert.counts(column, label, unit or NUMBER), unit or NUMBER
    notes: list[str] = []
    groups = cells["zone"].to_numpy(), cells["year"].to_numpy()
    excess = _EXCESS.get(measure, 0)
    batches = groups[1] if cells["is_survey"].any() else None  # one survey has one unit
    values = convert.proportions(column, label, notes, groups, excess, batches, unit, measure)
    log.quote(notes)
    written = parse_column(column, label, whole=False)[0]
    return values, unit or (PERCENT if (written > 2 * values).any() else PROPORTION)


def _check_low(
    column: pd.DataFrame, values: np.ndarray, measure: str, unit: Unit, log: Log
) -> None:
    """Declared percentages that are all 1 or less may be proportions under a wrong header."""
    label = column.columns[0]
    if unit != PERCENT or not 0 < np.max(values, initial=0) <= PERCENT.factor:
        return
    if measure.startswith("prevalence"):
        log.add("all_low", short_source(column), label)
        return
    problem = (
        f", and is declared as percent, but no value is above 1. Add --unit {measure}=proportion "
        f"if 0.5 means a half, or --unit {measure}=percent if it means 0.5%."
    )
    bare = (values > 0) & ~parse_column(column, label, whole=False)[1]
    refuse(column, label, bare, problem, unit_question(column, label, measure))
