"""The command of treatment rules."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import spatial_dtr
from spatial_dtr.cli import flags
from spatial_dtr.cli.flags import DATA, LIMITS, MODEL, flag
from spatial_dtr.cli.jobs import Job
from spatial_dtr.core.errors import InputError
from spatial_dtr.report.destinations import check_folder

CLEANING, SCANS, TIMES = "Cleaning", "Scans", "A censored time as the outcome"
Text = str | None


def rule(
    table: Annotated[Path, Argument(metavar="TABLE", help="One row for each person.")],
    treatment: Annotated[str, flag(DATA, "The arm that each received.", metavar="COLUMN")],
    outcome: Annotated[
        str, flag(DATA, "A number, a time, or one of two labels.", metavar="COLUMN")
    ],
    out: flags.Out,
    covariates: Annotated[
        Text, flag(DATA, "Needed. The columns that were known before treatment.", metavar="A,B|all")
    ] = None,
    exclude: Annotated[
        Text, flag(DATA, "Columns to leave out of the covariates.", metavar="A,B")
    ] = None,
    categorical: Annotated[
        Text, flag(DATA, "Columns whose numbers are codes.", metavar="A,B")
    ] = None,
    id_column: Annotated[
        Text,
        flag(DATA, "The column of people's ids. By default it is found.", "--id", metavar="COLUMN"),
    ] = None,
    minimise: Annotated[
        bool, flags.switch(DATA, "Lower outcomes are better.", "--minimise")
    ] = False,
    event: Annotated[
        Text, flag(DATA, "The outcome that counts as 1, or the event's status.", metavar="LABEL")
    ] = None,
    status: Annotated[
        Text, flag(TIMES, "Says who had the event, and who was censored.", metavar="COLUMN|none")
    ] = None,
    horizon: Annotated[
        float | None,
        flag(
            TIMES,
            "Time counts up to this. By default, as far as follow-up supports.",
            metavar="TIME",
        ),
    ] = None,
    propensity: Annotated[
        Text, flag(DATA, "A trial's known chance of treatment.", metavar="NUMBER|COLUMN")
    ] = None,
    synthetic: flags.Synthetic = False,
    max_treated: Annotated[
        float | None, flag(LIMITS, "The most who may be treated, as in 0.3.", metavar="SHARE")
    ] = None,
    control: Annotated[Text, flag(LIMITS, "The arm that is no treatment.", metavar="LABEL")] = None,
    network: Annotated[
        Text, flag(MODEL, "The kind of network. Default: mlp.", metavar="mlp|dkl")
    ] = None,
    method: Annotated[
        Text, flag(MODEL, "The way to learn. Default: ddrowl.", metavar="ddrowl|rwl|owl")
    ] = None,
    repeats: Annotated[
        int | None, flag(MODEL, "How often to cross-validate the value. Default: 1.")
    ] = None,
    missing_codes: Annotated[
        list[str] | None,
        flag(
            CLEANING, "Values for unknown, as in -4,9999 or age=999. Repeatable.", metavar="CODES"
        ),
    ] = None,
    ranges: Annotated[
        list[str] | None,
        flag(
            CLEANING, "Values outside are unknown. Repeatable.", "--range", metavar="NAME=LOW,HIGH"
        ),
    ] = None,
    max_outcome_correlation: Annotated[
        float | None, flag(CLEANING, "Leave out covariates that pass this, as in 0.5.")
    ] = None,
    max_pair_correlation: Annotated[
        float | None, flag(CLEANING, "Keep one of two that pass this, as in 0.8.")
    ] = None,
    images: Annotated[
        Text, flag(SCANS, "Paths of DICOM folders or zips, from the table.", metavar="COLUMN")
    ] = None,
    weights: Annotated[Text, flag(SCANS, "ResNet34's weights.", metavar="MODEL|FILE")] = None,
    series: Annotated[Text, flag(SCANS, "Text in the series' description.")] = None,
    middle: Annotated[int | None, flag(SCANS, "Middle slices to use. Default: 150.")] = None,
    every: Annotated[int | None, flag(SCANS, "The step between those slices. Default: 5.")] = None,
    seed: flags.Seed = 0,
) -> None:
    """Learn who should get which treatment."""
    job = Job("rule", out, [table])
    scans = flags.given(weights=weights, series=series, middle=middle, every=every)
    options = flags.given(
        treatment=treatment,
        outcome=outcome,
        covariates="all" if str(covariates).lower() == "all" else flags.names(covariates),
        exclude=flags.names(exclude),
        categorical=flags.names(categorical),
        id_column=id_column,
        minimise=minimise,
        event=event,
        status=status,
        horizon=horizon,
        propensity=_propensity(propensity),
        synthetic=synthetic,
        max_treated=max_treated,
        control=control,
        network=network,
        method=method,
        repeats=repeats,
        missing_codes=_codes(missing_codes or []),
        ranges=dict(map(_range, ranges or [])),
        max_outcome_correlation=max_outcome_correlation,
        max_pair_correlation=max_pair_correlation,
        images=images,
        scans=spatial_dtr.ScanOptions(**scans) if scans else None,
        seed=seed,
    )
    people = spatial_dtr.read_table(table)
    if images:
        from spatial_dtr.ddrowl.data.people import scan_files

        check_folder(out, "rule", scan_files(people, images, weights))
    job.run({"table": people, **options})


def _propensity(text: Text) -> Any:
    if text is None:
        return None
    parts = flags.names(text) or [text]
    try:
        values: list[Any] = list(map(float, parts))
    except ValueError:
        values = parts
    return values if len(values) > 1 else values[0]


def _codes(entries: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for entry in entries:
        column, _, values = entry.rpartition("=")
        codes.setdefault(column or "*", []).extend(map(str.strip, values.split(",")))
    return codes


def _range(entry: str) -> tuple[str, Any]:
    column, _, limits = entry.rpartition("=")
    if not column:
        raise InputError(f"--range is {entry!r}. Write it as in height=50,80.")
    return column, flags.numbers(limits, "--range", [2], "height=50,80")
