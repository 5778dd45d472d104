import http.client
import json
import re

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from benchmarks.client import http_server
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.server.http import serve_http
from ocr_eval_mcp.settings import Settings
from tests.support import FIXTURES, posix_only, truth

TOKEN = "a-secret-of-some-length"


def status_of(port, headers):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "client", "version": "1"}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/mcp", body, usual | headers)
    return connection.getresponse().status


@pytest.fixture(scope="module")
def port():
    with http_server(allowed_dirs=FIXTURES, cache_mb=0, http_token=TOKEN) as port:
        yield port


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_reads_a_page(port, mode):
    async def call():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False) as web,
            mcp.Client(streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=web), mode=mode) as client,
        ):
            return [
                (await client.call_tool(*call)).structured_content
                for call in (("ocr_image", {"path": "receipt.png"}), ("list_engines", {}))
            ]

    page, health = anyio.run(call)
    assert (page["text"], health["server"]["transport"]) == (truth("receipt"), "http")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "elsewhere.example"}, 421),
        ({"Origin": "http://elsewhere.example"}, 403),
    ],
)
def test_strangers_are_refused(port, headers, status):
    assert status_of(port, {"Authorization": f"Bearer {TOKEN}"} | headers) == status


@posix_only
def test_a_token_is_made_printed_and_kept_private_over_restarts(tmp_path):
    def token_of_a_run():
        home = {"HOME": tmp_path, "XDG_STATE_HOME": tmp_path}
        with (tmp_path / "log").open("w") as log, http_server(log=log, **home) as port:
            token = re.search(r"Bearer (\S+)", (tmp_path / "log").read_text())[1]
            assert status_of(port, {}) == 401
            assert status_of(port, {"Authorization": f"Bearer {token}"}) == 200
        return token

    token = token_of_a_run()
    file = next(tmp_path.rglob("http-token"))
    assert file.stat().st_mode & 0o077 == 0
    assert token_of_a_run() == token
    file.chmod(0o644)
    assert token_of_a_run() != token
    assert file.stat().st_mode & 0o077 == 0


def test_no_token_lets_local_clients_in():
    with http_server("--no-token") as port:
        assert status_of(port, {}) == 200


@pytest.mark.parametrize(
    ("host", "no_token", "settings", "remedy"),
    [
        ("0.0.0.0", False, {}, "--allow"),
        ("0.0.0.0", False, {"http_token": TOKEN}, "--allow"),
        ("0.0.0.0", False, {"http_token": "short", "allowed_dirs": [FIXTURES]}, "16 characters"),
        ("0.0.0.0", True, {"allowed_dirs": [FIXTURES]}, "--no-token"),
        ("127.0.0.1", True, {"http_token": TOKEN}, "one of them"),
    ],
)
def test_an_unsafe_or_unclear_start_is_refused(monkeypatch, host, no_token, settings, remedy):
    monkeypatch.setattr("uvicorn.run", lambda *arguments, **options: pytest.fail("it started"))
    with pytest.raises(OcrError) as caught:
        serve_http(Settings(**settings), host, 0, no_token)
    assert remedy in caught.value.problem.hint
