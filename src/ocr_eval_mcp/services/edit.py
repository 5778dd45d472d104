"""preview_edit and commit_edit: nothing is written that was not shown first."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ocr_eval_mcp.editing.marks import Edited, Mark, Operation
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.runtime.call import Call, OutOfTime
from ocr_eval_mcp.runtime.cursor import QUOTING, State
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.runtime.tokens import LIFE_SECONDS
from ocr_eval_mcp.services.find import Spot
from ocr_eval_mcp.services.outputs import Writer
from ocr_eval_mcp.services.pictures import Illustrated
from ocr_eval_mcp.services.places import open_document, reopen
from ocr_eval_mcp.services.requests import Cursor, OnePageArguments, Overwrite, Pages, Request
from ocr_eval_mcp.services.results import PathText, Result

PAGES_PER_PREVIEW = 4
Padding = Annotated[int, Field(ge=0, le=200, description="Pixels added around each match.")]


class PreviewEdit(OnePageArguments):
    path: str = Field(description="The image or PDF that find_text searched.")
    match_ids: list[str] = Field(min_length=1, max_length=10_000, description="Ids from find_text.")
    operation: Operation = Field(description="erase removes the words for good; the others draw on them.")
    padding: Padding = 2
    pages: Pages = "all"


class CommitEdit(Request):
    preview_token: str = Field(description="From preview_edit.")
    output_path: str = Field(description="The new file. Never the source.")
    overwrite: Overwrite = False
    cursor: Cursor = ""


class Preview(Illustrated):
    preview_token: str | None = None
    expires_in_s: int | None = None
    operation: Operation
    count: int
    # The pages that this reply's pictures show, and how many are edited in all.
    pages: list[int] = []
    pages_total: int
    next_cursor: str | None = None


class Committed(Result):
    # Null until the file is written.
    output_path: PathText | None = None
    count: int
    # Whether erased words were looked for in the output, and found gone.
    verified: bool = False
    warnings: list[str] = []
    next_cursor: str | None = None


@dataclass(frozen=True)
class Plan:
    path: Path
    digest: str
    marks: tuple[Mark, ...]
    password: str = field(repr=False)

    @property
    def erases(self) -> bool:
        return any(mark.operation == "erase" for mark in self.marks)


def editable(mark: Mark, operation: Operation, padding: int) -> Mark:
    if not mark.quads:
        raise OcrError(
            "invalid_argument",
            "That engine gives no boxes, so its matches cannot be edited.",
            "Find them with engine=auto.",
        )
    return replace(mark, operation=operation, padding=padding)


def issue_token(call: Call, plan: object) -> str:
    token = secrets.token_hex(12)
    call.host.tokens.put(token, plan)
    return token


def token_expired() -> OcrError:
    return OcrError("expired", "This preview_token is unknown or has expired.", "Preview the edit again.")


def _marks(call: Call, digest: str, ids: Sequence[str]) -> list[Mark]:
    marks = []
    for match_id in dict.fromkeys(ids):
        spot = call.host.tokens.get(match_id)
        if not isinstance(spot, Spot) or spot.digest != digest:
            message = f"The match {match_id} is unknown, has expired, or is not of this file as it is now."
            raise OcrError(
                "expired" if match_id.startswith("m-") else "invalid_argument",
                message,
                "Call find_text on this file again.",
            )
        marks.append(spot.mark)
    return marks


async def preview_edit(call: Call, request: PreviewEdit) -> Preview:
    path = call.guard.locate(request.path)
    state = State.resume(call, request, request.cursor)
    result = Preview(operation=request.operation, count=len(set(request.match_ids)), pages_total=0)
    try:
        ref = await call.in_time(open_document(call, path, request.password))
        marks = tuple(
            editable(mark, request.operation, request.padding) for mark in _marks(call, ref.digest, request.match_ids)
        )
        numbers = sorted({mark.page for mark in marks})
        result.pages_total = len(numbers)
        shown = numbers[state.offset :][: PAGES_PER_PREVIEW if call.is_bounded else None]
        key = key_of(ref.digest, "preview", marks, shown)
        result.pictures = await call.in_time(
            call.work_once(key, "editing.jobs:preview", ref, request.password, marks, shown)
        )
        result.pages, state.offset = shown, state.offset + len(shown)
    except OutOfTime:
        pass
    if not result.pages or state.offset < result.pages_total:
        result.next_cursor = state.suspend(call, request)
    else:
        result.preview_token = issue_token(call, Plan(path, ref.digest, marks, request.password))
        result.expires_in_s = LIFE_SECONDS
    return result


async def edited(call: Call, plan: Plan, output: Path, writer: Writer) -> Edited:
    ref = await reopen(call, plan.path, plan.digest, plan.password)
    writer.check(output)
    result: Edited = await call.work(
        key_of("edit", plan, output.suffix), "editing.jobs:commit", ref, plan.password, plan.marks, output.name
    )
    return result


def save_edit(call: Call, plan: Plan, output: Path, writer: Writer, data: bytes) -> None:
    if plan.erases:
        call.host.forget(plan.digest)
        call.host.forget(QUOTING)
    writer.write(output, data)


async def commit_edit(call: Call, request: CommitEdit) -> Committed:
    output = call.guard.destination(request.output_path)
    state = State.resume(call, request, request.cursor)
    plan = call.host.tokens.get(request.preview_token)
    if not isinstance(plan, Plan):
        raise token_expired()
    writer = Writer(call.guard, [plan.path], request.overwrite)
    try:
        result = await call.in_time(edited(call, plan, output, writer))
    except OutOfTime:
        return Committed(count=len(plan.marks), next_cursor=state.suspend(call, request))
    save_edit(call, plan, output, writer, result.data)
    return Committed(output_path=str(output), count=len(plan.marks), verified=plan.erases, warnings=list(result.notes))
