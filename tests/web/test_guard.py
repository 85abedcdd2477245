"""The server answers its own page, and gives out nothing but the plan."""

import http.client
import socket
from urllib.parse import urlsplit

import pytest

from spatial_dtr import InputError
from spatial_dtr.web.guard import MAX_REQUEST_BYTES
from spatial_dtr.web.server import live_server

ADDRESSES = "/", "/api/state", "/api/steps", "/api/files", "/api/download/study.toml", "/other"


@pytest.fixture
def empty(running):
    with running() as server:
        yield server


def test_it_listens_on_loopback_with_a_key_of_its_own(empty, tmp_path):
    with live_server(None, 0, tmp_path / "other") as other:
        urls = [urlsplit(each.url) for each in (empty, other)]
    assert empty._listener.getsockname()[0] == urls[0].hostname == "127.0.0.1"
    assert urls[0].query != urls[1].query and len(urls[0].query) > 30
    assert empty.client.get(empty.url, headers={"X-Key": ""}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Key": ""},
        {"X-Key": "wrong"},
        {"Host": "planning.example"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://planning.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_missing_key_another_host_or_another_origin_is_refused(empty, headers):
    for address in ADDRESSES:
        for method in ("GET", "POST", "PUT"):
            assert empty.client.request(method, address, headers=headers).status_code == 403
    own = {"Origin": str(empty.client.base_url).rstrip("/")}
    assert empty.client.get("/api/state", headers=own).status_code == 200


def test_a_key_that_is_not_ascii_is_refused(empty):
    assert empty.client.get("/?key=%C3%A9", headers={"X-Key": ""}).status_code == 403


def test_oversized_and_malformed_requests_are_refused(empty):
    large = b" " * (MAX_REQUEST_BYTES + 1)
    assert empty.client.post("/api/open", content=large).status_code == 413
    assert empty.client.post("/api/open", content=iter([b"{}"])).status_code == 413
    for body in (b"", b"[1]", b"[" * 100_000, b'{"study": "/etc"}', b"\xff"):
        assert empty.client.post("/api/open", content=body).status_code == 400


def test_no_path_leads_outside_the_study(server, tmp_path):
    (secret := tmp_path / "secret.json").write_text("{}")
    plan, address = server.client.state()["study"]["plan"], urlsplit(server.url)
    for name in ("../secret.json", "..%2Fsecret.json", f"%2F{secret}", "fit.nc", "../../lock"):
        raw = http.client.HTTPConnection(address.netloc)  # it leaves the dots in
        raw.request("GET", f"/api/download/{name}?plan={plan}&{address.query}")
        assert raw.getresponse().status == 404
        raw.close()
    for key in ("panel", "zones", "fit", "priors", "scheduler"):
        assert server.client.take({"set": [key], "value": str(secret)})
    server.client.post("/api/open", json={"study": "saved", "name": "../.."})
    assert server.client.state()["study"]["plan"] == plan


def test_a_port_or_a_folder_in_use_is_refused(empty, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        live_server(None, taken.getsockname()[1], tmp_path / "other").__enter__()
    with pytest.raises(InputError, match="--work"):
        live_server(None, 0, empty.folder).__enter__()
