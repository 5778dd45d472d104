"""evaluate_accuracy: readings against their transcripts."""

from __future__ import annotations

import asyncio
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from ocr_eval_mcp import __version__
from ocr_eval_mcp.documents.gather import Gathered, GatherState, gather_files
from ocr_eval_mcp.documents.pages import (
    PageIterator,
    PageTask,
    check_pages,
    entries_from,
    source_of,
)
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.engines.selection import engine_names
from ocr_eval_mcp.errors import OcrError, Problem, printable, problem_of
from ocr_eval_mcp.formats.transcript import Transcript, parse_transcript
from ocr_eval_mcp.fs.files import read_text
from ocr_eval_mcp.fs.folders import Entry, is_scan
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.scoring.normalise import Mode
from ocr_eval_mcp.tools.common.command_line import command_line
from ocr_eval_mcp.tools.common.paging import page_progress, progress_of
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.requests import OcrArguments, Pages
from ocr_eval_mcp.tools.common.results import Failure
from ocr_eval_mcp.tools.evaluate.file_scoring import ReadPage, Truth, cut_to_pages, score_file
from ocr_eval_mcp.tools.evaluate.pairing import Pairs, pair_files
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore, Tally, lead_of

# The name under which another system's text is tallied.
GIVEN = "given"
# Shown each file's engine, score, truth and reading.
Observer = Callable[[str, FileScore, str, str], None]


class EvaluateAccuracy(OcrArguments):
    ground_truth_path: str = Field(
        "", description="A transcript (text, ALTO, PAGE XML or hOCR), or a folder of them named like the scans."
    )
    ground_truth_text: str = Field("", description="The transcript itself, instead of ground_truth_path.")
    ocr_path: str = Field(
        "", description="An image or PDF to read, another system's text, ALTO, PAGE XML or hOCR, or a folder of these."
    )
    ocr_text: str = Field("", description="The reading itself, instead of ocr_path.")
    engine: str = Field(
        "auto",
        description="An engine, several joined by commas, or all (every usable one, and consensus) for a leaderboard.",
    )
    normalize: Mode = Field(
        "standard",
        description="standard: NFC, white space collapsed. strict: NFC only. lenient: also folds case, ligatures, "
        "line-end hyphens and punctuation outside numbers.",
    )
    pages: Pages = "all"


class EvaluateState(GatherState):
    tallies: dict[str, Tally] = {}
    unusable: list[FileScore] = []
    encodings: dict[str, str] = {}


def _given(request: EvaluateAccuracy, side: str) -> str:
    """The side's path, or "" for its text. An empty text counts as given only when there is no path."""
    path, text = getattr(request, f"{side}_path"), getattr(request, f"{side}_text")
    if (path and text) or not (path or f"{side}_text" in request.model_fields_set):
        amount = "Both were" if path else "Neither was"
        raise OcrError("invalid_argument", f"{amount} given of {side}_path and {side}_text.", "Give exactly one.")
    return str(path)


def _engine_names(reader: Reader, engine: str) -> list[str]:
    names = engine_names([engine]) or ["auto"]
    if "all" in names:
        usable = reader.engines.everyday()
        fused = ["consensus"] * reader.engines.can_fuse
        names = list(
            dict.fromkeys([*(spec.name for spec in usable), *fused, *(name for name in names if name != "all")])
        )
    for name in names:
        reader.engines.specs(name)
    return names


@dataclass
class _Run:
    call: Call
    request: EvaluateAccuracy
    state: EvaluateState
    # None where the text itself was given.
    truths: dict[Path, Path] | None
    alone: bool
    observer: Observer | None

    def transcript(self, path: Path | None, side: str) -> Transcript:
        if path is None:
            return parse_transcript(getattr(self.request, f"{side}_text"), f"{side}_text")
        text, self.state.encodings[side] = read_text(source_of(self.call.guard, path))
        return parse_transcript(text, str(path))

    def truth_for(self, path: Path | None) -> Truth:
        truth_path = self.truths.get(path or Path()) if self.truths else None
        transcript = self.transcript(truth_path, "ground_truth")
        return Truth(transcript, str(truth_path or ""), self.state.encodings.get("ground_truth"))

    async def settle(self, path: Path | None, readings: dict[str, list[ReadPage]], page_count: int) -> None:
        """Scores one file's pages, by engine."""
        name = str(path or "")
        try:
            truth = await asyncio.to_thread(self.truth_for, path)
            numbers = [page.number for page in next(iter(readings.values()))]
            text = cut_to_pages(truth.transcript, numbers, page_count, self.request.pages)
            marked = [
                await score_file(self.call, name, truth, text, pages, self.request.normalize)
                for pages in readings.values()
            ]
        except (OcrError, OSError) as error:
            if self.alone or not (path and self.truths):
                raise
            self.state.unusable.append(
                FileScore(path=name, ground_truth_path=str(self.truths[path]), ok=False, error=problem_of(error))
            )
            return
        for (engine, pages), (score, errors, entry) in zip(readings.items(), marked, strict=True):
            tally = self.state.tallies.setdefault(engine, Tally())
            tally.add(score, errors)
            tally.files.append(entry)
            tally.failures += [
                Failure(path=name, page=page.number or None, engine=engine, error=page.error)
                for page in pages
                if page.error
            ]
            tally.seconds += sum(page.seconds for page in pages)
            tally.pages_read += sum(not page.error for page in pages)
            if self.observer:
                self.observer(engine, entry, text, "\n".join(page.text for page in pages))

    async def score_texts(self, paths: Sequence[Path | None], total: int) -> None:
        state = self.state
        for path in paths:
            try:
                reading = await asyncio.to_thread(self.transcript, path, "ocr")
                pages, count = (
                    ReadPage.of_transcript(reading, self.request.pages, clip=not self.alone),
                    max(reading.pages),
                )
            except (OcrError, OSError) as error:
                if self.alone:
                    raise
                pages, count = [ReadPage(number=0, error=problem_of(error))], 1
            await self.call.in_time(self.settle(path, {GIVEN: pages}, count))
            state.path, state.page = os.fsencode(path or ""), 0
            state.pages_done += 1
            await self.call.report(state.pages_done, total)

    async def score_scans(self, page_iterator: PageIterator, reader: Reader, engines: list[str]) -> bool:
        """Returns whether every file is done."""
        specs = {spec.name: spec for engine in engines if engine != "auto" for spec in reader.engines.specs(engine)}

        async def read(task: PageTask) -> list[Page | Problem]:
            # All at once, so that they share the page's preparation.
            known = await reader.readings(task.ref, list(specs.values()))
            return [await _or_problem(reader, task, engine, known) for engine in engines]

        async def finish(file: Gathered) -> bool:
            readings = {engine: [ReadPage.of(*page) for page in file.readings(at)] for at, engine in enumerate(engines)}
            await self.settle(file.path, readings, file.page_count)
            return True

        return await gather_files(self.call, page_iterator, self.state, read, finish)


async def _or_problem(reader: Reader, task: PageTask, engine: str, known: dict[str, Page | Problem]) -> Page | Problem:
    try:
        if engine == "consensus":
            return await reader.consensus(task.ref, {spec.name: known[spec.name] for spec in reader.engines.usable})
        return known.get(engine) or await reader.read(task.ref, engine)
    except OcrError as error:
        return error.problem


async def evaluate_accuracy(call: Call, request: EvaluateAccuracy, observer: Observer | None = None) -> Evaluation:
    given = _given(request, "ground_truth"), _given(request, "ocr")
    truth_path, reading_path = (call.guard.locate(path) if path else None for path in given)
    check_pages(request.pages)
    state = EvaluateState.resume(call, request, request.cursor)
    pairs = await asyncio.to_thread(_pairs, call, reading_path, truth_path)
    alone = not (reading_path and reading_path.is_dir())
    run = _Run(call, request, state, pairs.truths if truth_path else None, alone, observer)
    command = command_line("evaluate", request, reading_path or "OCR", truth_path or "TRUTH")
    reader = page_iterator = None
    is_done = False
    with call.until_deadline():
        if pairs.readings and is_scan(call.guard, pairs.readings[0].path):
            if alone and not request.cursor:
                # A bad transcript should not cost a long reading first.
                await asyncio.to_thread(run.truth_for, reading_path)
            reader = await Reader.ready(call, request.options(call.settings))
            engines = await asyncio.to_thread(_engine_names, reader, request.engine)
            page_iterator = PageIterator(call, pairs.readings, state, request.pages, request.password, alone)
            is_done = await run.score_scans(page_iterator, reader, engines)
        else:
            paths = [entry.path for entry in entries_from(pairs.readings, state)]
            await run.score_texts(paths if reading_path else [None], len(pairs.readings) or 1)
            is_done = True
    if not is_done:
        cursor, total = state.suspend(call, request), len(pairs.readings) or 1
        progress = (
            page_progress(page_iterator, cursor, command)
            if page_iterator
            else progress_of(state, cursor, total, total - state.pages_done, command)
        )
        return Evaluation(**dict(progress), normalize=request.normalize)
    result = await asyncio.to_thread(_conclude, run, pairs, reader)
    return result.model_copy(update=dict(progress_of(state, None, None, 0, command)))


def _pairs(call: Call, reading: Path | None, truth: Path | None) -> Pairs:
    if reading and truth and truth.is_dir():
        return pair_files(call.guard, reading, truth)
    if (reading and reading.is_dir()) or (truth and truth.is_dir()):
        hint = "Give a folder for both ocr_path and ground_truth_path; it may be the same one."
        raise OcrError("invalid_argument", "A folder cannot be scored against a single text.", hint)
    return Pairs({reading or Path(): truth} if truth else {}, [Entry(reading, reading.parent)] if reading else [])


def _conclude(run: _Run, pairs: Pairs, reader: Reader | None) -> Evaluation:
    state = run.state
    if not state.tallies:
        assert state.unusable[0].error
        raise OcrError.of(state.unusable[0].error)
    names = sorted(state.tallies, key=lambda name: (state.tallies[name].chars.errors, state.tallies[name].seconds))
    best = state.tallies[names[0]]
    if run.alone and not best.pages_read and len(names) == 1:
        raise OcrError.of(best.failures[0].error)
    result = best.evaluation(run.request.normalize)
    failures = [failure for name in names for failure in state.tallies[name].failures]
    result.errors = best.errors
    result.failure_count, result.failures = len(failures), failures
    if failures:
        result.warnings.append(f"{len(failures)} page reading(s) failed, and count as empty: see failures.")
    if run.alone:
        result.warnings += best.files[0].warnings or []
        result.ground_truth_encoding, result.ocr_encoding = map(state.encodings.get, ("ground_truth", "ocr"))
    else:
        _add_files(result, best, state.unusable, pairs)
    if reader:
        result.engine = names[0]
    if reader and (len(names) > 1 or "all" in engine_names([run.request.engine])):
        result.leaderboard = [state.tallies[name].standing(name, *_provenance(reader, name)) for name in names]
        result.lead = lead_of(names, best, state.tallies[names[1]]) if len(names) > 1 else None
    cut = fit(run.call, result, examples=["files", "errors", "failures", "unpaired", "ambiguous"])
    if cut["files"]:
        listed = len(result.files or ())
        result.warnings.append(f"Only the worst {listed} files are listed; evaluate --csv writes all.")
    return result


def _add_files(result: Evaluation, best: Tally, unusable: list[FileScore], pairs: Pairs) -> None:
    files = [*unusable, *sorted(best.files, key=lambda file: -(math.inf if file.cer is None else file.cer))]
    result.file_count, result.files = len(files), files
    result.unpaired_count = len(pairs.unpaired)
    result.unscored_truth_count = len(pairs.unscored)
    result.unpaired, result.ambiguous = (
        [printable(str(path)) for path in paths] for paths in (pairs.unpaired, pairs.ambiguous)
    )
    notes = {
        f"{len(unusable)} transcript(s) could not be used, and their files are not in the rates.": unusable,
        f"{len(pairs.unpaired)} file(s) are unpaired, and not in the rates.": pairs.unpaired,
        "Some files are ambiguous, having more than one possible partner: leave one of each.": pairs.ambiguous,
        "Some files have warnings of their own.": [file for file in files if file.warnings],
    }
    result.warnings += [note for note, cases in notes.items() if cases]


def _provenance(reader: Reader, engine: str) -> tuple[str, dict[str, str]]:
    """Without the profile's options: any of them may hold a key."""
    specs, options = reader.engines.specs(engine), reader.options
    settings = {
        "lang": "+".join(options.languages) or "auto",
        "dpi": str(options.dpi),
        "preprocess": str(options.preprocess).lower(),
    }
    version = (
        specs[0].probe.version
        if len(specs) == 1
        else " + ".join(f"{spec.name} {spec.probe.version}".strip() for spec in specs)
    )
    return version or "unknown", settings | {"ocr-eval-mcp": __version__}
