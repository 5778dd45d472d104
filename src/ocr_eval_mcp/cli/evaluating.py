"""The evaluate command."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, add_report_options, request_from
from ocr_eval_mcp.cli.output import Output, complain, csv_bytes, list_trouble, note, percent, say, table
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.folders import is_scan
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.spending import SPENDING_COLUMNS, spending_rows
from ocr_eval_mcp.tools.evaluate.baseline import Baseline
from ocr_eval_mcp.tools.evaluate.inputs import GIVEN
from ocr_eval_mcp.tools.evaluate.report import EvaluationReport
from ocr_eval_mcp.tools.evaluate.request import EvaluateAccuracy
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore
from ocr_eval_mcp.tools.evaluate.tool import evaluate_accuracy

SHOWN_ROWS = 10
CSV_COLUMNS = ("path", "ground_truth_path", "cer", "wer", "bag_of_words_error", "reference_chars", "reference_words")


def _declare_evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reading", nargs="?", metavar="OCR", help="short for --ocr-path; alone with --reading, it may be the TRUTH"
    )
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
    parser.add_argument("--max-file-cer", type=float, metavar="RATE", help="the same for the CER of any one file")
    parser.add_argument(
        "--baseline",
        metavar="RESULT.json",
        help="exit with status 1 if the errors are significantly more than in this earlier output of --json",
    )


def _request(call: Call, options: argparse.Namespace) -> EvaluateAccuracy:
    reading, truth = options.reading, options.truth
    if reading and not (truth or "ground_truth_path" in options or "ground_truth_text" in options):
        path = call.guard.locate(reading)
        if path.is_dir():
            truth = reading
        elif "readings" in options and not is_scan(call.guard, path):
            reading, truth = None, reading
    paths = {"ocr_path": reading, "ground_truth_path": truth}
    return request_from(options, EvaluateAccuracy, **{name: path for name, path in paths.items() if path})


async def _evaluate(call: Call, options: argparse.Namespace) -> tuple[Evaluation, bool]:
    for option, limit in (("--max-cer", options.max_cer), ("--max-file-cer", options.max_file_cer)):
        if limit is not None and not 0 <= limit <= 1:
            raise OcrError("invalid_argument", f"{option} is a rate from 0 to 1.", "For 2%, give 0.02.")
    request, report = _request(call, options), EvaluationReport()
    baseline = None if options.baseline is None else Baseline.load(call.guard, options.baseline, request.normalize)
    sources = (request.ocr_path, request.ground_truth_path, *request.readings)
    page, csv_file = (
        given and Output(call, given, options.overwrite, sources) for given in (options.report, options.csv)
    )
    if page and csv_file and page.path == csv_file.path:
        raise OcrError("invalid_argument", "--report and --csv name the same file.", "Give each its own.")
    scores: dict[str, list[FileScore]] = {}

    def observe(engine: str, score: FileScore, truth: str, reading: str) -> None:
        scores.setdefault(engine, []).append(score)
        if page:
            report.add(engine, score, truth, reading)

    result = await evaluate_accuracy(call, request, observe)
    unusable = [file for file in result.files or () if file.cer is None and file.error]
    if page:
        page.write(report.html(result))
    if csv_file:
        csv_file.write(
            csv_bytes(("engine", *CSV_COLUMNS, "error", "number_error", "teds"), _csv_rows(scores | {"": unusable}))
        )
    leader = result.engine or GIVEN
    faults = list(_limit_faults(result, scores[leader], options))
    if baseline:
        # Another's taking the lead must not hide that the baseline's own engine got worse.
        engine = baseline.engine if baseline.engine and baseline.engine in scores else leader
        has_regressed, verdict = baseline.compare(scores[engine])
        verdict += f" That is of {engine}." if len(scores) > 1 else ""
        if has_regressed:
            faults.append(f"--baseline fails on a regression. {verdict}")
        else:
            note(verdict)
    has_gate = baseline or options.max_cer is not None or options.max_file_cer is not None
    if has_gate and result.unscored_truth_count:
        faults.append(
            f"The check fails, since {result.unscored_truth_count} transcript(s) have no single reading. "
            "Give each unpaired transcript its reading, or move it out of the folder."
        )
    for fault in faults:
        note(fault)
    return result, not (faults or result.failure_count or unusable)


def _is_over(files: Sequence[FileScore], limit: float) -> bool:
    # From the counts, since rates are rounded.
    errors = sum(sum(file.page_errors or ()) for file in files)
    return errors > limit * sum(file.reference_chars for file in files) + 1e-9


def _limit_faults(result: Evaluation, files: Sequence[FileScore], options: argparse.Namespace) -> Iterator[str]:
    if options.max_cer is not None and _is_over(files, options.max_cer):
        yield f"The CER, {percent(result.cer)}, is over --max-cer."
    for file in files:
        if options.max_file_cer is not None and _is_over([file], options.max_file_cer):
            yield f"The CER of {file.path or 'the text'}, {percent(file.cer)}, is over --max-file-cer."


def _csv_rows(scores: dict[str, list[FileScore]]) -> Iterator[list[object]]:
    for engine, files in scores.items():
        for file in files:
            error = file.error.message if file.error else ""
            yield [engine, *(getattr(file, name) for name in CSV_COLUMNS), error, file.number_error, file.teds]


def _show_evaluation(result: Evaluation) -> None:
    leaderboard_rows = (
        (
            each.engine,
            percent(each.cer),
            " to ".join(map(percent, each.cer_interval or ())),
            percent(each.wer),
            percent(each.number_error),
            each.failed_pages,
            each.seconds_per_page,
            each.version,
        )
        for each in result.leaderboard or ()
    )
    table(("engine", "CER", "95% interval", "WER", "numbers lost", "failed", "s/page", "version"), leaderboard_rows)
    table(("engine", "TEDS"), ((each.engine, each.teds) for each in result.leaderboard or () if each.teds is not None))
    table(SPENDING_COLUMNS, spending_rows(result.leaderboard or ()))
    table(
        ("worst files", "CER", "WER", "numbers lost"),
        (
            (each.path, percent(each.cer), percent(each.wer), percent(each.number_error))
            for each in (result.files or [])[:SHOWN_ROWS]
        ),
    )
    for kind, passages in (("inserted", result.inserted), ("missing", result.missing)):
        rows = ((each.text, each.words, each.path and Path(each.path).name) for each in passages)
        table((f"longest {kind} passages", "words", "file"), rows)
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
    if result.number_error is not None:
        rates += f", numbers lost {percent(result.number_error)}"
    if result.teds is not None:
        rates += f", TEDS {result.teds:.3f}"
    say(
        f"{rates} ({result.reference_words} words, "
        f"{result.normalize} normalisation{f', {result.engine}' if result.engine else ''})"
    )


EVALUATE = Command(_declare_evaluate, _evaluate, _show_evaluation)
