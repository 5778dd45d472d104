"""The compare command."""

from __future__ import annotations

import argparse

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, add_report_options, request_from
from ocr_eval_mcp.cli.output import Output, complain, list_trouble, percent, say, table
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.compare.summary import Comparison
from ocr_eval_mcp.tools.compare.tool import CompareEngines, compare_engines
from ocr_eval_mcp.tools.reports import ComparisonReport

SHOWN_ROWS = 10


def _declare_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="an image, PDF or folder")
    add_options(parser, CompareEngines, leave_out=["path"])
    add_report_options(parser)


async def _compare(call: Call, options: argparse.Namespace) -> tuple[Comparison, bool]:
    request, report = request_from(options, CompareEngines), ComparisonReport()
    output = options.report and Output(call, options.report, options.overwrite, [options.path])
    result = await compare_engines(call, request, report.add if output else None)
    if output:
        output.write(await report.html(call, request, result))
    return result, not result.failure_count and all(engine.ok for engine in result.engines)


def _show_comparison(result: Comparison) -> None:
    rows = (
        (
            each.engine,
            percent(each.estimated_wer),
            percent(each.mean_confidence),
            percent(each.agreement),
            each.pages_won,
            each.elapsed_s,
        )
        for each in result.engines
    )
    table(("engine", "estimated WER", "confidence", "agreement", "pages won", "seconds"), rows)
    names = [each.engine for each in result.engines if each.ok]
    disputes = (
        (each.path.replace("\\", "/").rpartition("/")[2], each.page, each.chosen, *map(each.readings.get, names))
        for each in result.disputes[:SHOWN_ROWS]
    )
    table(("file", "page", "chosen", *names), disputes)
    list_trouble(result.failures, result.warnings)
    for each in result.engines:
        if each.error and not each.pages_failed:
            complain(each.error, each.engine)
    say(
        f"Compared {result.sampled} of {result.collection_pages} page(s), "
        f"with {result.dispute_count} dispute(s).\n{result.recommendation}"
    )


COMPARE = Command(_declare_compare, _compare, _show_comparison)
