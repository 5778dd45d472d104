"""Where files are written: inside the allowed folders, mirroring their sources, and never over one."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.files import require_absent, write_atomically
from ocr_eval_mcp.fs.folders import SCAN_SUFFIXES, Entry, Wanted, is_scan
from ocr_eval_mcp.fs.guard import Guard

_EXPORT = re.compile("|".join(re.escape(f"{suffix}.ocr.") for suffix in SCAN_SUFFIXES))


def is_original(guard: Guard, path: Path) -> bool:
    """A scan that is not one of our exports."""
    return not _EXPORT.search(path.name.lower()) and is_scan(guard, path)


def output_folder(guard: Guard, given: str) -> Path:
    folder = guard.destination(given)
    if folder.exists() and not folder.is_dir():
        raise OcrError("invalid_argument", f"{folder} is not a folder.", "Give a folder; it is made if need be.")
    return folder


class Writer:
    """Even with `overwrite`, it replaces no source, and only a file that is `replaceable`: one of the kind written."""

    def __init__(self, guard: Guard, sources: Sequence[Path], overwrite: bool, replaceable: Wanted = is_scan) -> None:
        self._replaceable = replaceable
        self._guard, self._sources, self._overwrite = guard, sources, overwrite
        self._identities: set[tuple[int, int]] | None = None

    def check(self, path: Path) -> Path:
        real = self._guard.check(path)
        if real.exists():
            status = self._guard.check_file(real)[1]
            if self._identities is None:
                statuses = (
                    source.stat() for source in self._sources if self._guard.allowed(source) and source.exists()
                )
                self._identities = {(each.st_dev, each.st_ino) for each in statuses}
            if (status.st_dev, status.st_ino) in self._identities:
                raise OcrError(
                    "output_exists", f"{path} is a source, and is never written over.", "Choose another path."
                )
            if path.is_symlink() or not self._replaceable(self._guard, real):
                raise OcrError(
                    "output_exists",
                    f"{path} is no earlier output of this kind. It may be a scan or a transcript, so it is kept.",
                    "Choose another path, or delete the file yourself.",
                )
        if not self._overwrite:
            require_absent(real)
        return real

    def write(self, path: Path, data: bytes) -> None:
        write_atomically(self.check(path), data, self._overwrite)


class Mirror:
    """The sources' tree, below the folder that they share, under an output folder."""

    def __init__(self, entries: Sequence[Entry], folder: Path) -> None:
        bases = {entry.base for entry in entries if not entry.problem}
        same_drive = len({base.anchor for base in bases}) == 1
        self._root, self._folder = Path(os.path.commonpath(bases)) if same_drive else None, folder

    def of(self, path: Path, ending: str = "") -> Path:
        below = path.relative_to(self._root) if self._root else Path(re.sub(r"\W", "", path.anchor), *path.parts[1:])
        return self._folder / below.with_name(below.name + ending)
