"""Writing a routine's edited copies. Nobody chose their names, so `overwrite` holds only for earlier copies."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.files import digest
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import Writer

# In the output folder: the SHA-256 of each copy that was written there, one a line.
RECORD = ".ocr-eval-mcp-copies"


class CopyWriter(Writer):
    def __init__(self, guard: Guard, folder: Path, sources: Sequence[Path], overwrite: bool) -> None:
        super().__init__(guard, sources, overwrite, self._is_earlier_copy)
        # Not through the guard, which hides this file from every tool.
        self._record = folder / RECORD
        if self._record.is_symlink() or (self._record.exists() and not self._record.is_file()):
            raise OcrError("path_not_allowed", f"{self._record} is not a regular file.", "Delete it.")
        self._earlier = set(self._record.read_text("latin-1").split()) if self._record.exists() else set()

    def _is_earlier_copy(self, guard: Guard, path: Path) -> bool:
        return digest(source_of(guard, path)) in self._earlier

    def write(self, path: Path, data: bytes) -> None:
        self.check(path)
        # Noted first, so that a killed job leaves no copy that it cannot replace.
        self._record.parent.mkdir(parents=True, exist_ok=True)
        with self._record.open("a", encoding="ascii") as record:
            record.write(hashlib.sha256(data).hexdigest() + "\n")
        super().write(path, data)
