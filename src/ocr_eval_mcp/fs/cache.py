"""A cache on disk, with one file an entry. Whatever goes wrong here is a miss, never a failure."""

import contextlib
import logging
import os
import re
import secrets
import sys
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

log = logging.getLogger(__name__)

# Other servers write here too, so the folder is measured again after this share of the limit has been added.
RECOUNT_SHARE = 0.05
TURN_SECONDS = 5
_ENTRY = re.compile(r"[0-9a-z]+-[0-9a-f]{16,}(\.[0-9a-f]+)?")


class Cache:
    """A key is `group-hash`. The group of a page is its file's digest, by which all its pages can be forgotten."""

    def __init__(self, folder: Path, megabytes: float, compression: int = 1) -> None:
        self.folder, self._compression = folder, compression
        self.limit = int(megabytes * 1e6)
        self._room = 0.0
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        if not self.limit:
            return None
        try:
            self._require_private()
            stored_key, _, data = zlib.decompress((self.folder / key).read_bytes()).partition(b"\n")
        except OSError, zlib.error:
            return None
        with contextlib.suppress(OSError):
            os.utime(self.folder / key)
        return data if stored_key == key.encode() else None

    def put(self, key: str, data: bytes) -> None:
        if not self.limit:
            return
        packed = zlib.compress(key.encode() + b"\n" + data, self._compression)
        draft = self.folder / f"{key}.{secrets.token_hex(4)}"
        try:
            if len(packed) < self.limit / 2:
                self._make_folder()
                self._make_room(len(packed))
                with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    file.write(packed)
                draft.replace(self.folder / key)
        except OSError as error:
            log.info("The cache cannot be written: %s", error.strerror)
            with contextlib.suppress(OSError):
                draft.unlink()

    @contextlib.contextmanager
    def turn_at(self, group: str) -> Iterator[None]:
        """Waits a while for any other process that is making this group's entries."""
        from filelock import FileLock

        with contextlib.ExitStack() as turn:
            with contextlib.suppress(OSError, NotImplementedError):
                self._make_folder()
                turn.enter_context(FileLock(self.folder / f".{group}.lock", TURN_SECONDS, 0o600))
            yield

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)
        self._require_private()

    def _require_private(self) -> None:
        if sys.platform != "win32" and self.folder.stat().st_uid != os.getuid():
            raise PermissionError(13, "another user owns it")

    def _make_room(self, size: int) -> None:
        with self._lock:
            if size > self._room:
                entries = self._entries()
                used = sum(status.st_size for status in entries.values())
                spare = RECOUNT_SHARE * self.limit
                for path in sorted(entries, key=lambda path: entries[path].st_mtime_ns):
                    if used + size + 2 * spare <= self.limit:
                        break
                    path.unlink(missing_ok=True)
                    used -= entries[path].st_size
                self._room = spare + size
            self._room -= size

    def _entries(self) -> dict[Path, os.stat_result]:
        entries = {}
        with contextlib.suppress(OSError), os.scandir(self.folder) as listing:
            for item in listing:
                with contextlib.suppress(OSError):
                    if _ENTRY.fullmatch(item.name):
                        entries[Path(item.path)] = item.stat()
        return entries

    def usage(self) -> tuple[int, int]:
        """The number of entries, and their bytes."""
        entries = self._entries()
        return len(entries), sum(status.st_size for status in entries.values())

    def forget(self, group: str = "") -> int:
        """Removes a group, or everything. This alone may fail, since its caller relies on it."""
        paths = [path for path in self._entries() if path.name.startswith(group)]
        for path in paths:
            path.unlink(missing_ok=True)
        return len(paths)
