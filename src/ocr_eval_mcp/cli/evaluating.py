"""The evaluate command."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, add_report_options, request_from
from ocr_eval_mcp.cli.output import Output, complain, csv_bytes, list_trouble, note, percent, say, table
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.evaluate.report import EvaluationReport
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore
from ocr_eval_mcp.tools.evaluate.tool import EvaluateAccuracy, evaluate_accuracy

SHOWN_ROWS = 10
CSV_COLUMNS = ("path", "ground_truth_path", "cer", "wer", "bag_of_words_error", "reference_chars", "reference_words")


def _declare_evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reading", nargs="?", metavar="OCR", help="short for --ocr-path")
    parser.add_argument(
        "truth", nargs="?", metavar="TRUTH", help="short for --ground-truth-path; a folder OCR is its own by default"
    )
    add_options(parser, EvaluateAccuracy)
    add_report_options(parser)
    parser.add_argument("--csv", metavar="FILE", help="write a row for each file and engine")
    parser.add_argument(
        "--max-cer",
        type=float,
        metavar="RATE",
        help="exit with status 1 above this CER, such as 0.02, or if a transcript has no reading",
    )


async def _evaluate(call: Call, options: argparse.Namespace) -> tuple[Evaluation, bool]:
    if options.max_cer is not None and not 0 <= options.max_cer <= 1:
        raise OcrError("invalid_argument", "--max-cer is a rate from 0 to 1.", "For 2%, give 0.02.")
    has_truth = "ground_truth_path" in options or "ground_truth_text" in options
    is_own_truth = options.reading and not has_truth and call.guard.locate(options.reading).is_dir()
    paths = {
        "ocr_path": options.reading,
        "ground_truth_path": options.truth or (options.reading if is_own_truth else None),
    }
    request = request_from(options, EvaluateAccuracy, **{name: path for name, path in paths.items() if path})
    sources, report = (request.ocr_path, request.ground_truth_path), EvaluationReport()
    page, sheet = (given and Output(call, given, options.overwrite, sources) for given in (options.report, options.csv))
    if page and sheet and page.path == sheet.path:
        raise OcrError("invalid_argument", "--report and --csv name the same file.", "Give each its own.")
    result = await evaluate_accuracy(call, request, report.add if page or sheet else None)
    unusable = [file for file in result.files or () if file.cer is None and file.error]
    if page:
        page.write(report.html(result))
    if sheet:
        scores = [*((each.engine, each.score) for each in report.entries), *(("", file) for file in unusable)]
        sheet.write(csv_bytes(("engine", *CSV_COLUMNS, "error"), _csv_rows(scores)))
    faults = [] if options.max_cer is None else list(_gate_faults(result, options.max_cer))
    for fault in faults:
        note(fault)
    return result, not (faults or result.failure_count or unusable)


def _gate_faults(result: Evaluation, max_cer: float) -> Iterator[str]:
    counts = result.char_counts
    assert counts
    # From the counts, since the rate is rounded.
    if counts.substitutions + counts.deletions + counts.insertions > max_cer * counts.reference_length + 1e-9:
        yield f"The CER, {percent(result.cer)}, is over --max-cer."
    if result.unscored_truth_count:
        yield (
            f"--max-cer fails, since {result.unscored_truth_count} transcript(s) have no single reading. "
            "Give each unpaired transcript its reading, or move it out of the folder."
        )


def _csv_rows(scores: list[tuple[str, FileScore]]) -> Iterator[list[object]]:
    for engine, score in scores:
        yield [engine, *(getattr(score, name) for name in CSV_COLUMNS), score.error.message if score.error else ""]


def _show_evaluation(result: Evaluation) -> None:
    standings = (
        (
            each.engine,
            percent(each.cer),
            " to ".join(map(percent, each.cer_interval or ())),
            percent(each.wer),
            each.seconds_per_page,
            each.version,
        )
        for each in result.leaderboard or ()
    )
    table(("engine", "CER", "95% interval", "WER", "s/page", "version"), standings)
    table(
        ("worst files", "CER", "WER"),
        ((each.path, percent(each.cer), percent(each.wer)) for each in (result.files or [])[:SHOWN_ROWS]),
    )
    table(
        ("truth", "read as", "count"),
        ((repr(each.truth), repr(each.ocr), each.count) for each in result.confusions[:SHOWN_ROWS]),
    )
    for file in result.files or ():
        if file.error and file.cer is None:
            complain(file.error, file.path)
    list_trouble(result.failures, [*result.warnings, *(f"unpaired: {path}" for path in result.unpaired or ())])
    if result.lead:
        say(result.lead.note)
    rates = f"CER {percent(result.cer)}, WER {percent(result.wer)}, ignoring order {percent(result.bag_of_words_error)}"
    say(
        f"{rates} ({result.reference_words} words, "
        f"{result.normalize} normalisation{f', {result.engine}' if result.engine else ''})"
    )


EVALUATE = Command(_declare_evaluate, _evaluate, _show_evaluation)
