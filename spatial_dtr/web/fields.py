"""The options of a schema as the fields of a form, which fields.js draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic.fields import FieldInfo

from spatial_dtr.core.schema import about
from spatial_dtr.report.languages import Translator
from spatial_dtr.report.scenarios.differences import CHOICES
from spatial_dtr.spatial.planning.study import conditions
from spatial_dtr.spatial.planning.study.interventions import Intervention
from spatial_dtr.web.shapes import Shape, shape_of

Field = dict[str, Any]


@dataclass(frozen=True)
class Fields:
    words: Translator
    currency: str

    def heading(self, text: str) -> str:
        said = self.words.said(text)
        return said[:1].upper() + said[1:]

    def field(
        self,
        path: Sequence[str],
        option: FieldInfo,
        value: Any = None,
        names: Mapping[str, str] | None = None,
    ) -> Field:
        """With its `value`, and for text any `names` that it may take, with their labels.

        Its `kind` is "tick", "ticks", "choice", "number", "numbers", "text", "texts" or "fixed".
        """
        shape, unit = shape_of(option), about(option).unit
        kind = _kind(shape, bool(names))
        if option.annotation == Intervention.model_fields["eligible"].annotation:
            kind, value = "fixed", conditions.in_words(value) if value else ""
        field = {
            "path": list(path),
            "kind": kind,
            "label": self.heading(about(option).label or self.words.term(path[-1])),
            "help": self.words.said(option.description),
            "value": list(value) if isinstance(value, tuple) else self.words.said(value),
        }
        choices = names or {each: self._choice(path[-1], each) for each in shape.choices}
        extras = {
            "choices": [list(each) for each in choices.items()],
            "unit": unit,
            "suffix": {"share": "%", "money": self.currency}.get(unit or ""),
            "bounds": shape.bounds,
            "whole": shape.item is int,
            "relative": shape.may_be_relative,
            "required": option.is_required(),
        }
        return field | {key: each for key, each in extras.items() if each}

    def _choice(self, key: str, choice: str) -> str:
        return self.heading(CHOICES.get((key, choice)) or self.words.term(choice))


def _kind(shape: Shape, has_names: bool) -> str:
    is_many = shape.container in (list, tuple)
    if shape.item is bool:
        return "tick"
    if shape.item in (int, float):
        return "numbers" if is_many else "number"
    if has_names or shape.item is None:
        return "ticks" if is_many else "choice"
    return "texts" if is_many else "text"
