"""Failures that carry a code and the next step."""

import difflib
import errno
import json
import logging
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pydantic import ValidationError

Code = Literal[
    "path_not_allowed",
    "file_not_found",
    "invalid_argument",
    "invalid_image",
    "invalid_pdf",
    "invalid_text",
    "password_required",
    "too_large",
    "unknown_engine",
    "engine_not_available",
    "language_not_available",
    "engine_failed",
    "timeout",
    "output_exists",
    "expired",
    "internal_error",
]
# In bytes. Messages quote arguments, which can be of any length.
LONGEST_MESSAGE = 800

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    code: Code
    message: str
    hint: str
    retryable: bool = False


def printable(text: str) -> str:
    """Text that can be written as UTF-8, which a file name with stray bytes cannot."""
    return text.encode("utf-8", "backslashreplace").decode()


def clipped(text: str, size: int) -> str:
    """The start of the text, printable, in at most `size` bytes."""
    return printable(text[:size]).encode()[:size].decode(errors="ignore")


class OcrError(Exception):
    def __init__(self, code: Code, message: str, hint: str, retryable: bool = False) -> None:
        super().__init__(code, message, hint, retryable)
        self.problem = Problem(code, clipped(message, LONGEST_MESSAGE), clipped(hint, LONGEST_MESSAGE), retryable)

    def __str__(self) -> str:
        return self.problem.message

    @classmethod
    def of(cls, problem: Problem) -> OcrError:
        return cls(problem.code, problem.message, problem.hint, problem.retryable)


def did_you_mean(given: str, names: Iterable[str], likeness: float = 0.6) -> str:
    """The start of a hint, or "" if no name is that alike. A mapping gives what to suggest for each name."""
    close = difflib.get_close_matches(given, list(names), 1, likeness)
    if not close:
        return ""
    meant = names[close[0]] if isinstance(names, Mapping) else close[0]
    return f"Did you mean '{meant}'? "


def error_json(problem: Problem) -> str:
    return json.dumps({"error": asdict(problem)}, ensure_ascii=False, separators=(",", ":"))


def describe_faults(error: ValidationError) -> str:
    """Without the values, which may be passwords."""
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ") for fault in error.errors()[:5])


def problem_of(error: BaseException) -> Problem:
    """Any failure as a coded one."""
    if isinstance(error, OcrError):
        return error.problem
    if isinstance(error, OSError) and error.errno:
        return _system_error(error).problem
    if isinstance(error, MemoryError):
        return Problem("too_large", "Memory ran out.", "Lower dpi or OCR_MCP_WORKERS, or split the input.", True)
    # The exception's own text may quote the document, so only its type and place are logged.
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    hint = "This is a fault in ocr-eval-mcp. Please report it with the trace on the server's stderr."
    return Problem("internal_error", f"Unexpected {type(error).__name__}.", hint)


def _system_error(error: OSError) -> OcrError:
    message = f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return OcrError("file_not_found", message, "Check the path; the file may have been moved.")
    if isinstance(error, PermissionError) or error.errno == errno.EROFS:
        return OcrError("path_not_allowed", message, "Give this user access to it, or choose another path.")
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return OcrError("too_large", message, "Free some disk space, then call again.", retryable=True)
    return OcrError("invalid_argument", message, "Check the path and the disk that it is on.")
