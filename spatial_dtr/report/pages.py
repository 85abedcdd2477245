"""Fill the templates, which hold all wording, into pages that need no other file."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import ArrayLike

from spatial_dtr.report import numbers


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def wording(template: str, **context: Any) -> Any:
    """The variables and macros that a template defines, as attributes."""
    return _environment().get_template(template).make_module(context)


def compact(values: ArrayLike, digits: int = 4) -> list[Any]:
    """Rounded, nested lists for a page's scripts, with None for what is missing."""
    rounded = np.round(np.asarray(values, float), digits) + 0.0
    return np.where(np.isfinite(rounded), rounded.astype(object), np.array(None)).tolist()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("spatial_dtr.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(numbers.FILTERS)
    environment.globals.update(asset=_asset, leaflet=_leaflet)
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("spatial_dtr.report") / "templates" / name).read_text(encoding="utf-8"))


def _leaflet(name: str) -> Markup:
    text = (files("xstatic.pkg.leaflet") / "data" / name).read_text(encoding="utf-8")
    return Markup(text.partition("//# sourceMappingURL")[0])
