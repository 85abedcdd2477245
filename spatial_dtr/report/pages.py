"""Fill the templates, which hold all wording, into pages that need no other file."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import ArrayLike

from spatial_dtr.core.phrases import Language
from spatial_dtr.report import numbers
from spatial_dtr.report.languages import translator


def render(template: str, language: Language = "en", **context: Any) -> str:
    return _environment(language).get_template(template).render(context)


def wording(template: str, language: Language = "en", **context: Any) -> Any:
    """The variables and macros that a template defines, as attributes."""
    return _environment(language).get_template(template).make_module(context)


def plain_text(html: str) -> str:
    """As Jinja's `striptags`, but no-break spaces stay."""
    bare = re.sub(r"<[^>]*>", "", html)
    return Markup(re.sub(r"[ \n]+", " ", bare).strip()).unescape()


def compact(values: ArrayLike, significant: int = 5) -> list[Any]:
    """Nested lists for a page's scripts, with None for what is missing.

    Each value keeps `significant` digits and at least one decimal. The rest are cut off and not
    rounded, so a script that rounds it to fewer digits gets what it would from the whole value.
    """
    exact = np.asarray(values, float)
    is_known = np.isfinite(exact)
    size = np.where(is_known, np.abs(exact), 0)
    first_digit = np.floor(np.log10(size.clip(1e-15)))
    scale = 10 ** (significant - 1 - first_digit).clip(min=1)
    digits = np.rint(size * scale)
    unseen = 0.5 * 10 ** (first_digit + 1 - numbers.EXCEL_DIGITS)
    cut = np.copysign((digits - (digits / scale - size > unseen)) / scale, exact) + 0.0
    return (cut if is_known.all() else np.where(is_known, cut, np.array(None))).tolist()


@cache
def _environment(language: Language) -> Environment:
    """In a template, `{% trans %}` gives HTML, and `_()` plain text with `{placeholders}`."""
    words = translator(language)
    environment = Environment(
        loader=PackageLoader("spatial_dtr.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    environment.install_gettext_translations(words.catalogue, newstyle=True)  # type: ignore[attr-defined]
    environment.policies["ext.i18n.trimmed"] = True
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(
        {name: words.localised(write) for name, write in numbers.FILTERS.items()}
    )
    environment.filters.update(said=words.said, term=words.term, plain_text=plain_text)
    environment.globals.update(asset=_asset, leaflet=leaflet, language=language, _=words.text)
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("spatial_dtr.report") / "templates" / name).read_text(encoding="utf-8"))


def leaflet(name: str) -> Markup:
    """The text of one of Leaflet's own files."""
    text = (files("xstatic.pkg.leaflet") / "data" / name).read_text(encoding="utf-8")
    return Markup(text.partition("//# sourceMappingURL")[0])
