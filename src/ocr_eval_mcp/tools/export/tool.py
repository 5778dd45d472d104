"""export_ocr: readings written to files, so that a big job costs few tokens."""

from __future__ import annotations

import asyncio
from contextlib import closing

from ocr_eval_mcp.documents.gather import gather_files
from ocr_eval_mcp.documents.pages import PageIterator
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.fs.folders import list_files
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
    # In the outputs that were written.
    corrections_applied: int | None = optional()


async def export_ocr(call: Call, request: ExportOcr) -> Exported:
    folder = output_folder(call.guard, request.output_dir)
    entries = (
        await asyncio.to_thread(list_files, call.guard, request.paths, request.glob, is_original, folder)
    ).entries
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
    fit(call, result, examples=["failures", "warnings"])
    return result
