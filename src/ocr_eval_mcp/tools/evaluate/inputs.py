"""What a call scores: its files, the transcript of each, and the systems whose texts are ranked."""

from dataclasses import dataclass
from pathlib import Path

from ocr_eval_mcp.documents.naming import files_in
from ocr_eval_mcp.documents.systems import System, find_systems
from ocr_eval_mcp.engines.registry import Registry
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.folders import Entry, is_scan
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import is_original
from ocr_eval_mcp.tools.evaluate.pairing import Pairs, list_truths, pair_files, without_notes
from ocr_eval_mcp.tools.evaluate.request import EvaluateAccuracy

# The name under which `ocr_text`, or the texts of `ocr_path` alone, are tallied.
GIVEN = "given"
# Stands for a text that is an argument itself.
INLINE = Path()


@dataclass(frozen=True)
class Inputs:
    ocr_path: Path | None
    truth_path: Path | None
    # Its entries are the scans; or else the texts of `ocr_path`; or else, with `readings`, the transcripts.
    pairs: Pairs
    systems: list[System]
    has_scans: bool
    # One file, whose failure is the call's.
    alone: bool


def find_inputs(guard: Guard, request: EvaluateAccuracy, registry: Registry) -> Inputs:
    request.require_both_sides()
    ocr, truth = (guard.locate(path) if path else None for path in (request.ocr_path, request.ground_truth_path))
    readings = [guard.locate(path) for path in request.readings]
    if readings and not (ocr and _has_scans(guard, ocr)):
        if ocr and ocr != truth:
            readings.insert(0, ocr)
        pairs, systems = _texts_only(guard, request, truth, readings)
        alone = not (truth and truth.is_dir() and (len(pairs.entries) > 1 or any(map(Path.is_dir, readings))))
        return Inputs(ocr, truth, pairs, systems, has_scans=False, alone=alone)
    pairs = _pairs(guard, ocr, truth, readings)
    has_scans = bool(ocr) and is_scan(guard, pairs.entries[0].path)
    if has_scans:
        taken = [*registry.names(), "auto", "consensus"] if readings else []
        systems = find_systems(guard, list(map(str, readings)), pairs.entries, taken, pairs.truths.values())
    else:
        systems = [System(GIVEN, ocr or INLINE, {entry.path: entry.path for entry in pairs.entries})]
    return Inputs(ocr, truth, pairs, systems, has_scans, alone=not (ocr and ocr.is_dir()))


def _has_scans(guard: Guard, path: Path) -> bool:
    return bool(files_in(guard, path, is_original)) if path.is_dir() else is_scan(guard, path)


def _single(path: Path | None, truth: Path | None) -> Pairs:
    path = path or INLINE
    return Pairs({path: truth or INLINE}, [Entry(path, path.parent)])


def _folder_against_text() -> OcrError:
    hint = "Give a folder for both the readings and ground_truth_path; it may be the same one."
    return OcrError("invalid_argument", "A folder cannot be scored against a single text.", hint)


def _pairs(guard: Guard, ocr: Path | None, truth: Path | None, readings: list[Path]) -> Pairs:
    if ocr and truth and truth.is_dir():
        return pair_files(guard, ocr, truth, readings)
    if (ocr and ocr.is_dir()) or (truth and truth.is_dir()):
        raise _folder_against_text()
    return _single(ocr, truth)


def _texts_only(
    guard: Guard, request: EvaluateAccuracy, truth: Path | None, readings: list[Path]
) -> tuple[Pairs, list[System]]:
    has_folder = any(path.is_dir() for path in readings)
    is_collection = truth is not None and truth.is_dir()
    if (has_folder and not truth) or (is_collection and request.ocr_text):
        raise _folder_against_text()
    pairs = list_truths(guard, truth, readings) if truth and is_collection else _single(truth, truth)
    taken = [GIVEN] if request.ocr_text else []
    systems = find_systems(guard, list(map(str, readings)), pairs.entries, taken, pairs.ambiguous)
    if request.ocr_text:
        systems.insert(0, System(GIVEN, INLINE, {pairs.entries[0].path: INLINE}))
    read = {path for system in systems for path in system.files}
    unread = [entry for entry in pairs.entries if entry.path not in read]
    # Single files are not meant to answer a whole folder of transcripts.
    due = read | {entry.path for entry in without_notes(unread, pairs.entries) if has_folder}
    pairs.entries = [entry for entry in pairs.entries if entry.path in due]
    return pairs, systems
