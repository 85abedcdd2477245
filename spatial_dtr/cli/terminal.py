"""Progress on standard error, and short summaries on standard output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from spatial_dtr.progress import Progress

if TYPE_CHECKING:
    from spatial_dtr.ddrowl.result import Rule
    from spatial_dtr.recall.result import Recall
    from spatial_dtr.spatial.backtesting import Backtest
    from spatial_dtr.spatial.result import Plan
    from spatial_dtr.spatial.studies.comparison import Scenarios

SYNTHETIC = "SYNTHETIC DATA: these results describe no real place or person."


@contextmanager
def progress_bars() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TimeElapsedColumn()
    display = bars.Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
    tasks: dict[str, bars.TaskID] = {}
    lock = Lock()

    def update(stage: str, done: int, total: int) -> None:
        with lock:
            display.start()
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total)

    try:
        yield update
    finally:
        if tasks:
            display.stop()


def show_plan(plan: Plan, folder: Path, seconds: float) -> None:
    years, limits, mixing = plan.table["year"], plan.limits, plan.fit.mixing
    _show_notes(plan.options.synthetic, plan.panel.notes)
    print(
        f"Plan for {len(plan.panel.ids):,} zones, {years.min()} to {years.max()}, at "
        f"{limits.budget:.1%} mean coverage and at most {limits.cap:.1%} in a zone.\n"
        f"{years.min()} is the decision. Later years are expected values.\n\n"
        f"{'Policy':<15}{'Coverage':>9}{'Prevalence':>12}   Plan's gain, points (error)"
    )
    for name, result in plan.evaluations.items():
        gain = plan.gains.get(name)
        versus = f"{100 * gain.mean:+.2f} ({100 * gain.se:.2f})" if gain else "this plan"
        print(f"{name.replace('_', ' '):<15}{result.cost:>9.1%}{result.value:>12.2%}   {versus}")
    print(
        f"\nModel: {plan.fit.model}. R-hat {mixing.max_rhat:.3f}, "
        f"{mixing.min_ess:.0f} effective draws."
    )
    if harmful := plan.net_effect.share_harmful:
        print(
            f"WARNING: this model finds nets harmful in {harmful:.0%} of zones. "
            "Plan with --model extended."
        )
    if plan.net_effect.data_said_little:
        print("The data said little about the nets' effect: its size comes mostly from the prior.")
    print(f"Done in {seconds:.0f} s. Open {folder / 'report.html'}")


def show_scenarios(result: Scenarios, folder: Path, seconds: float) -> None:
    _show_notes(result.base.options.synthetic, result.notes)
    print(result.table[["scenario", "cost", "prevalence"]].to_string(index=False))
    print(f"Done in {seconds:.0f} s. Open {folder / 'report.html'}")


def show_backtest(backtest: Backtest, folder: Path) -> None:
    summary = backtest.summary()
    _show_notes(backtest.options.synthetic, backtest.panel.notes)
    print(
        f"Mean error in prevalence, 1 to 3 years ahead: {100 * summary['mae']:.2f} points, "
        f"against {100 * summary['mae_no_change']:.2f} for no change.\n"
        f"The 90% intervals held {summary['interval_coverage']:.0%} of outcomes.\n"
        f"Open {folder / 'report.html'}"
    )


def show_recall(recall: Recall, folder: Path, seconds: float) -> None:
    gain, mixing = recall.gain, recall.fit.mixing
    _show_notes(recall.options.synthetic, recall.notes)
    print(f"{'Policy':<8}{'Value':>12}{'Mean advised':>14}{'Mean actual':>13}{'Visits a year':>15}")
    for name, result in recall.evaluations.items():
        print(
            f"{name:<8}{result.value:>12.4g}{result.cost:>14.2f}"
            f"{recall.actual_intervals[name]:>13.2f}{recall.visits_a_year[name]:>15.2f}"
        )
    for months in recall.extrapolated:
        print(
            f"WARNING: hardly anyone had an interval near {months:g} months. Its effect is a guess."
        )
    shares = recall.recommendations["recommended"].value_counts(normalize=True).sort_index()
    advice = ", ".join(f"{share:.0%} in {months:g} months" for months, share in shares.items())
    print(
        f"\nLower is better. The score gains {gain.mean:.3g} "
        f"(90% interval {gain.low:.3g} to {gain.high:.3g}).\n"
        f"Of {len(recall.recommendations):,} patients, advised to return: {advice}.\n"
        f"Groups: {len(recall.groups)}. R-hat {mixing.max_rhat:.3f}, "
        f"{mixing.min_ess:.0f} effective draws.\n"
        f"Done in {seconds:.0f} s. Open {folder / 'report.html'}"
    )


def show_rule(rule: Rule, folder: Path, seconds: float) -> None:
    _show_notes(rule.synthetic, rule.notes)
    rows = {"The rule": rule.value} | {f"All get {arm}": each for arm, each in rule.arms.items()}
    width = max(map(len, rows)) + 2
    print(f"{'Policy':<{width}}{'Mean outcome':>12}   95% interval")
    for name, value in rows.items():
        print(f"{name:<{width}}{value.estimate:>12.4g}   {value.low:.4g} to {value.high:.4g}")
    counts = rule.recommendations["recommended"].value_counts(normalize=True)
    advice = ", ".join(f"{arm} for {share:.0%}" for arm, share in counts.items())
    verdict = "shows a gain" if rule.shows_gain else "shows no gain"
    print(
        f"\n{'Lower' if rule.study.minimise else 'Higher'} is better. Personalising {verdict}, on "
        f"people whom the rule had not seen.\nOf {len(rule.recommendations):,} people, the rule "
        f"advises {advice}.\nDone in {seconds:.0f} s. Open {folder / 'report.html'}"
    )


def _show_notes(synthetic: bool, notes: Iterable[str]) -> None:
    if synthetic:
        print(SYNTHETIC)
    for note in notes:
        print(f"Note: {note}")
