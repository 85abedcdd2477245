"""How a scenario differs from the base, in a programme's words instead of a study file's keys."""

from collections.abc import Iterator
from typing import Any

from spatial_dtr.allocation.conflicts import amount_of
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.schema import About, about, options_of
from spatial_dtr.report.languages import Translator
from spatial_dtr.report.plan.names import short_name
from spatial_dtr.report.plan.settings import flat, of_interventions, settings, value_in_words
from spatial_dtr.spatial.planning.places import describe
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.interventions import NETS, Intervention
from spatial_dtr.spatial.planning.study.rules import Envelope
from spatial_dtr.spatial.planning.study.schema import RULES, Study

OPTIONS = {key: about(field) for key, field in options_of(Study)}
_OF_INTERVENTION = {key: about(field) for key, field in options_of(Intervention)}
_PACKAGES = {"floors": phrase("minimum package"), "locks": phrase("locked package")}
CHOICES = {
    ("whole_zones", "true"): phrase("yes"),
    ("whole_zones", "false"): phrase("no"),
    ("objective", "cases"): phrase("fewest cases"),
    ("objective", "deaths"): phrase("fewest deaths"),
    ("objective", "dalys"): phrase("fewest DALYs"),
    ("objective", "infected"): phrase("fewest people infected"),
    ("objective", "prevalence"): phrase("lowest mean prevalence over zones"),
    ("objective", "equity"): phrase("equity"),
}


def differences(plan: Plan, base: Plan, words: Translator) -> list[str]:
    """Each as in "floor in every zone: 20%"."""
    own, usual = plan.study, base.study
    # An intervention that is new here differs only where it departs from what the base would give.
    before = settings(base) | flat(of_interventions(usual, own.other_interventions))
    pairs = [
        *changed_rules(own, usual),
        *changed_reserves(own, usual),
        *changed_settings(settings(plan), before, own.budget.currency, words),
    ]
    return [words.said(phrase("{setting}: {value}", setting=a, value=b)) for a, b in pairs]


def changed_settings(
    own: dict[str, Any], base: dict[str, Any], currency: str, words: Translator
) -> Iterator[tuple[str, str]]:
    """The name and the value of each of the `settings` that differs, other than the rules."""
    for key in own | base:
        section = key.partition(".")[0]
        if own.get(key) == base.get(key) or section in (*RULES, "reserves", "weight_draws"):
            continue
        if key in own:
            yield setting_name(key, words), _value(key, own[key], currency, words)
        elif not _goes_without_saying(key, own):
            yield setting_name(key, words), phrase("not set")


def _goes_without_saying(key: str, own: dict[str, Any]) -> bool:
    """A new type, objective or list of interventions says that their settings have gone."""
    section, table = key.partition(".")[0], key.rpartition(".")[0] + "."
    if section in ("intervention", "nets", "campaigns"):
        return not any(each.startswith(table) for each in own)
    return section in ("net_types", "equity", "thresholds")


def _option(key: str) -> About | None:
    if key.startswith("intervention."):
        return _OF_INTERVENTION[key.rpartition(".")[2]]
    return OPTIONS.get(key)


def setting_name(key: str, words: Translator) -> str:
    match key.split("."):
        case ["budget", "money_per_year", year]:
            return phrase("budget for {year}", year=year)
        case ["budget", "nets_per_year", year]:
            return phrase("nets for {year}", year=year)
        case ["net_types", *kind, "price"]:
            return phrase("price of {kind!r} nets", kind=".".join(kind))
        case ["net_types", *kind, "effect"]:
            return phrase("relative effect of {kind!r} nets", kind=".".join(kind))
        case ["intervention", *name, last]:
            label, shown = _OF_INTERVENTION[last].label, short_name(".".join(name))
            return phrase("{setting} ({name})", setting=label, name=shown)
        case ["thresholds", *name]:
            return phrase("threshold of prevalence ({name})", name=short_name(".".join(name)))
        case ["climate", *column]:
            return phrase("change in {covariate}", covariate=words.term(".".join(column)))
    return OPTIONS[key].label if key in OPTIONS else key


def _value(key: str, value: Any, currency: str, words: Translator) -> str:
    unit = option.unit if (option := _option(key)) else None
    is_cost = unit == "money" or key.startswith("budget.money")
    is_cost |= key.startswith("net_types.") and key.endswith(".price")
    if is_cost:
        return _column(value) if isinstance(value, str) else cost_of(value, currency)
    if isinstance(value, str) and unit == "share":
        return _effect(value) if key.endswith(".effect") else _column(value)
    if isinstance(value, str):
        return CHOICES.get((key, value)) or value_in_words(key, value, words)
    if unit == "share" or key.startswith("thresholds."):
        return _percent(value)
    if key.startswith("climate."):
        return phrase("{change:+g}", change=value)
    return str(value) if unit == "year" else phrase("{number:,.12g}", number=value)


def changed_rules(own: Study, base: Study) -> Iterator[tuple[str, str]]:
    """The name and the level of each floor, cap, lock, exclusion or envelope added or dropped."""
    for key in RULES:
        now, before = getattr(own, key), getattr(base, key)
        for rule in now:
            if rule not in before:
                yield rule_name(key, rule), rule_level(key, rule, own)
        for rule in before:
            if rule not in now:
                yield rule_name(key, rule), phrase("dropped")


def changed_reserves(own: Study, base: Study) -> Iterator[tuple[str, str]]:
    """Likewise, for money that is reserved. An amount is that for all the years."""
    noun, kept = OPTIONS["reserves"].label, {each.name for each in own.reserves}
    for each in [*own.reserves, *(x for x in base.reserves if x.name not in kept)]:
        name = phrase("{limit} {name!r}", limit=noun, name=each.name)
        if each.name not in kept:
            yield name, phrase("dropped")
        elif each not in base.reserves:
            yield name, cost_of(round(each.in_all(own.horizon), 2), own.budget.currency)


def rule_name(key: str, rule: Any) -> str:
    """Its kind, with any name, zones and years."""
    is_package = key in _PACKAGES and rule.coverage is None and rule.interventions
    noun = _PACKAGES[key] if is_package else OPTIONS[key].label
    if rule.name:
        noun = phrase("{limit} {name!r}", limit=noun, name=rule.name)
    if not rule.is_everywhere:
        noun = phrase("{limit} in {places}", limit=noun, places=describe(rule))
    return phrase("{limit} for {years:, }", limit=noun, years=rule.years) if rule.years else noun


def rule_level(key: str, rule: Any, study: Study) -> str:
    """With any interventions that the rule is about."""
    named = [short_name(name) for name in getattr(rule, "interventions", None) or ()]
    if key == "exclusions":
        if named:
            return phrase("without {names:, }", names=named)
        return phrase("no campaign nets") if study.interventions == [NETS] else phrase("nothing")
    if not named:
        return _amount(key, rule, study.budget.currency)
    if key in ("floors", "locks") and rule.coverage is None:
        return phrase("{names:, }", names=named)
    level = _amount(key, rule, study.budget.currency)
    return phrase("{level} ({names:, })", level=level, names=named)


def _amount(key: str, rule: Any, currency: str) -> str:
    if key == "cycles":
        return phrase("from {year}", year=rule.first) if rule.first else phrase("in those years")
    if key == "earlier_campaigns":
        return _percent(rule.share)
    if key == "funders":
        if rule.nets == "all":
            return phrase("whole campaigns")
        return amount_of(
            *((rule.nets, "nets") if rule.money is None else (rule.money, "money")), currency
        )
    if key == "envelopes":
        return _bounds(rule, currency)
    if rule.coverage is None:
        return phrase("as last observed")
    level = _column(rule.coverage) if isinstance(rule.coverage, str) else _percent(rule.coverage)
    if key == "floors" and rule.between_campaigns:
        return phrase("{level}, between campaigns too", level=level)
    return level


def _bounds(rule: Envelope, currency: str) -> str:
    ends = []
    if rule.at_least is not None:
        ends.append(phrase("at least {bound}", bound=amount_of(rule.at_least, rule.unit, currency)))
    if rule.at_most is not None:
        ends.append(phrase("at most {bound}", bound=amount_of(rule.at_most, rule.unit, currency)))
    return phrase("{names:, }", names=ends)


def _percent(share: float) -> str:
    return phrase("{percent:.4g}%", percent=100 * share)


def _effect(listed: str) -> str:
    mean, low, high = (_percent(float(each)) for each in listed.split(", "))
    return (
        mean if low == high else phrase("{mean} ({low} to {high})", mean=mean, low=low, high=high)
    )


def cost_of(amount: float, currency: str) -> str:
    return phrase("{amount:,.12g} {currency}", amount=amount, currency=currency)


def _column(name: str) -> str:
    return phrase("from the column {name!r}", name=name)
