"""Which of a table's labels are which measure: those that the user named, or known whole labels."""

import re
from collections.abc import Mapping
from itertools import product

import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.labels import (
    description_of,
    is_header,
    is_total,
    kind_of,
    meaning_of,
    words,
)
from spatial_dtr.inputs.lookup import source
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.options import STRUCTURE, flag
from spatial_dtr.inputs.publishers.tabular.age_groups import (
    age_range,
    are_disjoint,
    cover_all_ages,
    with_ages,
)
from spatial_dtr.inputs.publishers.tabular.context import is_group, misnamed
from spatial_dtr.inputs.publishers.tabular.layouts import (
    Layout,
    ValueBlock,
    distinct_texts,
    sample_of,
)
from spatial_dtr.inputs.undecided import UndecidedError
from spatial_dtr.inputs.units import split_unit

Labels = dict[str, list[ValueBlock]]

INTERVAL = ("prevalence_low", "prevalence_high")
ROUTINE = ("presumed", "suspected", "reporting_rate", "reports_received", "reports_expected")
# The measures that a table given for each role may bring along.
_COMPANIONS = {
    "prevalence": (*INTERVAL, "population"),
    "cases": (*ROUTINE, "population"),
    "coverage": ("use_rate", "population"),
}
_MOST_LISTED = 40
_CODES = {"id", "gid", "code", "pcode"}


class MeasureAbsentError(UndecidedError):
    """A table holds nothing that is known to be the wanted measure."""


def choose_measures(
    table: pd.DataFrame, layout: Layout, role: str, columns: Mapping[str, str]
) -> dict[str, Labels]:
    """For the measure `role` and those that come along with it, the labels and their values."""
    named = _named(table, layout, columns)
    taken = {block for labels in named.values() for each in labels.values() for block in each}
    free = {label: each for label, each in layout.blocks.items() if taken.isdisjoint(each)}
    if role == "cases":
        named = _by_age(free) | named
    wanted = (role, "tested", "positive", "cases", *ROUTINE, *_COMPANIONS.get(role, ()))
    found = {name: named.get(name) or _known(name, free) for name in wanted}
    if role == "prevalence":
        main = _prevalence_or_counts(found, named)
    elif role == "cases":
        main = _routine_counts(found, named)
    else:
        main = {role: found[role]} if found[role] else {}
    is_neutral = not main
    main = main or {role: _unlabelled(table, role, free)}
    for name, labels in main.items():
        if not labels:
            raise _absent(table, layout, role, free)
        if len(labels) > 1 and name not in named and labels not in named.values():
            raise _several(table, name, list(labels))
    if kind_of(role) and named.keys().isdisjoint(main):
        _refuse_misnamed(table, role, main, is_neutral)
    if role != "population" and "population" not in named:  # it may name a group of people
        found["population"] = numeric_labels(table, found.get("population", {}))
    if "prevalence" in main:
        found |= _bare_interval(table, free, found)
    along = _COMPANIONS.get(role, ()) + ROUTINE * ("cases" in main)
    return main | {name: found[name] for name in along if name in named or len(found[name]) == 1}


def _bare_interval(
    table: pd.DataFrame, free: Labels, found: dict[str, Labels]
) -> dict[str, Labels]:
    """Ends such as "Lower CI", if they are the two columns after the only column of prevalence."""
    blocks = [block for each in found["prevalence"].values() for block in each]
    if len(blocks) != 1 or blocks[0].metric or any(found[end] for end in INTERVAL):
        return {}
    after = list(table.columns[table.columns.get_loc(blocks[0].column) + 1 :][:2])
    kinds = zip(after, ("low", "high"), strict=False)
    if sum(x in free and is_header(split_unit(x)[0], kind) for x, kind in kinds) < 2:
        return {}
    return {end: {x: free[x]} for end, x in zip(INTERVAL, after, strict=True)}


def _refuse_misnamed(
    table: pd.DataFrame, role: str, main: dict[str, Labels], is_neutral: bool
) -> None:
    labels = {name: next(iter(each)) for name, each in main.items()}
    if reason := misnamed(table, role, " ".join(labels.values()), is_neutral):
        name, label = next(iter(labels.items()))
        raise MeasureAbsentError(
            f"{source(table)} has {label!r}, but {reason}. Give a table of {description_of(role)}. "
            f"Only if this is one after all, add {flag('--column', name, label)}.",
            "columns",
            name,
            [label],
            file=source(table),
        )


def _named(table: pd.DataFrame, layout: Layout, columns: Mapping[str, str]) -> dict[str, Labels]:
    """The labels that the user gave each measure, where this table has them."""
    named = {ours: layout.named(text) for ours, text in columns.items() if ours not in STRUCTURE}
    meanings: dict[str, str] = {}
    for measure, labels in named.items():
        if len(labels) > 1 and kind_of(measure) != "count":
            raise InputError(f"Only counts can be added up with +, and {measure} is not one.")
        for label in labels:
            if meanings.setdefault(label, measure) != measure:
                raise two_meanings(source(table), label, meanings[label], measure)
    return {measure: labels for measure, labels in named.items() if labels}


def two_meanings(file: str, label: str, one: str, other: str) -> InputError:
    return InputError(
        f"{file}: {label!r} cannot be both {one} and {other}. Give each its own file or column."
    )


def _known(measure: str, blocks: Labels) -> Labels:
    """The labels known to mean `measure`, in a unit that it can have.

    A count under our own name for it, such as Tested, beats others, which may be its parts.
    """
    bare = {label: split_unit(label)[0] for label in blocks if _unit_fits(label, measure)}
    own = [label for label, text in bare.items() if loose_key(text) == loose_key(measure)]
    if measure.startswith("report"):  # DHIS2 puts the data set's name first
        bare = {label: text.rpartition(" - ")[2] for label, text in bare.items()}
    known = [label for label, text in bare.items() if _means(text, measure)]
    if exact := [label for label in known if not _is_vague(label)]:
        known = [label for label in own if label in exact and kind_of(measure) == "count"] or exact
    elif own:
        known = own
    return {label: blocks[label] for label in known}


def _is_vague(label: str) -> bool:
    return (meaning := meaning_of(split_unit(label)[0])) is not None and meaning.is_vague


def _means(label: str, measure: str) -> bool:
    return (meaning := meaning_of(label)) is not None and meaning.measure == measure


def _by_age(blocks: Labels) -> dict[str, Labels]:
    """Counts with no label for all ages, but one known label for age groups that make them up."""
    found = {}
    for kinds in ("cases", "positive"), ("tested",), ("presumed",), ("suspected",):
        items: dict[tuple[str, str], dict[str, str]] = {}
        for label, kind in product(blocks, kinds):
            for item, ages in with_ages(label):
                if _means(item, kind):
                    items.setdefault((kind, loose_key(item)), {})[label] = ages
        if len(items) == 1 and not any(_known(kind, blocks) for kind in kinds):
            [((kind, _), groups)] = items.items()
            if are_disjoint([*groups.values()]) and cover_all_ages([*groups.values()]):
                found[kind] = {label: blocks[label] for label in groups}
    return found


def _unit_fits(label: str, measure: str) -> bool:
    unit = split_unit(label)[1]
    return unit is None or kind_of(measure) in ("", unit.kind)


def _prevalence_or_counts(found: dict[str, Labels], named: dict[str, Labels]) -> dict[str, Labels]:
    """Prevalence, and the counts of people tested and infected where they belong with it."""
    infected = _first(("positive", "cases"), found, named)
    names = ["prevalence", "tested", infected]
    if "prevalence" in named:  # of several tests, the counts may be another's
        names = [name for name in names if name in named]
    elif found["prevalence"] and not found["tested"]:
        names = ["prevalence"]
    elif not found["prevalence"] and not found["tested"] and infected == "cases":
        names = ["cases"]
    return {name: found[name] for name in names if found[name]}


def _routine_counts(found: dict[str, Labels], named: dict[str, Labels]) -> dict[str, Labels]:
    counts = {
        "cases": found[_first(("cases", "positive"), found, named)],
        "tested": found["tested"],
    }
    if named.keys().isdisjoint(["cases", "positive"]) and all(map(_is_vague, counts["cases"])):
        counts["cases"] = counts["cases"] | found["positive"]  # either may be the confirmed ones
    present = {name: labels for name, labels in counts.items() if labels}
    return present or {name: found[name] for name in ROUTINE if found[name]}


def _first(names: tuple[str, ...], found: dict[str, Labels], named: dict[str, Labels]) -> str:
    """The first of the measures that the user named, or else that the table has."""
    return min(names, key=lambda name: (name not in named, not found[name]))


def _unlabelled(table: pd.DataFrame, role: str, blocks: Labels) -> Labels:
    """Labels that say nothing, such as Value or the P of P_2000. A covariate may have any."""
    numeric = numeric_labels(table, blocks)
    numeric = {label: each for label, each in numeric.items() if each[0].span} or numeric
    fitting = {label: split_unit(label)[0] for label in numeric if _unit_fits(label, role)}
    neutral = [
        label
        for label, bare in fitting.items()
        if is_header(bare, "neutral")
        or is_header(bare, "sum" if kind_of(role) == "count" else "mean")
        or len(loose_key(bare)) <= bool(numeric[label][0].span)
    ]
    if role == "population" and (total := _total_of_groups(list(fitting))):
        neutral = [total]
    if not neutral and not kind_of(role):
        neutral = [label for label, bare in fitting.items() if not meaning_of(bare)]
    return {label: numeric[label] for label in neutral}


def _total_of_groups(labels: list[str]) -> str | None:
    """The one total among `labels`, if others are its sexes, residences or ages."""
    bare = {label: split_unit(label)[0] for label in labels}
    groups = [text for text in bare.values() if is_group(text) or age_range(text)]
    totals = [label for label, text in bare.items() if is_total(text) and text not in groups]
    return totals[0] if len(totals) == 1 and len(groups) > 1 else None


def numeric_labels(table: pd.DataFrame, blocks: Labels) -> Labels:
    """The labels that hold numbers, other than codes."""
    sample = sample_of(table)
    blocks = {
        label: each
        for label, each in blocks.items()
        if _CODES.isdisjoint(words(label).split()[-1:]) and not is_header(label, "bookkeeping")
    }
    has_numbers = {
        column: any(re.match(r"[-+']?[.,]?\d", text) for text in distinct_texts(sample, column))
        for column in {block.column for each in blocks.values() for block in each}
    }
    return {x: each for x, each in blocks.items() if any(has_numbers[b.column] for b in each)}


def _several(table: pd.DataFrame, measure: str, labels: list[str]) -> UndecidedError:
    flags = " or ".join(flag("--column", measure, label) for label in labels[:_MOST_LISTED])
    if not kind_of(measure):  # nothing is known of these, so none is put forward
        flags = flag("--column", measure, "NAME")
    summed = ', or join those that count different people, as in "A+B"' * (
        kind_of(measure) == "count"
    )
    return UndecidedError(
        f"{source(table)} has {len(labels)} candidates for {measure}: "
        f"{some(labels, _MOST_LISTED)}. Choose with {flags}{summed}.",
        "columns",
        measure,
        labels,
        file=source(table),
    )


def _absent(table: pd.DataFrame, layout: Layout, role: str, free: Labels) -> MeasureAbsentError:
    labels = list(numeric_labels(table, free) or layout.blocks or table.columns)
    unfit = {label: what for label in labels if (what := _known_otherwise(label, role))}
    choices = [label for label in labels if label not in unfit]
    text = f"{source(table)} has no {role}, only {some(labels, _MOST_LISTED)}."
    text += "".join(f" {label!r} is {what}." for label, what in list(unfit.items())[:4])
    meant = description_of(role) if kind_of(role) else role
    if not choices:
        return MeasureAbsentError(f"{text} Give a file of {meant}.", "columns", role, [])
    text += f" Only if one of them is {meant}, name it with {flag('--column', role, 'NAME')}."
    if role == "prevalence":
        text += " Name counts with --column tested=NAME --column positive=NAME."
    if role == "cases":
        text += (
            ' Name the numbers tested with --column tests=NAME. Join groups that add up, as "A+B".'
        )
    return MeasureAbsentError(text, "columns", role, choices, file=source(table))


def _known_otherwise(label: str, role: str) -> str:
    """What the label is known to be, if that rules it out for `role`."""
    bare, unit = split_unit(label)
    if unit and not _unit_fits(label, role):
        return f"in {unit.name.replace('-', ' ')}, which is no unit of {role}"
    meaning = meaning_of(bare)
    return meaning.description if meaning and meaning.measure != role else ""
