"""The bearer token that serve --http makes for itself when none is set."""

import contextlib
import os
import re
import secrets
import sys
import tempfile
from pathlib import Path

import platformdirs

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.settings import APP

SHORTEST_TOKEN = 16


def token_file() -> Path:
    return platformdirs.user_state_path(APP) / "http-token"


def lasting_token() -> str:
    """The stored token; or a new one, if that is missing, damaged or open to other users."""
    path = token_file()
    with contextlib.suppress(OSError):
        stored = path.read_bytes().strip()
        if _is_private(path) and len(stored) >= SHORTEST_TOKEN and re.fullmatch(rb"[!-~]+", stored):
            return stored.decode()
    token = secrets.token_hex(24)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # A temporary file is private from the start.
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            draft.write(token + "\n")
        Path(draft.name).replace(path)
    except OSError as error:
        message = f"The bearer token cannot be kept in {path}: {error.strerror}."
        raise OcrError("path_not_allowed", message, "Make that folder writable, or set OCR_MCP_HTTP_TOKEN.") from None
    return token


def _is_private(path: Path) -> bool:
    # On Windows, the user's own folder is what keeps others out.
    status = path.stat()
    return sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
