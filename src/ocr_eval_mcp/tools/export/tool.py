"""export_ocr: readings written to files, so that a big job costs few tokens."""

import asyncio
from contextlib import closing
from pathlib import Path

from ocr_eval_mcp.documents.gather import gather_files
from ocr_eval_mcp.documents.pages import PageIterator
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.fs.folders import Entry, list_files
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import Mirror, is_original, output_folder
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.command_line import command_line, operands
from ocr_eval_mcp.tools.common.paging import page_progress
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.results import (
    Failure,
    PageWarning,
    PathText,
    Progress,
    optional,
)
from ocr_eval_mcp.tools.export.record import ExportRecord
from ocr_eval_mcp.tools.export.request import ExportOcr
from ocr_eval_mcp.tools.export.run import Run
from ocr_eval_mcp.tools.export.state import ExportState

NAMED_OTHERS = 5


class Exported(Progress):
    output_dir: PathText
    count: int
    # Output files, over every reply so far.
    written: int
    skipped: int
    failed: int
    failures: list[Failure]
    pages_with_warnings: int
    file_warning_count: int
    warnings: list[PageWarning]
    # Files in the folders that are not images or PDFs, and the first of them.
    passed_over_count: int | None = optional()
    passed_over: list[PathText] | None = optional()
    # In the outputs that were written.
    corrections_applied: int | None = optional()


def _sources(guard: Guard, request: ExportOcr, folder: Path) -> tuple[list[Entry], list[Path]]:
    """The files to export, and those beside them that are neither scans nor exports."""
    others: set[Path] = set()

    def wanted(guard: Guard, path: Path) -> bool:
        is_wanted = is_original(guard, path)
        if not is_wanted and ".ocr." not in path.name.lower():
            others.add(path)
        return is_wanted

    entries = list_files(guard, request.paths, request.glob, wanted, folder).entries
    return entries, sorted(others.difference(entry.path for entry in entries))


async def export_ocr(call: Call, request: ExportOcr) -> Exported:
    folder = output_folder(call.guard, request.output_dir)
    entries, others = await asyncio.to_thread(_sources, call.guard, request, folder)
    state = ExportState.resume(call, request, request.cursor)
    reader = await Reader.ready(call, request.options(call.settings), request.engine)
    page_iterator = PageIterator(call, entries, state, request.pages, request.password, alone=False)
    cursor = None
    with closing(ExportRecord(call.guard, folder, [entry.path for entry in entries], request.overwrite)) as record:
        run = Run(call, request, state, reader, Mirror(entries, folder), record)
        if not await gather_files(call, page_iterator, state, run.read, run.finish):
            cursor = state.suspend(call, request)
    progress = page_progress(page_iterator, cursor, command_line("export", request, *operands(call, request.paths)))
    if state.skipped and cursor is None:
        progress.hint = f"{state.skipped} file(s) were up to date and were skipped; overwrite=true writes them anew."
    result = Exported(
        **dict(progress),
        output_dir=str(folder),
        count=len(entries),
        written=state.written,
        skipped=state.skipped,
        failed=state.failed,
        failures=state.failures,
        pages_with_warnings=state.warned,
        file_warning_count=state.file_warning_count,
        warnings=state.warnings,
        corrections_applied=state.corrections_applied or None,
    )
    if others:
        result.passed_over_count, result.passed_over = len(others), list(map(str, others[:NAMED_OTHERS]))
    fit(call, result, examples=["failures", "warnings"])
    return result
