"""run_routine: a routine over many files. It extracts at once, and edits only after a preview."""

import asyncio
import contextlib
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from ocr_eval_mcp.documents.gather import Gathered, GatherState, gather_files
from ocr_eval_mcp.documents.pages import PageIterator, PageTask
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.editing.marks import Edited
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fs.folders import Entry, is_scan, list_files
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import Mirror, is_original, output_folder
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import State, expired
from ocr_eval_mcp.tools.common.command_line import command_line, operands
from ocr_eval_mcp.tools.common.paging import page_progress, progress_of
from ocr_eval_mcp.tools.common.reply import fit, room_beside
from ocr_eval_mcp.tools.common.requests import Glob, Overwrite, Paths, ReadingArguments
from ocr_eval_mcp.tools.common.results import Failure, PageWarning, Progress, optional
from ocr_eval_mcp.tools.edit.plans import Plan, carry_out
from ocr_eval_mcp.tools.edit.tool import token_expired
from ocr_eval_mcp.tools.find import reading_of
from ocr_eval_mcp.tools.routines.copies import CopyWriter
from ocr_eval_mcp.tools.routines.definitions import MOST_STEPS, Step, load_routine
from ocr_eval_mcp.tools.routines.findings import Findings, apply_steps

PASSED_OVER = "Passed over, as it is an export of a scan. To run the routine on it, name the file itself in paths."


class RunRoutine(ReadingArguments):
    name: str = Field("", description="A routine from list_routines, such as receipt (date and total).")
    steps: list[Step] = Field(
        [],
        max_length=MOST_STEPS,
        description="Steps given inline, instead of name: find_text's arguments, with a name and an operation.",
    )
    paths: Paths = []
    glob: Glob = ""
    output_dir: str = Field(
        "", description="Where edited copies go, mirroring the sources' tree. Needed only to write."
    )
    preview_token: str = Field(
        "", description="From the previewing call's last reply. With it, the same call writes the edits."
    )
    overwrite: Overwrite = False


class RoutineResult(Findings, Progress):
    count: int
    files_to_edit: int = 0
    preview_token: str | None = None
    written: int = 0
    corrections_applied: int | None = optional()


class PreviewState(GatherState):
    corrections_applied: int = 0
    unsent: Findings = Findings()
    token: str = ""


class WriteState(State):
    written: int = 0
    unsent: Findings = Findings()


@dataclass
class Batch:
    """What a routine's preview_token stands for."""

    steps: list[Step]
    entries: list[Entry]
    plans: dict[Path, Plan] = field(default_factory=dict)


def _steps(call: Call, request: RunRoutine) -> list[Step]:
    if bool(request.name) == bool(request.steps):
        raise OcrError("invalid_argument", "Both or neither of name and steps were given.", "Give exactly one.")
    steps = request.steps or load_routine(call.settings.routines_dir, request.name).steps
    if _edits(steps) and call.is_bounded and "edit" not in call.settings.toolsets:
        raise OcrError(
            "invalid_argument", "This routine edits, and the edit toolset is off.", "Add edit to OCR_MCP_TOOLSETS."
        )
    return [
        step.model_copy(update={"name": step.name or (step.anchor or step.text)[:500] or f"step {at}"})
        for at, step in enumerate(steps, 1)
    ]


def _edits(steps: list[Step]) -> bool:
    return any(step.operation != "extract" for step in steps)


def _sources(guard: Guard, request: RunRoutine, folder: Path | None) -> tuple[list[Entry], list[Path]]:
    """The files to work on, and the exports among them that would give each row twice."""
    exports: set[Path] = set()

    def wanted(guard: Guard, path: Path) -> bool:
        is_wanted = is_scan(guard, path)
        if is_wanted and not is_original(guard, path):
            exports.add(path)
        return is_wanted

    entries = list_files(guard, request.paths, request.glob, wanted, folder).entries
    names = {path.name for path in exports}
    for given in request.paths:
        if Path(given).name in names:
            with contextlib.suppress(OcrError, OSError):
                exports.discard(guard.locate(given))
    originals = [entry for entry in entries if entry.path not in exports]
    return (originals, sorted(exports)) if originals else (entries, [])


async def run_routine(call: Call, request: RunRoutine) -> RoutineResult:
    folder = output_folder(call.guard, request.output_dir) if request.output_dir else None
    entries, passed_over = await asyncio.to_thread(_sources, call.guard, request, folder)
    steps = _steps(call, request)
    for step in steps:
        step.queries()
    command = command_line(
        "routine", request.model_copy(update={"steps": [], "preview_token": ""}), *operands(call, request.paths)
    )
    if not request.preview_token:
        return await _preview(call, request, Batch(steps, entries), passed_over, command)
    batch = call.host.handles.get(request.preview_token)
    if not isinstance(batch, Batch):
        raise token_expired()
    if (
        folder is None
        or batch.steps != steps
        or not {entry.path for entry in entries} >= {path for path in batch.plans if path.exists()}
    ):
        raise OcrError(
            "invalid_argument",
            "This is not the call that was previewed, or output_dir is missing.",
            "Repeat that call with preview_token and output_dir.",
        )
    return await _write(call, request, batch, folder, command)


async def _preview(
    call: Call, request: RunRoutine, batch: Batch, passed_over: list[Path], command: str
) -> RoutineResult:
    state, reader = (
        PreviewState.resume(call, request, request.cursor),
        await Reader.ready(call, request.options(call.settings), request.engine),
    )
    if state.token and _edits(batch.steps):
        if not isinstance(kept := call.host.handles.get(state.token), Batch):
            raise expired("The edits that were previewed so far are gone.")
        batch = kept
    if not request.cursor:
        state.unsent.warnings += [PageWarning(path=str(path), page=None, warning=PASSED_OVER) for path in passed_over]
    state.token = state.token or secrets.token_hex(12)
    page_iterator = PageIterator(call, batch.entries, state, request.pages, request.password, alone=False)
    reading = reading_of(request)
    with_password = reading.model_copy(update={"password": request.password})

    async def read(task: PageTask) -> list[Page | Problem]:
        return [await reader.read(task.ref, request.engine, request.text_layer)]

    async def finish(file: Gathered) -> bool:
        if marks := await apply_steps(call, file, batch.steps, reading, state.unsent):
            batch.plans[file.path] = Plan(file.path, file.digest, tuple(marks), with_password)
        state.corrections_applied += sum(
            page.corrections_applied for _, page in file.readings() if isinstance(page, Page)
        )
        return room_beside(call, state.unsent) > 0

    has_room = room_beside(call, state.unsent) > 0
    is_done = has_room and await gather_files(call, page_iterator, state, read, finish)
    result = RoutineResult(**dict(state.unsent), count=len(batch.entries), files_to_edit=len(batch.plans))
    result.corrections_applied = state.corrections_applied or None
    state.unsent = Findings(**fit(call, result, *Findings.model_fields))
    cursor = None if is_done and state.unsent.is_empty else state.suspend(call, request)
    progress = page_progress(page_iterator, cursor, command)
    call.host.handles.put(state.token, batch)
    if batch.plans and cursor is None:
        result.preview_token = state.token
        progress.hint = (
            "Nothing is written yet. Check the rows (preview_edit shows any id), "
            "then repeat the call with preview_token and output_dir."
        )
    return result.model_copy(update=dict(progress))


async def _write(call: Call, request: RunRoutine, batch: Batch, folder: Path, command: str) -> RoutineResult:
    state, plans = WriteState.resume(call, request, request.cursor), list(batch.plans.values())
    mirror = Mirror(batch.entries, folder)
    writer = CopyWriter(call.guard, folder, [entry.path for entry in batch.entries], request.overwrite)
    call.host.handles.put(request.preview_token, batch)

    async def finished(plan: Plan, outcome: Edited | Problem) -> None:
        if isinstance(outcome, Problem):
            state.unsent.failures.append(Failure(path=str(plan.path), error=outcome))
        else:
            state.unsent.warnings += [
                PageWarning(path=str(plan.path), page=None, warning=note) for note in outcome.notes
            ]
            state.written += 1
        state.pages_done += 1
        await call.report(state.pages_done, len(plans))

    # Files are written in order, so that the cursor says exactly which are done.
    if edits := [(plan, mirror.of(plan.path)) for plan in plans[state.pages_done :]]:
        with call.until_deadline():
            await carry_out(call, edits, writer, finished)
    result = RoutineResult(
        **dict(state.unsent), count=len(batch.entries), files_to_edit=len(plans), written=state.written
    )
    state.unsent = Findings(**fit(call, result, *Findings.model_fields))
    left = len(plans) - state.pages_done
    cursor = state.suspend(call, request) if left or not state.unsent.is_empty else None
    return result.model_copy(update=dict(progress_of(state, cursor, len(plans), left, command)))
