"""A refusal, as the page says it."""

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.languages import translator


def refusal(error: Exception, language: Language) -> str:
    """Its message in that language, if it was given a phrase, and otherwise in English."""
    return str(translator(language).said(error.args[0] if len(error.args) == 1 else error))
