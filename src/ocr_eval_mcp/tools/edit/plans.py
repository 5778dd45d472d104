"""Carrying out previewed edits. An erase takes a job for each page, so that a long file can span many calls."""

import textwrap
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ocr_eval_mcp import jobs, limits
from ocr_eval_mcp.documents.corrections.store import Correction, CorrectionStore
from ocr_eval_mcp.documents.pages import reopen
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.editing.marks import Edited, Mark, Remains, by_page, erasing
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.fs.outputs import Writer
from ocr_eval_mcp.job_types import PageRef, TextLayer
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import QUOTING
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.search.phrases import folded
from ocr_eval_mcp.tools.common.requests import OnePageArguments

ERASE_AGAIN = "To erase them too, add their ids from matches or near_matches, or a region."
NOT_CARRIED_OVER = (
    "An erased PDF is a new file: a picture of each page, with invisible text for the words that remain. Not carried "
    "over: vector text and drawings, tags, form fields, links, notes, bookmarks, attachments, metadata and digital "
    "signatures. What they showed on a page is in its picture."
)
LONGEST_PAGE_LIST, LONGEST_ID_LIST = 8000, 1000


@dataclass
class Plan:
    path: Path
    digest: str
    marks: tuple[Mark, ...]
    # How to read the pages. It holds the password.
    reading: OnePageArguments
    # The pages that earlier calls have finished.
    done: dict[int, Remains] = field(default_factory=dict, repr=False)

    @cached_property
    def key(self) -> str:
        return key_of(self.digest, "edit", self)

    @cached_property
    def marks_on(self) -> dict[int, list[Mark]]:
        return by_page(self.marks)

    @cached_property
    def erases(self) -> bool:
        return bool(erasing(self.marks))

    @cached_property
    def erased(self) -> list[str]:
        return sorted({text for mark in erasing(self.marks) for text in (mark.text, *mark.terms) if text})


@dataclass(frozen=True)
class _Task:
    plan: Plan
    output: Path
    document: PageRef | Problem
    # None stands for the file as a whole, after its pages.
    number: int | None = None


async def carry_out(
    call: Call,
    edits: Sequence[tuple[Plan, Path]],
    writer: Writer,
    finished: Callable[[Plan, Edited | Problem], Awaitable[None]],
) -> None:
    """Writes each plan's output, in order, and tells `finished`. For use within `until_deadline`."""
    failed: dict[Path, Problem] = {}
    # Plans of one call are all read in the same way.
    reader = await Reader.ready(call, edits[0][0].reading.options(call.settings))

    async def tasks() -> AsyncIterator[_Task]:
        for plan, output in edits:
            try:
                ref = await _checked(call, plan, output, writer)
            except (OcrError, OSError) as error:
                yield _Task(plan, output, problem_of(error))
                continue
            for number in range(1, ref.page_count + 1) if plan.erases else ():
                if number not in plan.done and plan.path not in failed:
                    yield _Task(plan, output, ref, number)
            yield _Task(plan, output, ref)

    async def work(task: _Task) -> Remains | Edited | None:
        plan, ref = task.plan, task.document
        if isinstance(ref, Problem):
            raise OcrError.of(ref)
        if task.number:
            return await _erase_page(call, reader, plan, replace(ref, number=task.number))
        if ref.is_pdf and plan.erases:
            return None
        job = jobs.commit_edit(ref, plan.reading.password, plan.marks, task.output.name)
        return await call.work(plan.key + task.output.suffix, job)

    async with call.in_order(tasks(), work) as results:
        async for task, result in results:
            plan = task.plan
            if isinstance(result, Problem):
                failed.setdefault(plan.path, result)
            elif isinstance(result, Remains) and task.number:
                plan.done[task.number] = result
            if task.number:
                continue
            outcome: Edited | Problem
            try:
                if plan.path in failed:
                    raise OcrError.of(failed[plan.path])
                edited = result if isinstance(result, Edited) else await call.in_time(_bound(call, task))
                outcome = Edited(edited.data, (*edited.notes, *_page_notes(plan), *_still_stored(call, plan)))
                _save(call, plan, task.output, writer, outcome.data)
            except (OcrError, OSError) as error:
                outcome = problem_of(error)
            plan.done.clear()
            await finished(plan, outcome)


async def _checked(call: Call, plan: Plan, output: Path, writer: Writer) -> PageRef:
    ref = await reopen(call, plan.path, plan.digest, plan.reading.password)
    writer.check(output)
    if ref.is_pdf and output.suffix.lower() != ".pdf":
        raise OcrError("invalid_argument", f"A PDF cannot be saved as {output.name}.", "End output_path in .pdf.")
    return ref


async def _erase_page(call: Call, reader: Reader, plan: Plan, ref: PageRef) -> Remains:
    # A PDF's unchecked text may hold words that are hidden or covered.
    text_layer: TextLayer = "never" if plan.reading.text_layer == "never" else "auto"
    reading = await reader.read(ref, plan.reading.engine, text_layer)
    job = jobs.erase_page(ref, reader.options, reading, plan.marks_on.get(ref.number, []), plan.erased)
    remains = await call.work(f"{plan.key}-{ref.number}", job)
    size = len(remains.packed) + sum(len(page.packed) for page in plan.done.values())
    limits.require_within(size, limits.FILE_BYTES, "The erased copy", "bytes or more", "Split the file, or lower dpi.")
    return remains


async def _bound(call: Call, task: _Task) -> Edited:
    plan, ref = task.plan, task.document
    assert isinstance(ref, PageRef)
    if len(plan.done) < ref.page_count:
        raise OcrError("expired", "Another call has committed this preview meanwhile.", "Commit it again.")
    pages = [plan.done[number].packed for number in sorted(plan.done)]
    password = plan.reading.password if ref.is_secret else ""
    data = await call.work_once(plan.key, jobs.bind_pages(pages, password))
    return Edited(data, (NOT_CARRIED_OVER,))


def _page_notes(plan: Plan) -> list[str]:
    notes = []
    if same := [number for number, page in plan.done.items() if page.shows_words]:
        notes.append(f"The same words are still printed, unselected, on page(s) {_listed(same)}. {ERASE_AGAIN}")
    if similar := [number for number, page in plan.done.items() if page.shows_similar]:
        notes.append(f"Words like them, or that contain them, were left on page(s) {_listed(similar)}. {ERASE_AGAIN}")
    if lost := [number for number, page in plan.done.items() if page.lost_others]:
        notes.append(f"Other words lay under the erased ones, and went with them, on page(s) {_listed(lost)}.")
    return notes


def _still_stored(call: Call, plan: Plan) -> list[str]:
    """A correction also holds some words on each side of its own. They are the user's work, so they are not deleted."""
    erased = {folded(word) for text in plan.erased for word in (text, *text.split()) if word == text or len(word) > 3}
    with_regions = {mark.page for mark in erasing(plan.marks) if mark.is_region}

    def holds_words(stored: Correction) -> bool:
        lines = [folded(f"{stored.before} {text} {stored.after}") for text in (stored.read, stored.text)]
        return any(word in line for word in erased - {""} for line in lines)

    stored = CorrectionStore(call.settings.corrections_dir).of(plan.digest)
    kinds = {
        "still hold erased words": [each.id for each in stored if holds_words(each)],
        "may hold words of an erased region": [
            each.id for each in stored if each.page in with_regions and not holds_words(each)
        ],
    }
    return [
        f"{len(ids)} stored correction(s) of the source {what}. submit_review's undo, or review --undo, deletes them: "
        + textwrap.shorten(", ".join(ids), LONGEST_ID_LIST, placeholder=" and more; review --list has all")
        for what, ids in kinds.items()
        if ids
    ]


def _listed(numbers: Sequence[int]) -> str:
    """Such as 1, 2, 5-9."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 3 else ", ".join(map(str, run)) for run in runs)
    return textwrap.shorten(text, LONGEST_PAGE_LIST, placeholder=f" and more, {len(numbers)} in all")


def _save(call: Call, plan: Plan, output: Path, writer: Writer, data: bytes) -> None:
    if plan.erases:
        call.host.forget(plan.digest)
        call.host.forget(QUOTING)
    writer.write(output, data)
