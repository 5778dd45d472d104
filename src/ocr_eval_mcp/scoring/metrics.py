"""Aligning a reading with its truth once, and counting."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.scoring.normalise import Mode, normalise
from ocr_eval_mcp.scoring.numbers import numbers_in
from ocr_eval_mcp.text.words import bag_distance

# Past this length the aligner is told to expect few errors, which makes it nearly linear.
LONG = 20_000
KEPT_ERRORS, KEPT_CONFUSIONS = 50, 100
CONTEXT_WORDS, LONGEST_QUOTE, LONGEST_CONFUSION = 4, 120, 3
KEPT_PASSAGES, LONGEST_PASSAGE = 5, 300
# In words: the least by which one text is longer in a passage, and the most that match by chance inside one.
SHORTEST_PASSAGE, CHANCE_MATCH = 3, 2
_MAY_CLUSTER = regex.compile(r"\P{Grapheme_Cluster_Break=Other}(?<![\n\t])")
_CLUSTER = regex.compile(r"\X")


class Counts(NamedTuple):
    hits: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def truth_length(self) -> int:
        return self.hits + self.substitutions + self.deletions

    @property
    def reading_length(self) -> int:
        return self.hits + self.substitutions + self.insertions

    @property
    def rate(self) -> float | None:
        return self.errors / self.truth_length if self.truth_length else None if self.errors else 0.0

    def plus(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(self, other, strict=True)))


class Span(NamedTuple):
    """A run of edits between matches: truth[start:end] was read as reading[read_start:read_end]."""

    start: int
    end: int
    read_start: int
    read_end: int

    @property
    def surplus(self) -> int:
        """How much longer the reading is here."""
        return (self.read_end - self.read_start) - (self.end - self.start)


@dataclass(frozen=True)
class Mistake:
    truth: str
    read: str
    before: str
    after: str
    # Where it lies in the reading, counted in characters other than white space.
    start: int
    end: int


@dataclass(frozen=True)
class Score:
    chars: Counts
    words: Counts
    bag_errors: int
    # Character errors and truth characters, for each page of the reading.
    by_page: list[tuple[int, int]]
    confusions: list[tuple[str, str, int]] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    mistake_count: int = 0
    # How many numbers the truth has, and how many of those the reading lacks.
    numbers: int = 0
    lost_numbers: int = 0
    # The longest passages that only one text has, each with its length in words.
    inserted: list[tuple[str, int]] = field(default_factory=list)
    missing: list[tuple[str, int]] = field(default_factory=list)


def graphemes(text: str) -> Sequence[str]:
    return _CLUSTER.findall(text) if _MAY_CLUSTER.search(text) else text


def align(truth: Sequence[str], reading: Sequence[str]) -> tuple[Counts, list[Span]]:
    a, b = (truth, reading) if isinstance(truth, str) and isinstance(reading, str) else _numbered(truth, reading)
    hint = max(64, abs(len(a) - len(b))) if len(a) > LONG else None
    sizes: Counter[str] = Counter()
    spans: list[Span] = []
    for tag, start, end, read_start, read_end in Levenshtein.opcodes(a, b, score_hint=hint).as_list():
        sizes[tag] += max(end - start, read_end - read_start)
        if tag != "equal":
            if spans and (spans[-1].end, spans[-1].read_end) == (start, read_start):
                start, _, read_start, _ = spans.pop()
            spans.append(Span(start, end, read_start, read_end))
    return Counts(sizes["equal"], sizes["replace"], sizes["delete"], sizes["insert"]), spans


def _numbered(*sequences: Sequence[str]) -> list[Sequence[object]]:
    """Small numbers, since the aligner would compare strings by their hashes, and is fastest below 256."""
    commonest = Counter(item for sequence in sequences for item in sequence).most_common()
    numbers = {item: number for number, (item, _) in enumerate(commonest)}
    return [[numbers[item] for item in sequence] for sequence in sequences]


def score(truth: str, pages: Sequence[str], mode: Mode) -> Score:
    truth, reading = normalise(truth, mode), normalise("\n".join(pages), mode)
    truth_chars, read_chars, truth_words, read_words = (
        graphemes(truth),
        graphemes(reading),
        truth.split(),
        reading.split(),
    )
    chars, char_spans = align(truth_chars, read_chars)
    words, word_spans = align(truth_words, read_words)
    confusions = Counter(
        ("".join(truth_chars[span.start : span.end]), "".join(read_chars[span.read_start : span.read_end]))
        for span in char_spans
        if max(span.end - span.start, span.read_end - span.read_start) <= LONGEST_CONFUSION
    )
    ends = list(accumulate(len(graphemes(normalise(page, mode))) + 1 for page in pages[:-1]))
    numbers, passages = numbers_in(truth), _passages(word_spans)
    return Score(
        chars,
        words,
        bag_distance(Counter(truth_words), Counter(read_words)),
        _by_page(char_spans, [0, *(min(end, len(read_chars)) for end in ends), len(read_chars)]),
        [(wanted, read, count) for (wanted, read), count in confusions.most_common(KEPT_CONFUSIONS)],
        _mistakes(word_spans[:KEPT_ERRORS], truth_words, read_words),
        len(word_spans),
        numbers=numbers.total(),
        lost_numbers=(numbers - numbers_in(reading)).total(),
        inserted=_longest(read_words[span.read_start : span.read_end] for span in passages if span.surplus > 0),
        missing=_longest(truth_words[span.start : span.end] for span in passages if span.surplus < 0),
    )


def _passages(spans: list[Span]) -> list[Span]:
    """Where one text has a run of words that the other lacks. The aligner breaks one at any word that fits."""
    joined: list[Span] = []
    for span in spans:
        if joined and span.start - joined[-1].end <= CHANCE_MATCH and span.surplus * joined[-1].surplus > 0:
            joined[-1] = joined[-1]._replace(end=span.end, read_end=span.read_end)
        else:
            joined.append(span)
    return [span for span in joined if abs(span.surplus) >= SHORTEST_PASSAGE]


def _longest(passages: Iterable[list[str]]) -> list[tuple[str, int]]:
    return [(_quote(words, LONGEST_PASSAGE), len(words)) for words in nlargest(KEPT_PASSAGES, passages, key=len)]


def _quote(words: list[str], length: int = LONGEST_QUOTE) -> str:
    text = " ".join(words[:length])
    return text if len(text) <= length else text[:length] + "…"


def _by_page(spans: list[Span], edges: list[int]) -> list[tuple[int, int]]:
    pages = [[0, edges[at + 1] - edges[at]] for at in range(len(edges) - 1)]
    for span in spans:
        page = pages[min(len(pages), bisect_right(edges, span.read_start)) - 1]
        page[0] += max(span.end - span.start, span.read_end - span.read_start)
        page[1] -= span.surplus
    return [(errors, size) for errors, size in pages]


def _mistakes(spans: list[Span], truth: list[str], reading: list[str]) -> list[Mistake]:
    offsets = [0, *accumulate(map(len, reading[: spans[-1].read_end]))] if spans else []
    return [
        Mistake(
            _quote(truth[span.start : span.end]),
            _quote(reading[span.read_start : span.read_end]),
            _quote(truth[max(0, span.start - CONTEXT_WORDS) : span.start]),
            _quote(truth[span.end : span.end + CONTEXT_WORDS]),
            offsets[span.read_start],
            offsets[span.read_end],
        )
        for span in spans
    ]
