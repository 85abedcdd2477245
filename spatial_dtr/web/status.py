"""The session's state, as the page's script takes it."""

from typing import Any

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.languages import translator
from spatial_dtr.report.pages import render
from spatial_dtr.web.refusals import refusal
from spatial_dtr.web.session import Session


def status_of(session: Session, language: Language, known: set[str]) -> dict[str, Any]:
    """The state, without the large parts whose stamps the page has `known` already."""
    version = session.version  # first, so that a change made meanwhile is asked for again
    desk, opening, problem = session.desk, session.opening, session.problem
    others = {name: work for name, work in session.saved.items() if not desk or name != desk.name}
    state: dict[str, Any] = {
        "version": version,
        "problem": problem and refusal(problem, language),
        "saved": render("web/saved.html", language, saved=others),
        "opening": None,
        "study": None,
    }
    if opening:
        stage = translator(language).said(opening.stage)
        state["opening"] = {"stage": stage, "done": opening.done, "total": opening.total}
    if desk:
        from spatial_dtr.web.views import study_view

        state["study"] = study_view(desk, language, known)
    return state
