"""What a routine is, and list_routines. A routine is data: steps that find words, then extract or edit them."""

import os
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from ocr_eval_mcp.documents.pages import entries_from
from ocr_eval_mcp.editing.marks import Operation
from ocr_eval_mcp.errors import OcrError, Problem, describe_faults, did_you_mean, problem_of
from ocr_eval_mcp.fs.files import decode_text, toml_files
from ocr_eval_mcp.fs.folders import Entry
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import State
from ocr_eval_mcp.search.locate import Query, compiled
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.requests import Cursor, Request
from ocr_eval_mcp.tools.common.results import PathText, Result, optional
from ocr_eval_mcp.tools.edit.tool import FillColour, Padding
from ocr_eval_mcp.tools.find import LONGEST_PATTERN, Search

MOST_STEPS = 40
SHIPPED = Path(__file__).with_name("shipped")


class Step(Search):
    name: str = Field("", max_length=100, description="What the step's rows are called.")
    operation: Literal["extract", Operation] = Field("extract", description="Return the words as a row, or edit them.")
    padding: Padding = 2
    fill: FillColour = "white"
    pick: Literal["", "first", "last", "largest"] = Field(
        "",
        description="Take one match in each file. The routine then gives file_rows, with a value for each step's name.",
    )
    amount: bool = Field(False, description="In file_rows, give the value as a plain number, such as 1234.50.")
    confirm: str = Field(
        "",
        max_length=LONGEST_PATTERN,
        description="A pattern for amounts, such as payments. A value that equals one, or the difference of two, "
        "is preferred; any other needs a look.",
    )

    def queries(self) -> list[Query]:
        """Its own, and that of what confirms it."""
        if self.operation != "extract" and self.is_for_file_rows:
            message = "pick, amount and confirm are for steps that extract."
            raise OcrError("invalid_argument", message, "Leave them out: an edit takes every match.")
        compiled(self.confirm)
        return [self.query(), Query(regex=self.confirm)] if self.confirm else [self.query()]

    @property
    def is_for_file_rows(self) -> bool:
        return bool(self.pick or self.amount or self.confirm)


class Routine(Request):
    format: Literal[1] = 1
    description: str = Field("", max_length=1000)
    steps: list[Step] = Field(min_length=1, max_length=MOST_STEPS)


class ListRoutines(Request):
    cursor: Cursor = ""


class SavedRoutine(Result):
    name: PathText
    ok: bool = True
    description: str = ""
    steps: list[dict[str, str | int | bool | list[str]]] = []
    error: Problem | None = optional()


class RoutineList(Result):
    folder: PathText
    routines: list[SavedRoutine]
    next_cursor: str | None = None


def read_routine(path: Path) -> Routine:
    try:
        routine = Routine.model_validate(tomllib.loads(decode_text(path.read_bytes(), str(path))[0]))
        for step in routine.steps:
            step.queries()
    except (tomllib.TOMLDecodeError, ValidationError, OcrError, RecursionError) as error:
        cause = describe_faults(error) if isinstance(error, ValidationError) else str(error)
        raise OcrError("invalid_argument", f"{path} is not a valid routine: {cause}", "Mend the file.") from None
    return routine


def _routine_files(folder: Path) -> dict[str, Path]:
    """The user's first. One of them takes the place of a shipped one of its name."""
    own = toml_files(folder)
    return own | {name: path for name, path in toml_files(SHIPPED).items() if name not in own}


def load_routine(folder: Path, name: str) -> Routine:
    """The name is looked up among the folder's files, and never made into a path."""
    paths = _routine_files(folder)
    if path := paths.get(name.lower().removesuffix(".toml")):
        return read_routine(path)
    guess = did_you_mean(name.lower(), list(paths))
    hint = f"{guess}list_routines shows those in OCR_MCP_ROUTINES_DIR; or give steps inline."
    raise OcrError("invalid_argument", f"There is no routine named '{name}'.", hint)


def _entry(name: str, path: Path) -> SavedRoutine:
    try:
        routine = read_routine(path)
    except (OcrError, OSError) as error:
        return SavedRoutine(name=name, ok=False, error=problem_of(error))
    steps = [step.model_dump(exclude_unset=True) for step in routine.steps]
    return SavedRoutine(name=name, description=routine.description, steps=steps)


async def list_routines(call: Call, request: ListRoutines) -> RoutineList:
    folder, state = call.settings.routines_dir, State.resume(call, request, request.cursor)
    listed = entries_from([Entry(path, folder) for path in _routine_files(folder).values()], state)
    entries = [_entry(each.path.stem.lower(), each.path) for each in listed]
    result = RoutineList(folder=str(folder), routines=entries, next_cursor=None)
    if fit(call, result, "routines")["routines"]:
        state.path, state.page = os.fsencode(listed[len(result.routines) - 1].path), 0
        result.next_cursor = state.suspend(call, request)
    return result
