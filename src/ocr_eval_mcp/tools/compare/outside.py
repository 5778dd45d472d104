"""Other systems' texts as contestants: which scans they have, and their text of each sampled page."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ocr_eval_mcp import limits
from ocr_eval_mcp.documents.reader import Reader, Readings, good_pages
from ocr_eval_mcp.documents.systems import System, read_reading
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.formats.transcript import Transcript, parse_transcript
from ocr_eval_mcp.fs.folders import Entry
from ocr_eval_mcp.fusion.result import OutsideText
from ocr_eval_mcp.job_types import PageRef
from ocr_eval_mcp.tools.compare.state import CompareState

CALLER = "caller"
# A text that is at most this many times as long as the one page asked for is of that page, not of its document.
ONE_PAGE = 1.5


def covered(entries: Sequence[Entry], systems: Sequence[System]) -> tuple[Sequence[Entry], list[str]]:
    """The scans that every system has read, so that all are judged on the same; and a note on the others."""
    shared = [entry for entry in entries if all(entry.path in system.files for system in systems)]
    if len(shared) == len(entries):
        return entries, []
    if not shared:
        raise OcrError("file_not_found", "No scan has a reading from every system.", "Compare them in separate calls.")
    lacking = ", ".join(
        f"{each.name} lacks {len(entries) - len(each.files)}" for each in systems if len(each.files) < len(entries)
    )
    return shared, [
        f"Only the {len(shared)} of {len(entries)} files that every system has read were sampled: {lacking}."
    ]


def planned_files(system: System, plan: Sequence[tuple[Entry, int]]) -> list[bytes | Problem]:
    files = (system.files[entry.path] for entry, _ in plan)
    return [file if isinstance(file, Problem) else os.fsencode(file) for file in files]


class OutsideTexts:
    def __init__(self, reader: Reader, state: CompareState, own_text: str) -> None:
        self._reader, self._state, self._own_text = reader, state, own_text
        # A document's text serves each of its sampled pages.
        self._read = lru_cache(maxsize=2 * len(state.systems))(lambda path: read_reading(reader.call.guard, path))

    async def of_page(self, place: int, ref: PageRef, ours: Readings) -> tuple[list[OutsideText], dict[str, Problem]]:
        """For the page at this place in the plan: the texts, and why any system has none."""
        texts, problems = [], {}
        if self._own_text:
            own = await asyncio.to_thread(parse_transcript, self._own_text, "text", True)
            texts.append(self._of_one_page(CALLER, own, own.text))
        for name, files in self._state.systems.items():
            try:
                if isinstance(file := files[place], Problem):
                    raise OcrError.of(file)
                transcript = await asyncio.to_thread(self._read, Path(os.fsdecode(file)))
                texts.append(await self._cut_to_page(name, transcript, ref, ours))
            except (OcrError, OSError) as error:
                if len(self._state.systems) == len(self._state.plan) == 1:
                    raise
                problems[name] = problem_of(error)
        return texts, problems

    async def _cut_to_page(self, name: str, transcript: Transcript, ref: PageRef, ours: Readings) -> OutsideText:
        numbers = list(transcript.pages)
        # Page breaks that do not come to the document's length may stand anywhere, unless they are numbered.
        is_numbered = numbers != list(range(1, len(numbers) + 1))
        if ref.page_count > 1 and (is_numbered or len(numbers) == ref.page_count):
            return self._of_one_page(name, transcript, transcript.pages.get(ref.number, ""))
        longest = max(len(page.text) for page in good_pages(ours))
        if ref.page_count == 1 or (self._state.collection_pages == 1 and len(transcript.text) <= ONE_PAGE * longest):
            return self._of_one_page(name, transcript, transcript.text)
        self._note_markup(name, transcript)
        previous = None if longest else await self._neighbour(ref, ref.number - 1)
        return OutsideText(name, transcript.text, await self._neighbour(ref, ref.number + 1), previous)

    def _of_one_page(self, name: str, transcript: Transcript, text: str) -> OutsideText:
        hint = "Give the reading of this page alone, or cut it where it starts to loop."
        limits.require_within(len(text), limits.PAGE_CHARS, f"The text of {name}", "characters for one page", hint)
        self._note_markup(name, transcript)
        return OutsideText(name, text)

    def _note_markup(self, name: str, transcript: Transcript) -> None:
        if transcript.markup_removed:
            self._state.with_markup.add(name)

    async def _neighbour(self, ref: PageRef, number: int) -> str:
        """Our reading of it, which only helps to find where this page starts or ends."""
        if not 1 <= number <= ref.page_count:
            return ""
        try:
            return (await self._reader.read_uncorrected(replace(ref, number=number), "auto", "auto")).text
        except OcrError:
            return ""
