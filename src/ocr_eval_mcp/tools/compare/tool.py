"""compare_engines: which reading is best, how wrong and where, with no ground truth."""

import asyncio
import math
import os
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from pydantic import Field

from ocr_eval_mcp.documents.pages import PageTask, begun_document, open_document
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.documents.systems import find_systems
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import engine_names
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.fs.folders import Entry, list_files
from ocr_eval_mcp.fusion.result import FusionResult
from ocr_eval_mcp.job_types import PageRef
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.command_line import command_line
from ocr_eval_mcp.tools.common.paging import progress_of
from ocr_eval_mcp.tools.common.reply import fit, room_beside, size_of
from ocr_eval_mcp.tools.common.requests import Detail, OcrArguments, Pages
from ocr_eval_mcp.tools.common.requests import Readings as OtherReadings
from ocr_eval_mcp.tools.common.results import (
    Failure,
)
from ocr_eval_mcp.tools.compare.outside import CALLER, OutsideTexts, covered, planned_files
from ocr_eval_mcp.tools.compare.results import Comparison, EngineScore
from ocr_eval_mcp.tools.compare.sampling import choose_pages
from ocr_eval_mcp.tools.compare.state import CompareState, JudgedPage
from ocr_eval_mcp.tools.compare.summary import conclude

Observer = Callable[[PageRef, FusionResult], None]


class CompareEngines(OcrArguments):
    path: str = Field(description="An image, a PDF or a folder.")
    engines: list[str] = Field([], max_length=12, description="Names from list_engines. Empty: all that are usable.")
    readings: OtherReadings = []
    text: str = Field(
        "", description="Your own reading of a single page, to be checked against it and ranked as caller."
    )
    sample: int = Field(
        0, ge=0, le=1000, description="How many pages to compare. 0: 8 to 60, growing with the collection."
    )
    pages: Pages = "all"
    detail: Detail = "text"


def _contestants(reader: Reader, names: Sequence[str]) -> tuple[list[Spec], dict[str, Problem]]:
    """The engines that can run, and why the other named ones cannot."""
    wanted = [name for name in engine_names(names) if name != "consensus"]
    if not wanted or "all" in wanted:
        return reader.engines.everyday(), {}
    specs: dict[str, Spec] = {}
    unusable = {}
    for name in wanted:
        try:
            specs |= {spec.name: spec for spec in reader.engines.specs(name)}
        except OcrError as error:
            if error.problem.code == "unknown_engine":
                raise
            unusable[name] = error.problem
    if not specs:
        raise OcrError.of(next(iter(unusable.values())))
    return list(specs.values()), unusable


async def compare_engines(call: Call, request: CompareEngines, observer: Observer | None = None) -> Comparison:
    path = call.guard.locate(request.path)
    state = CompareState.resume(call, request, request.cursor)
    reader = await Reader.ready(call, request.options(call.settings))
    specs, unusable = await asyncio.to_thread(_contestants, reader, request.engines)
    with call.until_deadline() as attempt:
        if not state.plan:
            await call.in_time(_plan(call, request, path, state))
        await _go_through(call, request, path, state, reader, specs, observer)
    engines, outside = [spec.name for spec in specs], [*state.systems, *([CALLER] if request.text else [])]
    if request.detail == "summary":
        state.texts, state.disputes, state.doubts = {}, [], []
    # Long texts go ahead in replies of their own, so that they do not crowd the conclusions out.
    is_final = not attempt.timed_out and size_of(state.texts) <= call.reply_bytes / 2
    if is_final:
        result = await asyncio.to_thread(conclude, state, engines, outside, reader.engines)
    else:
        result = Comparison(engines=[EngineScore(engine=name) for name in (*engines, *outside)])
    result.engines += [EngineScore(engine=name, ok=False, error=problem) for name, problem in unusable.items()]
    _send_texts(state, result, math.inf if is_final else room_beside(call, result))
    fit(call, result, examples=["findings", "warnings", "failures", "pairwise", "disputes", "doubtful"])
    cursor = None if is_final else state.suspend(call, request)
    left = len(state.plan) - state.pages_done
    progress = progress_of(state, cursor, len(state.plan) or None, left, command_line("compare", request, path))
    return result.model_copy(update=dict(progress) | {"sampled": len(state.plan)})


async def _plan(call: Call, request: CompareEngines, path: Path, state: CompareState) -> None:
    entries = (await asyncio.to_thread(list_files, call.guard, [str(path)])).entries
    taken = [*call.registry.names(), "consensus", CALLER]
    systems = await asyncio.to_thread(find_systems, call.guard, request.readings, entries, taken)
    shared, notes = covered(entries, systems)
    plan, count = await choose_pages(call, shared, request.pages, request.password, request.sample, not path.is_dir())
    if request.text and count > 1:
        hint = "Name one image, or one page with pages. For more, save the text and give it in readings."
        raise OcrError("invalid_argument", f"text is the reading of a single page, and this is {count} pages.", hint)
    state.systems = {system.name: planned_files(system, plan) for system in systems}
    state.plan = [(os.fsencode(entry.path), number) for entry, number in plan]
    state.collection_pages, state.notes = count, notes


async def _go_through(
    call: Call,
    request: CompareEngines,
    path: Path,
    state: CompareState,
    reader: Reader,
    specs: list[Spec],
    observer: Observer | None,
) -> None:
    base, outside = path if path.is_dir() else path.parent, OutsideTexts(reader, state, request.text)
    call.single_page = len(state.plan) == 1
    await call.in_time(begun_document(call, state, request.password))

    async def tasks() -> AsyncIterator[tuple[int, PageTask]]:
        for at, (name, number) in list(enumerate(state.plan))[state.pages_done :]:
            entry = Entry(Path(os.fsdecode(name)), base)
            try:
                yield at, PageTask(entry, await open_document(call, entry.path, request.password), number)
            except (OcrError, OSError) as error:
                yield at, PageTask(entry, problem_of(error), number)

    async def judge(planned: tuple[int, PageTask]) -> JudgedPage:
        at, task = planned
        readings = await reader.readings(task.ref, specs)
        if not any(isinstance(reading, Page) for reading in readings.values()):
            return JudgedPage(readings, None)
        texts, problems = await outside.of_page(at, task.ref, readings)
        return JudgedPage(readings | problems, await reader.judge(task.ref, readings, texts))

    async with call.in_order(tasks(), judge) as judged:
        async for (_, task), outcome in judged:
            if isinstance(outcome, Problem):
                state.failures.append(Failure(path=str(task.entry.path), page=task.number, error=outcome))
            else:
                state.add(task, outcome)
                if observer and outcome.result:
                    observer(task.ref, outcome.result)
            state.pages_done += 1
            state.path, state.begun_digest = os.fsencode(task.entry.path), ""
            # A single page's texts may take further calls to send.
            has_more = len(state.plan) == 1 or any(name == state.path for name, _ in state.plan[state.pages_done :])
            if has_more and isinstance(task.document, PageRef):
                state.begun_digest = task.document.digest
            await call.report(state.pages_done, len(state.plan))


def _send_texts(state: CompareState, result: Comparison, room: float) -> None:
    """Moves as much text as fits from the state to the result."""
    sent: dict[str, str] = {}
    for name, text in state.texts.items():
        size = bisect_right(range(1, len(text) + 1), room, key=lambda size, text=text: size_of(text[:size]))  # type: ignore[misc]
        if size < len(text):
            size = text.rfind("\n", 0, size) + 1 or size * (not sent)
        sent[name], state.texts[name] = text[:size], text[size:]
        room -= size_of(sent[name])
        sent = {name: text for name, text in sent.items() if text}
    result.consensus_text = sent.get("consensus", "")
    for score in result.engines:
        score.text = sent.get(score.engine, "")
