"""Scoring one file's reading against its transcript."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ocr_eval_mcp import jobs
from ocr_eval_mcp.documents.pages import page_numbers
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.formats.transcript import Transcript
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Page, Usage
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.scoring.metrics import Mistake, Score, score
from ocr_eval_mcp.scoring.normalise import Mode, normalise
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.tools.common.results import Bbox, Failure
from ocr_eval_mcp.tools.evaluate.summary import ErrorEntry, FileScore, bag_rate, number_rate
from ocr_eval_mcp.tools.evaluate.tables import PagedTables

# The length up to which scoring takes milliseconds, and is not worth a worker.
QUICK = 20_000
# More than the punctuation that a word keeps in its line but not alone.
LONGEST_MARKS = 200
LENGTH_RATIO = 1.5


@dataclass(frozen=True)
class Truth:
    transcript: Transcript
    path: str
    encoding: str | None
    tables: PagedTables = field(default_factory=dict)


@dataclass(frozen=True)
class ReadPage:
    number: int
    text: str = ""
    # Only where we did the OCR.
    words: Sequence[tuple[str, Bbox]] = ()
    warnings: Sequence[str] = ()
    seconds: float = 0.0
    usage: Usage | None = None
    error: Problem | None = None

    @classmethod
    def of(cls, number: int, reading: Page | Problem) -> ReadPage:
        if isinstance(reading, Problem):
            return cls(number=number, error=reading)
        words = [(word.text, reading.shown(word.box)) for word in reading.words]
        return cls(
            number=number,
            text=reading.text,
            words=words,
            warnings=list(reading.warnings),
            seconds=reading.elapsed_s,
            usage=reading.usage,
        )

    @classmethod
    def of_transcript(cls, reading: Transcript, pages: str, clip: bool) -> list[ReadPage]:
        """A text without page breaks is page 0."""
        count = max(reading.pages)
        if count == 1:
            return [cls(number=0, text=reading.text, warnings=reading.warnings)]
        numbers = [number for number in page_numbers(pages, count, clip) if number in reading.pages]
        if not numbers:
            raise OcrError("invalid_argument", f"The reading has none of the pages {pages}.", "Check pages.")
        return [cls(number=number, text=reading.pages[number], warnings=reading.warnings) for number in numbers]


@dataclass(frozen=True)
class Reading:
    """One engine's or system's text of one file."""

    path: str
    pages: Sequence[ReadPage]
    page_count: int = 1
    # Only where it was given as text.
    transcript: Transcript | None = None
    encoding: str | None = None
    # Only where the truth has tables.
    tables: PagedTables = field(default_factory=dict)

    def failures(self, engine: str) -> list[Failure]:
        failed = ((page.number, page.error) for page in self.pages if page.error)
        return [Failure(path=self.path, page=number or None, engine=engine, error=error) for number, error in failed]


def scored_pages(truth: Transcript, reading: Reading | None, selected: str) -> list[int]:
    """Only the selected pages, if the transcript has page breaks and covers those that were read."""
    numbers, page_count = ([page.number for page in reading.pages], reading.page_count) if reading else ([0], 1)
    if numbers == [0] and len(truth.pages) > 1:
        # A reading without page breaks is taken to be of the selected pages.
        numbers, page_count = page_numbers(selected, max(truth.pages), clip=True), 0
    is_whole = len(numbers) == page_count or len(numbers) == len(truth.pages)
    if is_whole or len(truth.pages) == 1 or not set(numbers) <= set(truth.pages):
        return list(truth.pages)
    # A selected page that the reading lacks is an error of the reading.
    return [number for number in page_numbers(selected, max(truth.pages), clip=True) if number in truth.pages]


async def score_file(
    call: Call, truth: Truth, text: str, reading: Reading, mode: Mode
) -> tuple[Score, list[ErrorEntry], FileScore]:
    path, pages = reading.path, reading.pages
    texts = [page.text for page in pages]
    size = sum(map(len, texts))
    if max(len(text), size) <= QUICK:
        result = score(text, texts, mode)
    else:
        result = await call.work(key_of("score", text, texts, mode), jobs.score(text, texts, mode))
    problem = next((page.error for page in pages if page.error), None)
    sides = {"reading": reading.transcript, "truth": truth.transcript}
    entry = FileScore(
        path=path,
        ground_truth_path=truth.path,
        ok=problem is None,
        cer=result.chars.rate,
        wer=result.words.rate,
        bag_of_words_error=bag_rate(result.bag_errors, result.words),
        number_error=number_rate(result.lost_numbers, result.numbers),
        reference_chars=result.chars.truth_length,
        reference_words=result.words.truth_length,
        page_errors=[errors for errors, _ in result.by_page],
        truth_digest=hashlib.blake2b(normalise(text, mode).encode(errors="replace"), digest_size=4).hexdigest(),
        markup_removed_from=[side for side, each in sides.items() if each and each.markup_removed] or None,
        encoding=truth.encoding,
        warnings=[*truth.transcript.warnings, *_warnings(result, text, pages)] or None,
        error=problem,
    )
    return result, _located(result.mistakes, path, pages, mode), entry


def _warnings(result: Score, truth: str, pages: Sequence[ReadPage]) -> list[str]:
    warnings = list(dict.fromkeys(warning for page in pages for warning in page.warnings))[:3]
    ours, theirs = result.chars.truth_length, result.chars.reading_length
    if pages and all(page.error for page in pages):
        # The failure says why the reading is short.
        return warnings
    if max(ours, theirs) > LENGTH_RATIO * min(ours, theirs) + 20:
        warnings.append(
            f"The lengths differ widely: the ground truth has {ours} characters and the reading {theirs}. Check that "
            "it is the right transcript for these pages; form feeds between its pages let it be cut to them."
        )
    elif ours > 100 and result.chars.errors > 0.6 * ours and bag_rate(result.bag_errors, result.words) > 0.6:
        warnings.append("The texts have little in common. Check that it is the right transcript.")
    sample = "".join(truth[:5000].split())
    if is_unspaced(sample) and 3 * sum(map(is_unspaced, sample)) > len(sample):
        warnings.append("Chinese and Japanese have no spaces between words, so WER means little here: go by CER.")
    return warnings


def _word_ends(words: Sequence[str], pages: Sequence[ReadPage], mode: Mode) -> Iterator[int]:
    """Where each word ends in the normalised reading, counted in characters other than white space."""
    reading = "".join(normalise("\n".join(page.text for page in pages), mode).split()) if words else ""
    end = 0
    for word in words:
        letters = "".join(normalise(word, mode).split())
        start = reading.find(letters, end, end + len(letters) + LONGEST_MARKS)
        end = max(start, end) + len(letters)
        yield end


def _located(mistakes: Sequence[Mistake], path: str, pages: Sequence[ReadPage], mode: Mode) -> list[ErrorEntry]:
    words = [(page.number, text, box) for page in pages for text, box in page.words] if mistakes else []
    words = words[: 2 * mistakes[-1].end + 1] if mistakes else []
    ends = list(_word_ends([text for _, text, _ in words], pages, mode))
    entries = []
    for mistake in mistakes:
        # A deleted word has no box of its own, so the next word stands for it.
        first = min(len(words) - 1, bisect_right(ends, mistake.start))
        held = words[first : max(first, bisect_left(ends, mistake.end)) + 1] if words else []
        box = enclosing(Box(*box) for number, _, box in held if box and number == held[0][0])
        entries.append(
            ErrorEntry(
                truth=mistake.truth,
                ocr=mistake.read,
                context=f"{mistake.before} [{mistake.truth}] {mistake.after}".strip(),
                path=path or None,
                page=held[0][0] if held else None,
                bbox=list(map(int, box)) if box else None,
            )
        )
    return entries
