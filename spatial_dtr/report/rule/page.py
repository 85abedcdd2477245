"""What a treatment rule's report shows. It is made from the summary, which holds no one's row."""

from typing import Any

from spatial_dtr.ddrowl.data.arms import RARE
from spatial_dtr.ddrowl.data.encoding import SCAN
from spatial_dtr.inputs.columns import UNKNOWN
from spatial_dtr.report.numbers import decimals
from spatial_dtr.report.pages import compact, render

MAX_POOR = 0.05  # of people, who may have had hardly any chance of an arm without a warning
MAX_LISTED = 20  # covariates, beyond which the list is folded away


def rule_page(summary: dict[str, Any]) -> str:
    """Return the report as HTML."""
    arms, cap, control = summary["arms"], summary["max_treated"], summary["control"]
    overlap, digits = summary["overlap"]["arms"], _value_decimals(summary)
    return render(
        "rule/report.html",
        summary=summary,
        digits=digits,
        cap=cap if cap is not None and cap < 1 else None,
        control=next(iter(arms)) if control is None else control,
        rival=min(arms, key=lambda name: arms[name]["gain_within_cap"]["estimate"]),
        sole_arm=_sole_arm(arms),
        leaves=_leaves(summary["tree"]["leaves"]),
        curve=_curve(summary["curve"], digits + 4),
        survival_curves=summary["survival"] and _survival_curves(summary["survival"]),
        poor={name: arm["poor"] for name, arm in overlap.items() if arm["poor"] > MAX_POOR},
        rare=RARE,
        chance_gap=3
        * sum(1 / n for n in sorted(arm["received"] for arm in arms.values())[:2]) ** 0.5,
        max_listed=MAX_LISTED,
        scan=SCAN,
        unknown=UNKNOWN,
    )


def _sole_arm(arms: dict[str, Any]) -> str | None:
    """Return the arm that all held-out people were advised, if any. The gain over it is 0."""
    same = (name for name, arm in arms.items() if arm["gain"]["low"] == arm["gain"]["high"] == 0)
    return next(same, None)


def _value_decimals(summary: dict[str, Any]) -> int:
    """Return the decimals for two digits of a gain's margin, and at most seven of any value."""
    if summary["binary"]:
        return 1  # of a percentage
    value = summary["value"]
    margin = (value["high"] - value["low"]) / 4  # a paired gain is known about twice as well
    largest = max(abs(each["estimate"]) for each in (value, *summary["arms"].values()))
    return min(decimals(margin, 2), decimals(largest, 7))


def _leaves(leaves: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the tree's leaves in order, with their cuts rounded for reading."""
    return [leaf | {"conditions": _conditions(leaf["conditions"])} for leaf in leaves]


def _conditions(conditions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Round each condition, and mark whether people with a missing value meet it.

    That is decided before rounding, since a cut often lies next to the median.
    """
    present = {
        each["column"] for each in conditions if each["level"] == UNKNOWN and each["above"] is None
    }
    return [
        _rounded(each) | {"or_missing": _holds_median(each) and each["column"] not in present}
        for each in conditions
    ]


def _holds_median(condition: dict[str, Any]) -> bool:
    median, above, up_to = (condition[key] for key in ("median", "above", "up_to"))
    if median is None:
        return False
    return (above is None or median > above) and (up_to is None or median <= up_to)


def _rounded(condition: dict[str, Any]) -> dict[str, Any]:
    """Round cuts to four digits. One decimal is kept, so a cut stays between whole numbers."""
    return condition | {
        side: round(cut, max(1, decimals(cut, 4)))
        for side in ("above", "up_to")
        if (cut := condition[side]) is not None
    }


def _curve(rows: list[dict[str, float]], digits: int) -> dict[str, list[Any]]:
    columns = {"x": "share", "y": "estimate", "low": "low", "high": "high"}
    return {axis: compact([row[name] for row in rows], digits) for axis, name in columns.items()}


def _survival_curves(survival: dict[str, Any]) -> list[dict[str, list[Any]]]:
    """Return the rule's curve and then each arm's, starting from everyone at time 0."""
    columns = {"y": "estimate", "low": "low", "high": "high"}
    return [
        {"x": [0, *survival["times"]]}
        | {axis: compact([1, *curve[name]], 4) for axis, name in columns.items()}
        for curve in (survival["rule"], *survival["arms"].values())
    ]
