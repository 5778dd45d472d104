"""Going through the files: reading each with every engine and system, and adding its scores to the tallies."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ocr_eval_mcp.documents.gather import Gathered, GatherState, gather_files
from ocr_eval_mcp.documents.pages import PageIterator, PageTask, entries_from
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.model import Page, total_usage
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.evaluate.file_scoring import Reading, ReadPage, cut_to_pages, score_file
from ocr_eval_mcp.tools.evaluate.inputs import Inputs
from ocr_eval_mcp.tools.evaluate.request import EvaluateAccuracy
from ocr_eval_mcp.tools.evaluate.summary import FileScore, Tally
from ocr_eval_mcp.tools.evaluate.texts import load_reading, load_truth, named

# Shown each file's engine or system, score, truth and reading.
Observer = Callable[[str, FileScore, str, str], None]


class EvaluateState(GatherState):
    tallies: dict[str, Tally] = {}
    unusable: list[FileScore] = []


@dataclass
class Run:
    call: Call
    request: EvaluateAccuracy
    inputs: Inputs
    state: EvaluateState
    observer: Observer | None

    async def score_texts(self) -> bool:
        """Returns whether every file is done, as `score_scans` does."""
        state, entries = self.state, self.inputs.pairs.entries
        for entry in entries_from(entries, state):
            await self.call.in_time(self._settle(entry.path, {}))
            state.path, state.page = os.fsencode(entry.path), 0
            state.pages_done += 1
            await self.call.report(state.pages_done, len(entries))
        return True

    async def score_scans(self, page_iterator: PageIterator, reader: Reader, engines: Sequence[str]) -> bool:
        specs = {name: reader.engines.specs(name)[0] for name in engines if name not in ("auto", "consensus")}
        if "consensus" in engines:
            # It asks the models itself, for the pages that need them.
            specs |= {spec.name: spec for spec in reader.engines.local}

        async def read(task: PageTask) -> list[Page | Problem]:
            # All at once, so that they share the page's preparation.
            known = await reader.readings(task.ref, list(specs.values()))
            return [await _or_problem(reader, task, engine, known) for engine in engines]

        async def finish(file: Gathered) -> bool:
            readings = {
                engine: Reading(str(file.path), [ReadPage.of(*page) for page in file.readings(at)], file.page_count)
                for at, engine in enumerate(engines)
            }
            await self._settle(file.path, readings)
            return True

        return await gather_files(self.call, page_iterator, self.state, read, finish)

    async def _settle(self, path: Path, ours: dict[str, Reading]) -> None:
        """Scores one file. The tallies change only once all have been scored, as time may run out before."""
        call, request, truth_path = self.call, self.request, self.inputs.pairs.truths.get(path)
        if truth_path is None:
            # It went from the folder between two calls.
            return
        readings = dict(ours)
        try:
            truth = await asyncio.to_thread(load_truth, call.guard, request, truth_path)
            for system in self.inputs.systems:
                readings[system.name] = await asyncio.to_thread(
                    load_reading, call.guard, request, system, path, truth, self.inputs.alone
                )
            # All are held to the same pages of the truth, which no one system among several may choose.
            model = next(iter(readings.values())) if ours or len(readings) == 1 else None
            text = cut_to_pages(truth.transcript, model, request.pages)
            scores = [await score_file(call, truth, text, each, request.normalize) for each in readings.values()]
        except (OcrError, OSError) as error:
            if self.inputs.alone:
                raise
            unusable = FileScore(path=named(path), ground_truth_path=str(truth_path), ok=False, error=problem_of(error))
            self.state.unusable.append(unusable)
            return
        for (name, reading), (score, errors, file) in zip(readings.items(), scores, strict=True):
            tally = self.state.tallies.setdefault(name, Tally())
            tally.add(score, errors, file)
            tally.failures += reading.failures(name)
            tally.seconds += sum(page.seconds for page in reading.pages)
            tally.pages_read += sum(not page.error for page in reading.pages)
            tally.usage = total_usage([tally.usage, *(page.usage for page in reading.pages)])
            tally.encoding = reading.encoding
            if self.observer:
                self.observer(name, file, text, "\n".join(page.text for page in reading.pages))


async def _or_problem(reader: Reader, task: PageTask, engine: str, known: dict[str, Page | Problem]) -> Page | Problem:
    try:
        if engine == "consensus":
            return await reader.consensus(task.ref, {spec.name: known[spec.name] for spec in reader.engines.local})
        return known.get(engine) or await reader.read_uncorrected(task.ref, engine)
    except OcrError as error:
        return error.problem
