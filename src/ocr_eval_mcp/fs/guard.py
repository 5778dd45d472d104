"""The allow-list. Every path passes `Guard.check` before it is opened, listed or written."""

import math
import os
import stat
import time
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rapidfuzz import fuzz, process

from ocr_eval_mcp.errors import OcrError, printable

LONGEST_PATH = 4096
# Each goes through a whole folder, so only a call's first missing paths get one.
MOST_SUGGESTIONS = 20


def default_roots() -> list[Path]:
    """The working folder, unless that would open up a whole home folder or disk."""
    here = Path.cwd().resolve()
    return [] if here == here.parent or Path.home().resolve().is_relative_to(here) else [here]


class Guard:
    """With `roots` of None it allows every path: those that a person types need no allow-list."""

    def __init__(self, roots: Sequence[Path] | None, deadline: float = math.inf) -> None:
        self.roots = None if roots is None else [root.resolve() for root in roots]
        self._deadline = deadline
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._suggestions = 0

    def for_call(self, deadline: float) -> Guard:
        """The same allow-list, with the call's deadline, and no memory of what earlier calls saw in folders."""
        guard = Guard(None, deadline)
        guard.roots = self.roots
        return guard

    def require_time(self) -> None:
        """For work on many files that has to be done before the first page."""
        if time.monotonic() > self._deadline:
            hint = "Name fewer files or a subfolder, raise OCR_MCP_CALL_SECONDS, or use the command line."
            raise OcrError("timeout", "There are more files than can be listed in one call's time.", hint)

    def check(self, path: Path) -> Path:
        """Where the path really leads, if that is allowed."""
        real = self.allowed(path)
        if real is None:
            raise self._refusal(path)
        return real

    def allowed(self, path: Path) -> Path | None:
        if self.roots is None:
            return Path(os.path.realpath(path))
        # Merely resolving a network path makes Windows log in to its host.
        if path.drive.startswith("\\\\") and path.drive.lower() not in (root.drive.lower() for root in self.roots):
            return None
        # Twice, since the first pass stops following links where it meets a loop.
        real = Path(os.path.realpath(os.path.realpath(path)))
        for root in self.roots:
            if real.is_relative_to(root) and not any(part.startswith(".") for part in real.parts[len(root.parts) :]):
                return real
        return None

    def check_file(self, path: Path) -> tuple[Path, os.stat_result]:
        real = self.check(path)
        status = real.stat()
        if stat.S_ISDIR(status.st_mode):
            raise OcrError("invalid_argument", f"{path} is a folder.", "Name a file; batch_ocr reads folders.")
        if not stat.S_ISREG(status.st_mode):
            raise OcrError("path_not_allowed", f"{path} is not a regular file.", "Save the data to a file first.")
        return real, status

    def locate(self, given: str) -> Path:
        """The absolute path of an existing file or folder. A link keeps its own name."""
        candidates = self._candidates(given)
        for path in candidates:
            found = path if os.path.lexists(path) else self._look_alike(path)
            if found:
                real = self.check(found)
                parent = self.allowed(found.parent)
                return parent / found.name if parent and found.is_symlink() and real.is_file() else real
        close = self._suggestion(candidates[0])
        hint = f"Did you mean {close}?" if close else "Check the path and its spelling."
        raise OcrError("file_not_found", f"Nothing exists at {given}.", hint)

    def destination(self, given: str) -> Path:
        """Where to write, whether or not it exists yet."""
        return self.check(self._candidates(given)[0])

    def _candidates(self, given: str) -> list[Path]:
        path = parse_path(given)
        bases = [Path()] if path.is_absolute() else [Path.cwd(), *(self.roots or ())]
        candidates = [base / path for base in bases if self.allowed(base / path)]
        if not candidates:
            raise self._refusal(path)
        return candidates

    def _names_in(self, folder: Path) -> dict[str, list[str]]:
        """By their plain form. A folder is listed once, however many paths are missing from it."""
        if folder not in self._listings:
            real = self.allowed(folder)
            names: dict[str, list[str]] = {}
            for entry in real.iterdir() if real and real.is_dir() else ():
                if not entry.name.startswith("."):
                    names.setdefault(_plain(entry.name), []).append(entry.name)
            self._listings[folder] = names
        return self._listings[folder]

    def _look_alike(self, path: Path) -> Path | None:
        """The one path that differs only in Unicode form or in its kind of space."""
        found = next((parent for parent in path.parents if os.path.lexists(parent)), None)
        if found is None:
            return None
        for part in path.parts[len(found.parts) :]:
            names = self._names_in(found).get(_plain(part), [])
            if len(names) != 1:
                return None
            found /= names[0]
        return found

    def _suggestion(self, path: Path) -> Path | None:
        self._suggestions += 1
        if self._suggestions > MOST_SUGGESTIONS:
            return None
        names = self._names_in(path.parent)
        close = process.extractOne(_plain(path.name), names.keys(), scorer=fuzz.ratio, score_cutoff=60)
        return path.with_name(names[close[0]][0]) if close else None

    def _refusal(self, path: Path) -> OcrError:
        if self.roots:
            hint = f"Use a path in {', '.join(map(str, self.roots))}, or add its folder to OCR_MCP_ALLOWED_DIRS."
        else:
            hint = "No folder is allowed yet. Set OCR_MCP_ALLOWED_DIRS, or start the server with --allow DIR."
        return OcrError("path_not_allowed", f"{path} is hidden or lies outside the allowed folders.", hint)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", printable(name)).replace("\u202f", " ").replace("\xa0", " ")


def parse_path(given: str) -> Path:
    if given.lower().startswith("file://"):
        host, _, rest = given[len("file://") :].partition("/")
        given = url2pathname(("" if host.lower() in ("", "localhost") else f"//{host}") + "/" + rest)
    elif "://" in given and urlsplit(given.partition("://")[0] + "://").scheme:
        raise OcrError("invalid_argument", f"{given} is a URL.", "Download the file into an allowed folder first.")
    if not given.strip() or "\0" in given or len(given) > LONGEST_PATH:
        raise OcrError(
            "invalid_argument", "The path is empty or is not a valid path.", "Give a file's or folder's path."
        )
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises on "~$draft.png")
