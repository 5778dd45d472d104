"""The names by which scans, transcripts and other systems' texts belong together."""

import re
import unicodedata
from pathlib import Path

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.formats.reduction import LANGUAGES
from ocr_eval_mcp.fs.folders import SCAN_SUFFIXES, Entry, Wanted, list_files
from ocr_eval_mcp.fs.guard import Guard

TEXT_SUFFIXES = (".txt", ".xml", ".alto", ".hocr", *(f".{ending}" for ending in LANGUAGES))
_SCANS = "|".join(re.escape(suffix) for suffix in SCAN_SUFFIXES)
_TEXT_ENDING = re.compile(rf"({_SCANS})?(\.(gt|ocr|alto|page|hocr))*\.\w+$")


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def is_text(path: Path) -> bool:
    return path.name.lower().endswith(TEXT_SUFFIXES)


def is_marked_truth(path: Path) -> bool:
    return ".gt." in path.name.lower()


def stem_of(path: Path) -> str:
    """What x.png, X.gt.txt and x.png.ocr.md share."""
    name = folded(path.name)
    return _TEXT_ENDING.sub("", name) if is_text(path) else name.removesuffix(path.suffix.lower())


def folder_of(entry: Entry) -> tuple[str, ...]:
    """Below the folder that the caller named."""
    return tuple(map(folded, entry.path.parts[len(entry.base.parts) : -1]))


def files_in(guard: Guard, path: Path, wanted: Wanted) -> list[Entry]:
    try:
        return list_files(guard, [str(path)], wanted=wanted).entries
    except OcrError as error:
        if error.problem.code == "file_not_found":
            return []
        raise
