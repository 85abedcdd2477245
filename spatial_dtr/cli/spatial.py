"""The commands of spatial allocation."""

import time
from pathlib import Path
from typing import Annotated, Any

import spatial_dtr
from spatial_dtr.cli import flags, terminal
from spatial_dtr.cli.flags import DATA, LIMITS, MODEL, SEARCH, flag


def plan(
    out: flags.Out,
    panel: flags.PanelFile,
    zones: flags.ZonesFile = None,
    neighbours: flags.NeighboursFile = None,
    layer: flags.Layer = None,
    id_column: flags.IdColumn = "id",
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
    fit: Annotated[
        Path | None,
        flag(MODEL, "Reuse the fit of an earlier plan of the same data.", metavar="DIR"),
    ] = None,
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
    seed: flags.Seed = 0,
) -> None:
    """Fit a prevalence model, learn a priority score, and share out bed nets."""
    started = time.perf_counter()
    flags.check_out(out, "plan")
    options = flags.given(
        **_model_options(id_column, columns, model, covariates, net_prior, max_draws),
        synthetic=synthetic,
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
    tables = _read(panel, zones, neighbours, layer)
    tables["future"] = future and spatial_dtr.read_table(future)
    run_plan(out, started, **tables, **options, fit=fit and spatial_dtr.load_fit(fit))


def run_plan(out: Path, started: float, **arguments: Any) -> None:
    with terminal.progress_bars() as progress:
        result = spatial_dtr.plan(**arguments, progress=progress)
    spatial_dtr.write_plan(result, out)
    terminal.show_plan(result, out, time.perf_counter() - started)


def backtest(
    out: flags.Out,
    panel: flags.PanelFile,
    zones: flags.ZonesFile = None,
    neighbours: flags.NeighboursFile = None,
    layer: flags.Layer = None,
    id_column: flags.IdColumn = "id",
    columns: flags.Columns = None,
    synthetic: flags.Synthetic = False,
    model: flags.ModelName = None,
    covariates: flags.Covariates = None,
    net_prior: flags.NetPrior = None,
    max_draws: flags.MaxDraws = None,
    seed: flags.Seed = 0,
) -> None:
    """Forecast years that are already known, to see how far to trust the model."""
    flags.check_out(out, "backtest")
    options = _model_options(id_column, columns, model, covariates, net_prior, max_draws)
    tables = _read(panel, zones, neighbours, layer)
    with terminal.progress_bars() as progress:
        result = spatial_dtr.backtest(
            **tables, **options, synthetic=synthetic, seed=seed, progress=progress
        )
    spatial_dtr.write_backtest(result, out)
    terminal.show_backtest(result, out)


def _read(
    panel: Path, zones: Path | None, neighbours: Path | None, layer: str | None
) -> dict[str, Any]:
    return {
        "panel": spatial_dtr.read_table(panel),
        "zones": zones and spatial_dtr.read_zones(zones, layer),
        "neighbours": neighbours and spatial_dtr.read_table(neighbours),
    }


def _model_options(
    id_column: str,
    columns: list[str] | None,
    model: str | None,
    covariates: str | None,
    net_prior: str | None,
    max_draws: int | None,
) -> dict[str, Any]:
    shares = flags.numbers(net_prior, "--net-prior", (3,), "0.24,0.01,0.42")
    return flags.given(
        id_column=id_column,
        columns=flags.mapping(columns),
        model=model,
        covariates=flags.names(covariates),
        net_prior=spatial_dtr.NetEvidence(*shares) if shares else None,
        max_draws=max_draws,
    )
