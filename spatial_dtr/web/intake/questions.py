"""What only the user can settle, and the answers that a filled-in form gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.labels import kind_of
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.places.aliases import LEAVE_OUT
from spatial_dtr.web.intake.uploads import Answer

Form = Mapping[str, Sequence[str]]
# The columns that may be named beside that of a measure.
_BESIDE = {"prevalence": ("tested", "positive"), "cases": ("tested",)}


class Unmatched(NamedTuple):
    """A `name`, its `file` and `line`, and which list of `places` it may stand for."""

    name: str
    file: str
    line: str
    suggested: list[str]
    places: int


@dataclass(frozen=True)
class Question:
    """Which of the `choices` the `option` of `prepare` has under `key`, for a `group` of files.

    Attributes:
        column: The column that is asked about, if the key is not its name.
        examples: Some of the values under that column, or under each of the choices.
        combinable: Whether the choices may be parts that make up a zone.
        names: The names that match no zone, if those are the question.
        places: Lists of the zones and provinces that a name may stand for, each with a hint.
    """

    option: str
    group: str = ""
    key: str = ""
    choices: Sequence[str] = ()
    column: str = ""
    examples: Mapping[str, Sequence[str]] = field(default_factory=dict)
    combinable: bool = False
    names: Sequence[Unmatched] = ()
    places: Sequence[Mapping[str, str]] = ()

    @property
    def adds_up(self) -> bool:
        """Whether several columns may be chosen together."""
        return self.option == "columns" and kind_of(self.key) == "count"

    @property
    def beside(self) -> tuple[str, ...]:
        return _BESIDE.get(self.key, ()) if self.option == "columns" else ()

    def answers(self, form: Form) -> list[Answer]:
        """What the form says. It is refused unless that settles the question."""
        form = {name: list(dict.fromkeys(filter(None, values))) for name, values in form.items()}
        if self.option == "aliases":
            found = self._aliases(form)
        elif self.combinable and form.get("choice") == ["combine"]:
            found = [Answer("combine", self.group, self.key, [])]
        else:
            found = self._chosen(form)
        if not found:
            raise InputError(phrase("Choose an answer first."))
        return found

    def _chosen(self, form: Form) -> list[Answer]:
        """A form gives each choice by its place in the list."""
        offered = {str(place): choice for place, choice in enumerate(self.choices)}
        fields = {self.key: "choice"} | {key: key for key in self.beside}
        chosen = {
            key: [offered[each] for each in form[name] if each in offered]
            for key, name in fields.items()
            if form.get(name)
        }
        values = [value for each in chosen.values() for value in each]
        if len(set(values)) < len(values):
            raise InputError(phrase("One column cannot hold two measures. Choose another."))
        own = chosen.get(self.key, [])
        has_counts = bool(chosen.get("tested") and chosen.get("positive"))
        if not (own or has_counts) or (len(own) > 1 and not self.adds_up):
            return []
        return [Answer(self.option, self.group, key, each) for key, each in chosen.items() if each]

    def _aliases(self, form: Form) -> list[Answer]:
        """A name whose row was left empty is asked about again."""
        known = [{loose_key(place) for place in each} for each in self.places]
        answers = []
        for row, each in enumerate(self.names):
            targets = [text.strip() for text in form.get(f"to-{row}", ())]
            if form.get(f"out-{row}"):
                targets = [LEAVE_OUT]
            elif unknown := [x for x in targets if loose_key(x) not in known[each.places]]:
                raise InputError(
                    phrase(
                        "{place!r} is not in the list for {name!r}. Type a few letters, and choose "
                        "from the list.",
                        place=unknown[0],
                        name=each.name,
                    )
                )
            answers += [Answer("aliases", "", each.name, targets)] if targets else []
        return answers
