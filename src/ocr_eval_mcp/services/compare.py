"""compare_engines: which engine, how wrong and where, with no ground truth."""

from __future__ import annotations

import asyncio
import json
import os
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from statistics import mean

from pydantic import Field

from ocr_eval_mcp.analysis.verdict import Verdict, doubtful_words
from ocr_eval_mcp.analysis.words import has_digit
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.folders import Entry, list_files
from ocr_eval_mcp.model import Page, mean_confidence
from ocr_eval_mcp.orders import PageRef
from ocr_eval_mcp.runtime.call import Call, OutOfTime
from ocr_eval_mcp.runtime.cursor import QUOTING, State
from ocr_eval_mcp.services.command_line import command_line
from ocr_eval_mcp.services.places import Place, open_document, progress_of
from ocr_eval_mcp.services.reader import Reader, Readings
from ocr_eval_mcp.services.recommend import PageTally, pooled, ranking, recommend
from ocr_eval_mcp.services.requests import Detail, OcrArguments, Pages
from ocr_eval_mcp.services.results import (
    Bbox,
    Doubt,
    Failure,
    PathText,
    Progress,
    Rate,
    Result,
    Seconds,
    fitting,
    size_of,
    text_size,
)
from ocr_eval_mcp.services.sampling import choose_pages, subfolder

MOST_DISPUTES, MOST_DOUBTS, MOST_WARNINGS = 100, 50, 8
# A dispute over digits ranks as if it were this much likelier to be wrong.
DIGITS_FIRST = 1.0

Observer = Callable[[PageRef, Verdict], None]


class CompareEngines(OcrArguments):
    path: str = Field(description="An image, a PDF or a folder.")
    engines: list[str] = Field([], max_length=12, description="Names from list_engines. Empty: all that are usable.")
    sample: int = Field(
        0, ge=0, le=1000, description="How many pages to compare. 0: 8 to 60, growing with the collection."
    )
    pages: Pages = "all"
    detail: Detail = "text"


class EngineScore(Result):
    engine: str
    ok: bool = True
    text: str = ""
    mean_confidence: Rate | None = None
    agreement: Rate | None = None
    estimated_wer: Rate | None = None
    pages_won: int | None = None
    pages_failed: int = 0
    elapsed_s: Seconds = 0.0
    error: Problem | None = None


class Similarity(Result):
    a: str
    b: str
    similarity: Rate


class PlacedDoubt(Doubt):
    path: PathText
    page: int
    risk: Rate


class PlacedDispute(Result):
    path: PathText
    page: int
    bbox: Bbox
    chosen: str
    readings: dict[str, str]
    # The chance that `chosen` is wrong.
    risk: Rate


class Comparison(Progress):
    engines: list[EngineScore]
    pairwise: list[Similarity] = []
    average_agreement: Rate | None = None
    consensus_engine: str | None = None
    recommended_engine: str | None = None
    recommendation: str | None = None
    sampled: int = 0
    collection_pages: int | None = None
    consensus_text: str = ""
    consensus_estimated_wer: Rate | None = None
    dispute_count: int = 0
    disputes: list[PlacedDispute] = []
    # The fused text's weakest words, disputed or not.
    doubtful: list[PlacedDoubt] = []
    failure_count: int = 0
    failures: list[Failure] = []
    warnings: list[str] = []


class CompareState(State):
    group = QUOTING

    plan: list[tuple[bytes, int]] = []
    collection_pages: int = 0
    tallies: list[PageTally] = []
    confidences: dict[str, list[float]] = {}
    seconds_by_engine: dict[str, float] = {}
    similarities: list[tuple[str, str, float]] = []
    dispute_count: int = 0
    disputes: list[PlacedDispute] = []
    doubts: list[PlacedDoubt] = []
    failures: list[Failure] = []
    warnings: list[str] = []
    # For a single page: each engine's text, and the fused one, as far as they are not yet sent.
    texts: dict[str, str] = {}

    def add(self, place: Place, readings: Readings, verdict: Verdict | None) -> None:
        path, number = str(place.entry.path), place.number
        for name, reading in readings.items():
            if isinstance(reading, Problem):
                self.failures.append(Failure(path=path, page=number, engine=name, error=reading))
                continue
            self.seconds_by_engine[name] = self.seconds_by_engine.get(name, 0) + reading.elapsed_s
            if (confidence := mean_confidence(reading.words)) is not None:
                self.confidences.setdefault(name, []).append(confidence)
            where = f"{place.entry.path.name} page {number}, {name}"
            self.warnings += [f"{where}: {warning}" for warning in reading.warnings]
        if verdict is None:
            return
        estimates = {name: verdict.estimates.get(name, 1.0) for name in (*readings, "consensus")}
        self.tallies.append(PageTally(subfolder=subfolder(place.entry), words=verdict.word_count, estimates=estimates))
        self.similarities += verdict.similarities
        self._add_weak_spots(path, number, verdict.fused)
        if len(self.plan) == 1:
            pages = [*(page for page in readings.values() if isinstance(page, Page)), verdict.fused]
            self.texts = {page.engine: page.text for page in pages}

    def _add_weak_spots(self, path: str, number: int, fused: Page) -> None:
        self.dispute_count += len(fused.disputes)
        self.disputes += [
            PlacedDispute(
                path=path,
                page=number,
                bbox=fused.shown(each.box),
                chosen=each.chosen,
                readings=each.readings,
                risk=each.risk,
            )
            for each in fused.disputes
        ]
        self.disputes.sort(key=lambda each: -each.risk - DIGITS_FIRST * has_digit("".join(each.readings.values())))
        self.doubts += [
            PlacedDoubt(
                path=path,
                page=number,
                text=word.text,
                alternatives=list(word.alternatives),
                bbox=fused.shown(word.box),
                risk=1 - (word.confidence or 0),
            )
            for word in doubtful_words(fused)
        ]
        self.doubts.sort(key=lambda each: (not has_digit(each.text), -each.risk))
        del self.disputes[MOST_DISPUTES:], self.doubts[MOST_DOUBTS:]


def _contestants(reader: Reader, names: Sequence[str]) -> tuple[list[Spec], dict[str, Problem]]:
    """The engines that can run, and why the other named ones cannot."""
    wanted = [part.strip().lower() for name in names for part in name.split(",")]
    wanted = [name for name in dict.fromkeys(wanted) if name not in ("", "consensus")]
    if not wanted or "all" in wanted:
        return reader.registry.usable(reader.options.languages) or reader.specs_for("auto"), {}
    specs: dict[str, Spec] = {}
    unusable = {}
    for name in wanted:
        try:
            specs |= {spec.name: spec for spec in reader.specs_for(name)}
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
    reader = await asyncio.to_thread(Reader, call, request)
    specs, unusable = await asyncio.to_thread(_contestants, reader, request.engines)
    names = [spec.name for spec in specs]
    result = Comparison(engines=[EngineScore(engine=name) for name in names])
    try:
        await _go_through(call, request, path, state, reader, specs, observer)
    except OutOfTime:
        pass
    else:
        final = await asyncio.to_thread(_conclude, state, names, reader, request.detail == "summary")
        if request.detail == "summary" or len(state.plan) > 1:
            state.texts = {}
        room = call.chars - size_of(final) - 1000 * (1 + len(unusable))
        if sum(map(_cost, state.texts.values())) <= room:
            result = final
        _send_texts(
            state, result, room if result is final else call.chars - size_of(result) - 3000 - 1000 * len(unusable)
        )
    is_final = result.recommendation is not None
    result.engines += [EngineScore(engine=name, ok=False, error=problem) for name, problem in unusable.items()]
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

    async def places() -> AsyncIterator[Place]:
        for name, number in state.plan[state.pages_done :]:
            entry = Entry(Path(os.fsdecode(name)), path if is_folder else path.parent)
            try:
                yield Place(entry, await open_document(call, entry.path, request.password), number)
            except (OcrError, OSError) as error:
                yield Place(entry, problem_of(error), number)

    async def judge(place: Place) -> tuple[Readings, Verdict | None]:
        readings = await reader.readings(place.ref, specs)
        has_page = any(isinstance(reading, Page) for reading in readings.values())
        return readings, await reader.verdict(place.ref, readings) if has_page else None

    async with call.in_order(places(), judge) as judged:
        async for place, outcome in judged:
            if isinstance(outcome, Problem):
                state.failures.append(Failure(path=str(place.entry.path), page=place.number, error=outcome))
            else:
                state.add(place, *outcome)
                if observer and outcome[1]:
                    observer(place.ref, outcome[1])
            state.pages_done += 1
            await call.report(state.pages_done, len(state.plan))


def _conclude(state: CompareState, names: list[str], reader: Reader, is_summary: bool) -> Comparison:
    if not state.tallies:
        raise OcrError.of(state.failures[0].error)
    working = [
        name
        for name in names
        if name in state.seconds_by_engine and all(name in page.estimates for page in state.tallies)
    ]
    pairs: dict[tuple[str, str], list[float]] = {}
    for a, b, value in state.similarities:
        pairs.setdefault((a, b), []).append(value)
    pairwise = [Similarity(a=a, b=b, similarity=mean(values)) for (a, b), values in pairs.items()]
    everyday = {spec.name: spec.family for spec in reader.registry.usable(reader.options.languages)}
    can_fuse = len({everyday[name] for name in working if name in everyday}) > 1
    choice, sentence = recommend(state.tallies, working, can_fuse, reader.second_engine_hint())
    warnings = state.warnings[:MOST_WARNINGS]
    if len(state.warnings) > MOST_WARNINGS:
        warnings.append(f"There are {len(state.warnings) - MOST_WARNINGS} more warnings like these.")
    if len(working) > 1 and len({reader.registry.get(name).family for name in working}) == 1:
        warnings.append("These engines are variants of one, and share their mistakes, so the estimates are weak.")
    share = reader.call.chars / 8
    return Comparison(
        engines=[_engine_score(state, name, working, pairwise) for name in names],
        pairwise=pairwise,
        average_agreement=mean(each.similarity for each in pairwise) if pairwise else None,
        consensus_engine=ranking(state.tallies, working)[0],
        recommended_engine=choice,
        recommendation=sentence,
        collection_pages=state.collection_pages,
        consensus_estimated_wer=pooled(state.tallies, "consensus"),
        dispute_count=state.dispute_count,
        disputes=[] if is_summary else fitting(state.disputes, 2.5 * share),
        doubtful=[] if is_summary else fitting(state.doubts, share),
        failure_count=len(state.failures),
        failures=fitting(state.failures, share / 2),
        warnings=warnings,
    )


def _engine_score(state: CompareState, name: str, working: list[str], pairwise: list[Similarity]) -> EngineScore:
    failures = [failure.error for failure in state.failures if failure.engine == name]
    score = EngineScore(engine=name, ok=name in working, pages_failed=len(failures), error=next(iter(failures), None))
    if not score.ok:
        return score
    agreements = [each.similarity for each in pairwise if name in (each.a, each.b)]
    confidences = state.confidences.get(name)
    return EngineScore(
        **score.model_dump(exclude_unset=True),
        mean_confidence=mean(confidences) if confidences else None,
        agreement=mean(agreements) if agreements else None,
        estimated_wer=pooled(state.tallies, name),
        pages_won=sum(ranking([page], working)[0] == name for page in state.tallies),
        elapsed_s=state.seconds_by_engine[name],
    )


def _cost(text: str) -> int:
    return text_size(json.dumps(text, ensure_ascii=False))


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
