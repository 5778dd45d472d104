"""Loading a transcript or a system's text, and deciding whether its markup is removed."""

from collections import Counter
from pathlib import Path

from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.documents.systems import System
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.formats.reduction import language_of_name
from ocr_eval_mcp.formats.transcript import Transcript, parse_transcript
from ocr_eval_mcp.fs.files import read_text
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.text.words import bag_distance
from ocr_eval_mcp.tools.evaluate.file_scoring import Reading, ReadPage, Truth
from ocr_eval_mcp.tools.evaluate.inputs import INLINE
from ocr_eval_mcp.tools.evaluate.request import EvaluateAccuracy
from ocr_eval_mcp.tools.evaluate.tables import tables_by_page


def named(path: Path) -> str:
    return "" if path == INLINE else str(path)


def _text(guard: Guard, path: Path, inline: str) -> tuple[str, str | None]:
    """With its encoding, if it is a file's."""
    return (inline, None) if path == INLINE else read_text(source_of(guard, path))


def load_truth(guard: Guard, request: EvaluateAccuracy, path: Path) -> Truth:
    text, encoding = _text(guard, path, request.ground_truth_text)
    reduce_markup = request.normalize != "strict" and bool(language_of_name(path.name))
    name = named(path) or "ground_truth_text"
    return Truth(parse_transcript(text, name, reduce_markup), named(path), encoding, tables_by_page(text, name))


def load_reading(
    guard: Guard, request: EvaluateAccuracy, system: System, entry: Path, truth: Truth, alone: bool
) -> Reading:
    """A file that the system lacks, or that cannot be read, is a failed page: leaving it out would flatter."""
    file = system.files.get(entry) or Problem(
        "file_not_found", f"{system.name} has no reading of {entry.name}.", "Add one, or leave this file out for all."
    )
    if isinstance(file, Problem):
        return Reading(named(entry), [ReadPage(number=0, error=file)])
    try:
        text, encoding = _text(guard, file, request.ocr_text)
        transcript = parse_transcript(text, named(file) or "ocr_text", reduce_markup=request.normalize != "strict")
        if not language_of_name(file.name):
            transcript = _with_printed_marks(transcript, truth.transcript)
        pages = ReadPage.of_transcript(transcript, request.pages, clip=not alone or bool(request.readings))
    except (OcrError, OSError) as error:
        return Reading(named(file), [ReadPage(number=0, error=problem_of(error))])
    tables = tables_by_page(text, named(file)) if truth.tables else {}
    selected = {page.number: tables.get(page.number or 1, []) for page in pages}
    return Reading(named(file), pages, max(transcript.pages), transcript, encoding, selected)


def _with_printed_marks(reading: Transcript, truth: Transcript) -> Transcript:
    """What looked like markup stays if the truth shows it to be on the page, as a form's **NOTICE** may be."""
    if reading.unreduced is None:
        return reading
    printed = Counter(truth.text.split())
    return min(reading, reading.unreduced, key=lambda each: bag_distance(printed, Counter(each.text.split())))
