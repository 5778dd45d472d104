"""The find, edit and routine commands."""

import argparse
from textwrap import shorten
from typing import get_args

from pydantic import BaseModel

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.options import add_options, request_from
from ocr_eval_mcp.cli.output import Output, complain, csv_bytes, list_trouble, note, note_corrections, say, table
from ocr_eval_mcp.editing.marks import Operation
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.edit.tool import CommitEdit, Committed, PreviewEdit, commit_edit, issue_token, plan_edit
from ocr_eval_mcp.tools.find import FindText, Found, Match, Search, find_text
from ocr_eval_mcp.tools.routines.definitions import ListRoutines, RoutineList, list_routines, read_routine
from ocr_eval_mcp.tools.routines.tool import RoutineResult, RunRoutine, run_routine

ROW_COLUMNS = ("path", "page", "step", "operation", "text", "confidence", "line")
# A head, and what stands under it.
Rows = tuple[tuple[str, ...], list[list[object]]]


def _declare_find(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="an image or PDF")
    parser.add_argument("words", nargs="?", help="short for --text")
    parser.add_argument(
        "--text",
        dest="terms",
        action="append",
        default=[],
        metavar="TEXT",
        help="words to find; repeat it, or put | between several terms",
    )
    add_options(parser, FindText, leave_out=["path", "text"])


async def _find(call: Call, options: argparse.Namespace) -> tuple[Found, bool]:
    text = "|".join(filter(None, [options.words, *options.terms]))
    found = await find_text(call, request_from(options, FindText, text=text))
    return found, not found.failure_count


def _near(match: Match) -> str:
    return f"page {match.page}: '{match.text}' is similar, but was not taken as a match"


def _show_found(found: Found) -> None:
    table(
        ("page", "text", "confidence", "bbox", "line"),
        ((each.page, each.text, each.confidence, each.bbox, each.line) for each in found.matches),
    )
    list_trouble(found.failures, [*map(_near, found.near_matches), *found.warnings])
    note(f"{found.count} match(es).")
    note_corrections(found.corrections_applied)


def _declare_edit(parser: argparse.ArgumentParser) -> None:
    _declare_find(parser)
    parser.add_argument("--operation", choices=get_args(Operation), required=True)
    add_options(parser, PreviewEdit, leave_out=set(PreviewEdit.model_fields) - {"bbox", "fill"})
    parser.add_argument("--padding", type=int, default=argparse.SUPPRESS, help="pixels added around each match")
    parser.add_argument(
        "--output", dest="output_path", metavar="FILE", help="the edited copy; without it, the matches are only listed"
    )
    parser.add_argument("--overwrite", action="store_true")


class Edited(Committed):
    # Null if only regions were given.
    found: Found | None


async def _matches(call: Call, options: argparse.Namespace) -> Found:
    found, _ = await _find(call, options)
    if found.failures:
        raise OcrError.of(found.failures[0].error)
    if not found.matches:
        similar = list(dict.fromkeys(match.text[:100] for match in found.near_matches))[:10]
        hint = f"Similar words are: {', '.join(similar)}." if similar else "Check the words with the find command."
        raise OcrError("invalid_argument", "Nothing matched, so nothing was written.", hint)
    return found


async def _edit(call: Call, options: argparse.Namespace) -> tuple[Edited, bool]:
    has_search = options.words or options.terms or any(name in options for name in Search.model_fields)
    found = await _matches(call, options) if has_search or "bbox" not in options else None
    ids = [match.id for match in found.matches] if found else []
    plan, _ = await plan_edit(call, request_from(options, PreviewEdit, match_ids=ids))
    if not options.output_path:
        return Edited(count=len(plan.marks), found=found), True
    committed = await commit_edit(call, request_from(options, CommitEdit, preview_token=issue_token(call, plan)))
    return Edited(**dict(committed), found=found), True


def _show_edited(result: Edited) -> None:
    if result.found:
        _show_found(result.found)
    list_trouble([], result.warnings)
    say(f"Wrote {result.output_path}" if result.output_path else "Nothing was written: add --output FILE.")


def _declare_routine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="images, PDFs and folders; with none, the routines are listed"
    )
    add_options(parser, RunRoutine, leave_out=["paths", "steps", "preview_token"])
    parser.add_argument("--file", help="a routine's TOML file, instead of --name")
    parser.add_argument("--csv", metavar="FILE", help="write the rows to this file")


def _match_rows(result: RoutineResult) -> Rows:
    return ROW_COLUMNS, [[getattr(row, name) for name in ROW_COLUMNS] for row in result.rows]


def _rows(result: RoutineResult) -> Rows:
    if not result.file_rows:
        return _match_rows(result)
    rows: list[list[object]] = [
        [row.path, *row.values.values(), "; ".join(f"{name}: {why}" for name, why in row.check.items())]
        for row in result.file_rows
    ]
    return ("path", *result.file_rows[0].values, "check"), rows


async def _routine(call: Call, options: argparse.Namespace) -> tuple[BaseModel, bool]:
    if not (options.paths or options.file or "glob" in options or "name" in options):
        listed = await list_routines(call, ListRoutines())
        return listed, all(routine.ok for routine in listed.routines)
    steps = read_routine(call.guard.locate(options.file)).steps if options.file else []
    request = request_from(options, RunRoutine, steps=steps)
    csv_file = options.csv and Output(call, options.csv, request.overwrite)
    result = await run_routine(call, request)
    if csv_file:
        csv_file.write(csv_bytes(*_rows(result)))
    if result.preview_token and request.output_dir:
        written = await run_routine(call, request.model_copy(update={"preview_token": result.preview_token}))
        result.written = written.written
        result.failures += written.failures
        result.warnings += written.warnings
    result.preview_token = result.hint = None
    return result, not result.failures


def _show_routine(result: RoutineResult | RoutineList) -> None:
    if isinstance(result, RoutineList):
        table(
            ("routine", "description", "steps"),
            (
                (each.name, each.description, "\n".join(shorten(str(step), 200) for step in each.steps))
                for each in result.routines
            ),
        )
        for problem in filter(None, (each.error for each in result.routines)):
            complain(problem)
        note(f"{len(result.routines)} routine(s) in {result.folder}")
        return
    table(*_rows(result))
    if result.file_rows:
        table(*_match_rows(result))
    note_corrections(result.corrections_applied)
    counts = [
        f"{each.path}: step '{each.step}' matched {each.count} times"
        for each in (*result.no_match, *result.many_matches)
    ]
    near = [f"{row.path}, {_near(row)}" for row in result.near_matches]
    list_trouble(result.failures, [*counts, *near, *result.warnings])
    if result.files_to_edit:
        advice = "" if result.written else " Add --output-dir to write them."
        say(f"Wrote {result.written} of {result.files_to_edit} edited file(s).{advice}")


FIND = Command(_declare_find, _find, _show_found)
EDIT = Command(_declare_edit, _edit, _show_edited)
ROUTINE = Command(_declare_routine, _routine, _show_routine)
