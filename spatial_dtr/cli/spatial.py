"""The commands of spatial allocation."""

import shutil
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import spatial_dtr
from spatial_dtr.cli import flags, terminal
from spatial_dtr.cli.flags import DATA, LIMITS, SEARCH, flag
from spatial_dtr.cli.jobs import Job

StudyFile = Annotated[
    Path | None, Argument(metavar="[STUDY.toml]", help="A study file. Flags override it.")
]
UNFINISHED = ".unfinished"


def plan(
    out: flags.Out,
    study: StudyFile = None,
    panel: flags.PanelFile = None,
    zones: flags.ZonesFile = None,
    neighbours: flags.NeighboursFile = None,
    layer: flags.Layer = None,
    id_column: flags.IdColumn = None,
    columns: flags.Columns = None,
    future: Annotated[
        Path | None, flag(DATA, "Covariates for the years planned.", metavar="FILE")
    ] = None,
    synthetic: flags.Synthetic = False,
    coverage: Annotated[
        float | None, flag(LIMITS, "The budget, as mean coverage. Default: the last observed.")
    ] = None,
    max_coverage: Annotated[
        float | None, flag(LIMITS, "Each zone's cap. Default: 0.8, or the highest observed.")
    ] = None,
    min_coverage: Annotated[float | None, flag(LIMITS, "Each zone's floor. Default: 0.")] = None,
    horizon: Annotated[int | None, flag(LIMITS, "Years to plan. Default: 5.")] = None,
    model: flags.ModelName = None,
    covariates: flags.Covariates = None,
    net_prior: flags.NetPrior = None,
    max_draws: flags.MaxDraws = None,
    fit: flags.FitFolder = None,
    policy: Annotated[
        str | None, flag(SEARCH, "Which to publish. Default: score.", metavar="score|direct")
    ] = None,
    features: Annotated[
        str | None,
        flag(SEARCH, "Of the score, as in default,poverty,poverty*prevalence.", metavar="A,B"),
    ] = None,
    utility: Annotated[
        str | None, flag(SEARCH, "Default: linear.", metavar="linear|quadratic")
    ] = None,
    link: Annotated[
        str | None, flag(SEARCH, "From score to priority. Default: exp.", metavar="exp|expit")
    ] = None,
    smoothing: Annotated[
        str | None,
        flag(
            SEARCH,
            "Between neighbours: a value, or a range to search. Default: 0,1.",
            metavar="S|LOW,HIGH",
        ),
    ] = None,
    search: Annotated[
        str | None, flag(SEARCH, "Default: gradient.", metavar="gradient|published")
    ] = None,
    weight_draws: Annotated[
        int | None, flag(SEARCH, "Posterior draws to repeat the search for. Default: 20.")
    ] = None,
    scheduler: flags.Scheduler = None,
    seed: flags.StudySeed = None,
    language: flags.ReportLanguage = None,
) -> None:
    """Fit a prevalence model, learn a priority score, and share out bed nets."""
    job = Job("plan", out)
    options = flags.given(
        **_model_options(id_column, columns, model, covariates, net_prior, max_draws),
        panel=panel,
        zones=zones,
        neighbours=neighbours,
        layer=layer,
        future=future,
        fit=fit,
        synthetic=synthetic or None,
        seed=seed,
        coverage=coverage,
        max_coverage=max_coverage,
        min_coverage=min_coverage,
        horizon=horizon,
        policy=policy,
        features=flags.names(features),
        utility=utility,
        link=link,
        smoothing=flags.numbers(smoothing, "--smoothing", (1, 2), "0.1 or 0,1"),
        search=search,
        weight_draws=weight_draws,
    )
    language = language or spatial_dtr.read_language(study)
    job.run({**spatial_dtr.read_study(study, **options), "scheduler": scheduler}, language=language)


def backtest(
    out: flags.Out,
    study: StudyFile = None,
    panel: flags.PanelFile = None,
    zones: flags.ZonesFile = None,
    neighbours: flags.NeighboursFile = None,
    layer: flags.Layer = None,
    id_column: flags.IdColumn = None,
    columns: flags.Columns = None,
    synthetic: flags.Synthetic = False,
    model: flags.ModelName = None,
    covariates: flags.Covariates = None,
    net_prior: flags.NetPrior = None,
    max_draws: flags.MaxDraws = None,
    scheduler: flags.Scheduler = None,
    seed: flags.StudySeed = None,
    language: flags.ReportLanguage = None,
) -> None:
    """Forecast years that are already known, to see how far to trust the model."""
    job = Job("backtest", out)
    options = _model_options(id_column, columns, model, covariates, net_prior, max_draws)
    options |= flags.given(panel=panel, zones=zones, neighbours=neighbours, layer=layer)
    options |= flags.given(synthetic=synthetic or None, seed=seed)
    language = language or spatial_dtr.read_language(study)
    arguments = spatial_dtr.read_study(study, "backtest", **options)
    job.run({**arguments, "scheduler": scheduler}, language=language)


def scenarios(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="A study file. Flags override it.")],
    out: flags.Out,
    panel: flags.PanelFile = None,
    zones: flags.ZonesFile = None,
    neighbours: flags.NeighboursFile = None,
    fit: flags.FitFolder = None,
    scheduler: flags.Scheduler = None,
    seed: flags.StudySeed = None,
    language: flags.ReportLanguage = None,
) -> None:
    """Compare a study's scenarios and sweeps. If interrupted, run it again to resume."""
    job = Job("scenarios", out)
    options = flags.given(panel=panel, zones=zones, neighbours=neighbours, fit=fit, seed=seed)
    language = language or spatial_dtr.read_language(study)
    arguments = spatial_dtr.read_study(study, "scenarios", **options)
    with terminal.progress_bars() as progress:
        result = spatial_dtr.compare_scenarios(
            **arguments, scheduler=scheduler, checkpoints=out / UNFINISHED, progress=progress
        )
        spatial_dtr.write_scenarios(result, out, progress=progress, language=language)
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
    terminal.show_scenarios(result, out, job.seconds)


def _model_options(
    id_column: str | None,
    columns: list[str] | None,
    model: str | None,
    covariates: str | None,
    net_prior: str | None,
    max_draws: int | None,
) -> dict[str, Any]:
    shares = flags.numbers(net_prior, "--net-prior", (3,), "0.24,0.01,0.42")
    return flags.given(
        id_column=id_column,
        columns=flags.mapping(columns) or None,
        model=model,
        covariates=flags.names(covariates),
        net_prior=spatial_dtr.NetEvidence(*shares) if shares else None,
        max_draws=max_draws,
    )
