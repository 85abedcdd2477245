"""The screen that the dropped files give, and what the user can do on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import Language, phrase
from spatial_dtr.report.languages import translator
from spatial_dtr.report.pages import render
from spatial_dtr.web.intake.questions import Form
from spatial_dtr.web.intake.reading import Outcome, read_files
from spatial_dtr.web.intake.roles import COVARIATE, OFFERED, UNUSED, is_offered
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
            problem=self.store.without_folders(translator(language).said(outcome.problem)),
        )
        return {"version": state.version, "html": html}

    def act(self, name: str, version: str, group: str, form: Form, language: Language) -> None:
        """Do what the user asked on the screen of that `version`, unless it is out of date."""
        state = self.store.state
        if version != state.version or (name in ("roles", "remove") and group not in state.groups):
            raise InputError(phrase("The files changed meanwhile. Check them, and try again."))
        if name == "roles":
            self._give_roles(group, form.get("role", ()))
        elif name == "remove":
            self.store.remove(group)
        elif name == "answer":
            self._answer(form)
        elif name == "take-back":
            taken = form.get("answer", ())
            self.store.save(answers=[x for n, x in enumerate(state.answers) if str(n) not in taken])
        elif self.outcome.panel is None:
            raise InputError(phrase("These files are not ready to plan with."))
        else:
            self.open_study(saved_keys(self.store, self.outcome, language))

    def _give_roles(self, group: str, given: Sequence[str]) -> None:
        """What was answered about the files is forgotten if they lose a role."""
        state, roles = self.store.state, list(dict.fromkeys(filter(None, map(str.strip, given))))
        if not all(is_offered(role, state.groups[group][0].kind) for role in roles):
            raise InputError(phrase("A file of this kind cannot have that role."))
        roles = [UNUSED] if UNUSED in roles else roles
        lost = {*self.outcome.roles[group]} - {*roles, COVARIATE}
        answers = [each for each in state.answers if not (lost and each.group == group)]
        self.store.save(roles=state.roles | {group: roles}, answers=answers)

    def _answer(self, form: Form) -> None:
        if self.outcome.question is None:
            raise InputError(phrase("The files changed meanwhile. Check them, and try again."))
        answers = *self.store.state.answers, *self.outcome.question.answers(form)
        self.store.save(answers=list({(x.option, x.group, x.key): x for x in answers}.values()))
