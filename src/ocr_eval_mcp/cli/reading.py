"""The ocr command."""

import argparse
from collections.abc import Sequence

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, request_from
from ocr_eval_mcp.cli.output import complain, note, note_corrections, percent, say, table
from ocr_eval_mcp.documents.pages import open_document
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools import read
from ocr_eval_mcp.tools.common.results import PageResult

Read = read.ImageResult | read.PdfResult | read.BatchResult
SHOWN_DOUBTS = 10


def _declare_ocr(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="images, PDFs and folders")
    add_options(parser, read.BatchOcr, leave_out=["paths"])
    parser.add_argument("--page", dest="pages", default=argparse.SUPPRESS, help=argparse.SUPPRESS)


async def _ocr(call: Call, options: argparse.Namespace) -> tuple[Read, bool]:
    """With the tool that an agent would pick for these paths."""
    request = request_from(options, read.BatchOcr)
    if len(request.paths) == 1 and not request.glob and not (path := call.guard.locate(request.paths[0])).is_dir():
        document = await open_document(call, path, request.password)
        if document.is_pdf:
            pdf = await read.ocr_pdf(call, request_from(options, read.OcrPdf, path=str(path)))
            return pdf, all(page.ok for page in pdf.pages)
        if document.page_count == 1 and not request.find and request.pages == "all":
            detail = getattr(options, "detail", "lines" if options.json else "text")
            return await read.ocr_image(call, request_from(options, read.OcrImage, path=str(path), detail=detail)), True
    batch = await read.batch_ocr(call, request)
    return batch, not batch.summary.failed


def _show_page(where: str, page: PageResult) -> None:
    if page.lines:
        parts = [part for line in page.lines for part in line.words or [line]]
        table(("text", "confidence", "bbox"), ((part.text, part.confidence, part.bbox) for part in parts))
    elif page.text:
        say(page.text)
    if page.error:
        complain(page.error, where)
    for warning in page.warnings:
        note(f"{where}: warning: {warning}")
    note_corrections(page.corrections_applied, where)
    if page.doubtful:
        words = " ".join(doubt.text for doubt in page.doubtful[:SHOWN_DOUBTS])
        more = " ..." if page.doubtful_count > SHOWN_DOUBTS else ""
        note(f"{where}: {page.doubtful_count} doubtful word(s): {words}{more}")


def _show_figures(pages: Sequence[tuple[str, PageResult]]) -> None:
    rows = (
        (where, page.engine, page.line_count, percent(page.mean_confidence), page.doubtful_count)
        for where, page in pages
        if page.ok
    )
    table(("page", "engine", "lines", "confidence", "doubtful"), rows)


def _show_read(result: Read) -> None:
    pages: list[tuple[str, PageResult]]
    if isinstance(result, read.ImageResult):
        pages = [(result.path, result)]
    elif isinstance(result, read.PdfResult):
        pages = [(f"page {page.page}", page) for page in result.pages]
    else:
        pages = [(f"{page.path} page {page.page}", page) for page in result.results]
    has_text = any(page.text for _, page in pages)
    if isinstance(result, read.PdfResult) and result.full_text and not has_text:
        say(result.full_text.rstrip("\n"))
    elif not has_text:
        _show_figures(pages)
    for where, page in pages:
        if has_text and page is not result:
            say(f"--- {where} ---")
        _show_page(where, page)
    if isinstance(result, read.BatchResult):
        summary = result.summary
        if not has_text:
            table(
                ("weakest", "page", "confidence"),
                ((page.path, page.page, percent(page.mean_confidence)) for page in summary.weakest),
            )
        note(f"{summary.done} page(s) read, {summary.failed} failed, {result.skipped} other file(s) skipped.")
    if not isinstance(result, read.ImageResult) and result.hint:
        note(result.hint)


OCR = Command(_declare_ocr, _ocr, _show_read)
