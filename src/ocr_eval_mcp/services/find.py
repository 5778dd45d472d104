"""find_text: words by text, pattern or label, with ids that an edit can name."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from pydantic import Field

from ocr_eval_mcp.analysis.locate import Direction, Locator, Query, compiled
from ocr_eval_mcp.analysis.search import folded
from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.folders import Entry
from ocr_eval_mcp.model import Page, enclosing, spell
from ocr_eval_mcp.runtime.call import Call, OutOfTime
from ocr_eval_mcp.runtime.cursor import QUOTING, State
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.services.command_line import command_line
from ocr_eval_mcp.services.places import Itinerary
from ocr_eval_mcp.services.reader import Reader
from ocr_eval_mcp.services.requests import ReadingArguments, Request
from ocr_eval_mcp.services.results import Bbox, Failure, PageWarning, Progress, Rate, Result, fitting

LONGEST_QUOTE = 2000


class Search(Request):
    text: str = Field("", max_length=500, description="Words to find, despite case and small OCR errors.")
    regex: str = Field(
        "", max_length=500, description="A Python pattern, instead of text. A match grows to whole words."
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
        -1, ge=-1, le=5, description="Wrong characters allowed. -1: up to 2, by length, and never another digit."
    )

    def query(self) -> Query:
        if not (self.text.strip() or self.regex or folded(self.anchor)) or (self.text and self.regex):
            raise OcrError(
                "invalid_argument", "There is nothing to find, or both text and regex.", "Give text, regex or anchor."
            )
        if not self.anchor and (self.offset_words or self.take_words or self.stop_at or self.direction != "after"):
            raise OcrError(
                "invalid_argument",
                "direction, offset_words, take_words and stop_at need an anchor.",
                "Give the label as anchor.",
            )
        compiled(self.regex)
        return Query(**{name: getattr(self, name) for name in Search.model_fields})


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
    failure_count: int
    failures: list[Failure]
    warnings: list[PageWarning]


class FindState(State):
    group = QUOTING

    count: int = 0
    unsent: list[Match] = []
    failures: list[Failure] = []
    warnings: list[PageWarning] = []


@dataclass(frozen=True)
class Spot:
    """What a match's id stands for."""

    digest: str
    mark: Mark


def matches_on(call: Call, digest: str, number: int, page: Page, query: Query) -> list[tuple[Match, Mark]]:
    locator, found = Locator(page), []
    for span in locator.find(query):
        rows = locator.by_line(span)
        words = [word for _, part in rows for word in part]
        text = " ".join(spell(part) for _, part in rows)
        mark = Mark(number, page.width, page.height, tuple(filter(None, (page.quad(part) for _, part in rows))), text)
        match = Match(
            id=key_of("m", digest, mark, span)[:14],
            page=number,
            text=text[:LONGEST_QUOTE],
            line=" ".join(line.text for line, _ in rows)[:LONGEST_QUOTE],
            confidence=min((word.confidence for word in words if word.confidence is not None), default=None),
            bbox=page.shown(enclosing(word.box for word in words)),
        )
        call.host.tokens.put(match.id, Spot(digest, mark))
        found.append((match, mark))
    return found


async def find_text(call: Call, request: FindText) -> Found:
    path = call.guard.locate(request.path)
    query, state = request.query(), FindState.resume(call, request, request.cursor)
    reader = await Reader.ready(call, request)
    itinerary = Itinerary(call, [Entry(path, path.parent)], state, request.pages, request.password, alone=True)
    room, is_done = call.chars * 0.7, False
    try:
        async with call.in_order(
            itinerary, lambda place: reader.read(place.ref, request.engine, request.text_layer)
        ) as pages:
            async for place, page in pages:
                if isinstance(page, Problem):
                    state.failures.append(Failure(path=str(path), page=place.number, error=page))
                else:
                    found = await asyncio.to_thread(matches_on, call, place.ref.digest, place.number, page, query)
                    state.count += len(found)
                    state.unsent += [match for match, _ in found]
                    state.warnings += PageWarning.of(path, place.number, page)
                await itinerary.passed(place)
                if call.chars < float("inf") and len(fitting(state.unsent, room)) < len(state.unsent):
                    break
            else:
                is_done = True
    except OutOfTime:
        pass
    if is_done and len(state.failures) == state.pages_done:
        raise OcrError.of(state.failures[0].error)
    matches = fitting(state.unsent, room)
    del state.unsent[: len(matches)]
    cursor = None if is_done and not state.unsent else state.suspend(call, request)
    return Found(
        **dict(itinerary.progress(cursor, command_line("find", request, path))),
        count=None if cursor else state.count,
        matches=matches,
        failure_count=len(state.failures),
        failures=fitting(state.failures, call.chars / 12),
        warnings=fitting(state.warnings, call.chars / 12),
    )
