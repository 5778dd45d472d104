"""Pairing scans, or another system's texts, with their transcripts by name."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.folders import SCAN_SUFFIXES, Entry, list_files, natural_order
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import is_original

TEXT_SUFFIXES = (".txt", ".xml", ".alto", ".hocr", ".html")
_SCANS = "|".join(re.escape(suffix) for suffix in SCAN_SUFFIXES)
_TEXT_ENDING = re.compile(rf"({_SCANS})?(\.(gt|ocr|alto|page|hocr))*\.\w+$")
_HOW = "A scan x.png pairs with x.gt.txt, x.txt, x.xml or x.alto.xml, in its own folder or at its place in the other."


@dataclass
class Pairs:
    truths: dict[Path, Path] = field(default_factory=dict)
    readings: list[Entry] = field(default_factory=list)
    unpaired: list[Path] = field(default_factory=list)
    ambiguous: list[Path] = field(default_factory=list)
    # The transcripts among the unpaired files.
    unscored: list[Path] = field(default_factory=list)


def _is_text(guard: Guard, path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES


def _is_truth(guard: Guard, path: Path) -> bool:
    return _is_text(guard, path) and ".ocr." not in path.name.lower()


def _key(entry: Entry) -> str:
    name = unicodedata.normalize("NFC", entry.path.relative_to(entry.base).as_posix()).lower()
    return _TEXT_ENDING.sub("", name) if name.endswith(TEXT_SUFFIXES) else name.removesuffix(entry.path.suffix.lower())


def _entries(guard: Guard, path: Path, wanted: Callable[[Guard, Path], bool]) -> list[Entry]:
    try:
        return list_files(guard, [str(path)], wanted=wanted).entries
    except OcrError as error:
        if error.problem.code == "file_not_found":
            return []
        raise


def pair_files(guard: Guard, reading_path: Path, truth_path: Path) -> Pairs:
    truths = _entries(guard, truth_path, _is_truth)
    readings = _entries(guard, reading_path, is_original) or _entries(guard, reading_path, _is_text)
    if shared := {entry.path for entry in readings} & {entry.path for entry in truths}:
        # Texts on both sides: those in the inner folder, or those marked .gt., are the truth.
        inner = truth_path if truth_path != reading_path and truth_path.is_relative_to(reading_path) else None
        marked = {path for path in shared if inner or (truth_path == reading_path and ".gt." in path.name.lower())}
        truths = [entry for entry in truths if entry.path in marked or entry.path not in shared]
        readings = [entry for entry in readings if entry.path not in marked]
    pairs = Pairs()
    readings, truths = _match(pairs, readings, truths, _key)
    if not pairs.truths and not pairs.ambiguous:
        # The folders do not mirror each other, as with images/x.png beside gt/x.txt.
        readings, truths = _match(pairs, readings, truths, lambda entry: _key(entry).rpartition("/")[2])
    pairs.readings.sort(key=lambda entry: natural_order(entry.path))
    # A single reading is not meant to answer a whole folder of transcripts.
    unread = [entry.path for entry in truths] if reading_path.is_dir() else []
    pairs.unpaired = [*pairs.ambiguous, *(entry.path for entry in readings), *unread]
    pairs.unscored += unread
    if not pairs.truths:
        clash = (
            f" These are ambiguous: {', '.join(path.name for path in pairs.ambiguous[:6])}." if pairs.ambiguous else ""
        )
        raise OcrError(
            "file_not_found", f"No file in {reading_path} pairs with one transcript in {truth_path}.{clash}", _HOW
        )
    return pairs


def _match(
    pairs: Pairs, readings: Sequence[Entry], truths: Sequence[Entry], key: Callable[[Entry], str]
) -> tuple[list[Entry], list[Entry]]:
    """Returns the entries that found no partner."""
    sides: dict[str, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for side, entries in enumerate((readings, truths)):
        for entry in entries:
            sides[key(entry)][side].append(entry)
    left: tuple[list[Entry], list[Entry]] = ([], [])
    for ours, theirs in sides.values():
        if len(ours) == len(theirs) == 1:
            pairs.truths[ours[0].path] = theirs[0].path
            pairs.readings.append(ours[0])
        elif ours and theirs:
            pairs.ambiguous += [entry.path for entry in (*ours, *theirs)]
            pairs.unscored += [entry.path for entry in theirs]
        else:
            left[0].extend(ours)
            left[1].extend(theirs)
    return left
