"""compare_engines: which engine, how wrong and where, with no ground truth."""

from __future__ import annotations

import asyncio
import os
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from pydantic import Field

from ocr_eval_mcp.documents.pages import PageTask, begun_document, open_document
from ocr_eval_mcp.documents.reader import Reader, Readings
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
from ocr_eval_mcp.tools.common.reply import room_beside, size_of
from ocr_eval_mcp.tools.common.requests import Detail, OcrArguments, Pages
from ocr_eval_mcp.tools.common.results import (
    Failure,
)
from ocr_eval_mcp.tools.compare.sampling import choose_pages
from ocr_eval_mcp.tools.compare.summary import CompareState, Comparison, EngineScore, conclude

Observer = Callable[[PageRef, FusionResult], None]


class CompareEngines(OcrArguments):
    path: str = Field(description="An image, a PDF or a folder.")
    engines: list[str] = Field([], max_length=12, description="Names from list_engines. Empty: all that are usable.")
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
    names = [spec.name for spec in specs]
    result = Comparison(engines=[EngineScore(engine=name) for name in names])
    refused = [EngineScore(engine=name, ok=False, error=problem) for name, problem in unusable.items()]
    with call.until_deadline() as attempt:
        await _go_through(call, request, path, state, reader, specs, observer)
    if not attempt.timed_out:
        final = await asyncio.to_thread(conclude, state, names, reader, request.detail == "summary")
        if request.detail == "summary" or len(state.plan) > 1:
            state.texts = {}
        room = room_beside(call, final, refused)
        if not any(state.texts.values()) or sum(map(_cost, state.texts.values())) <= room:
            result = final
        else:
            room = room_beside(call, result, refused)
        _send_texts(state, result, room)
    is_final = result.recommendation is not None
    result.engines += refused
    cursor = None if is_final else state.suspend(call, request)
    left = len(state.plan) - state.pages_done
    progress = progress_of(state, cursor, len(state.plan) or None, left, command_line("compare", request, path))
    return result.model_copy(update=dict(progress) | {"sampled": len(state.plan)})


async def _go_through(
    call: Call,
    request: CompareEngines,
    path: Path,
    state: CompareState,
    reader: Reader,
    specs: list[Spec],
    observer: Observer | None,
) -> None:
    is_folder = path.is_dir()
    if not state.plan:
        entries = (await asyncio.to_thread(list_files, call.guard, [str(path)])).entries
        chosen = choose_pages(call, entries, request.pages, request.password, request.sample, not is_folder)
        plan, state.collection_pages = await call.in_time(chosen)
        state.plan = [(os.fsencode(entry.path), number) for entry, number in plan]
    call.single_page = len(state.plan) == 1
    await call.in_time(begun_document(call, state, request.password))

    async def tasks() -> AsyncIterator[PageTask]:
        for name, number in state.plan[state.pages_done :]:
            entry = Entry(Path(os.fsdecode(name)), path if is_folder else path.parent)
            try:
                yield PageTask(entry, await open_document(call, entry.path, request.password), number)
            except (OcrError, OSError) as error:
                yield PageTask(entry, problem_of(error), number)

    async def judge(task: PageTask) -> tuple[Readings, FusionResult | None]:
        readings = await reader.readings(task.ref, specs)
        has_page = any(isinstance(reading, Page) for reading in readings.values())
        return readings, await reader.judge(task.ref, readings) if has_page else None

    async with call.in_order(tasks(), judge) as judged:
        async for task, outcome in judged:
            if isinstance(outcome, Problem):
                state.failures.append(Failure(path=str(task.entry.path), page=task.number, error=outcome))
            else:
                state.add(task, *outcome)
                if observer and outcome[1]:
                    observer(task.ref, outcome[1])
            state.pages_done += 1
            state.path, state.begun_digest = os.fsencode(task.entry.path), ""
            # A single page's texts may take further calls to send.
            has_more = len(state.plan) == 1 or any(name == state.path for name, _ in state.plan[state.pages_done :])
            if has_more and isinstance(task.document, PageRef):
                state.begun_digest = task.document.digest
            await call.report(state.pages_done, len(state.plan))


def _cost(text: str) -> int:
    return size_of(text)


def _send_texts(state: CompareState, result: Comparison, room: float) -> None:
    """Moves as much text as fits from the state to the result."""
    sent: dict[str, str] = {}
    for name, text in state.texts.items():
        size = bisect_right(range(1, len(text) + 1), room, key=lambda size, text=text: _cost(text[:size]))  # type: ignore[misc]
        if size < len(text):
            size = text.rfind("\n", 0, size) + 1 or size * (not sent)
        sent[name], state.texts[name] = text[:size], text[size:]
        room -= _cost(sent[name])
        sent = {name: text for name, text in sent.items() if text}
    result.consensus_text = sent.get("consensus", "")
    for score in result.engines:
        score.text = sent.get(score.engine, "")
