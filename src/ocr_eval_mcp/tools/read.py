"""ocr_image, ocr_pdf and batch_ocr: one stream of pages, in three shapes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, Literal

from pydantic import Field

from ocr_eval_mcp.documents.pages import PageIterator, PageTask
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.errors import OcrError, Problem, printable
from ocr_eval_mcp.formats.markdown import passages
from ocr_eval_mcp.formats.transcript import gap_marker, page_marker
from ocr_eval_mcp.fs.folders import Entry, list_files
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import State
from ocr_eval_mcp.search.phrases import folded, matching_lines
from ocr_eval_mcp.tools.common.chunks import Chunks, MarkdownChunks
from ocr_eval_mcp.tools.common.command_line import command_line, operands
from ocr_eval_mcp.tools.common.paging import page_progress
from ocr_eval_mcp.tools.common.reply import room_beside, size_of
from ocr_eval_mcp.tools.common.requests import Detail, Find, Glob, OnePageArguments, Paths, ReadingArguments
from ocr_eval_mcp.tools.common.results import (
    PageResult,
    PathText,
    Progress,
    Rate,
    Result,
    optional,
)

WEAKEST = 5

TextFormat = Annotated[
    Literal["text", "markdown"],
    Field(description="markdown: with headings, lists and tables, and without running heads. Use it for tables."),
]


class OcrImage(OnePageArguments):
    path: str = Field(description="The image. A page of a PDF works too.")
    page: int = Field(1, description="Which frame of a multi-frame TIFF, or page of a PDF, from 1.")
    detail: Detail = "lines"
    format: TextFormat = "text"


class OcrPdf(ReadingArguments):
    path: str = Field(description="The PDF.")
    find: Find = ""
    detail: Detail = "text"
    format: TextFormat = "text"


class BatchOcr(ReadingArguments):
    paths: Paths = []
    glob: Glob = ""
    find: Find = ""
    detail: Detail = "text"
    format: TextFormat = "text"


class ImageResult(PageResult):
    path: PathText
    page_count: int | None
    next_cursor: str | None = None


class PdfResult(Progress):
    path: PathText
    page_count: int | None
    pages: list[PageResult]
    full_text: str
    match_count: int | None = optional()


class FilePage(PageResult):
    path: PathText


class WeakPage(Result):
    path: PathText
    page: int
    mean_confidence: Rate | None
    doubtful_count: int
    warned: bool


class Summary(Result):
    """Over every reply so far."""

    done: int = 0
    failed: int = 0
    with_warnings: int = 0
    weakest: list[WeakPage] = []


class BatchResult(Progress):
    count: int
    results: list[FilePage]
    skipped: int
    summary: Summary
    match_count: int | None = optional()


class ReadState(State):
    summary: Summary = Summary()
    match_count: int = 0

    def count(self, task: PageTask, result: PageResult) -> None:
        summary = self.summary
        summary.failed += not result.ok
        summary.done += result.ok
        summary.with_warnings += bool(result.warnings)
        if result.ok and (result.mean_confidence is not None or result.warnings):
            weak = WeakPage(
                path=str(task.entry.path),
                page=result.page,
                mean_confidence=result.mean_confidence,
                doubtful_count=result.doubtful_count,
                warned=bool(result.warnings),
            )
            ranked = sorted([*summary.weakest, weak], key=lambda page: (not page.warned, page.mean_confidence or 0))
            summary.weakest = ranked[:WEAKEST]


@dataclass
class Stream:
    """Fills one reply with pages."""

    call: Call
    request: OcrImage | OcrPdf | BatchOcr
    entries: Sequence[Entry]
    failures_only: bool = False

    def __post_init__(self) -> None:
        request = self.request
        self.find = "" if isinstance(request, OcrImage) else request.find
        if self.find and not folded(self.find):
            raise OcrError("invalid_argument", "find has no letter or digit.", "Give the words to look for.")
        self.as_markdown = request.format == "markdown" and request.detail != "summary"
        self.state = ReadState.resume(self.call, request, request.cursor)
        pages = str(request.page) if isinstance(request, OcrImage) else request.pages
        if isinstance(request, OcrImage) and request.page < 1:
            raise OcrError("invalid_argument", f"There is no page {request.page}.", "Pages count from 1.")
        alone = not isinstance(request, BatchOcr)
        self.page_iterator = PageIterator(self.call, self.entries, self.state, pages, request.password, alone)
        self.results: list[tuple[PageTask, PageResult]] = []
        self._used = 0

    async def fill(self) -> str | None:
        """Returns the cursor, if there is more."""
        request = self.request
        reader = await Reader.ready(self.call, request.options(self.call.settings), request.engine)

        async def read(task: PageTask) -> Page:
            page = await reader.read(task.ref, request.engine, request.text_layer)
            return await reader.structured(task.ref, page) if self.as_markdown else page

        with self.call.until_deadline():
            async with self.call.in_order(self.page_iterator, read) as readings:
                async for task, reading in readings:
                    if not self._take(task, reading):
                        break
                    await self.page_iterator.passed(task)
                else:
                    return None
        return self.state.suspend(self.call, request)

    def _take(self, task: PageTask, reading: Page | Problem) -> bool:
        """Adds the page, or what fits of it. Returns whether all of it went in."""
        start, match_count = self.state.offset, 0
        if isinstance(reading, Problem):
            chunks, result = None, PageResult(page=task.number, engine=self.request.engine, ok=False, error=reading)
        else:
            chunks, match_count = self._chunks(task.number, reading)
            result = chunks.result(start, chunks.end)
        result = self._shaped(result)
        # A page that may have been misread is not silently a page without a match.
        is_listed = not result.ok or (not self.failures_only and (not self.find or match_count or result.warnings))
        # The path may join the summary's weakest pages.
        room = room_beside(self.call, self.state.summary, printable(str(task.entry.path))) - self._used
        if is_listed and (cost := self._cost(task, result)) > room:
            if self.results:
                self.page_iterator.stop_at(task, start)
                return False
            if chunks and chunks.end > start + 1:
                stop = chunks.largest(start, lambda part: self._cost(task, self._shaped(part)) <= room)
                self.results.append((task, self._shaped(chunks.result(start, stop))))
                self.page_iterator.stop_at(task, stop)
                return False
        if is_listed:
            self.results.append((task, result))
            self._used += cost
        self.state.count(task, result)
        self.state.match_count += match_count
        return True

    def _shaped(self, result: PageResult) -> PageResult:
        is_brief = self.request.detail == "text" and not isinstance(self.request, OcrImage)
        return result.in_brief() if is_brief else result

    def _chunks(self, number: int, page: Page) -> tuple[Chunks, int]:
        """With the number of lines that match."""
        detail = self.request.detail
        if not self.as_markdown:
            lines, count = matching_lines(page.lines, self.find) if self.find else (list(page.lines), 0)
            return Chunks(number, page, lines if detail != "summary" else [], detail), count
        # A model's own Markdown is all one passage, too much to quote for a match.
        shown, count = list(passages(replace(page, markdown=None) if self.find else page)), 0
        if self.find:
            counts = [matching_lines(passage.lines, self.find)[1] for passage in shown]
            shown, count = [passage.quoted() for passage in compress(shown, counts)], sum(counts)
        return MarkdownChunks(number, page, shown, detail), count

    def _cost(self, task: PageTask, result: PageResult) -> int:
        if not self.call.is_bounded:
            return 0
        parts = [result, {"path": printable(str(task.entry.path))}]
        if isinstance(self.request, OcrPdf):
            parts.append(page_marker(task.number))
            if result.error:
                parts.append(gap_marker(result.error))
            if self.request.detail != "text":
                # It stands in full_text as well.
                parts.append(result.text)
        return size_of(parts)

    def progress(self, cursor: str | None, *operands: object) -> Progress:
        progress = page_progress(self.page_iterator, cursor, command_line("ocr", self.request, *operands))
        if self.find and cursor is None and not self.state.match_count:
            progress.hint = "Nothing matched. All the words must stand together; put | between alternatives."
        return progress


def _one_file(call: Call, given: str) -> Entry:
    path = call.guard.locate(given)
    return Entry(path, path.parent)


async def ocr_image(call: Call, request: OcrImage) -> ImageResult:
    entry = _one_file(call, request.path)
    stream = Stream(call, request, [entry])
    cursor = await stream.fill()
    pending = PageResult(
        page=request.page, engine=request.engine, continues=True, warnings=["Still reading: call again with cursor."]
    )
    result, count = stream.results[0][1] if stream.results else pending, stream.page_iterator.page_count
    if result.error:
        raise OcrError.of(result.error)
    if count and count > 1:
        tool = "ocr_pdf" if stream.results and stream.results[0][0].ref.is_pdf else "batch_ocr"
        result.warnings.append(
            f"This file has {count} pages (frames), and this is page {request.page}. {tool} reads them all."
        )
    return ImageResult(**dict(result), path=str(entry.path), page_count=count, next_cursor=cursor)


async def ocr_pdf(call: Call, request: OcrPdf) -> PdfResult:
    entry = _one_file(call, request.path)
    stream = Stream(call, request, [entry])
    resumes_page = bool(stream.state.offset)
    cursor = await stream.fill()
    pages, full_text = [page for _, page in stream.results], []
    for page in pages if request.detail != "summary" else ():
        marker = "" if resumes_page and page is pages[0] else page_marker(page.page)
        body = gap_marker(page.error) if page.error else page.text
        full_text.append(marker + body + ("" if page.continues else "\n\n"))
        page.text = "" if request.detail == "text" else page.text
    return PdfResult(
        **dict(stream.progress(cursor, entry.path)),
        path=str(entry.path),
        page_count=stream.page_iterator.page_count,
        pages=pages,
        full_text="".join(full_text),
        match_count=stream.state.match_count if request.find else None,
    )


async def batch_ocr(call: Call, request: BatchOcr) -> BatchResult:
    listing = await asyncio.to_thread(list_files, call.guard, request.paths, request.glob)
    failures_only = request.detail == "summary" and listing.has_folder and not request.find
    stream = Stream(call, request, listing.entries, failures_only)
    cursor = await stream.fill()
    return BatchResult(
        **dict(stream.progress(cursor, *operands(call, request.paths))),
        count=stream.page_iterator.file_count,
        results=[FilePage(**dict(page), path=str(task.entry.path)) for task, page in stream.results],
        skipped=listing.skipped,
        summary=stream.state.summary,
        match_count=stream.state.match_count if request.find else None,
    )
