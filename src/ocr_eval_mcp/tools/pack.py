"""pack_text: long text as dense pictures."""

import asyncio
from pathlib import Path

from pydantic import Field

from ocr_eval_mcp import jobs, limits
from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.errors import OcrError, printable, problem_of
from ocr_eval_mcp.fs.files import read_text
from ocr_eval_mcp.fs.folders import SCAN_SUFFIXES, list_files
from ocr_eval_mcp.optical.costs import PICTURE_FORMULAS, TEXT_FORMULA, PackedPage, text_tokens
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import State, expired
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.tools.common.pictures import Illustrated
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.requests import Cursor, Request
from ocr_eval_mcp.tools.common.results import Failure, Rate, Result, optional

MOST_CHARS = 4 * limits.TEXT_CHARS


class PackText(Request):
    paths: list[str] = Field([], description="Text files, or folders of them.")
    text: str = Field("", description="The text itself, instead of paths.")
    max_pages: int = Field(
        5,
        ge=1,
        le=400,
        description="The most pictures in one reply, size permitting. Each costs up to about 3,150 tokens.",
    )
    estimate_only: bool = Field(False, description="Give the token counts and draw nothing.")
    price_per_million_tokens: float = Field(
        0, ge=0, le=1e6, description="Your model's input price, to get costs in the same currency."
    )
    cursor: Cursor = ""


class Estimate(Result):
    formula: str
    tokens: int
    share_of_text: Rate | None = optional()
    cost: float | None = optional()


class Packed(Illustrated):
    """The estimates are for the whole text, whatever is drawn."""

    characters: int
    pages_done: int = 0
    pages_total: int | None = None
    pages: list[PackedPage] = []
    as_text: Estimate
    as_pictures: dict[str, Estimate] = {}
    text_is_cheaper: bool | None = None
    truncated: bool = False
    note: str = ""
    failure_count: int = 0
    failures: list[Failure] = []
    next_cursor: str | None = None


class PackState(State):
    digest: str = ""


def _load(call: Call, request: PackText) -> tuple[list[tuple[str, str]], list[Failure]]:
    if bool(request.paths) == bool(request.text):
        raise OcrError("invalid_argument", "Both or neither of paths and text were given.", "Give exactly one.")
    files = [("text", request.text)] if request.text else []
    failures, size = [], len(request.text)
    listing = list_files(call.guard, request.paths, wanted=_may_be_text).entries if request.paths else []
    for entry in listing:
        call.guard.require_time()
        try:
            if entry.problem:
                raise OcrError.of(entry.problem)
            text = read_text(source_of(call.guard, entry.path))[0]
            files.append((printable(entry.path.relative_to(entry.base).as_posix()), text))
            size += len(text)
        except (OcrError, OSError) as error:
            failures.append(Failure(path=str(entry.path), error=problem_of(error)))
        if size > MOST_CHARS:
            break
    limits.require_within(size, MOST_CHARS, "The text", "characters or more", "Pack fewer files at a time.")
    if not files:
        raise OcrError.of(failures[0].error)
    return files, failures


def _may_be_text(guard: object, path: Path) -> bool:
    return path.suffix.lower() not in SCAN_SUFFIXES


async def pack_text(call: Call, request: PackText) -> Packed:
    files, failures = await asyncio.to_thread(_load, call, request)
    state, digest = PackState.resume(call, request, request.cursor), key_of("text", files)
    if state.digest not in ("", digest):
        raise expired("The text has changed since the last page.")
    state.digest = digest
    plain = sum(text_tokens(text) for _, text in files)

    def estimate(formula: str, tokens: int, share: float | None = None) -> Estimate:
        cost = round(tokens * request.price_per_million_tokens / 1e6, 6) if request.price_per_million_tokens else None
        return Estimate(formula=formula, tokens=tokens, share_of_text=share, cost=cost)

    result = Packed(
        characters=sum(len(text) for _, text in files),
        as_text=estimate(TEXT_FORMULA, plain),
        failure_count=len(failures),
        failures=failures,
    )
    first, count = state.pages_done, 0 if request.estimate_only else request.max_pages
    with call.until_deadline() as attempt:
        job = call.work_once(key_of(digest, first, count), jobs.pack_pages(files, first, count, call.picture_bytes))
        packed_pages, result.pictures = await call.in_time(job)
    if attempt.timed_out:
        fit(call, result, examples=["failures"])
        result.next_cursor = state.suspend(call, request)
        return result
    for name, (formula, tokens_of) in PICTURE_FORMULAS.items():
        tokens = sum(tokens_of(packed_page.side) for packed_page in packed_pages)
        result.as_pictures[name] = estimate(formula, tokens, tokens / max(1, plain))
    result.text_is_cheaper = plain <= max(each.tokens for each in result.as_pictures.values())
    result.pages, result.pages_total = packed_pages[first : first + len(result.pictures)], len(packed_pages)
    result.pages_done = state.pages_done = first + len(result.pictures)
    notes = []
    if result.text_is_cheaper:
        notes.append("Plain text is cheaper here: send the text itself.")
    if count and state.pages_done < len(packed_pages):
        result.truncated, result.next_cursor = True, state.suspend(call, request)
        notes.append(f"Truncated after page {state.pages_done} of {len(packed_pages)}: call again with cursor.")
    result.note = " ".join([*notes, "The pictures are for skimming: digits and names can be misread."])
    fit(call, result, examples=["failures"])
    return result
