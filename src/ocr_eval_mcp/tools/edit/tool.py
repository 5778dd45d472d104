"""preview_edit and commit_edit: nothing is written that was not shown first."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ocr_eval_mcp import jobs, limits
from ocr_eval_mcp.documents.pages import open_document, page_numbers
from ocr_eval_mcp.editing.marks import Edited, Fill, Mark, Operation, within_page
from ocr_eval_mcp.errors import OcrError, Problem, printable
from ocr_eval_mcp.fs.outputs import Writer
from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import State
from ocr_eval_mcp.runtime.handles import LIFE_SECONDS
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.tools.common.pictures import Illustrated
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.requests import Cursor, OnePageArguments, Overwrite, Pages, Request
from ocr_eval_mcp.tools.common.results import PathText, Result, optional
from ocr_eval_mcp.tools.edit.plans import NOT_CARRIED_OVER, Plan, carry_out
from ocr_eval_mcp.tools.find import Spot

PAGES_PER_PREVIEW = 4
Padding = Annotated[int, Field(ge=0, le=200, description="Pixels added around each match.")]
FillColour = Annotated[Fill, Field(description="What an erase leaves.")]


class PreviewEdit(OnePageArguments):
    path: str = Field(description="The image or PDF.")
    match_ids: list[str] = Field([], max_length=10_000, description="Ids from find_text.")
    bbox: list[int] = Field(
        [],
        max_length=400,
        description="A region such as a signature, on each of pages: [x0, y0, x1, y1] in pixels as in other results. "
        "Four more numbers for each further one.",
    )
    operation: Operation = Field(description="erase removes the words for good; the others draw on them.")
    padding: Padding = 2
    fill: FillColour = "white"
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
    warnings: list[str] = []
    next_cursor: str | None = None


class Committed(Result):
    # Null until the file is written.
    output_path: PathText | None = None
    count: int
    # Whether erased words were looked for in the output, and found gone.
    verified: bool = False
    # How far an erase has come, while there is a cursor.
    pages_done: int | None = optional()
    warnings: list[str] = []
    next_cursor: str | None = None


def editable(mark: Mark, operation: Operation, padding: int, fill: Fill) -> Mark:
    if not mark.quads:
        raise OcrError(
            "invalid_argument",
            "That engine gives no boxes, so its matches cannot be edited.",
            "Find them with engine=auto.",
        )
    return replace(mark, operation=operation, padding=padding, fill=fill)


def issue_token(call: Call, plan: object) -> str:
    token = secrets.token_hex(12)
    call.host.handles.put(token, plan)
    return token


def token_expired() -> OcrError:
    return OcrError("expired", "This preview_token is unknown or has expired.", "Preview the edit again.")


async def plan_edit(call: Call, request: PreviewEdit) -> tuple[Plan, PageRef]:
    if len(request.bbox) % 4 or not (request.bbox or request.match_ids):
        hint = "Give match_ids from find_text, or bbox as [x0, y0, x1, y1]."
        raise OcrError("invalid_argument", "There is nothing to edit, or a bbox lacks some of its four numbers.", hint)
    path = call.guard.locate(request.path)
    ref = await open_document(call, path, request.password)
    spots = []
    for match_id in dict.fromkeys(request.match_ids):
        spot = call.host.handles.get(match_id)
        if not isinstance(spot, Spot) or spot.digest != ref.digest:
            message = f"The match {match_id} is unknown, has expired, or is not of this file as it is now."
            raise OcrError(
                "expired" if match_id.startswith("m-") else "invalid_argument",
                message,
                "Call find_text on this file again.",
            )
        spots.append(spot)
    marks = tuple(editable(spot.mark, request.operation, request.padding, request.fill) for spot in spots)
    # The pages are read as find_text read them, unless this call says otherwise.
    given = request.model_dump(include=set(OnePageArguments.model_fields) - {"cursor"}, exclude_defaults=True)
    reading = (spots[0].reading if spots else OnePageArguments()).model_copy(update=given)
    return Plan(path, ref.digest, marks + await _regions(call, request, ref, reading.dpi), reading), ref


async def _regions(call: Call, request: PreviewEdit, ref: PageRef, dpi: int) -> tuple[Mark, ...]:
    if not request.bbox:
        return ()
    if ref.page_count > 1 and "pages" not in request.model_fields_set:
        message = f"The file has {ref.page_count} pages, and the bbox is on none of them in particular."
        raise OcrError("invalid_argument", message, "Give pages: numbers, or all.")
    numbers, options = page_numbers(request.pages, ref.page_count), Options(dpi=dpi, password=request.password)
    sizes = await call.work(key_of(ref.digest, "sizes", numbers, dpi), jobs.page_sizes(ref, options, numbers))
    marks = []
    for number, size in zip(numbers, sizes, strict=True):
        for at in range(0, len(request.bbox), 4):
            quad = tuple(Affine().corners(Box(*within_page(request.bbox[at : at + 4], *size))))
            marks.append(Mark(number, *size, (quad,), "", request.operation, fill=request.fill))
    return tuple(marks)


async def preview_edit(call: Call, request: PreviewEdit) -> Preview:
    state = State.resume(call, request, request.cursor)
    result = Preview(operation=request.operation, count=len(set(request.match_ids)), pages_total=0)
    with call.until_deadline():
        plan, ref = await call.in_time(plan_edit(call, request))
        result.count, result.pages_total = len(plan.marks), len(plan.marks_on)
        result.warnings = [NOT_CARRIED_OVER] if ref.is_pdf and plan.erases else []
        await _add_pictures(call, result, plan, ref, list(plan.marks_on)[state.offset :][:PAGES_PER_PREVIEW])
    state.offset += len(result.pages)
    if not result.pages or state.offset < result.pages_total:
        result.next_cursor = state.suspend(call, request)
    else:
        result.preview_token, result.expires_in_s = issue_token(call, plan), LIFE_SECONDS
    return result


async def _add_pictures(call: Call, result: Preview, plan: Plan, ref: PageRef, numbers: list[int]) -> None:
    """As many as the reply has room for. The next call finds the others drawn."""
    options, room = Options(dpi=plan.reading.dpi, password=plan.reading.password), limits.PICTURE_BYTES

    async def pages() -> AsyncIterator[int]:
        for number in numbers:
            yield number

    async def draw(number: int) -> bytes:
        job = jobs.preview_edit(replace(ref, number=number), options, plan.marks_on[number])
        return await call.work(f"{plan.key}-preview-{number}", job)

    async with call.in_order(pages(), draw) as pictures:
        async for number, picture in pictures:
            if isinstance(picture, Problem):
                raise OcrError.of(picture)
            room -= len(picture)
            if room < 0 and result.pictures:
                return
            result.pages.append(number)
            result.pictures.append(picture)


async def commit_edit(call: Call, request: CommitEdit) -> Committed:
    output = call.guard.destination(request.output_path)
    state = State.resume(call, request, request.cursor)
    plan = call.host.handles.get(request.preview_token)
    if not isinstance(plan, Plan):
        raise token_expired()
    result = Committed(count=len(plan.marks))

    async def finished(plan: Plan, outcome: Edited | Problem) -> None:
        if isinstance(outcome, Problem):
            raise OcrError.of(outcome)
        result.output_path, result.verified, result.warnings = (
            printable(str(output)),
            plan.erases,
            list(outcome.notes),
        )

    with call.until_deadline():
        await carry_out(call, [(plan, output)], Writer(call.guard, [plan.path], request.overwrite), finished)
    fit(call, result, examples=["warnings"])
    if result.output_path is None:
        # A long file may take longer than a token lasts.
        call.host.handles.put(request.preview_token, plan)
        result.pages_done, result.next_cursor = len(plan.done), state.suspend(call, request)
    return result
