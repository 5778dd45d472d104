"""The command line that does what a tool call does."""

import contextlib
import shlex
import subprocess
import sys
from collections.abc import Sequence

from pydantic import BaseModel

from ocr_eval_mcp.errors import OcrError, printable
from ocr_eval_mcp.runtime.call import Call

MOST_OPERANDS = 8
_NOT_OPTIONS = {"cursor", "password", "path", "paths", "ocr_path", "ground_truth_path", "ocr_text", "ground_truth_text"}


def command_line(name: str, request: BaseModel, *operands: object) -> str:
    words = [name, *map(str, operands)]
    for field, value in request.model_dump(exclude_defaults=True, exclude=_NOT_OPTIONS).items():
        option = "--reading" if field == "readings" else "--" + field.replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            words.append(option if each is True else f"{option}={each}")
    return printable(subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words))


def operands(call: Call, paths: Sequence[str]) -> list[str]:
    """The paths as they work from any folder, or a placeholder for a long list."""
    if len(paths) > MOST_OPERANDS:
        return ["PATHS"]
    found = []
    for given in paths:
        with contextlib.suppress(OcrError, OSError):
            found.append(str(call.guard.locate(given)))
    return found
