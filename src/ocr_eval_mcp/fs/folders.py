"""Turning paths and globs into files, in natural order, behind the guard."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

from natsort import natsort_keygen, ns

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.fs.guard import Guard, parse_path

SCAN_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".heic", ".heif", ".avif"}
    | {".jp2", ".j2k", ".jpx", ".pbm", ".pgm", ".ppm", ".pnm", ".pdf"}
)
_SCAN_START = re.compile(
    rb"%PDF-|\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a|BM....\0{4}|RIFF....WEBP|....ftyp(hei|mif1|avif)|\0{3}\x0cjP",
    re.DOTALL,
)
_WILD = re.compile(r"[*?\[]")
_name_order = natsort_keygen(alg=ns.IGNORECASE)


def natural_order(path: Path) -> tuple[Any, ...]:
    return (*_folder_order(path.parts[:-1]), (_name_order(path.stem), path.name))


@lru_cache(maxsize=256)
def _folder_order(parts: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple((_name_order(part), part) for part in parts)


@dataclass(frozen=True, slots=True)
class Entry:
    path: Path
    # The folder that the caller named; the path below it is what exports mirror.
    base: Path
    problem: Problem | None = None


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    skipped: int = 0
    has_folder: bool = False


Wanted = Callable[[Guard, Path], bool]


def is_scan(guard: Guard, path: Path) -> bool:
    """By its name or, failing that, by its first bytes."""
    if path.suffix.lower() in SCAN_SUFFIXES:
        return True
    try:
        with guard.check_file(path)[0].open("rb") as file:
            return _SCAN_START.match(file.read(16)) is not None
    except OcrError, OSError:
        return False


def list_files(
    guard: Guard, paths: Sequence[str], glob: str = "", wanted: Wanted = is_scan, leave_out: Path | None = None
) -> Listing:
    """A bad path fails alone, unless no path is good."""
    if not paths and not glob:
        raise OcrError("invalid_argument", "Nothing to read.", "Give paths (files or folders) or a glob.")
    _require_few(len(paths))
    walk = _Walk(guard, wanted, leave_out)
    for given in dict.fromkeys(paths):
        guard.require_time()
        walk.add(given)
    if glob:
        walk.add_glob(glob)
    entries = sorted(walk.found.values(), key=lambda entry: natural_order(entry.path))
    if entries and all(entry.problem for entry in entries) and not walk.has_folder:
        assert entries[0].problem
        raise OcrError.of(entries[0].problem)
    if not entries:
        message = f"No file to read was found in {glob or ', '.join(paths)} ({walk.skipped} others were skipped)."
        raise OcrError("file_not_found", message, "Check the path. In a glob, ** reaches into subfolders.")
    return Listing(entries, walk.skipped, walk.has_folder)


def _require_few(count: int) -> None:
    limits.require_within(count, limits.FILES, "The job", "files or more", "Split it by subfolder.")


class _Walk:
    def __init__(self, guard: Guard, wanted: Wanted, leave_out: Path | None) -> None:
        self.guard, self.wanted, self.leave_out = guard, wanted, leave_out
        self.found: dict[Path, Entry] = {}
        self.skipped = 0
        self.has_folder = False

    def add(self, given: str) -> None:
        try:
            path = self.guard.locate(given)
            if not path.is_dir():
                self.guard.check_file(path)
                self.found[path] = Entry(path, path.parent)
                return
        except (OcrError, OSError) as error:
            path = Path(given[:500].replace("\0", "")).absolute()
            self.found[path] = Entry(path, path.parent, problem_of(error))
            return
        self._add_folder(path, ("**",))

    def add_glob(self, glob: str) -> None:
        parts = parse_path(glob).parts
        fixed = next((at for at, part in enumerate(parts) if _WILD.search(part)), None)
        if fixed is None:
            self.add(glob)
            return
        # Brackets are common in folder names, so a folder that exists is taken as it is written.
        while fixed < len(parts) - 1 and self._is_folder(Path(*parts[: fixed + 1])):
            fixed += 1
        if ".." in parts[fixed:]:
            raise OcrError("path_not_allowed", "A glob may not use .. after a wildcard.", "Name the folder itself.")
        pattern = tuple(part.lower() for part in parts[fixed:])
        bases = [Path(*parts[:fixed])] if fixed else [Path.cwd(), *(self.guard.roots or ())]
        for base in bases:
            if fixed or self.guard.allowed(base) or base is bases[-1]:
                before = len(self.found)
                self._add_folder(self.guard.locate(str(base)), pattern)
                if len(self.found) > before:
                    return

    def _is_folder(self, path: Path) -> bool:
        try:
            return self.guard.locate(str(path)).is_dir()
        except OcrError, OSError:
            return False

    def _add_folder(self, base: Path, pattern: tuple[str, ...]) -> None:
        self.has_folder = True
        for path in self._files(base, pattern):
            if path.name.startswith(".") or not self.wanted(self.guard, path):
                self.skipped += 1
            else:
                self.found.setdefault(path, Entry(path, base))
            _require_few(len(self.found) + self.skipped // 10)

    def _files(self, base: Path, pattern: tuple[str, ...]) -> Iterator[Path]:
        pending, seen = [(base, _with_skips(pattern, {0}))], {base}
        while pending:
            folder, positions = pending.pop()
            try:
                with os.scandir(self.guard.check(folder)) as listing:
                    items = list(listing)
            except OSError as error:
                self.found[folder] = Entry(folder, base, problem_of(error))
                continue
            for item in items:
                self.guard.require_time()
                after = _step(pattern, positions, item.name.lower())
                path = folder / item.name
                if not item.is_dir(follow_symlinks=False) and not (item.is_symlink() and self._is_folder(path)):
                    if len(pattern) in after:
                        yield path
                elif after - {len(pattern)} and not item.name.startswith("."):
                    real = self.guard.allowed(path)
                    # A link to a folder that the walk reaches anyway would have its files read twice.
                    is_alias = item.is_symlink() and real and (real.is_relative_to(base) or base.is_relative_to(real))
                    if real and real not in seen and real != self.leave_out and not is_alias:
                        seen.add(real)
                        pending.append((path, after))


def _step(pattern: tuple[str, ...], positions: set[int], name: str) -> set[int]:
    """The positions in the pattern that are reached after one more name."""
    live = [at for at in positions if at < len(pattern)]
    stay = {at for at in live if pattern[at] == "**"}
    return _with_skips(pattern, stay | {at + 1 for at in live if at not in stay and fnmatchcase(name, pattern[at])})


def _with_skips(pattern: tuple[str, ...], positions: set[int]) -> set[int]:
    for at, part in enumerate(pattern):
        if part == "**" and at in positions:
            positions.add(at + 1)
    return positions
