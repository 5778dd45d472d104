"""export_ocr: readings written to files, so that a big job costs few tokens."""

from __future__ import annotations

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.folders import list_files
from ocr_eval_mcp.formats import layout
from ocr_eval_mcp.formats.transcript import gap_marker, page_marker
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call, OutOfTime
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.services.command_line import command_line, operands
from ocr_eval_mcp.services.gather import Gathered, GatherState, gather_files
from ocr_eval_mcp.services.outputs import Mirror, Writer, is_original, output_folder
from ocr_eval_mcp.services.places import Itinerary, Place, reopen
from ocr_eval_mcp.services.reader import Reader
from ocr_eval_mcp.services.requests import Glob, Overwrite, Paths, ReadingArguments
from ocr_eval_mcp.services.results import (
    Failure,
    PageResult,
    PageWarning,
    PathText,
    Progress,
    Result,
    fitting,
    page_result,
)

Format = Literal["txt", "json", "hocr", "alto", "pdf", "png"]
ENDINGS = {"txt": ".ocr.txt", "json": ".ocr.json", "hocr": ".ocr.hocr", "alto": ".ocr.xml", "pdf": ".ocr.pdf"}
KEPT_FAILURES, KEPT_WARNINGS = 1000, 20


class ExportOcr(ReadingArguments):
    paths: Paths = []
    glob: Glob = ""
    output_dir: str = Field(
        description="The folder to write to. It mirrors the sources' tree, with names like a.png.ocr.txt."
    )
    formats: list[Format] = Field(["txt"], min_length=1, description="pdf is searchable; png is a raster of each page.")
    overwrite: Overwrite = False


class Exported(Progress):
    output_dir: PathText
    count: int
    # Output files, over every reply so far.
    written: int
    skipped: int
    failed: int
    failures: list[Failure]
    pages_with_warnings: int
    warnings: list[PageWarning]


class JsonExport(Result):
    format: Literal[1] = 1
    path: PathText
    page_count: int
    pages: list[PageResult]


class ExportState(GatherState):
    written: int = 0
    skipped: int = 0
    # Written, but not yet counted: a page may be started in one call and delivered in the next.
    rasters: set[bytes] = set()
    failed: int = 0
    failures: list[Failure] = []
    warned: int = 0
    warnings: list[PageWarning] = []

    def fail(self, path: Path, page: int | None, problem: Problem) -> None:
        self.failed += 1
        self.failures = [*self.failures, Failure(path=str(path), page=page, error=problem)][:KEPT_FAILURES]


def _plain_text(file: Gathered) -> str:
    pages = [(number, gap_marker(page) if isinstance(page, Problem) else page.text) for number, page in file.readings()]
    return "\n".join((page_marker(number) if file.page_count > 1 else "") + text + "\n" for number, text in pages)


def _json(file: Gathered) -> str:
    pages = [
        page_result(number, page, "words", page.lines, page.text)
        if isinstance(page, Page)
        else PageResult(page=number, engine="", ok=False, error=page)
        for number, page in file.readings()
    ]
    return JsonExport(path=str(file.path), page_count=file.page_count, pages=pages).model_dump_json()


@dataclass
class _Export:
    call: Call
    request: ExportOcr
    state: ExportState
    reader: Reader
    mirror: Mirror
    writer: Writer

    def __post_init__(self) -> None:
        self.formats = [kind for kind in ENDINGS if kind in self.request.formats]

    def _is_due(self, output: Path) -> bool:
        return self.request.overwrite or not os.path.lexists(self.call.guard.check(output))

    def _due(self, path: Path) -> dict[str, Path]:
        outputs = {kind: self.mirror.of(path, ENDINGS[kind]) for kind in self.formats}
        return {kind: output for kind, output in outputs.items() if self._is_due(output)}

    def _raster_path(self, path: Path, number: int, page_count: int) -> Path:
        return self.mirror.of(path, f".ocr.p{number:04}.png" if page_count > 1 else ".ocr.png")

    async def read(self, place: Place) -> list[Page | Problem]:
        ref, path = place.ref, place.entry.path
        raster = self._raster_path(path, ref.number, ref.page_count)
        if (
            "png" in self.request.formats
            and (name := os.fsencode(raster)) not in self.state.rasters
            and self._is_due(raster)
        ):
            key = key_of(ref.digest, "raster", ref.number, self.request.dpi, self.request.password)
            self.writer.write(raster, await self.call.work(key, "editing.view:raster", ref, self.reader.options))
            self.state.rasters.add(name)
        return [await self.reader.read(ref, self.request.engine, self.request.text_layer)] if self._due(path) else []

    async def finish(self, file: Gathered) -> bool:
        readings = file.readings()
        problems = [(number, page) for number, page in readings if isinstance(page, Problem)]
        pages = [(number, page) for number, page in readings if isinstance(page, Page)]
        state = self.state
        try:
            # A file with a gap that another try could fill is not written, or resuming would skip it.
            if pages and len(readings) == len(file.pages) and not any(problem.retryable for _, problem in problems):
                await self._write(file, pages)
            elif not problems:
                state.skipped += len(self.formats)
        except (OcrError, OSError) as error:
            state.fail(file.path, None, problem_of(error))
        for number, outcome in file.pages if "png" in self.request.formats else ():
            name = os.fsencode(self._raster_path(file.path, number, file.page_count)) if file.digest else b""
            state.written += name in state.rasters
            state.skipped += name not in state.rasters and not isinstance(outcome, Problem)
            state.rasters.discard(name)
        for number, problem in problems:
            state.fail(file.path, number, problem)
        warned = [warning for number, page in pages for warning in PageWarning.of(file.path, number, page)[:1]]
        state.warned += len(warned)
        state.warnings = [*state.warnings, *warned][:KEPT_WARNINGS]
        return True

    async def _write(self, file: Gathered, pages: list[tuple[int, Page]]) -> None:
        due = self._due(file.path)
        makers = {
            "txt": lambda: _plain_text(file).encode(),
            "json": lambda: _json(file).encode(),
            "hocr": lambda: layout.hocr(file.path.name, pages),
            "alto": lambda: layout.alto(file.path.name, pages),
        }
        made = {kind: await asyncio.to_thread(makers[kind]) for kind in due if kind != "pdf"}
        if "pdf" in due:
            ref = await reopen(self.call, file.path, file.digest, self.request.password)
            key = key_of(ref.digest, "searchable", self.request.model_dump(exclude={"cursor"}))
            made["pdf"], _ = await self.call.work_once(
                key, "formats.searchable:searchable_pdf", ref, self.reader.options, pages
            )
        for kind, data in made.items():
            self.writer.write(due[kind], data)
            self.state.written += 1
        self.state.skipped += len(self.formats) - len(due)


async def export_ocr(call: Call, request: ExportOcr) -> Exported:
    folder = output_folder(call.guard, request.output_dir)
    entries = (
        await asyncio.to_thread(list_files, call.guard, request.paths, request.glob, is_original, folder)
    ).entries
    state = ExportState.resume(call, request, request.cursor)
    reader = await Reader.ready(call, request)
    writer = Writer(call.guard, [entry.path for entry in entries], request.overwrite)
    export = _Export(call, request, state, reader, Mirror(entries, folder), writer)
    itinerary = Itinerary(call, entries, state, request.pages, request.password, alone=False)
    cursor = None
    try:
        await gather_files(call, itinerary, state, export.read, export.finish)
    except OutOfTime:
        cursor = state.suspend(call, request)
    progress = itinerary.progress(cursor, command_line("export", request, *operands(call, request.paths)))
    if state.skipped and cursor is None:
        progress.hint = f"{state.skipped} file(s) existed already and were skipped; overwrite=true renews them."
    return Exported(
        **dict(progress),
        output_dir=str(folder),
        count=len(entries),
        written=state.written,
        skipped=state.skipped,
        failed=state.failed,
        failures=fitting(state.failures, call.chars / 4),
        pages_with_warnings=state.warned,
        warnings=fitting(state.warnings, call.chars / 10),
    )
