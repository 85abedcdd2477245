"""The command that tidies publishers' files."""

import re
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer.core import TyperCommand

import spatial_dtr
from spatial_dtr.cli import flags, terminal
from spatial_dtr.cli.flags import DATA, flag
from spatial_dtr.core.errors import InputError
from spatial_dtr.report.destinations import check_folder

ZONES, READING = "Zones", "Reading the tables and rasters"
_MANY = ("--prevalence", "--cases", "--nets", "--population", "--covariate")


class ManyFiles(TyperCommand):
    """Lets one flag take several files, as a shell's expansion of `*.tif` gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in _MANY and spread[-1] != option:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread)


def _files(description: str) -> Any:
    return flag(DATA, f"{description} Files, a folder or a pattern.", metavar="FILE...")


def _column(description: str, name: str) -> Any:
    return flag(ZONES, f"{description} Default: by convention.", name, metavar="COLUMN")


def prepare(
    zones: Annotated[Path, flag(DATA, "Boundaries, or a table of names.", metavar="FILE")],
    out: flags.Out,
    prevalence: Annotated[list[Path] | None, _files("Surveys or maps of prevalence.")] = None,
    cases: Annotated[list[Path] | None, _files("Health facilities' cases and tests.")] = None,
    nets: Annotated[list[Path] | None, _files("The share of people who use a net.")] = None,
    population: Annotated[list[Path] | None, _files("Numbers of people.")] = None,
    covariate: Annotated[
        list[str] | None, flag(DATA, "A further measure. Repeatable.", metavar="NAME=FILE")
    ] = None,
    aliases: Annotated[
        Path | None, flag(DATA, "Confirmed spellings, in columns from and to.", metavar="FILE")
    ] = None,
    layer: Annotated[
        str | None,
        flag(
            ZONES,
            "The layer of the zones file. Default: the one that the tables name.",
            metavar="NAME",
        ),
    ] = None,
    id_column: Annotated[str | None, _column("The zones' ids.", "--id")] = None,
    name_column: Annotated[str | None, _column("The zones' names.", "--name")] = None,
    parent_column: Annotated[str | None, _column("Each zone's province.", "--parent")] = None,
    parents: Annotated[
        Path | None, flag(ZONES, "The provinces' boundaries, in place of --parent.", metavar="FILE")
    ] = None,
    columns: Annotated[list[str] | None, flags.renaming("prevalence=pfpr")] = None,
    units: Annotated[
        list[str] | None,
        flag(
            READING,
            "A measure's unit, as in prevalence=percent. Repeatable.",
            "--unit",
            metavar="MEASURE=UNIT",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        flag(READING, "Use only these rows, as in ISO=GHA. Repeatable.", metavar="COLUMN=VALUE"),
    ] = None,
    combine: Annotated[
        list[str] | None,
        flag(READING, "A column whose values make up a zone. Repeatable.", metavar="COLUMN"),
    ] = None,
    years: Annotated[
        str | None,
        flag(
            READING,
            "The years to keep. Default: all with a measure of malaria.",
            metavar="FIRST-LAST",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        flag(
            READING,
            "How a raster's pixels are weighted. Default: by population rasters, if given.",
            metavar="population|area",
        ),
    ] = None,
    modelled: Annotated[
        bool | None,
        flag(
            READING,
            "Whether prevalence is a model's map. Default: if it is the Malaria Atlas Project's.",
            "--modelled/--no-modelled",
            metavar="",
        ),
    ] = None,
    ages: Annotated[
        str | None,
        flag(
            READING,
            "The ages that prevalence is for. Default: by its label, or 2-10.",
            metavar="2-10|under-five",
        ),
    ] = None,
    outliers: Annotated[
        str | None,
        flag(
            READING,
            "What to do with outliers among the cases. Default: flag.",
            metavar="flag|replace",
        ),
    ] = None,
) -> None:
    """Turn boundaries, exports and rasters into zones.gpkg, panel.csv and surveys.csv."""
    from spatial_dtr.inputs.publishers.sources import files_in
    from spatial_dtr.report.prepare import folder as prepare_page

    covariates = _covariates(covariate or [])
    tables = chain(*filter(None, (prevalence, cases, nets, population)), *covariates.values())
    files = [file for each in tables for file in files_in(each)]
    check_folder(out, "prepare", [*filter(None, (zones, parents, aliases)), *files])
    options = flags.given(
        prevalence=prevalence or None,
        cases=cases or None,
        nets=nets or None,
        population=population or None,
        covariates=covariates,
        aliases=aliases,
        layer=layer,
        id_column=id_column,
        name_column=name_column,
        parent_column=parent_column,
        parents=parents,
        columns=flags.mapping(columns),
        units=dict(flags.pair(each, "--unit", "prevalence=percent") for each in units or ()),
        combine=combine,
        keep=dict(flags.pair(each, "--keep", "ISO=GHA") for each in keep or ()),
        years=_years(years) if years else None,
        weights=weights,
        modelled=modelled,
        ages=ages,
        outliers=outliers,
    )
    try:
        with terminal.progress_bars() as progress:
            result = spatial_dtr.prepare(zones, **options, progress=progress)
    except spatial_dtr.UnmatchedNamesError as error:
        path = prepare_page.write_suggestions(error.aliases, out)
        raise InputError(
            f"{error.problem} Suggestions are in {path}. Check that each `to` is the right zone's "
            "name or id, or write (leave out). Give a region of several zones a row for each. "
            f'Then run again with --aliases "{path}".'
        ) from error
    spatial_dtr.write_prepared(result, out)
    print(prepare_page.brief(result, out))


def _covariates(given: list[str]) -> dict[str, list[Path]]:
    """A file without NAME= belongs to the name before it."""
    files: dict[str, list[Path]] = {}
    name = ""
    for text in given:
        if "=" in text or not name:
            name, text = flags.pair(text, "--covariate", "temperature=temperature.tif")
        files.setdefault(name, []).append(Path(text).expanduser())
    return files


def _years(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{4})[-,:](\d{4})", text)):
        raise InputError(f"--years is {text!r}. Write it as in 2010-2020.")
    return int(found[1]), int(found[2])
