"""The cells of a table that hold its measures, and what sets their rows apart."""

import numpy as np
import pandas as pd

from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.labels import kind_of
from spatial_dtr.inputs.numerals import MISSING
from spatial_dtr.inputs.publishers.periods import NO_YEAR, Span, whole_year
from spatial_dtr.inputs.publishers.places.zone_matcher import Matches
from spatial_dtr.inputs.publishers.tabular.breakdowns import (
    codes_of,
    joined_texts,
)
from spatial_dtr.inputs.publishers.tabular.layouts import ValueBlock
from spatial_dtr.inputs.publishers.tabular.sheets import MeasureTable

SPAN = list(Span._fields)


def filled_cells(table: pd.DataFrame, given: MeasureTable, wanted: np.ndarray) -> pd.DataFrame:
    """The wanted cells that are not empty, each with its `row` (a position), text and period."""
    metric = given.layout.metric
    codes, metrics = pd.factorize(texts(table, metric)) if metric else (np.array(0), [None])
    position = {name: code for code, name in enumerate(metrics)}
    filled: dict[str, np.ndarray] = {}

    def cells_of(block: ValueBlock) -> pd.DataFrame:
        if block.column not in filled:
            filled[block.column] = wanted & _is_filled(table, block.column)
        own = True if block.metric is None else codes == position.get(block.metric, -1)
        rows = np.flatnonzero(filled[block.column] & own)
        cells = pd.DataFrame({"row": rows, "text": table[block.column].iloc[rows].to_numpy()})
        return cells.assign(**(block.span or whole_year(NO_YEAR))._asdict())

    keys = [(m, x, b) for m, labels in given.measures.items() for x in labels for b in labels[x]]
    parts = [cells_of(block) for *_, block in keys]
    source_of = np.repeat(np.arange(len(keys)), [len(part) for part in parts])
    measures, labels, _ = zip(*keys, strict=True)
    return pd.concat(parts, ignore_index=True).assign(
        measure=pd.Categorical(measures)[source_of], label=pd.Categorical(labels)[source_of]
    )


def _is_filled(table: pd.DataFrame, column: str) -> np.ndarray:
    codes, distinct = pd.factorize(texts(table, column))
    return np.array([text.casefold() not in MISSING for text in distinct], bool)[codes]


def row_keys(
    cells: pd.DataFrame, table: pd.DataFrame, given: MeasureTable, matches: Matches
) -> pd.DataFrame:
    """What `find_breakdown` takes, from the first of the `cells` in each row of the `table`."""
    layout, place = given.layout, matches.place[cells["row"]]
    when = [cells[name] for name in SPAN] if layout.year or layout.periods else []
    what = [table[name] for name in (layout.metric, "survey" * given.names_surveys) if name]
    slot = codes_of([cells["zone"], *when, *what])
    # Names that an alias has merged are parts of their zone, in a zone where two meet.
    name = pd.factorize(matches.places["name"].map(str.casefold))[0][place]
    pairs = pd.DataFrame({"zone": cells["zone"].to_numpy(), "slot": slot, "name": name})
    pairs = pairs.drop_duplicates()
    merged = cells["zone"].isin(pairs["zone"][pairs.duplicated("slot")])
    is_counted = any(kind_of(measure) == "count" for measure in given.main_measures)
    return pd.DataFrame(
        {
            "zone": cells["zone"].to_numpy(),
            "slot": slot,
            "name": np.where(merged, matches.places["name"].to_numpy()[place], ""),
            "content": np.arange(len(cells)) if is_counted else codes_of([cells["text"]]),
        }
    )


def with_summands(part: pd.Categorical, cells: pd.DataFrame, given: MeasureTable) -> pd.Categorical:
    """Each cell's part, with its label where the user added several up."""
    summed = [measure for measure, labels in given.measures.items() if len(labels) > 1]
    if not summed:
        return part
    label = cells["label"].astype(object).where(cells["measure"].isin(summed), "")
    return joined_texts([label, part], len(part))
