"""What made each output of an export: one hidden SQLite file in the output folder."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.files import digest
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import Writer

NAME = ".ocr-eval-mcp-export"
FORMAT = 1
LOCK_SECONDS = 10
_TABLE = """CREATE TABLE IF NOT EXISTS outputs (
    name BLOB, digest TEXT, source BLOB, relative_source BLOB, source_digest TEXT, settings TEXT,
    has_gaps INTEGER, is_pending INTEGER, PRIMARY KEY (name, is_pending, digest)
) WITHOUT ROWID"""


@dataclass(frozen=True)
class Recipe:
    """All that decides an output."""

    source: Path
    source_digest: str
    # A digest of everything but the source. It is opaque here, so more can go into it without a new format.
    settings: str


class _Row(NamedTuple):
    # Below the output folder, with forward slashes.
    name: bytes
    digest: str
    # Both ways, so that the output folder can be moved with its sources or without them.
    source: bytes
    relative_source: bytes
    source_digest: str
    settings: str
    # Some page could not be read.
    has_gaps: bool
    # Noted before the file is written. If the job is killed, the file's digest tells whether it was.
    is_pending: bool

    def follows(self, recipe: Recipe) -> bool:
        return (self.source_digest, self.settings) == (recipe.source_digest, recipe.settings)


class ExportRecord:
    """Decides which outputs are due, and writes them. Close it after use."""

    def __init__(self, guard: Guard, folder: Path, sources: list[Path], overwrite: bool) -> None:
        self._guard, self._folder, self._overwrite = guard, folder, overwrite
        # Nobody chose these files' names, and whether to replace one is decided here.
        self._writer = Writer(guard, sources, overwrite=True, replaceable=lambda guard, path: True)
        # Not through the guard, which hides this file from every tool.
        self._path = folder / NAME
        self._connection: sqlite3.Connection | None = None
        if os.path.lexists(self._path):
            with self._database():
                pass

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def is_due(self, output: Path, recipe: Recipe) -> bool:
        """False if the output is up to date. Raises output_exists if writing it would lose something."""
        if self._overwrite or not os.path.lexists(self._guard.check(output)):
            return True
        self._guard.check_file(output)
        rows = self._rows("name = ?", self._name(output))
        if len(rows) == 1 and rows[0].follows(recipe) and not (rows[0].has_gaps or rows[0].is_pending):
            return False
        present = digest(source_of(self._guard, output))
        makers = [row for row in rows if row.digest == present]
        if any(row.follows(recipe) for row in makers):
            return all(row.has_gaps for row in makers)
        if any(self._is_same_source(row, recipe) for row in makers):
            return True
        written = makers or [row for row in rows if not row.is_pending]
        if not written:
            raise _exists(output, "exists, and there is no record of what made it")
        if written[0].follows(recipe):
            return False
        if self._is_same_source(written[0], recipe):
            raise _exists(output, "was edited, and its source or settings have changed since")
        raise _exists(output, f"was made from another source, {os.fsdecode(written[0].source)}")

    def write(self, output: Path, recipe: Recipe, data: bytes, has_gaps: bool = False) -> bool:
        """False if another export has meanwhile brought it up to date."""
        self._writer.check(output)
        made = hashlib.sha256(data).hexdigest()
        row = _Row(
            self._name(output), made, *self._paths(recipe), recipe.source_digest, recipe.settings, has_gaps, True
        )
        insert = "INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        with self._database() as database:
            database.execute(insert, row)
        with self._database() as database, database:
            # The lock keeps the look at the file and its replacement together.
            database.execute("BEGIN IMMEDIATE")
            database.execute("DELETE FROM outputs WHERE name = ? AND is_pending AND digest = ?", (row.name, made))
            if not self.is_due(output, recipe):
                return False
            self._writer.write(output, data)
            database.execute("DELETE FROM outputs WHERE name = ?", (row.name,))
            database.execute(insert, row._replace(is_pending=False))
        return True

    def outdated(self, stem: Path, source_digest: str) -> list[Path]:
        """The outputs whose names start with `stem`, and that were made from other contents."""
        paths = (self._path_of(row) for row in self._rows_from(stem) if row.source_digest != source_digest)
        return list(filter(self.is_there, paths))

    def made(self, stem: Path, recipe: Recipe, ending: str) -> list[Path]:
        """The outputs with such names that were made by this recipe, whether or not they are still there."""
        paths = (self._path_of(row) for row in self._rows_from(stem) if row.follows(recipe))
        return [path for path in paths if path.name.endswith(ending)]

    def is_there(self, output: Path) -> bool:
        return bool(self._guard.allowed(output)) and output.exists()

    def _rows_from(self, stem: Path) -> list[_Row]:
        start = self._name(stem)
        return self._rows("name > ? AND name < ? AND NOT is_pending", start, start + b"\xff")

    def _path_of(self, row: _Row) -> Path:
        return self._folder / os.fsdecode(row.name)

    def _name(self, output: Path) -> bytes:
        return os.fsencode(output.relative_to(self._folder).as_posix())

    def _paths(self, recipe: Recipe) -> tuple[bytes, bytes]:
        relative = recipe.source
        # On Windows, no relative path leads to another drive.
        with suppress(ValueError):
            relative = Path(os.path.relpath(recipe.source, self._folder))
        return os.fsencode(recipe.source), os.fsencode(relative.as_posix())

    def _is_same_source(self, row: _Row, recipe: Recipe) -> bool:
        source, relative = self._paths(recipe)
        return row.source_digest == recipe.source_digest or row.source == source or row.relative_source == relative

    def _rows(self, condition: str, *values: bytes) -> list[_Row]:
        if not self._connection and not os.path.lexists(self._path):
            return []
        with self._database() as database:
            return list(map(_Row._make, database.execute(f"SELECT * FROM outputs WHERE {condition}", values)))

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            self._connection = self._connection or self._connect()
            yield self._connection
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def _connect(self) -> sqlite3.Connection:
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._path.is_symlink() or (self._path.exists() and not self._path.is_file()):
            raise OcrError("path_not_allowed", f"{self._path} is not a regular file.", "Delete it.")
        database = sqlite3.connect(self._path, timeout=LOCK_SECONDS, isolation_level=None)
        try:
            # As safe against a killed job, and as unsafe against a power cut, as the outputs themselves.
            database.execute("PRAGMA synchronous = OFF")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                message = f"{self._path} has format {version}, from a newer version of ocr-eval-mcp."
                raise OcrError("invalid_argument", message, "Upgrade, or choose another output_dir.")
            if not version:
                database.executescript(f"BEGIN IMMEDIATE; {_TABLE}; PRAGMA user_version = {FORMAT}; COMMIT")
        except BaseException:
            database.close()
            raise
        return database

    def _failure(self, error: sqlite3.Error) -> OcrError:
        message = f"The export's record, {self._path}, cannot be used: {error}."
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return OcrError("timeout", message, "Another export is holding it. Call again.", retryable=True)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return OcrError("too_large", message, "Free some disk space, then call again.", retryable=True)
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            return OcrError("path_not_allowed", message, "Give this user access to it, or choose another output_dir.")
        hint = "Delete it, move away the outputs that you edited, and export once with overwrite."
        return OcrError("invalid_argument", message, hint)


def _exists(output: Path, reason: str) -> OcrError:
    return OcrError(
        "output_exists", f"{output} {reason}.", "Move it away, choose another output_dir, or set overwrite."
    )
