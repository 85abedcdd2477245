"""The page's addresses. The work is done by the session, and the wording by the templates."""

import asyncio
import base64
import hashlib
import json
import re
import time
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from spatial_dtr.core.errors import InputError, SpatialDtrError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import Language, phrase
from spatial_dtr.core.schema import Section, validated
from spatial_dtr.report.pages import render
from spatial_dtr.web.intake import Intake
from spatial_dtr.web.refusals import refusal
from spatial_dtr.web.session import Session
from spatial_dtr.web.status import status_of
from spatial_dtr.web.work import Work

T = TypeVar("T")

# A tab asks for the state, and is answered when that changes or after this long.
WAIT_SECONDS, _POLL_SECONDS = 25, 0.01


class StudyChoice(Section):
    """The demo, or the saved work of that `name`."""

    study: Literal["demo", "saved"]
    name: str = ""


class LivePage:
    """The web application of one `session`. The model is imported on first use."""

    def __init__(self, session: Session) -> None:
        self.session, self.language = session, cast(Language | None, None)
        self.is_stopping: Callable[[], bool] = lambda: False
        intake = Intake(session.workspace.root / "dropped", self._open_dropped)
        routes = [
            Mount("/api/files", routes=intake.routes),
            Route("/", self._page),
            Route("/api/state", self._state),
            Route("/api/open", self._open, methods=["POST"]),
            Route("/api/cancel", self._cancel, methods=["POST"]),
            Route("/api/steps", self._steps, methods=["POST"]),
            Route("/api/download/{name}", self._download),
        ]
        handlers = dict.fromkeys((SpatialDtrError, OSError), self._refusal)
        self.app = Starlette(routes=routes, exception_handlers=handlers)

    def start(self, study: Path | None) -> None:
        """Open the `study` file, or else the work that was last saved."""
        if study is not None:
            from spatial_dtr.spatial.planning.study_file import study_keys

            keys = study_keys(study)
            self.language = keys.get("language")
            self._open_keys(study.name, lambda: keys)
        elif saved := list(self.session.saved.values()):
            self.session.open(lambda: saved[0])

    def _open_dropped(self, keys: dict[str, Any]) -> None:
        self._open_keys(datetime.now().strftime("%Y-%m-%d %H:%M"), lambda: keys)

    def _open_keys(self, title: str, keys: Callable[[], dict[str, Any]]) -> None:
        def make_work() -> Work:
            from spatial_dtr.web.studies import fresh_work

            return fresh_work(title, keys())

        self.session.open(make_work)

    def _language(self, request: Request) -> Language:
        """The page's choice, or else the study's, or else the browser's."""
        browser = request.headers.get("accept-language", "")[:2]
        wanted = request.query_params.get("language"), self.language, browser, "en"
        return cast(Language, next(each for each in wanted if each in get_args(Language)))

    def _page(self, request: Request) -> Response:
        html, policy = _rendered(self._language(request))
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    async def _state(self, request: Request) -> Response:
        """Answers once the state is newer than the version `after`, without the parts it `has`."""
        after, until = request.query_params.get("after"), time.monotonic() + WAIT_SECONDS
        while after == str(self.session.version) and time.monotonic() < until:
            if self.is_stopping():
                return JSONResponse({"stopped": True})
            await asyncio.sleep(_POLL_SECONDS)
        known = set(request.query_params.get("has", "").split(","))
        state = partial(status_of, self.session, self._language(request), known)
        return await run_in_threadpool(lambda: JSONResponse(state()))

    async def _open(self, request: Request) -> Response:
        choice = await _body(request, StudyChoice)
        if choice.study == "demo":
            self._open_keys("", self._demo_keys)
        elif work := self.session.saved.get(choice.name):
            self.session.open(lambda: work)
        return JSONResponse({})

    def _demo_keys(self) -> dict[str, Any]:
        from spatial_dtr.web.studies import demo_keys

        return demo_keys(self.session.workspace.root / "demo")

    def _cancel(self, request: Request) -> Response:
        self.session.cancel()
        return JSONResponse({})

    async def _steps(self, request: Request) -> Response:
        from spatial_dtr.web.steps import Steps

        asked, desk = await _body(request, Steps), self.session.desk
        if desk is None or desk.name != asked.study:
            raise InputError(phrase("Another study was opened meanwhile, so nothing was changed."))
        refusals = await run_in_threadpool(desk.take, asked.steps)
        texts = [error and refusal(error, self._language(request)) for error in refusals]
        return JSONResponse({"refusals": texts, "version": self.session.version})

    @cached_property
    def _downloads(self) -> Any:
        from spatial_dtr.web.downloads import Downloads

        return Downloads()

    def _download(self, request: Request) -> Response:
        from spatial_dtr.web.downloads import NAMES

        name, desk = request.path_params["name"], self.session.desk
        if name not in NAMES or desk is None:
            return JSONResponse({"error": "There is no such file."}, 404)
        shown = desk.shown
        if request.query_params.get("plan") != f"{desk.name}-{shown.revision}":
            raise InputError(phrase("The plan has changed meanwhile. Download it again."))
        content = self._downloads.content(name, desk, shown, self._language(request))
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(content, media_type="application/octet-stream", headers=headers)

    def _refusal(self, request: Request, error: Exception) -> Response:
        return JSONResponse({"error": refusal(error, self._language(request))}, 400)


async def _body(request: Request, kind: type[T]) -> T:
    try:
        return validated(kind, dict(json.loads(await request.body())))
    except InputError:
        raise
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError("The request is not a JSON object.") from error


@cache
def _rendered(language: Language) -> tuple[str, str]:
    """The page, and a policy under which only its own scripts run and nothing leaves the server."""
    html = render("web/page.html", language)
    scripts = re.findall(r"<script>(.*?)</script>", html, re.DOTALL)
    hashes = (base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts)
    allowed = " ".join(f"'sha256-{each}'" for each in hashes)
    return html, (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
