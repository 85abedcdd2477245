"""What the user has said about the files, and the questions that only the user can settle."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.labels import kind_of, known
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.units import Unit, require_unit

STRUCTURE = ("zone_id", "year", "period", "metric", "value", "units")
_RESULT_COLUMNS = ("", "zone", "tests", "months_reported", "modelled", "ages", "design_effect")


class UndecidedError(InputError):
    """Only the user can tell what a file means.

    Giving the argument `option` of `prepare` one of the `choices` under `key` settles it.
    """

    def __init__(self, message: str, option: str, key: str, choices: Iterable[str]) -> None:
        super().__init__(message)
        self.option, self.key, self.choices = option, key, list(choices)


@dataclass(frozen=True)
class ReadingOptions:
    """The arguments of `prepare` that say how to read its tables.

    Attributes:
        columns: The user's label for a measure, or for one of the columns in `STRUCTURE`.
        units: The unit of a measure.
        keep: For a column, the value that a row must have.
        combine: Columns whose values are separate groups of a zone's people.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    keep: Mapping[str, str] = field(default_factory=dict)
    combine: Sequence[str] = ()


def reading_options(
    covariates: Sequence[str],
    columns: Mapping[str, str],
    units: Mapping[str, str],
    keep: Mapping[str, str],
    combine: Sequence[str],
) -> ReadingOptions:
    """The options, once every name in them is known to be one of ours or a covariate's."""
    measures = list(known()["measures"])
    taken = {loose_key(name) for name in (*STRUCTURE, *measures, *_RESULT_COLUMNS)}
    if clashes := [name for name in covariates if loose_key(name) in taken]:
        raise InputError(f"A covariate cannot be named {some(clashes)}. Choose another name.")
    columns = _by_our_name(columns, "--column", [*measures, *STRUCTURE, *covariates])
    declared = {
        name: require_unit(text, name, _kinds_of_unit(name))
        for name, text in _by_our_name(units, "--unit", measures).items()
    }
    return ReadingOptions(
        columns, declared, keep, [combine] if isinstance(combine, str) else combine
    )


def _by_our_name(given: Mapping[str, str], option: str, names: list[str]) -> dict[str, str]:
    spelt = {"tests": "tested", "nets": "coverage"}
    ours = {name if name in names else spelt.get(name, name): v for name, v in given.items()}
    if unknown := [name for name in ours if name not in names]:
        raise InputError(
            f"{option} names {some(unknown)}, which is not used. Use one of "
            f"{some(names, len(names))}."
        )
    return ours


def _kinds_of_unit(measure: str) -> tuple[str, ...]:
    return ("count", "density") if measure == "population" else (kind_of(measure),)


def flag(option: str, key: str, value: str | None = None) -> str:
    """A flag to type, as in --column "tested=RDT done". Text that a shell would run is left out."""
    parts = [key] if value is None else [key, value]
    safe = ["NAME" if re.search(r"""["`$!\\]|%.*%""", part) else part for part in parts]
    return f'{option} "{"=".join(safe)}"'
