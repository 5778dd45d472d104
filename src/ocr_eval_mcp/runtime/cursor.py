"""Cursors. The token is short enough for a model to copy; the place and the totals so far are kept by the host."""

import hashlib
import math
import re
import secrets
import time
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of

# The group of stored states that quote documents.
QUOTING = "quotes"
MANY_CALLS = 10


def _digest_of(request: BaseModel) -> str:
    # Without the password, which could otherwise be guessed from a cursor.
    arguments = request.model_dump(exclude={"cursor", "password"})
    return hashlib.sha256(ascii((type(request).__name__, arguments)).encode()).hexdigest()[:8]


class State(BaseModel):
    """How far a job has come. Subclasses add what they fold their pages into."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    group: ClassVar[str] = "cursor"

    # The next place: a file (as the system's own bytes), a page of it, and how much of that page has been sent.
    path: bytes = b""
    page: int = 1
    offset: int = 0
    # That file's digest, if the job rests on what it has read of it.
    begun_digest: str = ""
    # A short hash of each file's path, in the order in which the job takes them.
    queue: bytes = b""
    pages_done: int = 0
    pages_sent: dict[str, int] = {}
    calls: int = 0
    seconds: float = 0.0
    secret: bool = False

    @classmethod
    def resume(cls, call: Call, request: BaseModel, cursor: str) -> Self:
        if not cursor:
            return cls()
        if not re.fullmatch(r"[0-9a-f]{24}", cursor):
            raise OcrError("invalid_argument", "That is not a cursor.", "Pass next_cursor exactly as it was given.")
        if not cursor.startswith(_digest_of(request)):
            hint = "Repeat the first call's arguments exactly, or leave cursor out to start anew."
            raise OcrError("invalid_argument", "This cursor belongs to a call with other arguments.", hint)
        try:
            state = cls.model_validate_json(call.host.recall(key_of(cls.group, cursor)) or b"")
        except ValidationError:
            raise expired("The state behind this cursor is gone.") from None
        call.resumed = True
        call.pages_sent.update(state.pages_sent)
        return state

    def suspend(self, call: Call, request: BaseModel) -> str:
        cursor = _digest_of(request) + secrets.token_hex(8)
        self.calls += 1
        self.pages_sent = dict(call.pages_sent)
        self.seconds += time.monotonic() - call.started
        self.secret |= call.saw_secret
        on_disk = not (self.secret and self.group == QUOTING)
        call.host.note(key_of(self.group, cursor), self.model_dump_json().encode(), on_disk)
        return cursor

    def eta(self, pages_left: float | None) -> float | None:
        """For a state that was just suspended."""
        return (
            round(pages_left * self.seconds / self.pages_done, 1)
            if self.pages_done and pages_left is not None
            else None
        )

    def needs_many_calls(self, pages_left: float | None) -> bool:
        more = math.ceil((pages_left or 0) * self.calls / self.pages_done) if self.pages_done else 0
        return self.calls + more > MANY_CALLS


def expired(message: str) -> OcrError:
    return OcrError("expired", message, "Call again without cursor; pages that were read come from the cache.")
