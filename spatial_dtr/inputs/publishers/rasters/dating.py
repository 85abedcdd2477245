"""The period of each layer, from its band's label or else its file's name."""

import re
from collections import Counter
from collections.abc import Sequence

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.labels import kind_of, known, words
from spatial_dtr.inputs.publishers.periods import NO_YEAR, Span, describe, spans_in, whole_year
from spatial_dtr.inputs.publishers.periods.calendars import GREGORIAN_MONTHS, month_number
from spatial_dtr.inputs.publishers.periods.spans import months_from
from spatial_dtr.inputs.publishers.rasters.layers import YEAR, Layer

_ALONE = re.compile(r"(?<![^\W_])(?:19|20)\d\d(?![^\W_])")
_WITH_LETTERS = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_WITH_MONTH = re.compile(r"(?<!\d)(?:19|20)\d\d(?=(?:0[1-9]|1[0-2])(?:[0-3]\d)?(?!\d))")
_DATE = re.compile(  # 2021_01 or 2021_01_15, but not 2021_10_km
    r"(?<!\d)((?:19|20)\d\d)[_ ](0[1-9]|1[0-2])(?:[_ ]([0-3]\d))?"
    r"(?![^\W_]|[_ ](?:k?m|min|sec|deg)(?![a-z]))"
)
_NO_MONTH = re.compile(r"(?<![a-z])(ago|mar|out|set)(?![a-z])", re.I)  # AGO is also Angola
_MONTH_NAME = re.compile("|".join(GREGORIAN_MONTHS))
_MONTHS = set(range(1, 13))
_SHORTEST = 28


def dated(layers: Sequence[Layer], role: str) -> dict[Span, Layer]:
    """The layers by their periods, in order. A single covariate or population needs no year."""
    bands = Counter(layer.path for layer in layers)
    texts = _without_stamps([_text(layer, bands[layer.path] == 1) for layer in layers])
    spans = _spans(texts, layers)
    if role == "population":  # people are counted at one time, which stands for its year
        spans = [whole_year(span.year) for span in spans]
    elif len(set(spans)) < len(spans):
        spans = _numbered_months(texts, spans) or spans
    if len(layers) == 1 and not kind_of(role) and spans[0] == whole_year(spans[0].year):
        return {whole_year(NO_YEAR): layers[0]}
    found: dict[Span, Layer] = {}
    for span, layer in zip(spans, layers, strict=True):
        if found.setdefault(span, layer) != layer:
            _refuse_twins(found[span], layer, layers, span, role)
    static = kind_of(role) != "share" and all(span.year == NO_YEAR for span in found)
    for span, layer in found.items():
        if span.year == NO_YEAR and not static:
            raise _undated(layer, role)
    return dict(sorted(found.items()))


def _text(layer: Layer, alone: bool) -> str:
    """The words that date a layer, without its release. A band's year beats the file's."""
    release = rf"(?<![a-z\d])(?:{'|'.join(known()['rasters']['releases'])})(?![a-z\d])"
    label, name = (re.sub(release, " ", x, flags=re.I) for x in (layer.label, layer.path.stem))
    if alone and len(set(YEAR.findall(label))) > 1:  # the title of a whole series
        label = ""
    text = label if YEAR.search(label) else f"{name} {label}".strip()
    return _DATE.sub(lambda date: "-".join(filter(None, date.groups())), text)


def _without_stamps(texts: list[str]) -> list[str]:
    """Each text with its own year only, or none. A release's year is the same in every text."""
    found = [_years_in(text, len(texts) > 1) for text in texts]
    stamps = set.intersection(*({(n, x[0]) for n, x in enumerate(each)} for each in found))
    kept = []
    for text, each in zip(texts, found, strict=True):
        own = each
        if len({year[0] for year in each}) > 1:
            own = [year for n, year in enumerate(each) if (n, year[0]) not in stamps]
        blank = YEAR.sub("####", text)
        if len({year[0] for year in own}) == 1:
            blank = blank[: own[-1].start()] + own[-1][0] + blank[own[-1].end() :]
        kept.append(blank)
    return kept


def _years_in(text: str, series: bool) -> list[re.Match[str]]:
    """Years that stand alone or, failing that, touch letters. Only in a `series` is 202406 one."""
    forms = (_ALONE, _WITH_LETTERS, _WITH_MONTH) if series else (_ALONE, _WITH_LETTERS)
    return next(filter(None, (list(form.finditer(text)) for form in forms)), [])


def _spans(texts: list[str], layers: Sequence[Layer]) -> list[Span]:
    """The period that each text names. A word that all of them share is no month."""
    if all(map(_NO_MONTH.search, texts)):
        texts = [_NO_MONTH.sub("#", text, count=1) for text in texts]
    years = [int(year[0]) if (year := YEAR.search(text)) else NO_YEAR for text in texts]
    found = zip(spans_in(texts, str(layers[0].path)), years, strict=True)
    spans = [span if span and year else whole_year(year) for (span, _), year in found]
    if any(span.days < _SHORTEST for span in spans):
        raise InputError(
            f"{layers[0]} is dated by the day or the week. Combine such rasters into months or "
            "years, or download those."
        )
    return spans


def _numbered_months(texts: list[str], spans: list[Span]) -> list[Span] | None:
    """The months of texts that differ by a month's name, or by all the numbers from 1 to 12."""
    pieces = [re.findall(r"\d+|[^\W\d]+", words(YEAR.sub(" ", text))) for text in texts]
    varying = [each for each in zip(*pieces, strict=False) if len(set(each)) > 1]
    if len(varying) != 1:
        return None
    if all(map(_MONTH_NAME.fullmatch, varying[0])):
        months = [month_number(name) for name in varying[0]]
    elif all(map(str.isdecimal, varying[0])) and set(map(int, varying[0])) == _MONTHS:
        months = list(map(int, varying[0]))
    else:
        return None
    return [
        months_from(span.year or 1970, month, 1)._replace(year=span.year)
        for span, month in zip(spans, months, strict=True)
    ]


def _refuse_twins(one: Layer, other: Layer, layers: Sequence[Layer], span: Span, role: str) -> None:
    if one.path == other.path:
        titles = [layer.title for layer in layers if layer.path == one.path]
        raise InputError(
            f"{one.path} has {len(titles)} bands ({some(titles)}) that do not each name a period "
            "of their own. If they are years or months, describe each by its date, as 2020 or "
            f"2020-01, or save a file for each. If just one is {role}, for the year in the file's "
            f'name, add --column "{role}=NAME" with its name from this list.'
        )
    if span.year == NO_YEAR:
        raise _undated(one, role)
    raise InputError(
        f"{one} and {other} are both {role} for {describe(span.start, span.end)}. If they are "
        f"months, name them as in {role}_2020-01.tif. If they are parts of one map, merge them. "
        "If they are versions of it, keep one."
    )


def _undated(layer: Layer, role: str) -> InputError:
    return InputError(
        f"{layer} needs one year in its name. If it holds a single year, rename it as in "
        f"{role}_2020.tif."
    )
