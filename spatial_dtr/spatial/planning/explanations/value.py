"""What money does in one zone, against what it does on average."""

from spatial_dtr.allocation.constraints import Limit
from spatial_dtr.core.phrases import phrase

_AVERTED = {
    "cases": phrase("cases"),
    "deaths": phrase("deaths"),
    "dalys": phrase("DALYs"),
    "infected": phrase("infections"),
}


def averts(ratio: float, objective: str) -> str:
    """As in "averts about 1.8 times as many cases as"."""
    noun = _AVERTED.get(objective)
    if ratio < 0.05:
        if noun:
            return phrase("averts far fewer {outcome} than", outcome=noun)
        return phrase("does far less for the plan's aim than")
    if 0.95 <= ratio < 1.05:
        if noun:
            return phrase("averts about as many {outcome} as", outcome=noun)
        return phrase("does about as much for the plan's aim as")
    if ratio < 1:
        percent = 100 * round(1 - ratio, 1 if 0.15 < ratio < 0.85 else 2)
        if noun:
            said = {"percent": percent, "outcome": noun}
            return phrase("averts about {percent:.0f}% fewer {outcome} than", **said)
        return phrase("does about {percent:.0f}% less for the plan's aim than", percent=percent)
    times = float(f"{ratio:.2g}")
    if noun:
        return phrase(
            "averts about {times:,g} times as many {outcome} as", times=times, outcome=noun
        )
    return phrase("does about {times:,g} times as much for the plan's aim as", times=times)


def ran_out(limit: Limit) -> str:
    if limit.budget:
        return phrase("the budget ran out first")
    return phrase("{limit} ran out first", limit=limit.label)
