"""Streamable HTTP: behind a token, on loopback by default, and elsewhere only with an allow-list."""

import hmac
import ipaddress
import socket
import sys

import psutil
import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.server.app import build_server
from ocr_eval_mcp.server.token import SHORTEST_TOKEN, lasting_token, token_file
from ocr_eval_mcp.settings import Settings

LARGEST_REQUEST = 64 << 20


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_names(host: str, settings: Settings) -> list[str]:
    """What a client may call this server. Any other name is a page in a browser, come by DNS rebinding."""
    names = ["localhost", "127.0.0.1", "::1", host]
    if host in ("0.0.0.0", "::"):
        own = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
        names += [socket.gethostname(), *(entry.address for entry in own if entry.family == socket.AF_INET)]
    names = [*(f"[{name}]" if ":" in name else name for name in names), *settings.http_hosts]
    return [form for name in names for form in (name, f"{name}:*")]


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1"), token.encode()):
                refusal = JSONResponse({"error": "A bearer token is required."}, 401, {"WWW-Authenticate": "Bearer"})
                await refusal(scope, receive, send)
                return
        await app(scope, receive, send)

    return guarded


def _token(settings: Settings, host: str, no_token: bool) -> str:
    """What clients must send; empty if they need not."""
    token = settings.http_token.get_secret_value()
    if no_token and token:
        raise OcrError("invalid_argument", "OCR_MCP_HTTP_TOKEN is set, and --no-token given.", "Drop one of them.")
    if not _is_loopback(host):
        if no_token:
            raise OcrError("invalid_argument", f"Serving on {host} needs a bearer token.", "Drop --no-token.")
        if 0 < len(token) < SHORTEST_TOKEN:
            hint = f"Give OCR_MCP_HTTP_TOKEN at least {SHORTEST_TOKEN} characters, or unset it to have one made."
            raise OcrError("invalid_argument", f"The bearer token is too short for serving on {host}.", hint)
        if not settings.allowed_dirs:
            hint = "Set OCR_MCP_ALLOWED_DIRS, or give --allow."
            raise OcrError("invalid_argument", f"Serving on {host} needs an explicit allow-list.", hint)
    if token or no_token:
        return token
    token = lasting_token()
    print(f"Clients must send this header (the token is kept in {token_file()}):", file=sys.stderr)
    print(f"Authorization: Bearer {token}", file=sys.stderr, flush=True)
    return token


def serve_http(settings: Settings, host: str, port: int, no_token: bool) -> None:
    token = _token(settings, host, no_token)
    hosts = _host_names(host, settings)
    origins = [f"{scheme}://{name}" for name in hosts for scheme in ("http", "https")]
    app: ASGIApp = build_server(settings, "http").streamable_http_app(
        transport_security=TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins),
        max_request_body_size=LARGEST_REQUEST,
    )
    app = _behind_token(app, token) if token else app
    uvicorn.run(app, host=host, port=port, log_level="info", access_log=False, timeout_graceful_shutdown=3)
