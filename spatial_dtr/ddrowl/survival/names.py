"""What the names of columns hint at. A hint only ever leads to a question for the user."""

import re

from spatial_dtr.inputs.names import loose_words

_TIME = re.compile(
    r"\w*time|time\w*|(fu|os|pfs|dfs|surv)?(day|week|month|year|yr)s?|mos|t|tte|ttp|os|pfs|dfs|rfs"
    r"|efs|dss|surv|survival|fu|follow|followup|duration|stop|exit|lenfol|aval"
    r"|temps|delai|duree|jours|semaines|mois|annees|suivi|survie|recul"
)
_STATUS = re.compile(
    r"(fu|os|pfs|dfs|f|vital)?(stat|status|statut|event)|cens|censor\w*|censure\w*|cnsr|delta|dead"
    r"|deaths?|died|deceased|alive|survived|relapsed?|recur(red|rence)?|progress(ed|ion)|fail"
    r"|failed|failure|evenement|deces|decede|mort|vivant|rechute|recidive"
)
# Words that may stand beside a status's, as in "is_dead". "marital" and "prior" are not.
_NEUTRAL = re.compile(
    r"is|has|had|any|all|cause|vital|final|last|at|of|up|free|flag|ind|indicator|observed|outcome"
    r"|primary|overall|disease|patient|living|\d+"
)
_OPPOSITE = re.compile(r"cens\w*|cnsr|alive|survived|living|vivant|free")
_BASELINE = re.compile(r"sexe?|gender|(fe)?male|wom[ae]n|smok\w*|baseline|prior|history")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d]+|\d+", loose_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def suggests_time(name: str) -> bool:
    words = _words(name)
    return any(map(_TIME.fullmatch, words)) and not {"age", "per", "pack"} & set(words)


def suggests_status(name: str, time: str) -> bool:
    """Whether `name` sounds like the status of the column `time`, as "os_status" does."""
    words = _words(name)
    others = [word for word in words if not _STATUS.fullmatch(word)]
    return len(others) < len(words) and all(
        word in _words(time) or _NEUTRAL.fullmatch(word) or _TIME.fullmatch(word) for word in others
    )


def suggests_baseline(name: str) -> bool:
    return any(map(_BASELINE.fullmatch, _words(name)))


def suggests_no_event(name: str) -> bool:
    """Whether 1 may well mean no event in this column, as in "censored" or "alive"."""
    return any(map(_OPPOSITE.fullmatch, _words(name)))
