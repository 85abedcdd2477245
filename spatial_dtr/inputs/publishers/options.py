"""What the user has said about the files, and the flags that say it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from spatial_dtr.core.choices import require_choice
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.paths import split_sheet
from spatial_dtr.core.schema import require_keys
from spatial_dtr.core.storage import PathLike
from spatial_dtr.inputs.labels import kind_of, known
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.units import Unit, require_unit

Ages = Literal["2-10", "under-five"]

STRUCTURE = ("zone_id", "year", "period", "metric", "value", "units")
_RESULT_COLUMNS = ("", "zone", "tests", "months_reported", "modelled", "ages", "design_effect")


@dataclass(frozen=True)
class ReadingOptions:
    """The arguments of `prepare` that say how to read its tables.

    Attributes:
        columns: The user's label for a measure, or for one of the columns in `STRUCTURE`.
        units: The unit of a measure.
        keep: For a column, the value that a row must have.
        combine: Columns whose values are separate groups of a zone's people.
        modelled: Whether prevalence is a model's map, and `ages` whose it is, if the user said.
        by_file: The options in place of these for some files, by their names.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    keep: Mapping[str, str] = field(default_factory=dict)
    combine: Sequence[str] = ()
    modelled: bool | None = None
    ages: Ages | None = None
    by_file: Mapping[str, "ReadingOptions"] = field(default_factory=dict)

    def of(self, file: PathLike) -> "ReadingOptions":
        """Those that hold for a file, or for one of its sheets."""
        return self.by_file.get(split_sheet(file)[0].name, self) if self.by_file else self

    def with_files(
        self, covariates: Sequence[str], by_file: Mapping[str, Mapping[str, Any]]
    ) -> "ReadingOptions":
        """These options, to which each of the files adds its own."""
        files = {}
        for name, given in by_file.items():
            require_keys(given, ["columns", "units", "keep", "combine", "modelled", "ages"])
            own = reading_options(covariates, **given)
            files[name] = ReadingOptions(
                {**self.columns, **own.columns},
                {**self.units, **own.units},
                {**self.keep, **own.keep},
                [*self.combine, *own.combine],
                self.modelled if own.modelled is None else own.modelled,
                own.ages or self.ages,
            )
        return replace(self, by_file=files)


def reading_options(
    covariates: Sequence[str],
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    keep: Mapping[str, str] | None = None,
    combine: Sequence[str] = (),
    modelled: bool | None = None,
    ages: Ages | None = None,
) -> ReadingOptions:
    """The options, once every name in them is known to be one of ours or a covariate's."""
    require_choice("ages", ages or "2-10", Ages)
    measures = list(known()["measures"])
    taken = {loose_key(name) for name in (*STRUCTURE, *measures, *_RESULT_COLUMNS)}
    if clashes := [name for name in covariates if loose_key(name) in taken]:
        raise InputError(f"A covariate cannot be named {some(clashes)}. Choose another name.")
    columns = _by_our_name(columns or {}, "--column", [*measures, *STRUCTURE, *covariates])
    declared = {
        name: require_unit(text, name, _kinds_of_unit(name))
        for name, text in _by_our_name(units or {}, "--unit", measures).items()
    }
    combine = [combine] if isinstance(combine, str) else combine
    return ReadingOptions(columns, declared, keep or {}, combine, modelled, ages)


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
