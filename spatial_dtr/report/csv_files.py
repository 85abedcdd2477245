"""CSV files that Excel opens with their accents, and without running any cell."""

import pandas as pd
from pandas.api.types import is_numeric_dtype

from spatial_dtr.storage import PathLike, result_file

# A signed number is no formula, and an id such as -7 must stay as it is.
_FORMULA = r"\s*(?:[=@]|[+-](?!\d+(?:\.\d+)?$))"


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write the columns of `table`, and its index if that is named, with every digit kept.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    table = table.reset_index(drop=not any(table.index.names))
    safe = table.apply(lambda column: column if is_numeric_dtype(column) else _as_text(column))
    safe.columns = pd.Index(_as_text(pd.Series(table.columns)))
    with result_file(path) as staged:
        safe.to_csv(staged, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype("string")
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)
