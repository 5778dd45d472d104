"""The export and view commands."""

import argparse

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, request_from
from ocr_eval_mcp.cli.output import Output, list_trouble, note, note_corrections, say, table
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.export.request import ExportOcr
from ocr_eval_mcp.tools.export.tool import Exported, export_ocr
from ocr_eval_mcp.tools.view import View, ViewPage, view_page


def _declare_export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="images, PDFs and folders")
    add_options(parser, ExportOcr, leave_out=["paths"])


async def _export(call: Call, options: argparse.Namespace) -> tuple[Exported, bool]:
    result = await export_ocr(call, request_from(options, ExportOcr))
    return result, not result.failed


def _show_export(result: Exported) -> None:
    list_trouble(result.failures, result.warnings)
    note_corrections(result.corrections_applied)
    if unlisted := result.pages_with_warnings + result.file_warning_count - len(result.warnings):
        note(f"There are {unlisted} more warning(s).")
    if result.passed_over:
        names = ", ".join(result.passed_over)
        note(f"Passed over {result.passed_over_count} file(s) that are not images or PDFs, such as {names}.")
    skipped = f" Skipped {result.skipped} that are up to date." if result.skipped else ""
    say(f"Wrote {result.written} file(s) to {result.output_dir}; {result.failed} failure(s).{skipped}")


def _declare_view(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="an image or PDF")
    parser.add_argument("output", help="the picture to write, as .png or .jpg")
    parser.add_argument("--overwrite", action="store_true")
    add_options(parser, ViewPage, leave_out=["path"])


async def _view(call: Call, options: argparse.Namespace) -> tuple[View, bool]:
    output = Output(call, options.output, options.overwrite, [options.path])
    result = await view_page(call, request_from(options, ViewPage))
    output.write_picture(result.pictures[0])
    return result, True


def _show_view(result: View) -> None:
    table(("", "text", "readings"), ((each.label, each.text, each.readings) for each in result.disputes or ()))


EXPORT = Command(_declare_export, _export, _show_export)
VIEW = Command(_declare_view, _view, _show_view)
