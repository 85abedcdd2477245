"""The options that commands share, and how their text is read."""

from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import Language

DATA, LIMITS, MODEL, SEARCH = "Data", "Limits", "Model", "Policy search"


def flag(panel: str, description: str, *names: str, metavar: str | None = None) -> Any:
    return Option(
        *names, help=description, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def renaming(example: str) -> Any:
    description = f"Your name for a column, as in {example}. Repeatable."
    return flag(DATA, description, "--column", metavar="OURS=YOURS")


def switch(panel: str, description: str, name: str) -> Any:
    """A flag that takes no value."""
    return flag(panel, description, name, metavar="")


Out = Annotated[Path, Option(help="The folder for the results.", metavar="DIR")]
Seed = Annotated[int, Option(help="Fixes every random number.")]
ReportLanguage = Annotated[
    Language | None,
    Option(help="The language of the reports and workbooks. Default: en.", show_default=False),
]
Layer = Annotated[str | None, flag(DATA, "The layer of the zones file.", metavar="NAME")]
IdColumn = Annotated[
    str | None,
    flag(DATA, "The zones' column of ids. By default it is found.", "--id", metavar="COLUMN"),
]
Synthetic = Annotated[bool, switch(DATA, "Label the results as synthetic.", "--synthetic")]


def names(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return (
        [] if text.lower() == "none" else [name.strip() for name in text.split(",") if name.strip()]
    )


def numbers(
    text: str | None, option: str, counts: Container[int], example: str
) -> tuple[float, ...] | None:
    if text is None:
        return None
    problem = InputError(f"{option} is {text!r}. Write it as in {example}.")
    try:
        values = tuple(map(float, text.split(",")))
    except ValueError:
        raise problem from None
    if len(values) not in counts:
        raise problem
    return values


def pair(text: str, option: str, example: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise InputError(f"{option} is {text!r}. Write it as in {example}.")
    return name, value


def mapping(pairs: list[str] | None) -> dict[str, str]:
    return dict(pair(text, "--column", "OURS=YOURS") for text in pairs or ())


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that every default lives in the Python API alone."""
    return {name: value for name, value in options.items() if value is not None}
