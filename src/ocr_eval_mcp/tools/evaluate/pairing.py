"""Pairing scans, or another system's texts, with their transcripts by name."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocr_eval_mcp.documents.naming import files_in, folder_of, is_marked_truth, is_text, stem_of
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.formats.reduction import language_of_name
from ocr_eval_mcp.fs.folders import Entry, natural_order
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import is_original

_HOW = "A scan x.png pairs with x.gt.txt, x.txt, x.xml or x.alto.xml, in its own folder or at its place in the other."


@dataclass
class Pairs:
    truths: dict[Path, Path] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    unpaired: list[Path] = field(default_factory=list)
    ambiguous: list[Path] = field(default_factory=list)
    # The transcripts among the unpaired files.
    unscored: list[Path] = field(default_factory=list)


def _key(entry: Entry) -> str:
    return "/".join((*folder_of(entry), stem_of(entry.path)))


def _is_last_resort(entry: Entry) -> bool:
    """Markdown is more often a model's reading, or a README, than a transcript."""
    return language_of_name(entry.path.name) == "markdown" and not is_marked_truth(entry.path)


def without_notes(some: Sequence[Entry], truths: Sequence[Entry]) -> list[Entry]:
    """Some of the truths, without those in Markdown if any truth is of another kind."""
    if all(map(_is_last_resort, truths)):
        return list(some)
    return [entry for entry in some if not _is_last_resort(entry)]


def _truths_in(guard: Guard, folder: Path, systems: Sequence[Path]) -> list[Entry]:
    """Other systems' texts may lie in the same folder, or in one inside it."""
    inner = [path for path in systems if path.is_relative_to(folder)]

    def is_truth(guard: Guard, path: Path) -> bool:
        if not is_text(path) or ".ocr." in path.name.lower():
            return False
        return is_marked_truth(path) or not any(map(path.is_relative_to, inner))

    return files_in(guard, folder, is_truth)


def list_truths(guard: Guard, folder: Path, systems: Sequence[Path]) -> Pairs:
    """Each transcript as its own partner, for when there are no scans."""
    namesakes: dict[str, list[Entry]] = defaultdict(list)
    for entry in _truths_in(guard, folder, systems):
        namesakes[_key(entry)].append(entry)
    pairs = Pairs()
    for group in namesakes.values():
        truths = without_notes(group, group)
        if len(truths) == 1:
            pairs.truths[truths[0].path] = truths[0].path
            pairs.entries += truths
        else:
            pairs.ambiguous += [entry.path for entry in truths]
    pairs.unpaired = pairs.unscored = pairs.ambiguous
    if not pairs.truths:
        hint = "Give each page one transcript. In a folder that also holds readings, name it like x.gt.txt."
        raise OcrError("file_not_found", f"No transcript was found in {folder}.{_clash(pairs)}", hint)
    return pairs


def _clash(pairs: Pairs) -> str:
    return f" These are ambiguous: {', '.join(path.name for path in pairs.ambiguous[:6])}." if pairs.ambiguous else ""


def pair_files(guard: Guard, reading_path: Path, truth_path: Path, systems: Sequence[Path]) -> Pairs:
    truths = _truths_in(guard, truth_path, systems)
    readings = files_in(guard, reading_path, is_original) or files_in(
        guard, reading_path, lambda _, path: is_text(path)
    )
    if shared := {entry.path for entry in readings} & {entry.path for entry in truths}:
        # Texts on both sides: those in the inner folder, or those marked .gt., are the truth.
        inner = truth_path if truth_path != reading_path and truth_path.is_relative_to(reading_path) else None
        marked = {path for path in shared if inner or (truth_path == reading_path and is_marked_truth(path))}
        truths = [entry for entry in truths if entry.path in marked or entry.path not in shared]
        readings = [entry for entry in readings if entry.path not in marked]
    pairs = Pairs()
    readings, left = _match(pairs, readings, truths, _key)
    if not pairs.truths and not pairs.ambiguous:
        # The folders do not mirror each other, as with images/x.png beside gt/x.txt.
        readings, left = _match(pairs, readings, left, lambda entry: stem_of(entry.path))
    pairs.entries.sort(key=lambda entry: natural_order(entry.path))
    # A single reading is not meant to answer a whole folder of transcripts.
    unread = [entry.path for entry in without_notes(left, truths)] if reading_path.is_dir() else []
    pairs.unpaired = [*pairs.ambiguous, *(entry.path for entry in readings), *unread]
    pairs.unscored += unread
    if not pairs.truths:
        message = f"No file in {reading_path} pairs with one transcript in {truth_path}.{_clash(pairs)}"
        raise OcrError("file_not_found", message, _HOW)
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
    for ours, candidates in sides.values():
        theirs = without_notes(candidates, candidates)
        if len(ours) == len(theirs) == 1:
            pairs.truths[ours[0].path] = theirs[0].path
            pairs.entries.append(ours[0])
        elif ours and theirs:
            pairs.ambiguous += [entry.path for entry in (*ours, *theirs)]
            pairs.unscored += [entry.path for entry in theirs]
        else:
            left[0].extend(ours)
            left[1].extend(theirs)
    return left
