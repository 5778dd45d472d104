"""Running another program: no shell, no inherited stdin, and nothing left alive afterwards."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

import psutil

from ocr_eval_mcp.errors import OcrError

# Every descendant of a run inherits this variable, so that it is found even after its parent has gone.
RUN_TAG = "OCR_EVAL_RUN"

_withheld: set[str] = set()


def withhold(variables: Iterable[str]) -> None:
    """No program that this process runs from now on inherits them. Windows ignores the case of their names."""
    _withheld.update(name.upper() for name in variables)


def find_program(names: Iterable[str]) -> Path | None:
    """The first that exists, each a path or a name on PATH. The working folder is never searched."""
    for name in names:
        found = shutil.which(str(Path(name).expanduser())) if name else None
        if found and Path(found).is_absolute():
            return Path(found)
    return None


def kill_tagged(tag: str) -> None:
    """Kills every process of the runs whose tag starts with this one."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(RUN_TAG, "").startswith(tag):
                process.kill()


def run(
    command: Sequence[str | Path],
    seconds: float,
    folder: Path | None = None,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
    log: IO[bytes] | None = None,
) -> bytes:
    """The program's output. With a `folder`, it runs there, keeps its temporary files there and is tagged by it.

    With a `log`, its output goes there instead, so that a helper which it leaves running holds no pipe of ours open.
    """
    name = Path(command[0]).name
    environment = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("OCR_MCP_") and key.upper() not in _withheld
    }
    if folder:
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", RUN_TAG), str(folder))
    try:
        done = subprocess.run(
            command,
            input=given,
            stdout=log or subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            timeout=seconds,
            cwd=folder,
            env=environment | dict(variables or {}),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        raise timed_out(name, seconds, folder) from None
    except OSError as error:
        message = f"{name} could not be started: {error.strerror}."
        raise OcrError("engine_failed", message, "Check its installation; list_engines shows its state.") from None
    if done.returncode:
        if log:
            log.seek(0)
        complaint = " ".join((log.read(1 << 16) if log else done.stderr).decode(errors="replace").split())[-300:]
        message = f"{name} ended with status {done.returncode}. {complaint}".strip()
        raise OcrError("engine_failed", message, "Run the program by hand to check it, or use another engine.")
    return done.stdout or b""


def timed_out(name: str, seconds: float, folder: Path | None) -> OcrError:
    if folder:
        kill_tagged(str(folder))
    hint = "Raise timeout_s in the engine's profile, or use another engine."
    return OcrError("timeout", f"{name} gave no result in {seconds:g} s.", hint, retryable=True)
