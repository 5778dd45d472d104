"""Finding words on a page despite case and small OCR errors."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.model import Line
from ocr_eval_mcp.text.languages import split_words
from ocr_eval_mcp.text.lookalikes import as_digits, word_shape, worn_shape

# An engine less sure than these of a word may have mistaken a worn letter for its like, or any letter for any other.
SURE_OF_SHAPES, SURE_OF_LETTERS = 0.9, 0.75
_DECIMAL_MARK = re.compile(r"(?<=\d)[.,](?=\d)(?!\d{3}(?!\d))")
_RAISED = "⁰¹²³⁴-⁹"
_COMPOUND = re.compile(
    rf"(?<=[^\W\d][\W_])|(?<=\d[\W_])(?!\d)|(?<=[^\W\d{_RAISED}])(?=[{_RAISED}])|(?<=[{_RAISED}])(?=[^\W\d{_RAISED}])"
)
_DIGITS = re.compile(r"\d+")


def folded(text: str) -> str:
    """Letters and digits only, without case or accents, and a point for each decimal mark."""
    pieces = _DECIMAL_MARK.split(unicodedata.normalize("NFKD", text.casefold()))
    return ".".join("".join(filter(str.isalnum, piece)) for piece in pieces)


def parts_of(text: str) -> list[str]:
    """A compound such as Li's, Li_CV or Li², cut at its punctuation or footnote mark, but never inside a number."""
    return [part for part in _COMPOUND.split(text) if part]


def usual_edits(wanted: str) -> int:
    letters = sum(char.isalpha() and char < "\u2e80" for char in wanted)
    return 0 if letters < 5 else 1 if letters < 10 else 2


def edits_between(wanted: str, seen: str, most: int, exact_digits: bool = True) -> int | None:
    """None if more than `most`. A digit may be read as a letter like it, but another digit is another number."""
    if wanted == seen:
        return 0
    if abs(len(wanted) - len(seen)) > most:
        return None
    a, b = as_digits(wanted), as_digits(seen)
    has_digits = _DIGITS.search(wanted)
    if not has_digits and not most:
        return None
    edits = (
        Levenshtein.distance(a, b, score_cutoff=most)
        if has_digits
        else Levenshtein.distance(wanted, seen, score_cutoff=most)
    )
    if edits > most or (has_digits and exact_digits and _touches_a_digit(wanted, seen, a, b)):
        return None
    return edits


def _touches_a_digit(wanted: str, seen: str, a: str, b: str) -> bool:
    return any(
        (edit.tag != "insert" and not wanted[edit.src_pos].isalpha())
        or (edit.tag != "delete" and not seen[edit.dest_pos].isalpha())
        for edit in Levenshtein.editops(a, b)
    )


def could_be_misread(wanted: str, seen: str, confidence: float | None) -> bool:
    """Whether OCR, this sure of its reading, could have made `seen` of a printed `wanted`. Both are folded."""
    if as_digits(wanted) == as_digits(seen) or word_shape(wanted) == word_shape(seen):
        return True
    if confidence is not None and confidence < SURE_OF_LETTERS:
        return True
    is_alike = worn_shape(wanted) == worn_shape(seen)
    return is_alike and (confidence is None or confidence < SURE_OF_SHAPES)


class Run(NamedTuple):
    """Consecutive words that spell a phrase, or nearly. The better of two sorts first."""

    edits: int
    length: int
    start: int
    seen: str

    @property
    def span(self) -> range:
        return range(self.start, self.start + self.length)


class PhraseIndex:
    """Finds the runs of folded words that spell a phrase, however OCR spaced them, in time linear in the words."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._text = "".join(keys)
        ends = list(accumulate(map(len, keys)))
        self._starting_at = {ends[at] - len(key): at for at, key in enumerate(keys) if key}
        self._ending_at = {ends[at]: at for at, key in enumerate(keys) if key}
        self._by_length: dict[int, dict[str, list[range]]] = {}

    def _spellings(self, length: int) -> dict[str, list[range]]:
        if length not in self._by_length:
            spellings = self._by_length[length] = defaultdict(list)
            for offset, first in self._starting_at.items():
                if (last := self._ending_at.get(offset + length)) is not None:
                    spellings[self._text[offset : offset + length]].append(range(first, last + 1))
        return self._by_length[length]

    def runs(self, phrase: str, max_edits: int | None = None) -> Iterator[Run]:
        """They may overlap."""
        wanted = folded(phrase)
        most = usual_edits(wanted) if max_edits is None else max_edits
        # A word can have several look-alikes in it, and rn for m is two edits.
        takes_shapes = max_edits is None and most > 0 and not _DIGITS.search(wanted)
        reach = most + 1 if takes_shapes else most
        cutoff = reach + sum(char in "oil01" for char in wanted)
        for length in range(max(1, len(wanted) - reach), len(wanted) + reach + 1):
            spellings = self._spellings(length)
            close = process.extract_iter(wanted, spellings.keys(), scorer=Levenshtein.distance, score_cutoff=cutoff)
            for seen, _, _ in close:
                edits = edits_between(wanted, seen, most, max_edits is None)
                if edits is None and takes_shapes and word_shape(seen) == word_shape(wanted):
                    edits = most
                if edits is not None:
                    yield from (Run(edits, len(span), span.start, seen) for span in spellings[seen])


def without_overlaps(spans: Iterable[range]) -> list[range]:
    """In page order. Of spans that share a word, the one given first is kept."""
    taken: set[int] = set()
    kept = []
    for span in spans:
        if taken.isdisjoint(span):
            taken.update(span)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)


def matching_lines(lines: Sequence[Line], query: str) -> tuple[list[Line], int]:
    """The lines that match, each with its neighbours, and how many match."""
    keys = [folded(word.text) for line in lines for word in line.words]
    owners = [at for at, line in enumerate(lines) for _ in line.words]
    index = PhraseIndex(keys)

    def lines_with(phrase: str) -> set[int]:
        wanted = folded(phrase)
        whole = {owners[at] for span in without_overlaps(run.span for run in sorted(index.runs(phrase))) for at in span}
        return whole | {owners[at] for at, key in enumerate(keys) if len(wanted) > 3 and wanted in key}

    hits: set[int] = set()
    for phrase in filter(folded, query.split("|")):
        hits |= lines_with(phrase)
        if len(words := list(filter(folded, split_words(phrase)))) > 1:
            hits |= set.intersection(*map(lines_with, words))
    shown = {near for at in hits for near in (at - 1, at, at + 1) if 0 <= near < len(lines)}
    return [replace(lines[at], starts_paragraph=at - 1 not in shown) for at in sorted(shown)], len(hits)
