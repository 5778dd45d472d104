"""Streamable HTTP: on loopback by default, and elsewhere only behind a token and an allow-list."""

from __future__ import annotations

import hmac
import ipaddress
import socket

import psutil
import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.server.app import build_server
from ocr_eval_mcp.settings import Settings

SHORTEST_TOKEN = 16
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


def serve_http(settings: Settings, host: str, port: int) -> None:
    token = settings.http_token.get_secret_value()
    if not _is_loopback(host) and (len(token) < SHORTEST_TOKEN or not settings.allowed_dirs):
        hint = (
            f"Set OCR_MCP_HTTP_TOKEN to a secret of at least {SHORTEST_TOKEN} characters, "
            f"and OCR_MCP_ALLOWED_DIRS (or --allow)."
        )
        raise OcrError("invalid_argument", f"Serving on {host} needs a bearer token and an explicit allow-list.", hint)
    hosts = _host_names(host, settings)
    origins = [f"{scheme}://{name}" for name in hosts for scheme in ("http", "https")]
    app: ASGIApp = build_server(settings, "http").streamable_http_app(
        transport_security=TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins),
        max_request_body_size=LARGEST_REQUEST,
    )
    app = _behind_token(app, token) if token else app
    uvicorn.run(app, host=host, port=port, log_level="info", access_log=False, timeout_graceful_shutdown=3)
