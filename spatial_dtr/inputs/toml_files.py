"""Read TOML, within limits of size and depth that are far above any study's."""

import re
import tomllib
from pathlib import Path
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import require_size
from spatial_dtr.inputs.tables import read_text

MAX_BYTES = 2_000_000
MAX_DEPTH = 30

_TOO_DEEP = f"Its lists or tables are nested more than {MAX_DEPTH} deep. Check its brackets."
# The parser's time grows with the square of the parts of a key such as a.b.c, so look first.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(f"(?:{_KEY_PART}){{{MAX_DEPTH}}}")


def read_toml(path: Path) -> dict[str, Any]:
    """The keys of a TOML file, in any encoding that a table may have."""
    require_size(path, MAX_BYTES, "a TOML file")
    text = read_text(path)
    try:
        if _DEEP_KEY.search(text):
            raise ValueError(_TOO_DEEP)
        keys = tomllib.loads(text)
        _check(keys, depth=0)
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return keys


def _check(value: Any, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, int) and value.bit_length() > 64:
        raise ValueError("It has a whole number of 20 digits or more. Check its numbers.")
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _check(each, depth + 1)
