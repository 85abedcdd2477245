"""The addresses of the dropped files. The readers are imported on first use."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar, cast

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import Language
from spatial_dtr.core.schema import Section, validated
from spatial_dtr.core.staging import scratch_folder
from spatial_dtr.report.languages import translator
from spatial_dtr.web.intake.limits import TooLargeError, require_room
from spatial_dtr.web.intake.names import kept_name, require_kind
from spatial_dtr.web.intake.uploads import Store

if TYPE_CHECKING:
    from spatial_dtr.web.intake.dialogue import Dialogue

T = TypeVar("T")


class Action(Section):
    """What the user filled in on the screen of one `version`."""

    version: str
    form: dict[str, list[str]] = {}  # noqa: RUF012, as pydantic copies it


class Intake:
    """Keeps dropped files and answers in `folder`, and gives `open_study` a study's keys."""

    def __init__(self, folder: Path, open_study: Callable[[dict[str, Any]], None]) -> None:
        self._store, self._open_study, self._lock = Store(folder.resolve()), open_study, Lock()
        actions = "roles", "remove", "answer", "take-back", "plan"
        self.routes = [
            Route("/screen", self._screen),
            Route("/upload", self._upload, methods=["GET", "PUT"]),
            *(Route(f"/{name}", self._acting(name), methods=["POST"]) for name in actions),
        ]

    @cached_property
    def _dialogue(self) -> "Dialogue":
        from spatial_dtr.web.intake.dialogue import Dialogue

        return Dialogue(self._store, self._open_study)

    async def _in_turn(self, work: Callable[[], T]) -> T:
        """Do `work` off the event loop, while no file is being read or changed."""

        def locked() -> T:
            with self._lock:
                return work()

        return await run_in_threadpool(locked)

    async def _screen(self, request: Request) -> Response:
        if not self._store.state.uploads:
            return JSONResponse({"version": "", "html": ""})
        return JSONResponse(await self._in_turn(lambda: self._dialogue.screen(_language(request))))

    def _acting(self, name: str) -> Callable[[Request], Awaitable[Response]]:
        async def act(request: Request) -> Response:
            try:
                keys = dict(json.loads(await request.body()))
            except (ValueError, TypeError, RecursionError) as error:
                raise InputError("The request is not a JSON object.") from error
            asked = validated(Action, keys)
            await self._in_turn(lambda: self._dialogue.act(name, asked.version, asked.form))
            return JSONResponse({})

        return act

    async def _upload(self, request: Request) -> Response:
        """PUT gives one file, whose `name` is in the query. GET asks if its `size` would fit."""
        dropped, said = request.query_params.get("name", ""), translator(_language(request)).said
        require_kind(name := kept_name(dropped))
        size = request.headers.get("content-length") or request.query_params.get("size", "")
        others = self._store.sizes_beside(name)
        try:
            require_room(name, int(size) if size.isdecimal() else 0, others)
            if request.method != "PUT":
                return JSONResponse({})
            with scratch_folder(self._store.folder, Path(name)) as scratch:
                await _receive(request, name, others, path := scratch / "upload")
                spare = await self._in_turn(lambda: self._store.add(path, dropped))
        except TooLargeError as error:
            return JSONResponse({"error": said(error.args[0])}, 413)
        except ClientDisconnect:
            return Response(status_code=400)
        return JSONResponse({"spare": spare})


async def _receive(request: Request, name: str, others: list[int], path: Path) -> None:
    """Write the body to `path`. It is counted, since a request need not declare its size."""
    with path.open("wb") as file:
        async for chunk in request.stream():
            require_room(name, file.tell() + len(chunk), others)
            await run_in_threadpool(file.write, chunk)


def _language(request: Request) -> Language:
    return cast(Language, request.query_params.get("language", "en"))
