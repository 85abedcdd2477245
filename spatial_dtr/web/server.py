"""Run the live page on this computer until it is stopped."""

import secrets
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import uvicorn

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import PathLike
from spatial_dtr.web.app import LivePage
from spatial_dtr.web.guard import LOOPBACK, Guard
from spatial_dtr.web.session import Session
from spatial_dtr.web.workspace import own_workspace


def serve(
    study: PathLike | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    work: PathLike | None = None,
) -> None:
    """Serve the live planning page on this computer only, until Ctrl-C. It prints its address.

    Args:
        study: A study file. Without one, the page opens its last study, or else starts empty.
        port: By default, any that is free.
        browser: Whether to open the page in the web browser.
        work: The folder that keeps the changes, the scenarios and the dropped files. By default,
            one for this study among the user's application data.

    Raises:
        InputError: The study file has a mistake, or the port or the folder is in use.
    """
    file, folder = (None if each is None else Path(each) for each in (study, work))
    with live_server(file, port, folder) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        print(f"Your work is kept in {server.folder}. Press Ctrl-C to stop.", file=sys.stderr)
        if browser:
            webbrowser.open(server.url)
        server.run()


class LiveServer:
    """Answers on `listener` while `run` lasts, to those who know the key in its `url`."""

    def __init__(self, page: LivePage, listener: socket.socket) -> None:
        address, key = f"{LOOPBACK}:{listener.getsockname()[1]}", secrets.token_urlsafe(24)
        self.url, self.session = f"http://{address}/?key={key}", page.session
        self.folder, self._listener = page.session.workspace.root, listener
        settings = uvicorn.Config(
            Guard(page.app, address, key),
            log_level="warning",
            access_log=False,  # it would hold the key
            lifespan="off",
            ws="none",
            proxy_headers=False,
        )
        self._uvicorn = uvicorn.Server(settings)
        page.is_stopping = lambda: self._uvicorn.should_exit

    def run(self) -> None:
        self._uvicorn.run([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


@contextmanager
def live_server(study: Path | None, port: int, work: Path | None) -> Iterator[LiveServer]:
    """A server that has begun to open its study. All its work has ended when the block has."""
    with own_workspace(study, work) as workspace, _listening(port) as listener:
        page = LivePage(Session(workspace))
        with closing(page.session):
            page.start(study)
            yield LiveServer(page, listener)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another --port.") from error
