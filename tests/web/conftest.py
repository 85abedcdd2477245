import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
import tomli_w

from spatial_dtr.report.csv_files import write_csv
from spatial_dtr.web.server import live_server


class Client(httpx.Client):
    """Asks a server as its page does."""

    def __init__(self, url):
        address = urlsplit(url)
        key = address.query.removeprefix("key=")
        base = f"http://{address.netloc}"
        super().__init__(base_url=base, headers={"X-Key": key}, timeout=120, trust_env=False)

    def state(self, until=lambda state: state["study"] and not state["study"]["busy"]):
        deadline, state = time.monotonic() + 120, self.get("/api/state").json()
        while not until(state):
            assert state["problem"] is None and time.monotonic() < deadline
            state = self.get("/api/state", params={"after": state["version"]}).json()
        return state

    def take(self, *steps):
        """The refusals of the steps. Anything that is not a step is an edit."""
        steps = [each if "do" in each else {"do": "edit", "edits": [each]} for each in steps]
        asked = {"study": self.state()["study"]["name"], "steps": steps}
        answer = self.post("/api/steps", json=asked).raise_for_status().json()
        return [each for each in answer["refusals"] if each]

    def download(self, name):
        plan = self.state()["study"]["plan"]
        return self.get(f"/api/download/{name}", params={"plan": plan}).raise_for_status().content


@pytest.fixture(scope="session")
def client_of():
    return Client


@pytest.fixture(scope="session")
def study_file(mix_study, tmp_path_factory):
    """A study of a mix on disk, with its fit."""
    folder = tmp_path_factory.mktemp("study")
    mix_study["zones"].to_file(folder / "zones.gpkg")
    write_csv(mix_study["panel"], folder / "panel.csv")
    mix_study["fit"].save(folder / "fit.nc")
    files = {"zones": "zones.gpkg", "panel": "panel.csv", "fit": "fit.nc"}
    (folder / "study.toml").write_text(tomli_w.dumps(mix_study | files), encoding="utf-8")
    return folder / "study.toml"


@contextmanager
def _running(study, work):
    with live_server(study, 0, work) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            with Client(server.url) as server.client:
                yield server
        finally:
            server.stop()
            thread.join()


@pytest.fixture
def running(tmp_path):
    """For a `with` block: the real server, on loopback, in this process and with one workspace."""
    return lambda study=None: _running(study, tmp_path / "work")


@pytest.fixture
def server(running, study_file):
    with running(study_file) as started:
        yield started


@pytest.fixture
def open_page(browser):
    """Open a server's page. The test fails on any console error, or a request to anywhere else."""
    context, problems = browser.new_context(accept_downloads=True), []
    context.set_default_timeout(120_000)

    def opened(server, language="en", width=1366):
        page, own = context.new_page(), server.url.partition("?")[0]
        page.set_viewport_size({"width": width, "height": 768})
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.route(
            lambda url: not url.startswith(own),
            lambda route: (problems.append(route.request.url), route.abort()),
        )
        page.goto(f"{server.url}&language={language}")
        return page

    yield opened
    context.close()
    assert problems == []


@pytest.fixture(scope="session")
def settled():
    """Waits until a page has drawn the plan that follows all its changes."""
    return lambda page: page.locator("#results[data-plan][aria-busy=false]").wait_for()
