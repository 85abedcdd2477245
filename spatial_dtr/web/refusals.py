"""A refusal, as the page says it."""

from typing import Any

from spatial_dtr.core.phrases import Language, Phrase, phrase
from spatial_dtr.report.languages import translator
from spatial_dtr.report.plan.names import short_name


def refusal(error: Exception, language: Language) -> str:
    """Its message in that language, if it was given a phrase, and otherwise in English."""
    message = error.args[0] if len(error.args) == 1 else error
    return str(translator(language).said(_with_labels(message)))


def _with_labels(value: Any, is_key: bool = False) -> Any:
    """With the page's names for interventions in place of their keys. Quoted names are users'."""
    if isinstance(value, list):
        return [_with_labels(each, is_key) for each in value]
    if not isinstance(value, Phrase):
        return short_name(value) if is_key else value
    keys = () if "{name!r}" in value.template else ("name", "names")
    values = {key: _with_labels(each, key in keys) for key, each in value.values.items()}
    return phrase(value.template, **values)
