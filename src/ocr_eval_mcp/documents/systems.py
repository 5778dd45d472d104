"""Other systems' readings: which of a system's files is of which scan or transcript."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from ocr_eval_mcp.documents.naming import files_in, folded, folder_of, is_marked_truth, is_text, stem_of
from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.errors import OcrError, Problem, clipped
from ocr_eval_mcp.formats.transcript import Transcript, parse_transcript
from ocr_eval_mcp.fs.files import read_text
from ocr_eval_mcp.fs.folders import SCAN_SUFFIXES, Entry
from ocr_eval_mcp.fs.guard import Guard

LONGEST_NAME = 80
_HOW = "x.png or x.gt.txt pairs with x.txt, x.md, x.html or x.gpt.md, in the same subfolder or all in one folder."
Folder = tuple[str, ...]


@dataclass(frozen=True)
class System:
    name: str
    path: Path
    # By the path of a scan or a transcript. One that the system has no file for is absent.
    files: dict[Path, Path | Problem]


def read_reading(guard: Guard, path: Path) -> Transcript:
    return parse_transcript(read_text(source_of(guard, path))[0], str(path), reduce_markup=True)


def find_systems(
    guard: Guard,
    given: Sequence[str],
    entries: Sequence[Entry],
    taken: Collection[str],
    truths: Collection[Path] = (),
) -> list[System]:
    """A system for each file or folder given. No entry, and none of `truths`, is taken from a folder as a reading."""
    paths = list(dict.fromkeys(guard.locate(path) for path in given))
    if not paths:
        return []
    matcher = _Matcher(guard, entries, truths)
    return [System(name, path, matcher.files_of(path)) for path, name in zip(paths, _names(paths, taken), strict=True)]


def _names(paths: Sequence[Path], taken: Collection[str]) -> Iterator[str]:
    plain = [clipped(path.name if path.is_dir() else path.stem, LONGEST_NAME) or "reading" for path in paths]
    used = {name.lower() for name in taken}
    for path, name in zip(paths, plain, strict=True):
        namesakes = [other for other, its in zip(paths, plain, strict=True) if its.lower() == name.lower()]
        choices = [name] if len(namesakes) == 1 else []
        if path.name != name and [other.name for other in namesakes].count(path.name) == 1:
            choices.append(clipped(path.name, LONGEST_NAME))
        longer = clipped(f"{path.parent.name}/{name}", 2 * LONGEST_NAME)
        numbered = (f"{longer} ({number})" for number in count(2))
        chosen = next(choice for choice in chain(choices, [longer], numbered) if choice.lower() not in used)
        used.add(chosen.lower())
        yield chosen


def _stems(path: Path) -> Iterator[str]:
    """What a text may be the reading of, likeliest first: x.png.gpt.md gives x.png.gpt, x.png and x."""
    stem = folded(path.name).rpartition(".")[0]
    yield stem
    while "." in stem:
        stem, _, label = stem.rpartition(".")
        # x.2.md is of another page than x.md, whereas x.gpt-4.1.md is not.
        if not label.isdigit():
            yield stem


class _Matcher:
    def __init__(self, guard: Guard, entries: Sequence[Entry], truths: Collection[Path]) -> None:
        self._guard, self._entries = guard, entries
        self._not_readings = {*truths, *(entry.path for entry in entries)}
        self._stems = {stem for entry in entries for stem in self._names_of(entry)}
        self._neighbours: dict[Path, set[str]] = {}

    def files_of(self, path: Path) -> dict[Path, Path | Problem]:
        if path.is_dir():
            texts = [text for text in files_in(self._guard, path, self._is_wanted) if not text.problem]
        elif len(self._entries) == 1:
            return {self._entries[0].path: path}
        else:
            texts = [Entry(path, path.parent)] if self._is_wanted(self._guard, path) else []
        files = self._match(texts, self._entries, folder_of, lambda entry: [folder_of(entry)])
        # The system's folder is flat, or mirrors a folder above the one that was named.
        used = {file for found in files.values() for file in found}
        texts = [text for text in texts if text.path not in used]
        files |= self._match(texts, [entry for entry in self._entries if entry.path not in files], folder_of, _tails)
        if not files:
            files = self._match(texts, self._entries, lambda text: (), lambda entry: [()])
        if not files:
            example = f", such as {self._entries[0].path.name}" if self._entries else ""
            raise OcrError("file_not_found", f"No reading in {path} pairs with any of the files{example}.", _HOW)
        return _unambiguous(files)

    def _is_wanted(self, guard: Guard, path: Path) -> bool:
        if self._stems.isdisjoint(_stems(path)):
            return False
        return is_text(path) and not is_marked_truth(path) and path not in self._not_readings

    @staticmethod
    def _names_of(entry: Entry) -> set[str]:
        return {stem_of(entry.path), folded(entry.path.name)}

    def _match(
        self,
        texts: Sequence[Entry],
        entries: Sequence[Entry],
        place_of_text: Callable[[Entry], Folder],
        places_of_entry: Callable[[Entry], Iterable[Folder]],
    ) -> dict[Path, list[Path]]:
        """Each entry's possible files."""
        index: dict[tuple[Folder, str], list[Path]] = defaultdict(list)
        for entry in entries if texts else ():
            for place in places_of_entry(entry):
                for name in self._names_of(entry):
                    index[place, name].append(entry.path)
        files: dict[Path, list[Path]] = defaultdict(list)
        for text in texts:
            self._guard.require_time()
            place, stems = place_of_text(text), list(_stems(text.path))
            at = next((at for at, stem in enumerate(stems) if (place, stem) in index), None)
            for path in index[place, stems[at]] if at is not None else ():
                if not self._is_of_neighbour(path, stems[:at]):
                    files[path].append(text.path)
        return dict(files)

    def _is_of_neighbour(self, path: Path, longer_stems: Sequence[str]) -> bool:
        """x.back.md is not the reading of x.png if x.back.png lies beside that, even if it was not asked for."""
        if not longer_stems:
            return False
        if path.parent not in self._neighbours:
            folder = self._guard.allowed(path.parent)
            names: set[str] = set()
            for file in folder.iterdir() if folder and folder.is_dir() else ():
                if file.name.count(".") > 1 and is_marked_truth(file):
                    names.add(stem_of(file))
                elif file.suffix.lower() in SCAN_SUFFIXES:
                    names |= {stem_of(file), folded(file.name)}
            self._neighbours[path.parent] = names
        stems = set(longer_stems)
        if is_text(path):
            # A transcript is of whichever scan has its stem.
            stems -= {stem_of(path) + suffix for suffix in SCAN_SUFFIXES}
        return not self._neighbours[path.parent].isdisjoint(stems)


def _tails(entry: Entry) -> Iterator[Folder]:
    parts = tuple(map(folded, entry.path.parts[:-1]))
    return (parts[at:] for at in range(1, len(parts) + 1))


def _unambiguous(files: dict[Path, list[Path]]) -> dict[Path, Path | Problem]:
    owners: dict[Path, list[Path]] = defaultdict(list)
    for path, texts in files.items():
        for text in texts:
            owners[text].append(path)

    def only(path: Path, texts: list[Path]) -> Path | Problem:
        if len(texts) > 1:
            message = f"{path.name} has more than one reading: {', '.join(map(str, texts[:4]))}."
            return OcrError("invalid_argument", message, "Keep each system's files in a folder of its own.").problem
        if len(owners[texts[0]]) > 1:
            message = f"{texts[0]} may be the reading of any of {', '.join(map(str, owners[texts[0]][:4]))}."
            hint = "Mirror the subfolders, or name the reading after the whole file name, as in x.png.txt."
            return OcrError("invalid_argument", message, hint).problem
        return texts[0]

    return {path: only(path, texts) for path, texts in files.items()}
