"""Pooling the scores of files into the result of evaluate_accuracy."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.model import Usage
from ocr_eval_mcp.scoring.metrics import KEPT_CONFUSIONS, KEPT_ERRORS, KEPT_PASSAGES, Counts, Score
from ocr_eval_mcp.scoring.significance import FEWEST_PAGES, interval, p_value
from ocr_eval_mcp.text.words import bag_error
from ocr_eval_mcp.tools.common.results import Bbox, Failure, PathText, Progress, Rate, Result, Seconds, optional
from ocr_eval_mcp.tools.common.spending import Spender, spending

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


class Passage(Result):
    text: str
    words: int
    path: PathText | None = optional()


class FileScore(Result):
    path: PathText
    ground_truth_path: PathText
    ok: bool = True
    cer: Rate | None = None
    wer: Rate | None = None
    bag_of_words_error: Rate | None = None
    number_error: Rate | None = None
    teds: Rate | None = optional()
    # How many tables the truth has, where it has any.
    table_count: int | None = optional()
    reference_chars: int = 0
    reference_words: int = 0
    # For a later run to be tested against: the character errors of each page, and what they were counted against.
    page_errors: list[int] | None = optional()
    truth_digest: str | None = optional()
    # "reading", "truth" or both.
    markup_removed_from: list[str] | None = optional()
    encoding: str | None = optional()
    warnings: list[str] | None = optional()
    error: Problem | None = optional()


class Standing(Spender):
    version: str
    settings: dict[str, str]
    cer: Rate | None
    cer_interval: list[Rate] | None
    wer: Rate | None
    bag_of_words_error: Rate
    number_error: Rate | None
    teds: Rate | None = optional()
    seconds_per_page: Seconds | None
    failed_pages: int
    markup_removed: bool | None = optional()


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
    number_error: Rate | None = None
    teds: Rate | None = optional()
    normalize: str
    markup_removed: bool | None = optional()
    ground_truth_encoding: str | None = optional()
    ocr_encoding: str | None = optional()
    # As in `files`, where there is only one.
    page_errors: list[int] | None = optional()
    truth_digest: str | None = optional()
    confusions: list[Confusion] = []
    # The longest passages that only the reading has, and that only the truth has.
    inserted: list[Passage] = []
    missing: list[Passage] = []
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
    return bag_error(errors, words.truth_length + words.reading_length)


def number_rate(lost: int, numbers: int) -> float | None:
    return lost / numbers if numbers else None


def _longest(known: list[Passage], found: Iterable[tuple[str, int]], path: str) -> list[Passage]:
    passages = [*known, *(Passage(text=text, words=words, path=path or None) for text, words in found)]
    return sorted(passages, key=lambda passage: -passage.words)[:KEPT_PASSAGES]


class Tally(Result):
    """One engine's or system's sums so far."""

    chars: Counts = Counts()
    words: Counts = Counts()
    bag_errors: int = 0
    numbers: int = 0
    lost_numbers: int = 0
    inserted: list[Passage] = []
    missing: list[Passage] = []
    by_page: list[tuple[int, int]] = []
    confusions: list[tuple[str, str, int]] = []
    error_count: int = 0
    errors: list[ErrorEntry] = []
    files: list[FileScore] = []
    failures: list[Failure] = []
    seconds: float = 0.0
    pages_read: int = 0
    usage: Usage | None = None
    # Of the last file that was given as text.
    encoding: str | None = None

    def add(self, score: Score, errors: list[ErrorEntry], file: FileScore) -> None:
        self.files.append(file)
        self.chars, self.words = self.chars.plus(score.chars), self.words.plus(score.words)
        self.bag_errors += score.bag_errors
        self.numbers += score.numbers
        self.lost_numbers += score.lost_numbers
        self.inserted = _longest(self.inserted, score.inserted, file.path)
        if file.ok:
            self.missing = _longest(self.missing, score.missing, file.path)
        self.by_page += score.by_page
        self.error_count += score.mistake_count
        self.errors = [*self.errors, *errors][:KEPT_ERRORS]
        counts: Counter[tuple[str, str]] = Counter()
        for truth, read, count in (*self.confusions, *score.confusions):
            counts[truth, read] += count
        self.confusions = [(*pair, count) for pair, count in counts.most_common(5 * KEPT_CONFUSIONS)]

    @property
    def teds(self) -> float | None:
        """The mean over the truth's tables."""
        scored = [(file.teds, file.table_count) for file in self.files if file.teds is not None and file.table_count]
        return sum(teds * count for teds, count in scored) / sum(count for _, count in scored) if scored else None

    def has_markup_removed(self, side: str) -> bool:
        return any(side in (file.markup_removed_from or ()) for file in self.files)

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
            number_error=number_rate(self.lost_numbers, self.numbers),
            teds=self.teds,
            normalize=normalize,
            inserted=self.inserted,
            missing=self.missing,
            errors=self.errors,
            confusions=[
                Confusion(truth=truth, ocr=read, count=count)
                for truth, read, count in self.confusions[:SHOWN_CONFUSIONS]
            ],
            error_count=self.error_count,
            warnings=warnings,
        )

    def standing(self, engine: str, version: str, settings: dict[str, str], is_timed: bool) -> Standing:
        return Standing(
            engine=engine,
            version=version,
            settings=settings,
            cer=self.chars.rate,
            cer_interval=list(interval(*zip(*self.by_page, strict=True))) if self.chars.truth_length else None,
            wer=self.words.rate,
            bag_of_words_error=bag_rate(self.bag_errors, self.words),
            seconds_per_page=self.seconds / self.pages_read if self.pages_read and is_timed else None,
            failed_pages=len(self.failures),
            number_error=number_rate(self.lost_numbers, self.numbers),
            teds=self.teds,
            markup_removed=self.has_markup_removed("reading") or None,
            **spending(self.usage, self.pages_read),
        )


def _accuracy(counts: Counts) -> float | None:
    return None if counts.rate is None else round(100 * max(0.0, 1 - counts.rate), 2)


def lead_of(ranked: Mapping[str, Tally]) -> Lead:
    first, second, *_ = ranked
    return paired_test(ranked[first].files, ranked[second].files, f"The lead of {first} over {second}")


def paired_errors(first: Sequence[FileScore], second: Sequence[FileScore]) -> Iterator[tuple[int, int]]:
    """Of two readings of the same files: page by page, but a file as one if they break it into pages differently."""
    for one, other in zip(first, second, strict=True):
        ours, theirs = one.page_errors or [], other.page_errors or []
        if len(ours) != len(theirs):
            ours, theirs = [sum(ours)], [sum(theirs)]
        yield from zip(ours, theirs, strict=True)


def paired_test(first: Sequence[FileScore], second: Sequence[FileScore], subject: str) -> Lead:
    gaps = [theirs - ours for ours, theirs in paired_errors(first, second)]
    probability = p_value(gaps)
    if len(gaps) < FEWEST_PAGES:
        verdict = f"cannot be told from chance on fewer than {FEWEST_PAGES} pages"
    else:
        verdict = (
            "is real by a paired permutation test"
            if probability < 0.05
            else "may be chance, by a paired permutation test"
        )
    return Lead(
        significant=probability < 0.05,
        p_value=probability,
        pages=len(gaps),
        note=f"{subject} {verdict}.",
    )
