import http.client

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from benchmarks.client import http_server
from tests.support import FIXTURES, run_cli, truth

TOKEN = "a-secret-of-some-length"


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
    connection = http.client.HTTPConnection("127.0.0.1", port)
    usual = {
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    connection.request("POST", "/mcp", '{"jsonrpc":"2.0","id":1,"method":"ping"}', usual | headers)
    assert connection.getresponse().status == status


@pytest.mark.parametrize(
    "settings",
    [{}, {"http_token": TOKEN}, {"allowed_dirs": FIXTURES}, {"http_token": "short", "allowed_dirs": FIXTURES}],
)
def test_an_open_bind_needs_a_token_and_an_allow_list(settings):
    done = run_cli("serve", "--http", "--host", "0.0.0.0", **settings)
    assert (done.returncode, "OCR_MCP_HTTP_TOKEN" in done.stderr) == (1, True)
