"""Progress on standard error, and short summaries on standard output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from spatial_dtr.core.errors import some
from spatial_dtr.core.progress import Progress
from spatial_dtr.report.numbers import decimals, point_decimals, prevalence

if TYPE_CHECKING:
    from spatial_dtr.core.evaluation import Gain
    from spatial_dtr.ddrowl.result import Rule
    from spatial_dtr.recall.result import Recall
    from spatial_dtr.spatial.model.backtesting.result import Backtest
    from spatial_dtr.spatial.planning.plan import Plan
    from spatial_dtr.spatial.planning.scenarios.comparison import Scenarios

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
    years, limits = plan.table["year"], plan.limits
    _show_notes(plan.study.synthetic, [*plan.notes, *plan.problem.assumptions])
    _warn_if_past(plan)
    heading = f"Plan for {len(plan.panel.ids):,} zones, {years.min()} to {years.max()}"
    if not plan.funding.counts_nets:
        heading += f", at {limits.budget:.1%} mean coverage and at most {limits.cap:.1%} in a zone"
    if plan.is_yearly:
        print(f"{heading}.\n{years.min()} is the decision. Later years are expected values.")
    else:
        print(f"{heading}. Every year is planned now.")
    _show_study(plan.summary()["study"])
    _show_left_out(plan)
    _show_policies(plan)
    if not plan.beats("highest_first"):
        print('This plan is no better than "worst zones first", as far as the model can tell.')
    _show_model(plan, folder, seconds)


def show_scenarios(result: Scenarios, folder: Path, seconds: float) -> None:
    summary = result.summary()
    rows, unit = summary["scenarios"], summary["cost_unit"]
    _show_notes(summary["synthetic"], [*result.notes, *result.base.problem.assumptions])
    _warn_if_past(result.base)
    width, heading = max(map(len, [*rows, "Scenario"])), f"Cost, {unit}" if unit else "Coverage"
    print(f"{'Scenario':<{width}}{heading:>16}{'Prevalence':>12}   Against base, points (90%)")
    for name, row in rows.items():
        print(f"{name:<{width}}{_outcome(row, unit, row is rows['base'])}")
    for name, row in rows.items():
        if row["problem"]:
            print(f"WARNING: {name}: {row['problem']}")
    if target := result.target:
        aim = f"{prevalence(target['prevalence'], 2)} prevalence"
        aim += f" in {target['year']}" if target["year"] else ""
        if target["scale"] is None:
            print(
                f"\nNo budget reaches {aim}. The lowest found is {prevalence(target['lowest'], 2)}."
            )
        else:
            least = f"{_cost(rows['target']['cost'], unit)} {unit or 'mean coverage'}"
            if result.base.study.tied_funders:
                least += ", with other funders' money"
            print(f"\nThe least budget that reaches {aim} is {least}.")
    _show_model(result.base, folder, seconds)


def _outcome(row: dict[str, Any], unit: str | None, is_base: bool) -> str:
    if row["cost"] is None:
        return f"{'infeasible':>16}"
    mean, low, high = (_points(row[f"difference{end}"]) for end in ("", "_low", "_high"))
    versus = "" if is_base else f"   {mean} ({low} to {high})"
    return f"{_cost(row['cost'], unit):>16}{prevalence(row['prevalence'], 2):>12}{versus}"


def _cost(cost: float, unit: str | None) -> str:
    return f"{cost:,.0f}" if unit else f"{cost:.1%}"


def _points(difference: float) -> str:
    return f"{100 * difference:+z.{point_decimals(difference)}f}"


def _with_error(gain: Gain) -> str:
    return f"{_points(gain.mean)} ({100 * gain.se:.{min(decimals(100 * gain.se, 2), 6)}f})"


def _show_study(study: dict[str, Any]) -> None:
    if orders := study["orders"]:
        unit = orders["currency"]
        print(
            f"Order {orders['nets']:,} nets in {orders['bales']:,} bales, "
            f"for {orders['cost']:,.0f} {unit}."
        )
        for year, order in orders["by_year"].items():
            if order["nets"]:
                print(f"  {year}: {order['nets']:,} nets, {order['cost']:,.0f} {unit}")
        print(
            f"The need is {orders['need']:,.0f} {unit}, "
            f"and the funding gap {orders['funding_gap']:,.0f} {unit}."
        )
    # The heading has given any budget that is in coverage alone.
    others = [each for each in study["limits"] if orders or each["quantity"] != "mean coverage"]
    if binding := dict.fromkeys(each["limit"] for each in others if each["binds"]):
        print(f"Limits that bind: {'; '.join(binding)}.")
    for each in study["limits"]:
        if each["lowest_between"] is not None:
            print(
                f"Under {each['limit']}, coverage falls to {each['lowest_between']:.0%} "
                "between campaigns."
            )
    if broken := dict.fromkeys(each["limit"] for each in study["limits"] if not each["met"]):
        print(f"WARNING: this plan breaks {'; '.join(broken)}.")
    if study["solver_gap"] is not None:
        print(f"The solver's gap is {study['solver_gap']:.3%}.")
    if equity := study["equity"]:
        print(
            f"Equity changes prevalence by {_points(-equity['worst_off']['mean'])} points in the "
            f"worst-off zones, and by {_points(-equity['overall']['mean'])} overall."
        )


def _warn_if_past(plan: Plan) -> None:
    if plan.problem.starts_in_the_past:
        print(
            f"WARNING: this plan starts in {plan.problem.places.start}, which is already past. "
            "Give --start to plan the years being funded."
        )


def _show_left_out(plan: Plan) -> None:
    for year, rows in plan.left_out.groupby("year", dropna=False):
        people = f", with {rows['population'].sum():,.0f} people" if "population" in rows else ""
        when = f"in {year}" if rows["year"].notna().all() else "is due in these years"
        what = "campaign" if plan.funding.counts_nets else "nets"
        print(f"No {what} {when} for {len(rows):,} of the zones{people}: {some(rows['name'], 12)}.")
    if len(plan.left_out):
        print("The reasons are in left_out.csv.")
    if len(ties := plan.reasons["name"][plan.reasons["tie"]]):
        print(f"Ties, whose funding turns on very small differences: {some(ties, 12)}.")


def _show_policies(plan: Plan) -> None:
    costs = plan.costs
    heading, gains = f"{'Cost':>15}" if costs else "", plan.gains
    print(
        f"\n{'Policy':<15}{'Coverage':>9}{'Prevalence':>12}{heading}   Plan's gain, points (error)"
    )
    for name, result in plan.evaluations.items():
        cost = f"{costs[name]:>15,.0f}" if name in costs else " " * len(heading)
        versus = _with_error(gains[name]) if name in gains else "this plan"
        label, level = name.replace("_", " "), prevalence(result.value, 2)
        print(f"{label:<15}{result.cost:>9.1%}{level:>12}{cost}   {versus}")


def _show_model(plan: Plan, folder: Path, seconds: float) -> None:
    mixing = plan.fit.mixing
    diverged = "" if mixing.divergences is None else f" Divergences: {mixing.divergences}."
    print(
        f"\nModel: {plan.fit.model}. R-hat {mixing.max_rhat:.3f}, "
        f"{mixing.min_ess:.0f} effective draws.{diverged}"
    )
    if plan.panel.is_estimated:
        print("Each zone's past and present prevalence is the model's estimate, not a measurement.")
    if shares := plan.fit.own_share:
        removed = ", ".join(f"{key.replace('_', ' ')} {share:.0%}" for key, share in shares.items())
        print(f"Prior uncertainty removed by the country's own data: {removed}.")
    if harmful := plan.net_effect.share_harmful:
        print(
            f"WARNING: this model finds nets harmful in {harmful:.0%} of zones. "
            "Plan with --model extended."
        )
    if plan.net_effect.data_said_little:
        print("The data said little about the nets' effect: its size comes mostly from the prior.")
    _show_done(folder, seconds)


def show_backtest(backtest: Backtest, folder: Path, seconds: float) -> None:
    summary = backtest.summary()
    _show_notes(backtest.options.synthetic, backtest.notes)
    if summary["mae"] is not None:
        _show_errors(summary, "prevalence", 100, "points")
    if "cases" in summary:
        _show_errors(summary["cases"], "confirmed cases", 1000, "per 1,000 people")
    _show_done(folder, seconds)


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
        f"{mixing.min_ess:.0f} effective draws."
    )
    _show_done(folder, seconds)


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
        f"\n{'Lower' if rule.data.minimise else 'Higher'} is better. Personalising {verdict}, on "
        f"people whom the rule had not seen.\nOf {len(rule.recommendations):,} people, the rule "
        f"advises {advice}."
    )
    _show_done(folder, seconds)


def _show_done(folder: Path, seconds: float) -> None:
    print(f"Done in {seconds:.0f} s. Open {folder / 'report.html'}")


def _show_notes(synthetic: bool, notes: Iterable[str]) -> None:
    if synthetic:
        print(SYNTHETIC)
    for note in notes:
        print(f"Note: {note}")
