"""Progress on standard error, and short summaries on standard output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from spatial_dtr.cli.streams import escaped, escaping
from spatial_dtr.core.errors import some
from spatial_dtr.core.progress import Progress
from spatial_dtr.report.numbers import decimals

if TYPE_CHECKING:
    from spatial_dtr.ddrowl.result import Rule
    from spatial_dtr.recall.result import Recall
    from spatial_dtr.spatial.model.backtesting.result import Backtest

SYNTHETIC = "SYNTHETIC DATA: these results describe no real place or person."


@contextmanager
def progress_bars() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    console = Console(file=Console(stderr=True).file)  # the stream itself, whatever wraps it later
    name = bars.TextColumn("{task.description}", markup=False)
    columns = name, bars.BarColumn(), bars.TimeElapsedColumn()
    display = bars.Progress(*columns, console=console, refresh_per_second=4)
    tasks: dict[str, bars.TaskID] = {}
    lock, shown = Lock(), ExitStack()

    def update(stage: str, done: int, total: int) -> None:
        with lock:
            if not tasks:
                shown.enter_context(display)
                shown.enter_context(escaping())  # the display puts in streams of its own
            if stage not in tasks:
                tasks[stage] = display.add_task(escaped(stage))
            display.update(tasks[stage], completed=done, total=total)

    with shown:
        yield update


def show_backtest(backtest: Backtest, folder: Path, seconds: float) -> None:
    summary = backtest.summary()
    show_notes(backtest.options.synthetic, backtest.notes)
    if summary["mae"] is not None:
        _show_errors(summary, "prevalence", 100, "points")
    if "cases" in summary:
        _show_errors(summary["cases"], "confirmed cases", 1000, "per 1,000 people")
    show_done(folder, seconds)


def _show_errors(scores: dict[str, Any], measure: str, scale: int, unit: str) -> None:
    leads, digits = scores["by_years_ahead"], max(2, decimals(scale * scores["mae"], 2))

    def errors(of: dict[str, float]) -> list[str]:
        return [f"{scale * of[key]:.{digits}f}" for key in ("mae", "mae_no_change")]

    ahead = "1 year" if len(leads) == 1 else f"1 to {len(leads)} years"
    model, no_change = errors(scores)
    print(
        f"Mean error in {measure}, {ahead} ahead: {model} {unit}, "
        f"against {no_change} for no change.\n"
        f"The 90% intervals held {scores['interval_coverage']:.0%} of outcomes.\n\n"
        f"{'Years ahead':<12}{'Model':>10}{'No change':>11}{'Ratio':>8}{'Held':>7}"
    )
    for lead, row in leads.items():
        if row["mae"] is None:
            print(f"{lead:<12}{'no outcome':>10}")
            continue
        model, no_change = errors(row)
        ratio = "" if row["error_ratio"] is None else f"{row['error_ratio']:.2f}"
        print(f"{lead:<12}{model:>10}{no_change:>11}{ratio:>8}{row['interval_coverage']:>7.0%}")
    print()


def show_recall(recall: Recall, folder: Path, seconds: float) -> None:
    gain, mixing = recall.gain, recall.fit.mixing
    show_notes(recall.options.synthetic, recall.notes)
    print(f"{'Policy':<8}{'Value':>12}{'Mean advised':>14}{'Mean actual':>13}{'Visits a year':>15}")
    for name, result in recall.evaluations.items():
        print(
            f"{name:<8}{result.value:>12.4g}{result.cost:>14.2f}"
            f"{recall.actual_intervals[name]:>13.2f}{recall.visits_a_year[name]:>15.2f}"
        )
    shares = recall.recommendations["recommended"].value_counts(normalize=True).sort_index()
    advice = ", ".join(f"{share:.0%} in {months:g} months" for months, share in shares.items())
    verdict = "The score gains" if recall.shows_gain else "No gain is shown: the estimate is"
    print(
        f"\nLower is better. {verdict} {gain.mean:.3g} "
        f"(90% interval {gain.low:.3g} to {gain.high:.3g}).\n{recall.support}\n"
        f"Of {recall.recommendations['recommended'].count():,} patients, advised to return: "
        f"{advice}.\n"
        f"Groups: {len(recall.groups)}. R-hat {mixing.max_rhat:.3f}, "
        f"{mixing.min_ess:.0f} effective draws."
    )
    for warning in recall.warnings:
        print(f"WARNING: {warning}")
    show_done(folder, seconds)


def show_rule(rule: Rule, folder: Path, seconds: float) -> None:
    show_notes(rule.synthetic, rule.notes)
    used, balance = rule.description["covariates"], rule.description["balance"][0]
    print(f"Covariates, taken as known before treatment: {some(used, 40) or 'none'}.")
    print(
        f"The arms differ most in {some([balance['covariate']])}: by {balance['plain']:.2f} "
        f"standard deviations, or {balance['weighted']:.2f} after weighting.\n"
    )
    rows = {"The rule": rule.value} | {f"All get {arm}": each for arm, each in rule.arms.items()}
    plain, heading = "Plain mean", "Mean outcome"
    if rule.survival:
        plain, heading = "Kaplan-Meier mean", "Mean time"
        print(
            "Values are restricted mean survival times: the mean time without the event, counting "
            f"{rule.description['outcome']} up to {rule.survival.horizon:.10g}.\nThey allow for "
            f"censoring. Follow-up supports a --horizon of up to "
            f"{rule.survival.longest_horizon:.10g}.\n"
        )
    rows |= {f"{plain} of {arm}": each for arm, each in rule.plain_means.items()}
    width = max(map(len, rows)) + 2
    print(f"{'Policy':<{width}}{heading:>12}   95% interval")
    for name, value in rows.items():
        print(f"{name:<{width}}{value.estimate:>12.4g}   {value.low:.4g} to {value.high:.4g}")
    counts = rule.recommendations["recommended"].value_counts(normalize=True)
    advice = ", ".join(f"{arm} for {share:.0%}" for arm, share in counts.items())
    verdict = "shows a gain" if rule.shows_gain else "shows no gain"
    print(
        f"\n{'Lower' if rule.data.minimise else 'Higher'} is better. Personalising {verdict}, on "
        f"people whom the rule had not seen.\nOf {len(rule.recommendations):,} people, the rule "
        f"advises {advice}."
    )
    show_done(folder, seconds)


def show_done(folder: Path, seconds: float) -> None:
    print(f"Done in {seconds:.0f} s. Open {folder / 'report.html'}")


def show_notes(synthetic: bool, notes: Iterable[str]) -> None:
    if synthetic:
        print(SYNTHETIC)
    for note in notes:
        print(f"Note: {note}")
