"""Pooling the scores of files into the result of evaluate_accuracy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.scoring.metrics import KEPT_CONFUSIONS, KEPT_ERRORS, Counts, Score
from ocr_eval_mcp.scoring.significance import FEWEST_PAGES, interval, p_value
from ocr_eval_mcp.tools.common.results import Bbox, Failure, PathText, Progress, Rate, Result, Seconds, optional

SHOWN_CONFUSIONS = 15


class CharCounts(Result):
    hits: int
    substitutions: int
    deletions: int
    insertions: int
    reference_length: int
    ocr_length: int


class Confusion(Result):
    truth: str
    ocr: str
    count: int


class ErrorEntry(Result):
    truth: str
    ocr: str
    context: str
    path: PathText | None = optional()
    page: int | None = optional()
    bbox: Bbox = optional()


class FileScore(Result):
    path: PathText
    ground_truth_path: PathText
    ok: bool = True
    cer: Rate | None = None
    wer: Rate | None = None
    bag_of_words_error: Rate | None = None
    reference_chars: int = 0
    reference_words: int = 0
    encoding: str | None = optional()
    warnings: list[str] | None = optional()
    error: Problem | None = optional()


class Standing(Result):
    engine: str
    version: str
    settings: dict[str, str]
    cer: Rate | None
    cer_interval: list[Rate] | None
    wer: Rate | None
    bag_of_words_error: Rate
    seconds_per_page: Seconds | None
    failed_pages: int


class Lead(Result):
    """Of the first engine over the second."""

    significant: bool
    p_value: Rate
    pages: int
    note: str


class Evaluation(Progress):
    engine: str | None = None
    cer: Rate | None = None
    wer: Rate | None = None
    char_accuracy_pct: float | None = None
    word_accuracy_pct: float | None = None
    substitutions: int | None = None
    deletions: int | None = None
    insertions: int | None = None
    hits: int | None = None
    reference_words: int | None = None
    ocr_words: int | None = None
    char_counts: CharCounts | None = None
    bag_of_words_error: Rate | None = None
    normalize: str
    ground_truth_encoding: str | None = optional()
    ocr_encoding: str | None = optional()
    confusions: list[Confusion] = []
    error_count: int = 0
    errors: list[ErrorEntry] = []
    failure_count: int = 0
    failures: list[Failure] = []
    file_count: int | None = optional()
    files: list[FileScore] | None = optional()
    unpaired_count: int | None = optional()
    unpaired: list[PathText] | None = optional()
    # Those of the unpaired files that have more than one possible partner.
    ambiguous: list[PathText] | None = optional()
    # How many of the unpaired files are transcripts.
    unscored_truth_count: int | None = optional()
    leaderboard: list[Standing] | None = optional()
    lead: Lead | None = optional()
    warnings: list[str] = []


def bag_rate(errors: int, words: Counts) -> float:
    return errors / max(1, words.truth_length + words.reading_length)


class Tally(Result):
    """One engine's sums so far."""

    chars: Counts = Counts()
    words: Counts = Counts()
    bag_errors: int = 0
    by_page: list[tuple[int, int]] = []
    confusions: list[tuple[str, str, int]] = []
    error_count: int = 0
    errors: list[ErrorEntry] = []
    files: list[FileScore] = []
    failures: list[Failure] = []
    seconds: float = 0.0
    pages_read: int = 0

    def add(self, score: Score, errors: list[ErrorEntry]) -> None:
        self.chars, self.words = self.chars.plus(score.chars), self.words.plus(score.words)
        self.bag_errors += score.bag_errors
        self.by_page += score.by_page
        self.error_count += score.mistake_count
        self.errors = [*self.errors, *errors][:KEPT_ERRORS]
        counts: Counter[tuple[str, str]] = Counter()
        for truth, read, count in (*self.confusions, *score.confusions):
            counts[truth, read] += count
        self.confusions = [(*pair, count) for pair, count in counts.most_common(5 * KEPT_CONFUSIONS)]

    def evaluation(self, normalize: str) -> Evaluation:
        chars, words, order_free = self.chars, self.words, bag_rate(self.bag_errors, self.words)
        warnings = []
        # The fewest word errors that any order of the words could have.
        unavoidable = (self.bag_errors + abs(words.truth_length - words.reading_length)) / 2
        if unavoidable < words.errors / 2:
            warnings.append(
                f"Most of the errors are of reading order, not of recognition: ignoring order, "
                f"{order_free:.1%} of words differ."
            )
        if chars.rate is None:
            warnings.append("The ground truth is empty but the reading is not, so there are no rates.")
        return Evaluation(
            cer=chars.rate,
            wer=words.rate,
            char_accuracy_pct=_accuracy(chars),
            word_accuracy_pct=_accuracy(words),
            **words._asdict(),
            reference_words=words.truth_length,
            ocr_words=words.reading_length,
            char_counts=CharCounts(
                **chars._asdict(), reference_length=chars.truth_length, ocr_length=chars.reading_length
            ),
            bag_of_words_error=None if words.rate is None else order_free,
            normalize=normalize,
            confusions=[
                Confusion(truth=truth, ocr=read, count=count)
                for truth, read, count in self.confusions[:SHOWN_CONFUSIONS]
            ],
            error_count=self.error_count,
            warnings=warnings,
        )

    def standing(self, engine: str, version: str, settings: dict[str, str]) -> Standing:
        return Standing(
            engine=engine,
            version=version,
            settings=settings,
            cer=self.chars.rate,
            cer_interval=list(interval(*zip(*self.by_page, strict=True))) if self.chars.truth_length else None,
            wer=self.words.rate,
            bag_of_words_error=bag_rate(self.bag_errors, self.words),
            seconds_per_page=self.seconds / self.pages_read if self.pages_read else None,
            failed_pages=len(self.failures),
        )


def _accuracy(counts: Counts) -> float | None:
    return None if counts.rate is None else round(100 * max(0.0, 1 - counts.rate), 2)


def lead_of(names: Sequence[str], first: Tally, second: Tally) -> Lead:
    gaps = [theirs - ours for (ours, _), (theirs, _) in zip(first.by_page, second.by_page, strict=True)]
    chance = p_value(gaps)
    if len(gaps) < FEWEST_PAGES:
        verdict = f"cannot be told from chance on fewer than {FEWEST_PAGES} pages"
    else:
        verdict = (
            "is real by a paired permutation test" if chance < 0.05 else "may be chance, by a paired permutation test"
        )
    return Lead(
        significant=chance < 0.05,
        p_value=chance,
        pages=len(gaps),
        note=f"The lead of {names[0]} over {names[1]} {verdict}.",
    )
