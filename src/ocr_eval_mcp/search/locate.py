"""Finding spans of words on a page: by text, by pattern, or by where they stand from a label."""

import math
import re
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import regex

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.geometry import enclosing
from ocr_eval_mcp.model import Page, Word
from ocr_eval_mcp.search.labels import with_labels_apart
from ocr_eval_mcp.search.patterns import PATTERNS, Pattern
from ocr_eval_mcp.search.phrases import PhraseIndex, could_be_misread, folded, parts_of, without_overlaps

Direction = Literal["after", "before", "above", "below"]
PATTERN_SECONDS = 1.0
MOST_REPEATS = 100_000
# In line heights: the gap that ends a table's cell, and how far above or below a label its value may stand.
CELL_GAP, FARTHEST = 1.0, 6.0
# The values of a label that repeats can overlap, and so hold each of a page's words many times.
MOST_WORDS_TAKEN = 500_000
# A shorter term stands inside too many other words for those to be worth listing.
SHORTEST_INSIDE = 4
# Too short or common to stand for the name that they are part of.
SHORTEST_NAME, NO_NAMES = 2, {"the", "and", "of", "in", "to", "mr", "mrs", "ms", "dr"}
_ADDRESS = re.compile(r"@|\w[._/]\w")


@dataclass(frozen=True)
class Query:
    text: str = ""
    regex: str = ""
    anchor: str = ""
    direction: Direction = "after"
    offset_words: int = 0
    take_words: int = 0
    stop_at: str = ""
    same_line_only: bool = False
    max_edits: int = -1
    patterns: tuple[Pattern, ...] = ()

    @property
    def allowed_edits(self) -> int | None:
        return None if self.max_edits < 0 else self.max_edits

    @property
    def terms(self) -> list[str]:
        return [term for term in self.text.split("|") if term.strip()] or self.text.split()


class Spans(NamedTuple):
    """Ranges over a page's words in reading order."""

    matches: list[range]
    # Like what was asked for, but no misreading of it.
    near: list[range]
    # The characters that a pattern matched in a span, which may be less than its words.
    exact: Mapping[range, str] = MappingProxyType({})


def compiled(pattern: str) -> Any:
    # Counted repeats are written out in memory, and nested ones multiply.
    if math.prod(max(1, int(count[:9])) for count in re.findall(r"\{\s*(\d+)", pattern)) > MOST_REPEATS:
        raise OcrError("too_large", "The pattern's repeat counts are too large.", "Use + or * instead of large counts.")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, ValueError, KeyError, RecursionError, OverflowError) as error:
        raise OcrError(
            "invalid_argument", f"The pattern is not valid: {error}.", "Use Python's regular expression syntax."
        ) from None


class _Searchable:
    """Folded pieces of a page's words, each with the number of its word."""

    def __init__(self, pieces: Sequence[tuple[int, str]]) -> None:
        self.owners = [at for at, _ in pieces]
        self.keys = [folded(piece) for _, piece in pieces]
        self.index = PhraseIndex(self.keys)

    def words_of(self, span: range) -> range:
        return range(self.owners[span[0]], self.owners[span[-1]] + 1)


class Locator:
    """Each phrase is looked for once on the whole page, however many anchors ask for it."""

    def __init__(self, page: Page) -> None:
        self._is_ocr = page.source == "ocr"
        placed = [(at, word) for at, words in enumerate(with_labels_apart(page.lines)) for word in words]
        self.line_of = [at for at, _ in placed]
        self.words = [word for _, word in placed]

    def by_line(self, span: range) -> dict[int, list[Word]]:
        rows: dict[int, list[Word]] = {}
        for at in span:
            rows.setdefault(self.line_of[at], []).append(self.words[at])
        return rows

    def find(self, query: Query) -> Spans:
        regions = self._values(query) if query.anchor else Spans([range(len(self.words))], [])
        patterns = [compiled(query.regex)] if query.regex else []
        patterns += [regex.compile(PATTERNS[name]) for name in query.patterns]
        matches, near = ([], []) if patterns or query.text else (regions.matches, regions.near)
        if query.text:
            found = self.find_terms(query.terms, query.allowed_edits)
            matches = _within(found.matches, regions.matches)
            near = _within(found.near, regions.matches) + _within(found.matches, regions.near)
        exact: dict[range, str] = {}
        deadline = time.monotonic() + PATTERN_SECONDS
        for pattern in patterns:
            for region in regions.matches:
                exact |= self._pattern(pattern, region, deadline)
            near += [span for region in regions.near for span in self._pattern(pattern, region, deadline)]
        matches += exact
        if query.patterns:
            matches = _outermost(matches)
        taken = {at for span in matches for at in span}
        near = without_overlaps(span for span in near if taken.isdisjoint(span))
        return Spans(list(dict.fromkeys(matches)), near, exact)

    def find_terms(self, terms: Iterable[str], max_edits: int | None = None) -> Spans:
        """Unlike an anchor, a term may be part of a compound; the match is then the whole word."""
        matches, near = [], []
        names: set[str] = set()
        for term in terms:
            if len(words := term.split()) > 1:
                names.update(map(folded, words))
            found, wanted = self._phrase(term, self._parts, max_edits), folded(term)
            matches += found.matches
            near += found.near
            if len(wanted) >= SHORTEST_INSIDE:
                near += [range(at, at + 1) for at, key in enumerate(self._whole.keys) if wanted in key]
        near += self._names_alone(names)
        outermost = _outermost(matches)
        taken = {at for span in outermost for at in span}
        return Spans(outermost, without_overlaps(span for span in near if taken.isdisjoint(span)))

    def _names_alone(self, names: set[str]) -> Iterator[range]:
        """Whoever erases a full name must hear of the surname that stands alone, or in an address or a file's name."""
        for name in sorted(filter(str.isalpha, names - NO_NAMES)):
            if len(name) >= SHORTEST_NAME:
                for span in (self._parts.words_of(run.span) for run in self._parts.index.runs(name, 0)):
                    if span.start in self._addresses or not self.words[span.start].text.islower():
                        yield span
            if len(name) >= SHORTEST_INSIDE:
                yield from (range(at, at + 1) for at in self._addresses if name in self._whole.keys[at])

    @cached_property
    def _addresses(self) -> set[int]:
        return {at for at, word in enumerate(self.words) if _ADDRESS.search(word.text)}

    @cached_property
    def _whole(self) -> _Searchable:
        return _Searchable([(at, word.text) for at, word in enumerate(self.words)])

    @cached_property
    def _parts(self) -> _Searchable:
        return _Searchable([(at, part) for at, word in enumerate(self.words) for part in parts_of(word.text)])

    def _phrase(self, phrase: str, pieces: _Searchable, max_edits: int | None) -> Spans:
        wanted = folded(phrase)
        if not wanted:
            return Spans([range(at, at + 1) for at, word in enumerate(self.words) if word.text == phrase.strip()], [])
        runs = sorted(pieces.index.runs(phrase, max_edits))
        matches = without_overlaps(
            run.span
            for run in runs
            if max_edits or run.seen == wanted or self._may_be(wanted, run.seen, pieces.words_of(run.span))
        )
        taken = {at for span in matches for at in span}
        near = without_overlaps(run.span for run in runs if taken.isdisjoint(run.span))
        return Spans(list(map(pieces.words_of, matches)), list(map(pieces.words_of, near)))

    def _may_be(self, wanted: str, seen: str, span: range) -> bool:
        """A PDF's own words have no confidence, and are never misread."""
        rated = [confidence for at in span if (confidence := self.words[at].confidence) is not None]
        return (self._is_ocr or bool(rated)) and could_be_misread(wanted, seen, min(rated, default=None))

    def _pattern(self, pattern: Any, region: range, deadline: float) -> dict[range, str]:
        def gap(at: int) -> str:
            if at == region.start:
                return ""
            if self.line_of[at] != self.line_of[at - 1]:
                return "\n"
            return "" if self.words[at].joined else " "

        pieces = [gap(at) + self.words[at].text for at in region]
        ends = list(accumulate(map(len, pieces)))
        # Each region gets a moment even on a slow machine; only a pattern that backtracks needs more.
        seconds = max(PATTERN_SECONDS / 20, deadline - time.monotonic())
        try:
            matches = list(pattern.finditer("".join(pieces), timeout=seconds))
        except TimeoutError:
            raise OcrError(
                "timeout", f"The pattern took over {PATTERN_SECONDS:g} s on one page.", "Remove its nested repeats."
            ) from None
        found: dict[range, str] = {}
        for match in matches:
            if text := match[0].rstrip():
                span = region[bisect_right(ends, match.start()) : bisect_left(ends, match.start() + len(text)) + 1]
                found.setdefault(span, " ".join(text.split()))
        return found

    def _line(self, at: int) -> range:
        row = self.line_of[at]
        return range(bisect_left(self.line_of, row), bisect_right(self.line_of, row))

    def _values(self, query: Query) -> Spans:
        anchors = self._phrase(query.anchor, self._whole, query.allowed_edits)
        stops = self._phrase(query.stop_at, self._whole, query.allowed_edits).matches if query.stop_at else []
        matches, near = (
            [value for span in each if (value := self._beside(span, query, stops))]
            for each in (anchors.matches, anchors.near)
        )
        hint = "Give take_words, or an anchor that is rarer on the page."
        limits.require_within(sum(map(len, matches + near)), MOST_WORDS_TAKEN, "What the anchor takes", "words", hint)
        return Spans(matches, near)

    def _beside(self, anchor: range, query: Query, stops: Sequence[range]) -> range:
        """The words that the query takes, going outward from the anchor."""
        if query.direction == "before":
            outward = range(anchor.start - 1, self._line(anchor.start).start - 1 if query.same_line_only else -1, -1)
            cell = None
        else:
            cell = self._cell(anchor, query.direction) if query.direction != "after" else None
            start = anchor.stop if cell is None else cell.start
            if cell is not None and not cell:
                return cell
            line = self._line(start - (cell is None))
            outward = range(start, line.stop if query.same_line_only or cell else len(self.words))
        # A colon or a row of dots is part of the label.
        while outward and not self.words[outward[0]].text.strip(":：.…_=·"):
            outward = outward[1:]
        outward = outward[query.offset_words :]
        if not outward:
            return outward
        first, home = outward[0], cell or self._line(outward[0])
        if outward.step > 0:
            usual = max(0, home.stop - first)
            nearest = bisect_left(stops, first, key=lambda stop: stop.start)
        else:
            usual = first - home.start + 1
            nearest = bisect_right(stops, first, key=lambda stop: stop[-1]) - 1
        counts = [query.take_words] if query.take_words else []
        for stop in stops[max(0, nearest) : nearest + 1]:
            if stop[0] in outward and stop[-1] in outward:
                counts.append(min(outward.index(stop[0]), outward.index(stop[-1])))
        taken = outward[: min(counts, default=usual)]
        return taken if taken.step > 0 else taken[::-1]

    @cached_property
    def _top_down(self) -> list[tuple[float, int]]:
        return sorted((word.box.mid_y, at) for at, word in enumerate(self.words) if word.box)

    @cached_property
    def _cell_edges(self) -> list[int]:
        words, rows = self.words, self.line_of
        inner = (at for at in range(1, len(words)) if rows[at] != rows[at - 1] or _are_apart(words[at - 1], words[at]))
        return [0, *inner, len(words)]

    def _cell(self, anchor: range, direction: Direction) -> range:
        """The run of words nearest above or below the anchor."""
        label = enclosing(self.words[at].box for at in anchor)
        row, sign = self.line_of[anchor.start], 1 if direction == "below" else -1
        if label is None:
            return range(bisect_left(self.line_of, row + sign), bisect_right(self.line_of, row + sign))
        low, high = sorted(
            bisect_left(self._top_down, (label.mid_y + sign * heights * label.height,)) for heights in (0.6, FARTHEST)
        )
        near: list[tuple[int, float, int]] = []
        for place in range(low, high)[::sign]:
            middle, at = self._top_down[place]
            box, rows_away = self.words[at].box, round(abs(middle - label.mid_y) / label.height)
            if near and rows_away > near[0][0]:
                break
            if box and box.x_overlap(label) > -0.3 * label.height:
                near.append((rows_away, -box.x_overlap(label), at))
        if not near:
            return range(0)
        after = bisect_right(self._cell_edges, min(near)[2])
        return range(self._cell_edges[after - 1], self._cell_edges[after])


def _outermost(spans: Iterable[range]) -> list[range]:
    """In page order. A match inside another adds nothing."""
    kept: list[range] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.stop)):
        if not kept or span.stop > kept[-1].stop:
            kept.append(span)
    return kept


def _within(spans: Sequence[range], regions: Iterable[range]) -> list[range]:
    """Those of the spans, which are in page order, that lie in one of the regions."""
    starts = [span.start for span in spans]
    return [
        span
        for region in regions
        for span in spans[bisect_left(starts, region.start) : bisect_left(starts, region.stop)]
        if span.stop <= region.stop
    ]


def _are_apart(before: Word, after: Word) -> bool:
    return bool(before.box and after.box and -before.box.x_overlap(after.box) > CELL_GAP * after.box.height)
