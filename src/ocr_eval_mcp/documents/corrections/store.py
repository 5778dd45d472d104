"""The stored corrections: one JSON file for each document, named after the digest of its contents."""

import codecs
import hashlib
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ocr_eval_mcp.errors import OcrError, describe_faults
from ocr_eval_mcp.fs.files import Signature, signature

FORMAT: Final = 1
LOCK_SECONDS = 10
LONGEST_TEXT = 5000
# An id starts with this much of its document's digest, by which it is looked up.
ID_PREFIX = 6

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Share = Annotated[float, Field(ge=-10, le=10)]
# In shares of the width and height of the page as shown, which no engine or resolution changes.
Place = tuple[Share, Share, Share, Share]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Correction(Stored):
    """What is printed at a place. If that is what was read, it confirms the reading."""

    digest: Digest
    # Where the document was when it was reviewed. It is only for listing.
    path: str
    page: int = Field(ge=1)
    # One for each word that was read.
    places: tuple[Place, ...] = Field(min_length=1)
    read: Text
    text: Text
    # The words around it, by which it is placed in a reading without boxes.
    before: Text = ""
    after: Text = ""

    @property
    def id(self) -> str:
        spot = ascii((self.digest, self.page, self.places, self.read))
        return self.digest[:ID_PREFIX] + hashlib.sha256(spot.encode()).hexdigest()[:10]

    @property
    def is_change(self) -> bool:
        return self.text != self.read


class _File(Stored):
    format: Literal[1]
    # Oldest first. Where two overlap, the later one holds.
    corrections: tuple[Correction, ...]


@lru_cache(maxsize=64)
def _parsed(path: Path, _: Signature) -> tuple[Correction, ...]:
    """A file that cannot be used is an error, as a reading without its corrections would be silently wrong."""
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        return _File.model_validate_json(data).corrections
    except ValidationError as error:
        stated = next((fault["input"] for fault in error.errors() if fault["loc"] == ("format",)), None)
        if isinstance(stated, int) and stated > FORMAT:
            message = f"The corrections in {path} have format {stated}, from a newer version."
            raise OcrError("invalid_argument", message, "Upgrade ocr-eval-mcp.") from None
        message = f"The corrections in {path} are damaged: {describe_faults(error)}"
        hint = "Mend it, restore it from a backup, or move it away to go on without this document's corrections."
        raise OcrError("invalid_argument", message, hint) from None


class CorrectionStore:
    """Files are replaced whole, so only writers need the lock. Reading creates nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def of(self, digest: str) -> tuple[Correction, ...]:
        path = self._path(digest)
        try:
            return _parsed(path, signature(path.stat())) if os.path.lexists(path) else ()
        except FileNotFoundError:
            return ()

    def on_page(self, digest: str, number: int) -> list[Correction]:
        return [each for each in self.of(digest) if each.page == number]

    def revision(self, digest: str, numbers: Collection[int]) -> str:
        """It changes with the corrections of these pages, and is empty if they have none."""
        made = [(each.id, each.text) for each in self.of(digest) if each.page in numbers]
        return hashlib.sha256(ascii(made).encode()).hexdigest() if made else ""

    def digests(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("[0-9a-f]" * 64 + ".json"))

    def find(self, ids: Iterable[str]) -> dict[str, Correction]:
        wanted = set(ids)
        prefixes = {each[:ID_PREFIX] for each in wanted}
        documents = (self.of(digest) for digest in self.digests() if digest[:ID_PREFIX] in prefixes)
        return {each.id: each for corrections in documents for each in corrections if each.id in wanted}

    def add(self, digest: str, corrections: Sequence[Correction]) -> None:
        new = {each.id: each for each in corrections}
        self._change(digest, lambda old: [*(each for each in old if each.id not in new), *new.values()])

    def remove(self, digest: str, ids: Collection[str]) -> None:
        self._change(digest, lambda old: [each for each in old if each.id not in ids])

    def _path(self, digest: str) -> Path:
        return self.folder / f"{digest}.json"

    def _change(self, digest: str, change: Callable[[Sequence[Correction]], list[Correction]]) -> None:
        from filelock import FileLock, Timeout

        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        try:
            with FileLock(self.folder / ".lock", timeout=LOCK_SECONDS, mode=0o600):
                if corrections := change(self.of(digest)):
                    self._write(digest, _File(format=FORMAT, corrections=tuple(corrections)))
                else:
                    self._path(digest).unlink(missing_ok=True)
        except Timeout:
            message = f"Another program is holding the corrections in {self.folder}."
            raise OcrError("timeout", message, "Call again.", retryable=True) from None

    def _write(self, digest: str, file: _File) -> None:
        """Unlike an output, this cannot be made again, so it is on the disk before it replaces the old one."""
        descriptor, name = tempfile.mkstemp(dir=self.folder, prefix=".", suffix=".part")
        try:
            with os.fdopen(descriptor, "wb") as draft:
                draft.write(file.model_dump_json().encode())
                draft.flush()
                os.fsync(descriptor)
            Path(name).replace(self._path(digest))
        finally:
            Path(name).unlink(missing_ok=True)
