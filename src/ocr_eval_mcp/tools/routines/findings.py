"""What a routine's steps find in one file."""

from ocr_eval_mcp.documents.gather import Gathered
from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.editing.matching import Hit
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.search.locate import Query
from ocr_eval_mcp.tools.common.requests import OnePageArguments
from ocr_eval_mcp.tools.common.results import Failure, PageWarning, PathText, Result
from ocr_eval_mcp.tools.edit.tool import editable
from ocr_eval_mcp.tools.find import Match, hits_on, issue_match
from ocr_eval_mcp.tools.routines.definitions import Step
from ocr_eval_mcp.tools.routines.picking import Candidates, FileRow, file_row


class RoutineRow(Match):
    path: PathText
    step: str
    operation: str


class StepCount(Result):
    path: PathText
    step: str
    count: int


class Findings(Result):
    """Each entry is sent once, in whichever reply has room for it."""

    rows: list[RoutineRow] = []
    # If a step has pick: in place of the rows of the steps that extract.
    file_rows: list[FileRow] = []
    # As in find_text. They are never edited.
    near_matches: list[RoutineRow] = []
    no_match: list[StepCount] = []
    many_matches: list[StepCount] = []
    failures: list[Failure] = []
    warnings: list[PageWarning] = []

    @property
    def is_empty(self) -> bool:
        return not any(items for _, items in self)


async def apply_steps(
    call: Call, file: Gathered, steps: list[Step], reading: OnePageArguments, findings: Findings
) -> list[Mark]:
    """Adds the file's findings, and returns what is to be edited."""
    path, marks = str(file.path), []
    pages = [(number, page) for number, page in file.readings() if isinstance(page, Page)]
    failures = [
        Failure(path=path, page=number, error=page) for number, page in file.readings() if isinstance(page, Problem)
    ]
    queries = [query for step in steps for query in step.queries()]
    found: dict[Query, list[Hit]] = {}
    try:
        if pages:
            found = dict(zip(queries, await hits_on(call, file.digest, pages, queries, reading), strict=True))
    except OcrError as error:
        failures.append(Failure(path=path, error=error.problem))
    # Nothing below waits, so the deadline cannot leave the findings half added.
    if any(step.is_for_file_rows for step in steps):
        columns = [
            Candidates(
                step,
                [hit for hit in found.get(step.query(), ()) if not hit.is_near],
                found.get(Query(regex=step.confirm), ()),
            )
            for step in steps
            if step.operation == "extract"
        ]
        findings.file_rows.append(file_row(path, columns, is_whole=not failures))
        steps = [step for step in steps if step.operation != "extract"]
    for step in steps if found else ():
        hits = found[step.query()]
        for hit in hits:
            match = issue_match(call, file.digest, hit, reading)
            row = RoutineRow(**dict(match), path=path, step=step.name, operation=step.operation)
            (findings.near_matches if hit.is_near else findings.rows).append(row)
        matches = [hit.mark for hit in hits if not hit.is_near]
        if len(matches) != 1:
            (findings.many_matches if matches else findings.no_match).append(
                StepCount(path=path, step=step.name, count=len(matches))
            )
        if step.operation != "extract":
            marks += [editable(mark, step.operation, step.padding, step.fill) for mark in matches]
    findings.failures += failures
    findings.warnings += [warning for number, page in pages for warning in PageWarning.of(file.path, number, page)]
    # A page that could not be read may hold the very words that are to go.
    return [] if failures else marks
