"""Going through the files: reading each with every engine and system, and adding its scores to the tallies."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ocr_eval_mcp.documents.gather import Gathered, GatherState, gather_files
from ocr_eval_mcp.documents.pages import PageIterator, PageTask, entries_from
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.formats.tables import tables_of
from ocr_eval_mcp.model import Page, total_usage
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.evaluate.file_scoring import Reading, ReadPage, score_file, scored_pages
from ocr_eval_mcp.tools.evaluate.inputs import Inputs
from ocr_eval_mcp.tools.evaluate.request import EvaluateAccuracy
from ocr_eval_mcp.tools.evaluate.summary import FileScore, Tally
from ocr_eval_mcp.tools.evaluate.tables import PagedTables, add_teds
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

        has_tables = lru_cache(maxsize=8)(self._truth_has_tables)

        async def read(task: PageTask) -> list[Page | Problem]:
            # All at once, so that they share the page's preparation.
            known = await reader.readings(task.ref, list(specs.values()))
            pages = [await _or_problem(reader, task, engine, known) for engine in engines]
            # After them come the same with their blocks, which only a truth with tables pays for.
            if await asyncio.to_thread(has_tables, task.entry.path):
                return pages + [await _structured(reader, task, page) for page in pages]
            return pages

        async def finish(file: Gathered) -> bool:
            readings = {
                engine: Reading(
                    str(file.path),
                    [ReadPage.of(*page) for page in file.readings(at)],
                    file.page_count,
                    tables=await asyncio.to_thread(_tables, file, len(engines) + at),
                )
                for at, engine in enumerate(engines)
            }
            await self._settle(file.path, readings)
            return True

        return await gather_files(self.call, page_iterator, self.state, read, finish)

    def _truth_has_tables(self, path: Path) -> bool:
        # A truth that cannot be read is reported when its file is scored.
        with suppress(OcrError, OSError, KeyError):
            return bool(load_truth(self.call.guard, self.request, self.inputs.pairs.truths[path]).tables)
        return False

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
            numbers = scored_pages(truth.transcript, model, request.pages)
            text = "\n".join(truth.transcript.pages[number] for number in numbers)
            scores = [await score_file(call, truth, text, each, request.normalize) for each in readings.values()]
            tables = {number: truth.tables[number] for number in numbers if number in truth.tables}
            for reading, (_, _, file) in zip(readings.values(), scores, strict=True):
                await add_teds(call, file, tables, reading.tables, request.normalize)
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


def _tables(file: Gathered, at: int) -> PagedTables:
    pages = ((number, each[at]) for number, each in file.pages if isinstance(each, list) and at < len(each))
    return {number: list(tables_of(page)) for number, page in pages if isinstance(page, Page)}


async def _structured(reader: Reader, task: PageTask, page: Page | Problem) -> Page | Problem:
    return await reader.structured(task.ref, page) if isinstance(page, Page) else page


async def _or_problem(reader: Reader, task: PageTask, engine: str, known: dict[str, Page | Problem]) -> Page | Problem:
    try:
        if engine == "consensus":
            return await reader.consensus(task.ref, {spec.name: known[spec.name] for spec in reader.engines.local})
        return known.get(engine) or await reader.read_uncorrected(task.ref, engine)
    except OcrError as error:
        return error.problem
