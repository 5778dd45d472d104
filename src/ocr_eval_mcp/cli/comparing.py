"""The compare command."""

import argparse
from collections import defaultdict
from pathlib import Path

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, add_report_options, request_from
from ocr_eval_mcp.cli.output import Output, complain, list_trouble, percent, say, table
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.spending import SPENDING_COLUMNS, spending_rows
from ocr_eval_mcp.tools.compare.report import ComparisonReport
from ocr_eval_mcp.tools.compare.results import Comparison, PlacedDispute
from ocr_eval_mcp.tools.compare.tool import CompareEngines, compare_engines

SHOWN_ROWS, SHOWN_FINDINGS = 10, 20


def _declare_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="an image, PDF or folder")
    add_options(parser, CompareEngines, leave_out=["path"])
    add_report_options(parser)


async def _compare(call: Call, options: argparse.Namespace) -> tuple[Comparison, bool]:
    request, report = request_from(options, CompareEngines), ComparisonReport()
    output = options.report and Output(call, options.report, options.overwrite, [options.path, *request.readings])
    result = await compare_engines(call, request, report.add if output else None)
    if output:
        output.write(await report.html(call, request.options(call.settings), result))
    return result, not result.failure_count and all(engine.ok for engine in result.engines)


def _show_comparison(result: Comparison) -> None:
    findings = (
        (_name_of(each.path), each.page, each.engine, each.kind.replace("_", " "), each.text, each.printed, each.bbox)
        for each in result.findings[:SHOWN_FINDINGS]
    )
    table(("file", "page", "reading", "finding", "it says", "the page says", "bbox"), findings)
    if result.finding_count > SHOWN_FINDINGS:
        say(f"These are the worst {SHOWN_FINDINGS} of {result.finding_count} findings; --report shows all.")
    ranked = sorted(result.engines, key=lambda each: 2 if each.estimated_wer is None else each.estimated_wer)
    rows = (
        (
            each.engine,
            percent(each.estimated_wer),
            " to ".join(map(percent, each.estimated_wer_range or ())),
            each.finding_count,
            percent(each.mean_confidence),
            percent(each.agreement),
            each.pages_won,
            each.elapsed_s or None,
        )
        for each in ranked
    )
    table(("engine", "estimated WER", "range", "findings", "confidence", "agreement", "pages won", "seconds"), rows)
    table(SPENDING_COLUMNS, spending_rows(result.engines))
    disputes = ((_name_of(each.path), each.page, each.chosen, _dissent(each)) for each in result.disputes[:SHOWN_ROWS])
    table(("file", "page", "chosen", "other readings"), disputes)
    list_trouble(result.failures, result.warnings)
    for each in result.engines:
        if each.error and not each.pages_failed:
            complain(each.error, each.engine)
    say(
        f"Compared {result.sampled} of {result.collection_pages} page(s), "
        f"with {result.dispute_count} dispute(s).\n{result.recommendation}"
    )


def _dissent(dispute: PlacedDispute) -> str:
    readers = defaultdict(list)
    for name, text in dispute.readings.items():
        if text != dispute.chosen:
            readers[text or "nothing"].append(name)
    return "\n".join(f"{text} ({', '.join(names)})" for text, names in readers.items())


def _name_of(path: str) -> str:
    return Path(path).name


COMPARE = Command(_declare_compare, _compare, _show_comparison)
