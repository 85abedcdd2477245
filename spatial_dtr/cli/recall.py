"""The command of dental recall."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import spatial_dtr
from spatial_dtr.cli import flags
from spatial_dtr.cli.flags import DATA, LIMITS, MODEL, SEARCH, flag
from spatial_dtr.cli.jobs import Job


def recall(
    visits: Annotated[Path, Argument(metavar="VISITS", help="One row for each visit.")],
    out: flags.Out,
    columns: Annotated[list[str] | None, flags.renaming("outcome=pocket_depth")] = None,
    covariates: Annotated[
        str | None,
        flag(DATA, "Columns known at the first visit, or all, or none.", metavar="A,B"),
    ] = None,
    death: Annotated[
        str | None, flag(DATA, "What marks a death, as in status=2.", metavar="COLUMN=VALUE")
    ] = None,
    leaving: Annotated[
        str | None, flag(DATA, "What marks leaving, as in status=1,3.", metavar="COLUMN=VALUE")
    ] = None,
    end_time: Annotated[
        str | None,
        flag(DATA, "When each course ended. Default: at the marked row.", metavar="COLUMN"),
    ] = None,
    death_value: Annotated[
        float | None, flag(DATA, "The outcome of the dead. Default: the worst on record.")
    ] = None,
    synthetic: flags.Synthetic = False,
    intervals: Annotated[
        str | None, flag(LIMITS, "Months that may be advised. Default: 3,9.", metavar="A,B")
    ] = None,
    mean_interval: Annotated[
        float | None, flag(LIMITS, "The cost limit, as mean advised months. Default: 6.")
    ] = None,
    reward: Annotated[
        str | None, flag(LIMITS, "What to lower. Default: time.", metavar="time|average|change")
    ] = None,
    horizon: Annotated[float | None, flag(LIMITS, "Months to look ahead. Default: 60.")] = None,
    model: Annotated[
        str | None,
        flag(MODEL, "The model of visits. Default: mixture.", metavar="mixture|gaussian"),
    ] = None,
    compliance: Annotated[
        str | None, flag(MODEL, "Terms for the actual gap, as in default,advised^2.", metavar="A,B")
    ] = None,
    progression: Annotated[
        str | None, flag(MODEL, "Terms for the outcome, as in default,gap^2.", metavar="A,B")
    ] = None,
    max_iterations: Annotated[
        int | None,
        flag(MODEL, "Iterations of each chain to try before refusing a fit. Default: 60000."),
    ] = None,
    features: Annotated[
        str | None,
        flag(SEARCH, "The risk score's features, as in age,previous,age*previous.", metavar="A,B"),
    ] = None,
    weight_draws: Annotated[
        int | None, flag(SEARCH, "Posterior draws to repeat the search for. Default: 40.")
    ] = None,
    seed: flags.Seed = 0,
) -> None:
    """Learn who should come back sooner, within a limit on the mean interval."""
    job = Job("recall", out, [visits])
    options = flags.given(
        columns=flags.mapping(columns),
        covariates="all" if covariates and covariates.lower() == "all" else flags.names(covariates),
        death=death,
        leaving=leaving,
        end_time=end_time,
        death_value=death_value,
        synthetic=synthetic,
        intervals=flags.numbers(intervals, "--intervals", range(1, 100), "3,9"),
        mean_interval=mean_interval,
        reward=reward,
        horizon=horizon,
        model=model,
        compliance=flags.names(compliance),
        progression=flags.names(progression),
        max_iterations=max_iterations,
        features=flags.names(features),
        weight_draws=weight_draws,
        seed=seed,
    )
    job.run({"visits": spatial_dtr.read_table(visits), **options})
