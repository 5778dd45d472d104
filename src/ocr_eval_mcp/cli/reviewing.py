"""The review command."""

import argparse
from pathlib import Path

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, request_from
from ocr_eval_mcp.cli.output import Output, complain, list_trouble, note, percent, say, table
from ocr_eval_mcp.documents.corrections.store import CorrectionStore
from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.files import read_text
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.review.measuring import Measured
from ocr_eval_mcp.tools.review.page import parse_answers, review_page
from ocr_eval_mcp.tools.review.sheet import GetReview, Review, ReviewItem, get_review
from ocr_eval_mcp.tools.review.submit import SubmitReview, Submitted, store_answers, submit_review

USUAL_ON_A_PAGE, MOST_ON_A_PAGE = 100, 5000


def _declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="images, PDFs and folders")
    add_options(parser, GetReview, leave_out=["paths", "limit"])
    parser.add_argument("--limit", type=int, metavar="N", help=f"how many crops: 20, or {USUAL_ON_A_PAGE} in a report")
    parser.add_argument("--report", metavar="FILE", help="write a self-contained HTML page to review on")
    parser.add_argument("--sheet", metavar="FILE", help="write the numbered crops, as .png or .jpg")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier page or sheet")
    parser.add_argument("--apply", metavar="FILE", help="store the answers that the page saved")
    parser.add_argument(
        "--answer", action="append", default=[], metavar="ID=TEXT", help="store one; repeat it for each"
    )
    parser.add_argument("--list", action="store_true", help="list the stored answers, of the paths or of all files")
    add_options(parser, SubmitReview, leave_out=["ids", "texts"])


async def _review(call: Call, options: argparse.Namespace) -> tuple[Review | Submitted, bool]:
    has_files = bool(options.paths) or "glob" in options
    submits = bool(options.answer) or "undo" in options
    shows = has_files or options.list or options.report or options.sheet
    if sum(map(bool, (options.apply, submits, shows))) > 1 or (options.list and (options.report or options.sheet)):
        hint = "Give paths to review, or --list, or --apply, or --answer and --undo."
        raise OcrError("invalid_argument", "These options belong to separate steps.", hint)
    result: Review | Submitted
    if options.apply:
        result = _apply(call, options)
    elif submits:
        result = await _submit(call, options)
    elif options.list and not has_files:
        store = CorrectionStore(call.settings.corrections_dir)
        stored = (each for digest in store.digests() for each in store.of(digest))
        result = Review(items=[ReviewItem.of_stored(each, each.path) for each in stored])
    else:
        result = await _get(call, options)
    return result, not result.failure_count


def _apply(call: Call, options: argparse.Namespace) -> Submitted:
    path = call.guard.locate(options.apply)
    file = parse_answers(read_text(source_of(call.guard, path))[0], str(path))
    store = CorrectionStore(call.settings.corrections_dir)
    answers = [(each, each.answer) for each in file.answers]
    return store_answers(call, store, answers, file.sample, "store_protected" in options, Submitted())


async def _submit(call: Call, options: argparse.Namespace) -> Submitted:
    if not all("=" in answer for answer in options.answer):
        raise OcrError("invalid_argument", "An --answer has no =.", "Give ID=TEXT, or ID= if nothing is printed.")
    pairs = [answer.split("=", 1) for answer in options.answer]
    ids, texts = [name for name, _ in pairs], [text for _, text in pairs]
    return await submit_review(call, request_from(options, SubmitReview, ids=ids, texts=texts))


async def _get(call: Call, options: argparse.Namespace) -> Review:
    limit = options.limit
    if limit is None:
        limit = USUAL_ON_A_PAGE if options.report else GetReview().limit
    # A page that scrolls holds far more than a sheet.
    fits_page = options.report and not options.sheet and 0 < limit <= MOST_ON_A_PAGE
    listing = {"select": "reviewed"} if options.list else {}
    request = request_from(options, GetReview, limit=1 if fits_page else limit, **listing)
    if request.select == "reviewed" and (options.report or options.sheet):
        raise OcrError("invalid_argument", "Stored answers are listed without crops.", "Use --list.")
    report = options.report and Output(call, options.report, options.overwrite, request.paths)
    sheet = options.sheet and Output(call, options.sheet, options.overwrite, request.paths)
    result = await get_review(call, request.model_copy(update={"limit": limit}), with_sheets=bool(sheet))
    result.hint = None
    if sheet:
        for number, picture in enumerate(result.pictures, 1):
            further = sheet.path.with_stem(f"{Path(options.sheet).stem}-{number}")
            output = sheet if number == 1 else Output(call, str(further), options.overwrite, request.paths)
            output.write_picture(picture)
    if report:
        report.write(review_page(result))
        result.hint = "Open the page in a browser, save the answers, and give that file to review --apply."
    return result


def _show_measured(result: Measured) -> None:
    if not (result.cer_interval and result.wer_interval):
        return
    for name, rate, (low, high) in (("CER", result.cer, result.cer_interval), ("WER", result.wer, result.wer_interval)):
        say(f"{name} {percent(rate)} (95% interval {percent(low)} to {percent(high)})")
    more = f" {result.more_lines_to_halve} more would halve the intervals." if result.more_lines_to_halve else ""
    say(f"Measured on {result.lines_measured} of {result.lines_total} lines.{more}")


def _show(result: Review | Submitted) -> None:
    if isinstance(result, Submitted):
        for problem in dict.fromkeys(each.error for each in result.failures):
            complain(problem)
        counts = f"{result.corrected} corrected, {result.confirmed} confirmed, {result.undone} undone"
        say(f"{counts}, {result.failure_count} refused.")
    elif result.remaining is None:
        table(
            ("id", "read", "printed", "path", "page"),
            ((each.id, each.read, each.text, each.path, each.page) for each in result.items),
        )
        list_trouble(result.failures)
        note(f"{len(result.items)} stored answer(s).")
    else:
        rows = ((each.number, each.id, each.text, each.line, each.path, each.page) for each in result.items)
        table(("", "id", "text", "line", "path", "page"), () if result.hint else rows)
        list_trouble(result.failures, result.warnings)
        note(f"{len(result.items)} to review, and {result.remaining} more after them. {result.hint or ''}".strip())
    _show_measured(result)


REVIEW = Command(_declare, _review, _show)
