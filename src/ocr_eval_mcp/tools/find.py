"""find_text: words by text, pattern or label, with ids that an edit can name."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from ocr_eval_mcp import jobs
from ocr_eval_mcp.documents.pages import PageIterator, PageTask
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.editing.matching import LONGEST_QUOTE, Hit
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fs.folders import Entry
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import QUOTING, State
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.search.locate import Direction, Query, compiled
from ocr_eval_mcp.search.patterns import Pattern
from ocr_eval_mcp.search.phrases import folded
from ocr_eval_mcp.tools.common.command_line import command_line
from ocr_eval_mcp.tools.common.paging import page_progress
from ocr_eval_mcp.tools.common.reply import fit, room_beside
from ocr_eval_mcp.tools.common.requests import OnePageArguments, ReadingArguments, Request
from ocr_eval_mcp.tools.common.results import Bbox, Failure, PageWarning, Progress, Rate, Result, optional

LONGEST_PATTERN = 2000


class Search(Request):
    text: str = Field(
        "",
        max_length=5000,
        description="Words to find, despite case and OCR's misreadings. Put | between several terms.",
    )
    regex: str = Field(
        "", max_length=LONGEST_PATTERN, description="A Python pattern, instead of text. A match grows to whole words."
    )
    patterns: list[Pattern] = Field(
        [], description="Ready patterns, alone or beside text or regex. A long_number has eight digits or more."
    )
    anchor: str = Field(
        "",
        max_length=500,
        description="A label, such as Total. The match is the words beside it; text or regex then searches those.",
    )
    direction: Direction = Field("after", description="Where the words stand from the anchor.")
    offset_words: int = Field(0, ge=0, description="How many words next to the anchor to skip.")
    take_words: int = Field(
        0, ge=0, description="How many words to take. 0: up to stop_at, or else to the end of the line or cell."
    )
    stop_at: str = Field("", max_length=500, description="A word or phrase before which the match ends.")
    same_line_only: bool = Field(False, description="Never go past the anchor's line, for after and before.")
    max_edits: int = Field(
        -1,
        ge=-1,
        le=5,
        description="Wrong characters allowed. -1: only what OCR could have misread; the rest are near_matches.",
    )

    def query(self) -> Query:
        if not (self.text.strip() or self.regex or self.patterns or folded(self.anchor)) or (self.text and self.regex):
            raise OcrError(
                "invalid_argument",
                "There is nothing to find, or both text and regex.",
                "Give text, regex, patterns or anchor.",
            )
        if not self.anchor and (self.offset_words or self.take_words or self.stop_at or self.direction != "after"):
            raise OcrError(
                "invalid_argument",
                "direction, offset_words, take_words and stop_at need an anchor.",
                "Give the label as anchor.",
            )
        compiled(self.regex)
        fields = self.model_dump(include=set(Search.model_fields) - {"patterns"})
        return Query(**fields, patterns=tuple(self.patterns))


class FindText(Search, ReadingArguments):
    path: str = Field(description="An image or PDF.")


class Match(Result):
    id: str
    page: int
    text: str
    line: str
    # That of its weakest word.
    confidence: Rate | None
    bbox: Bbox


class Found(Progress):
    count: int | None
    matches: list[Match]
    # Words like those asked for that are no misreading of them. They are not counted, but their ids can be edited.
    near_matches: list[Match] = []
    failure_count: int
    failures: list[Failure]
    warnings: list[PageWarning]
    corrections_applied: int | None = optional()


class FindState(State):
    group = QUOTING

    count: int = 0
    corrections_applied: int = 0
    # Found, but not yet sent.
    matches: list[Match] = []
    near_matches: list[Match] = []
    failures: list[Failure] = []
    warnings: list[PageWarning] = []


@dataclass(frozen=True)
class Spot:
    """What a match's id stands for."""

    digest: str
    mark: Mark
    # How its page was read.
    reading: OnePageArguments


def reading_of(request: OnePageArguments) -> OnePageArguments:
    """Only the arguments that say how to read a page."""
    names = request.model_fields_set & set(OnePageArguments.model_fields) - {"cursor", "password"}
    return OnePageArguments(**{name: getattr(request, name) for name in sorted(names)})


async def hits_on(
    call: Call, digest: str, pages: Sequence[tuple[int, Page]], queries: Sequence[Query], reading: OnePageArguments
) -> list[list[Hit]]:
    """For each query, its hits on the pages."""
    key = key_of(digest, "match", [(number, page.text) for number, page in pages], queries, reading)
    return await call.work_once(key, jobs.match_pages(pages, queries))


def issue_match(call: Call, digest: str, hit: Hit, reading: OnePageArguments) -> Match:
    mark = hit.mark
    match = Match(
        id=key_of("m", digest, mark.page, mark.quads, mark.text, hit.span)[:14],
        page=mark.page,
        text=mark.text[:LONGEST_QUOTE],
        line=hit.line,
        confidence=hit.confidence,
        bbox=hit.bbox,
    )
    call.host.handles.put(match.id, Spot(digest, mark, reading))
    return match


async def find_text(call: Call, request: FindText) -> Found:
    path = call.guard.locate(request.path)
    query, state = request.query(), FindState.resume(call, request, request.cursor)
    reader = await Reader.ready(call, request.options(call.settings), request.engine)
    page_iterator = PageIterator(call, [Entry(path, path.parent)], state, request.pages, request.password, alone=True)
    is_done, reading = False, reading_of(request)

    async def search(task: PageTask) -> tuple[Page, list[Hit]]:
        page = await reader.read(task.ref, request.engine, request.text_layer)
        return page, (await hits_on(call, task.ref.digest, [(task.number, page)], [query], reading))[0]

    with call.until_deadline():
        async with call.in_order(page_iterator, search) as pages:
            async for task, outcome in pages:
                if isinstance(outcome, Problem):
                    state.failures.append(Failure(path=str(path), page=task.number, error=outcome))
                else:
                    page, hits = outcome
                    state.count += sum(not hit.is_near for hit in hits)
                    for hit in hits:
                        unsent = state.near_matches if hit.is_near else state.matches
                        unsent.append(issue_match(call, task.ref.digest, hit, reading))
                    state.corrections_applied += page.corrections_applied
                    state.warnings += PageWarning.of(path, task.number, page)
                await page_iterator.passed(task)
                if room_beside(call, state.matches, state.near_matches) < 0:
                    break
            else:
                is_done = True
    if is_done and len(state.failures) == state.pages_done:
        raise OcrError.of(state.failures[0].error)
    result = Found(
        count=None,
        matches=state.matches,
        near_matches=state.near_matches,
        failure_count=len(state.failures),
        failures=state.failures,
        warnings=state.warnings,
        corrections_applied=state.corrections_applied or None,
    )
    cut = fit(call, result, "matches", "near_matches", examples=["failures", "warnings"])
    state.matches, state.near_matches = cut["matches"], cut["near_matches"]
    cursor = None
    if is_done and not state.matches and not state.near_matches:
        result.count = state.count
    else:
        cursor = state.suspend(call, request)
    return result.model_copy(update=dict(page_progress(page_iterator, cursor, command_line("find", request, path))))
