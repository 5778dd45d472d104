"""From files to the pages that a job goes through."""

import asyncio
import hashlib
import os
import re
from bisect import bisect_left
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ocr_eval_mcp import jobs, limits
from ocr_eval_mcp.errors import OcrError, Problem, printable, problem_of
from ocr_eval_mcp.fs.files import Source, digest, signature
from ocr_eval_mcp.fs.folders import SCAN_SUFFIXES, Entry
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.job_types import PageRef
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import State, expired
from ocr_eval_mcp.runtime.host import key_of

ONE_PAGE_SUFFIXES = SCAN_SUFFIXES - {".pdf", ".tif", ".tiff"}
PATH_HASH_BYTES = 8
_RANGE = re.compile(r"(\d{0,9})\s*([-–]?)\s*(\d{0,9})", re.ASCII)


def source_of(guard: Guard, path: Path) -> Source:
    real, status = guard.check_file(path)
    limits.require_within(status.st_size, limits.FILE_BYTES, str(path), "bytes", "Split the file.")
    return Source(path, real, signature(status))


def _first_look(guard: Guard, path: Path) -> PageRef:
    from ocr_eval_mcp.imaging import header

    source = source_of(guard, path)
    is_pdf = header.is_pdf(source)
    count = 0 if is_pdf else header.count_pages(source)
    return PageRef(source, digest(source), is_pdf, False, count)


async def open_document(call: Call, path: Path, password: str) -> PageRef:
    """The file's first page."""
    ref = await asyncio.to_thread(_first_look, call.guard, path)
    if not ref.is_pdf:
        return ref
    key = key_of(ref.digest, "page count")
    if known := call.host.cache.get(key):
        return replace(ref, page_count=int(known))

    def keep(facts: tuple[int, bool]) -> None:
        if not facts[1]:
            call.host.cache.put(key, str(facts[0]).encode())

    job = key_of(ref.digest, "open", password, str(path))
    count, is_secret = await call.work_once(job, jobs.count_pdf_pages(ref.source, password), keep)
    call.saw_secret |= is_secret
    return replace(ref, page_count=count, is_secret=is_secret)


async def reopen(call: Call, path: Path, known_digest: str, password: str) -> PageRef:
    """The file again, if it still is what was read."""
    ref = await open_document(call, path, password)
    if ref.digest != known_digest:
        raise OcrError("expired", f"{path} has changed since it was read.", "Start again from the first call.")
    return ref


async def begun_document(call: Call, state: State, password: str) -> PageRef | None:
    """The file that an earlier call stopped in. A job never goes on into other content than it began with."""
    if not state.begun_digest:
        return None
    path = Path(os.fsdecode(state.path))
    try:
        ref = await asyncio.to_thread(_first_look, call.guard, path)
    except OcrError, OSError:
        ref = None
    if ref is None or ref.digest != state.begun_digest:
        raise expired(f"{path} was changed or removed while it was being read.")
    return await reopen(call, path, state.begun_digest, password)


def page_numbers(pages: str, count: int, clip: bool = False) -> list[int]:
    """With `clip`, for a job over files of many lengths, pages past the end are left out."""
    if pages.strip().lower() in ("", "all"):
        return list(range(1, count + 1))
    spans = []
    length = "The document has 1 page." if count == 1 else f"The document has {count} pages."
    # With many files, one file's length is not why a range is wrong.
    cause = "" if clip else length
    hint = "Use all, or numbers and rising ranges from 1, such as 1-3,5,9-"
    for part in filter(None, map(str.strip, pages.split(","))):
        match = _RANGE.fullmatch(part)
        if not match or not (match[1] or match[3]) or (match[3] and not match[2]):
            raise OcrError("invalid_argument", f"'{part}' is not a page or a range. {cause}", hint)
        first = int(match[1] or 1)
        last = int(match[3] or max(count, first)) if match[2] else first
        if first < 1 or last < first or (last > count and not clip):
            raise OcrError("invalid_argument", f"There is no page or range '{part}'. {cause}", hint)
        spans.append((first, min(last, count)))
    numbers: list[int] = []
    for first, last in sorted(spans):
        numbers += range(max(first, numbers[-1] + 1) if numbers else first, last + 1)
    if not numbers:
        raise OcrError("invalid_argument", f"pages='{pages}' selects nothing. {length}", hint)
    return numbers


def check_pages(pages: str) -> None:
    """Refuses a malformed range before any file is opened."""
    page_numbers(pages, limits.PAGES, clip=True)


@dataclass(frozen=True)
class PageTask:
    """One page of a job or, with `problem`, a file that could not be opened."""

    entry: Entry
    document: PageRef | Problem
    number: int = 1
    # Selected pages of this file that come after this one.
    pages_after: int = 0
    files_after: int = 0

    @property
    def ref(self) -> PageRef:
        if isinstance(self.document, Problem):
            raise OcrError.of(self.document)
        return replace(self.document, number=self.number)


def _path_hash(path: bytes | Path) -> bytes:
    return hashlib.blake2b(os.fsencode(path), digest_size=PATH_HASH_BYTES).digest()


def entries_from(entries: Sequence[Entry], state: State) -> Sequence[Entry]:
    """The files that a job has yet to finish: the one that it stopped in, then the rest, with any added meanwhile.

    The state remembers this order, so that its `path` tells the next call which files are done.
    """
    queue = [state.queue[at : at + PATH_HASH_BYTES] for at in range(0, len(state.queue), PATH_HASH_BYTES)]
    here = _path_hash(state.path)
    done = queue[: queue.index(here) + (state.page == 0)] if state.path else []
    waiting = {_path_hash(entry.path): entry for entry in entries}
    if state.path and state.page and here not in waiting:
        path = Path(os.fsdecode(state.path))
        gone = Problem("file_not_found", f"{printable(str(path))} has gone.", "Check the path; it may have been moved.")
        waiting[here] = Entry(path, path.parent, gone)
    for name in done:
        waiting.pop(name, None)
    order = sorted(waiting, key=lambda name: name != here)
    state.queue = b"".join([*done, *order])
    return [waiting[name] for name in order]


class PageIterator:
    """The pages of some files in order, from where the state says. It moves the state on, and tells the progress."""

    def __init__(
        self, call: Call, entries: Sequence[Entry], state: State, pages: str, password: str, alone: bool
    ) -> None:
        """With `alone`, the job is one file, whose failure to open is the call's."""
        if not alone:
            check_pages(pages)
        self._call, self.state, self._pages, self._password, self._alone = call, state, pages, password, alone
        self._entries = entries_from(entries, state)
        self._start = (state.path, state.page)
        # Those that are done, even if they have gone since, and those to come.
        self.file_count = len(state.queue) // PATH_HASH_BYTES
        long = [at for at, entry in enumerate(self._entries) if entry.path.suffix.lower() not in ONE_PAGE_SUFFIXES]
        self._sure_files = len(self._entries) - 1 - long[-1] if long else len(self._entries)
        # Pages left in the current file, and files after it.
        self._left = (0, len(self._entries))
        self.page_count: int | None = None

    async def __aiter__(self) -> AsyncIterator[PageTask]:
        if begun := await begun_document(self._call, self.state, self._password):
            self.page_count = begun.page_count
        for at, entry in enumerate(self._entries):
            files_after = len(self._entries) - at - 1
            try:
                if entry.problem:
                    raise OcrError.of(entry.problem)
                if begun and begun.source.path == entry.path:
                    document = begun
                else:
                    document = await open_document(self._call, entry.path, self._password)
                numbers = page_numbers(self._pages, document.page_count, clip=not self._alone)
            except (OcrError, OSError) as error:
                if self._alone:
                    raise
                yield PageTask(entry, problem_of(error), files_after=files_after)
                continue
            self.page_count = document.page_count
            self._call.single_page = self.file_count == len(numbers) == 1
            if os.fsencode(entry.path) == self._start[0]:
                numbers = numbers[bisect_left(numbers, self._start[1]) :]
            if not at:
                self._left = (len(numbers), files_after)
            for done, number in enumerate(numbers, 1):
                yield PageTask(entry, document, number, len(numbers) - done, files_after)

    def stop_at(self, task: PageTask, offset: int = 0) -> None:
        state, path = self.state, os.fsencode(task.entry.path)
        if offset:
            state.begun_digest = task.ref.digest
        elif path != state.path:
            state.begun_digest = ""
        state.path, state.page, state.offset = path, task.number, offset
        self._left = (task.pages_after + 1, task.files_after)

    async def passed(self, task: PageTask) -> None:
        """Page 0 stands for the end of a file."""
        self.stop_at(task)
        self.state.page = task.number + 1 if task.pages_after else 0
        # A job of one file may still have results to send after its last page.
        self.state.begun_digest = task.ref.digest if task.pages_after or self._alone else ""
        self.state.pages_done += 1
        self._left = (task.pages_after, task.files_after)
        await self._call.report(self.state.pages_done, self.total())

    def total(self) -> int | None:
        return self.state.pages_done + sum(self._left) if self._left[1] <= self._sure_files else None

    def pages_left(self) -> float:
        """Files to come are taken to be as long as those so far."""
        per_file = max(1.0, (self.state.pages_done + self._left[0]) / max(1, self.file_count - self._left[1]))
        return self._left[0] + self._left[1] * per_file
