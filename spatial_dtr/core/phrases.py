"""English text that remembers how it was made, so that a report can say it in another language."""

from collections.abc import Callable
from string import Formatter
from typing import Any, Literal

Language = Literal["en", "fr"]


class Phrase(str):
    """English text that keeps its template and values. Copies keep them too, and JSON does not."""

    template: str
    values: dict[str, Any]


def phrase(template: str, /, **values: Any) -> str:
    """As `str.format`, but a list is joined by its format: "{names:, }".

    The catalogue is extracted from these calls, so `template` must be a literal.
    """
    made = Phrase(Verbatim().format(template, **values))
    made.template, made.values = template, values
    return made


def reworded(text: str, said: str) -> str:
    """`text`, which names keys or flags. A page has neither, and says the phrase `said` instead."""
    if not isinstance(said, Phrase):
        return text
    made = Phrase(text)
    made.template, made.values = said.template, said.values
    return made


def hinted(said: str, hint: str) -> str:
    """The phrase `said` and then a `hint` on keys or flags, which a page leaves out."""
    return reworded(f"{said} {hint}", said)


class Filler(Formatter):
    """Fills templates, and the phrases among their values, in one language."""

    def __init__(
        self, translate: Callable[[str], str] = str, numerals: Callable[[str], str] = str
    ) -> None:
        self.translate, self.numerals = translate, numerals

    def say(self, text: Any) -> Any:
        """Return a phrase in this language. Any other text is the user's own, and is unchanged."""
        if not isinstance(text, Phrase):
            return text
        return self.format(self.translate(text.template), **text.values)

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return format_spec.join(self.format_field(each, "") for each in value)
        if isinstance(value, str):
            return self.say(value)
        return self.numerals(format(value, format_spec))


class Verbatim(Filler):
    """Fills a template for the terminal, where each phrase keeps its own keys and flags."""

    def say(self, text: Any) -> Any:
        return text
