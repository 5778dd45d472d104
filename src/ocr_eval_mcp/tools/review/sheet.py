"""get_review: the places that most need a look, out of many files, on one sheet."""

import asyncio
import math
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from pydantic import Field

from ocr_eval_mcp import jobs
from ocr_eval_mcp.documents.corrections.store import Correction, CorrectionStore
from ocr_eval_mcp.documents.pages import PageIterator, PageTask, reopen
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fs.folders import list_files
from ocr_eval_mcp.fs.outputs import is_original
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import QUOTING, State
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.tools.common.command_line import command_line, operands
from ocr_eval_mcp.tools.common.paging import page_progress
from ocr_eval_mcp.tools.common.pictures import Illustrated
from ocr_eval_mcp.tools.common.reply import fit, room_beside
from ocr_eval_mcp.tools.common.requests import Glob, Paths, ReadingArguments
from ocr_eval_mcp.tools.common.results import Failure, PageWarning, PathText, Progress, Result, optional
from ocr_eval_mcp.tools.review.items import Item, Question, keep, line_items, word_items
from ocr_eval_mcp.tools.review.measuring import Measured, Sample, measure

KEPT_EXAMPLES = 10
HOW_TO_ANSWER = (
    "Read each numbered crop yourself. Give submit_review every id, with exactly what is printed in its red frame: "
    "the same text if it is right, and an empty one if nothing is."
)
PROTECTED = "This PDF has a password, so its answers are stored only with store_protected."


class GetReview(ReadingArguments):
    paths: Paths = []
    glob: Glob = ""
    select: Literal["doubtful", "numbers", "sample", "reviewed"] = Field(
        "doubtful",
        description="doubtful: the riskiest words. numbers: only those with digits. sample: whole lines at random, "
        "to measure the error rate. reviewed: list the stored answers.",
    )
    limit: int = Field(20, ge=1, le=100, description="How many crops to show, as far as a reply holds them legibly.")


class ReviewItem(Result):
    # Its number on the sheet.
    number: int | None = optional()
    id: str
    text: str
    # Of a stored answer: what the engine had read.
    read: str | None = optional()
    line: str
    path: PathText
    page: int

    @classmethod
    def of_stored(cls, stored: Correction, path: object) -> ReviewItem:
        line = " ".join(filter(None, (stored.before, stored.text, stored.after)))
        return cls(id=stored.id, text=stored.text, read=stored.read, line=line, path=str(path), page=stored.page)


class Review(Measured, Progress, Illustrated):
    items: list[ReviewItem] = []
    # Unreviewed places beyond these. Null until every page is read.
    remaining: int | None = None
    failure_count: int = 0
    failures: list[Failure] = []
    warning_count: int = 0
    warnings: list[PageWarning] = []
    # For the page that people review on.
    crops: list[tuple[Question, bytes]] = Field([], exclude=True)
    sample: Sample | None = Field(None, exclude=True)


class ReviewState(State):
    group = QUOTING

    # The lowest in rank so far, each with its file.
    best: list[tuple[Item, bytes]] = []
    unreviewed: int = 0
    # The lines that were reviewed earlier, by id.
    known_ranks: dict[str, float] = {}
    is_read: bool = False
    crops: dict[str, bytes] = {}
    unsent: list[ReviewItem] = []
    failure_count: int = 0
    failures: list[Failure] = []
    warning_count: int = 0
    warnings: list[PageWarning] = []

    def fail(self, path: Path, page: int, problem: Problem) -> None:
        self.failure_count += 1
        self.failures = [*self.failures, Failure(path=str(path), page=page, error=problem)][:KEPT_EXAMPLES]

    def warn(self, warnings: Sequence[PageWarning]) -> None:
        self.warning_count += len(warnings)
        self.warnings = [*self.warnings, *warnings][:KEPT_EXAMPLES]


async def get_review(call: Call, request: GetReview, with_sheets: bool = True) -> Review:
    entries = (await asyncio.to_thread(list_files, call.guard, request.paths, request.glob, is_original)).entries
    state = ReviewState.resume(call, request, request.cursor)
    page_iterator = PageIterator(call, entries, state, request.pages, request.password, alone=False)
    store, result, is_done = CorrectionStore(call.settings.corrections_dir), Review(), False
    with call.until_deadline():
        if request.select == "reviewed":
            is_done = await _list_stored(call, store, page_iterator, state)
        else:
            reader = await Reader.ready(call, request.options(call.settings), request.engine)
            if not state.is_read:
                await _choose(call, request, reader, store, page_iterator, state)
            await _crop(call, reader, state)
            result, is_done = await _sheet(call, request, store, state, with_sheets), True
    if is_done and state.failures and state.failure_count >= state.pages_done:
        raise OcrError.of(state.failures[0].error)
    if request.select == "reviewed":
        result = _reply(state, state.unsent)
        state.unsent = fit(call, result, "items", examples=["failures", "warnings"])["items"]
    cursor = None if is_done and not state.unsent else state.suspend(call, request)
    progress = page_progress(page_iterator, cursor, command_line("review", request, *operands(call, request.paths)))
    progress.hint = progress.hint or result.hint
    return result.model_copy(update=dict(progress))


def _reply(state: ReviewState, items: list[ReviewItem]) -> Review:
    return Review(
        items=items,
        failure_count=state.failure_count,
        failures=state.failures,
        warning_count=state.warning_count,
        warnings=state.warnings,
    )


async def _list_stored(call: Call, store: CorrectionStore, page_iterator: PageIterator, state: ReviewState) -> bool:
    async def stored(task: PageTask) -> list[Correction]:
        return store.on_page(task.ref.digest, task.number)

    async with call.in_order(page_iterator, stored) as pages:
        async for task, found in pages:
            if room_beside(call, state.unsent) < 0:
                return False
            if isinstance(found, Problem):
                state.fail(task.entry.path, task.number, found)
            else:
                state.unsent += [ReviewItem.of_stored(each, task.entry.path) for each in found]
            await page_iterator.passed(task)
    return True


async def _choose(
    call: Call,
    request: GetReview,
    reader: Reader,
    store: CorrectionStore,
    page_iterator: PageIterator,
    state: ReviewState,
) -> None:
    async def read(task: PageTask) -> tuple[Page, list[Item]]:
        uncorrected = await reader.read_uncorrected(task.ref, request.engine, request.text_layer)
        page = await reader.correct(task.ref, uncorrected)
        if request.select == "sample":
            items = line_items(task.ref, uncorrected, page)
        else:
            items = word_items(task.ref, page, numbers_only=request.select == "numbers")
        return page, await asyncio.to_thread(list, items)

    async with call.in_order(page_iterator, read) as pages:
        async for task, outcome in pages:
            path = task.entry.path
            if isinstance(outcome, Problem):
                state.fail(path, task.number, outcome)
            else:
                page, items = outcome
                if page.lines and not any(line.box for line in page.lines):
                    unseen = f"{page.engine} gives no boxes, so nothing of this page can be shown. Use engine=auto."
                    page = replace(page, warnings=(unseen, *page.warnings))
                state.warn(PageWarning.of(path, task.number, page))
                known = {each.id for each in store.on_page(task.ref.digest, task.number)}
                _take(state, path, items, known, request.limit)
            await page_iterator.passed(task)
    state.is_read = True


def _take(state: ReviewState, path: Path, items: Sequence[Item], known: set[str], limit: int) -> None:
    # By id, since a copy of a file has the same items.
    best = {item.draft.id: (item, its_path) for item, its_path in state.best}
    for item in items:
        name = item.draft.id
        if name in known:
            state.known_ranks[name] = item.rank
        elif name not in best:
            best[name] = (item, bytes(path))
            state.unreviewed += 1
    state.best = sorted(best.values(), key=lambda each: each[0].rank)[:limit]


async def _crop(call: Call, reader: Reader, state: ReviewState) -> None:
    """A page that fails now loses its items."""

    def page_of(each: tuple[Item, bytes]) -> tuple[bytes, int]:
        return each[1], each[0].draft.page

    async def pages() -> AsyncIterator[tuple[Path, list[Item]]]:
        waiting = sorted((each for each in state.best if each[0].draft.id not in state.crops), key=page_of)
        for (path, _), group in groupby(waiting, page_of):
            yield Path(os.fsdecode(path)), [item for item, _ in group]

    async def crop(page: tuple[Path, list[Item]]) -> list[bytes]:
        path, items = page
        first, windows = items[0].draft, [item.window for item in items]
        ref = replace(await reopen(call, path, first.digest, reader.options.password), number=first.page)
        key = key_of(ref.digest, "crops", ref.number, reader.options, windows)
        return await call.work(key, jobs.review_crops(ref, reader.options, windows))

    async with call.in_order(pages(), crop) as outcomes:
        async for (path, items), pictures in outcomes:
            if isinstance(pictures, Problem):
                state.fail(path, items[0].draft.page, pictures)
                state.best = [each for each in state.best if each[0] not in items]
            else:
                state.crops |= {item.draft.id: picture for item, picture in zip(items, pictures, strict=True)}


async def _sheet(
    call: Call, request: GetReview, store: CorrectionStore, state: ReviewState, with_sheets: bool
) -> Review:
    items = [item for item, _ in state.best]
    listed = [
        ReviewItem(
            number=number, line=item.line, id=item.draft.id, **item.draft.model_dump(include={"text", "path", "page"})
        )
        for number, item in enumerate(items, 1)
    ]
    result = _reply(state, listed)
    protected = dict.fromkeys(item.draft.path for item in items if item.is_protected)
    result.warnings = [*(PageWarning(path=path, page=None, warning=PROTECTED) for path in protected), *state.warnings]
    result.warning_count += len(protected)
    fit(call, result, "items", examples=["failures", "warnings"])
    pictures = [state.crops[item.id] for item in result.items]
    if pictures and with_sheets:
        job = jobs.review_sheets(pictures, call.picture_bytes)
        result.pictures, count = await call.in_time(call.work_once(key_of(QUOTING, "sheet", pictures), job))
        result.items, pictures = result.items[:count], pictures[:count]
    items = items[: len(result.items)]
    result.remaining = state.unreviewed - len(items)
    if request.select == "sample":
        result.sample = _sample(state, items)
        result = result.model_copy(update=dict(measure(result.sample, store.find(result.sample.ids))))
    sample_name = key_of("sample", result.sample) if result.sample else ""
    if result.sample:
        keep(call, sample_name, result.sample, on_disk=not state.secret and not call.saw_secret)
    for item, picture in zip(items, pictures, strict=True):
        question = Question(draft=item.draft, is_protected=item.is_protected, sample=sample_name)
        keep(call, item.draft.id, question, on_disk=not item.is_protected)
        result.crops.append((question, picture))
    result.hint = HOW_TO_ANSWER if items else "Nothing is left to review."
    return result


def _sample(state: ReviewState, items: Sequence[Item]) -> Sample:
    asked = {item.draft.id: item.rank for item in items}
    last = max(asked.values()) if 0 < len(asked) < state.unreviewed else math.inf
    ranks = {name: rank for name, rank in state.known_ranks.items() if rank < last} | asked
    return Sample(
        line_count=state.unreviewed + len(state.known_ranks),
        ids=tuple(sorted(ranks, key=ranks.__getitem__)),
        asked=tuple(asked),
    )
