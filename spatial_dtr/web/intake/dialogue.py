"""The screen that the dropped files give, and what the user can do on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import Language, phrase
from spatial_dtr.inputs.publishers.places.aliases import LEAVE_OUT
from spatial_dtr.report.languages import translator
from spatial_dtr.report.pages import render
from spatial_dtr.web.intake.questions import Form
from spatial_dtr.web.intake.reading import Outcome, read_files
from spatial_dtr.web.intake.roles import MEASURES, OFFERED, chosen_roles
from spatial_dtr.web.intake.saving import saved_keys
from spatial_dtr.web.intake.uploads import Store


@dataclass
class Dialogue:
    """Reads the files in `store` once for each of its states. One thread at a time may use it."""

    store: Store
    open_study: Callable[[dict[str, Any]], None]
    _read: tuple[str, Outcome] | None = None

    @property
    def outcome(self) -> Outcome:
        version = self.store.state.version
        if self._read is None or self._read[0] != version:
            self._read = version, read_files(self.store)
        return self._read[1]

    def screen(self, language: Language) -> dict[str, str]:
        """Its `html`, and the `version` that an action on it must give."""
        state, outcome = self.store.state, self.outcome
        html = render(
            "web/files/screen.html",
            language,
            groups=state.groups,
            answers=state.answers,
            outcome=outcome,
            offered=OFFERED,
            measures=MEASURES,
            leave_out=LEAVE_OUT,
            problem=self.store.without_folders(translator(language).said(outcome.problem)),
        )
        return {"version": state.version, "html": html}

    def act(self, name: str, version: str, form: Form) -> None:
        """Do what the user asked on the screen of that `version`, unless it is out of date."""
        state, items = self.store.state, form.get("item", ())
        if version != state.version:
            raise InputError(phrase("The files changed meanwhile. Check them, and try again."))
        if name == "roles":
            self._give_roles(form)
        elif name == "remove":
            self.store.remove(items)
        elif name == "take-back":
            self.store.save(answers=[x for n, x in enumerate(state.answers) if str(n) not in items])
        elif name == "answer" and (question := self.outcome.question):
            answers = *state.answers, *question.answers(form)
            self.store.save(answers=list({(x.option, x.group, x.key): x for x in answers}.values()))
        elif name == "plan" and self.outcome.panel is not None:
            self.open_study(saved_keys(self.store, self.outcome))
        else:
            raise InputError(phrase("These files are not ready to plan with."))

    def _give_roles(self, form: Form) -> None:
        """What was answered about a group of files is forgotten if it loses a role."""
        state, before = self.store.state, self.outcome.roles
        changed = {
            group: roles
            for row, (group, files) in enumerate(state.groups.items())
            if (roles := chosen_roles(form, row, files[0])) and {*roles} != {*before[group]}
        }
        if not changed and not all(before.values()):
            raise InputError(phrase("Choose an answer first."))
        lost = [group for group, roles in changed.items() if {*before[group]} - {*roles}]
        answers = [each for each in state.answers if each.group not in lost]
        self.store.save(roles=state.roles | changed, answers=answers)
