"""Reading and writing whole files that have passed the guard."""

import hashlib
import io
import os
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, cast

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
Signature = tuple[int, int, int, int]


def signature(status: os.stat_result) -> Signature:
    # Windows gives st_ctime two meanings, by how it is asked.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns if os.name == "posix" else 0


@dataclass(frozen=True)
class Source:
    """A file as it was when the guard let it through. On a cluster, `data` carries its bytes."""

    path: Path
    real: Path
    signature: Signature
    data: bytes | None = field(default=None, compare=False, repr=False)

    @property
    def size(self) -> int:
        return self.signature[1]

    def open(self) -> BinaryIO:
        if self.data is not None:
            return io.BytesIO(self.data)
        # A pipe or link put in the file's place must neither block nor be followed.
        extra = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
        file = open(self.real, "rb", opener=lambda path, flags: os.open(path, flags | extra))  # noqa: SIM115
        if signature(os.fstat(file.fileno())) != self.signature:
            file.close()
            raise self._changed()
        return file

    def read(self) -> bytes:
        with self.open() as file:
            data = file.read()
        self.require_unchanged()
        return data

    def require_unchanged(self) -> None:
        if self.data is None and signature(self.real.stat()) != self.signature:
            raise self._changed()

    def _changed(self) -> OcrError:
        return OcrError("invalid_argument", f"{self.path} changed while it was read.", "Call again.", retryable=True)


@lru_cache(maxsize=4096)
def digest(source: Source) -> str:
    with source.open() as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def decode_text(data: bytes, name: str) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    import charset_normalizer

    # No text is too messy to be OCR output; and any bytes pass for Windows-1252, so it comes last.
    matches = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=9.0, preemptive_behaviour=False)
    best = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if best is None or "\0" in str(best):
        hint = "Save it as plain text in UTF-8."
        raise OcrError("invalid_text", f"{name} is not text in UTF-8, UTF-16 or Windows-1252.", hint)
    return str(best), best.encoding.replace("_", "-")


def read_text(source: Source) -> tuple[str, str]:
    limits.require_within(source.size, limits.TEXT_BYTES, str(source.path), "bytes", "Split the text.")
    return decode_text(source.read(), str(source.path))


def write_atomically(path: Path, data: bytes, overwrite: bool) -> None:
    """The file appears whole or not at all."""
    if not overwrite:
        require_absent(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            file.write(data)
        if not overwrite:
            require_absent(path)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise OcrError("output_exists", f"{path} already exists.", "Choose another path, or set overwrite.")


def toml_files(folder: Path) -> dict[str, Path]:
    """By name, which ignores case."""
    return {path.stem.lower(): path for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]")) if path.is_file()}
