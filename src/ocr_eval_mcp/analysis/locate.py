"""Finding spans of words on a page: by text, by pattern, or by where they stand from a label."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

import regex

from ocr_eval_mcp.analysis.search import find_phrase, folded, parts_of
from ocr_eval_mcp.analysis.words import split_word
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.model import Line, Page, Word, enclosing

Direction = Literal["after", "before", "above", "below"]
PATTERN_SECONDS = 1.0
MOST_REPEATS = 100_000
# In line heights: the gap that ends a table's cell, and how far above or below a label its value may stand.
CELL_GAP, FARTHEST = 1.0, 6.0
# A label that runs into its value, as in "Total:12.50", but not a time or a URL.
_LABEL_END = re.compile(r"(?<=[^\W\d][:：])(?=[^\s/])")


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

    @property
    def allowed_edits(self) -> int | None:
        return None if self.max_edits < 0 else self.max_edits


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


class Locator:
    """A span is a range over the page's words in reading order."""

    def __init__(self, page: Page) -> None:
        self.lines = page.lines
        placed = [
            (at, part) for at, line in enumerate(page.lines) for word in line.words for part in _label_apart(word)
        ]
        self.line_of = [at for at, _ in placed]
        self.words = [word for _, word in placed]
        self._keys = [folded(word.text) for word in self.words]

    def by_line(self, span: range) -> list[tuple[Line, list[Word]]]:
        rows = dict.fromkeys(self.line_of[at] for at in span)
        return [(self.lines[row], [self.words[at] for at in span if self.line_of[at] == row]) for row in rows]

    def find(self, query: Query) -> list[range]:
        whole = range(len(self.words))
        regions = (
            [self._beside(anchor, query) for anchor in self._phrase(query.anchor, whole, query)]
            if query.anchor
            else [whole]
        )
        spans = []
        for region in filter(None, regions):
            if query.regex:
                spans += self._pattern(query.regex, region)
            else:
                spans += self._text(region, query) if query.text else [region]
        return list(dict.fromkeys(spans))

    def _phrase(self, phrase: str, region: range, query: Query) -> list[range]:
        if not folded(phrase):
            return [range(at, at + 1) for at in region if self.words[at].text == phrase.strip()]
        found = find_phrase(self._keys[region.start : region.stop], phrase, query.allowed_edits)
        return [region[start:end] for start, end in found]

    def _text(self, region: range, query: Query) -> list[range]:
        """Unlike an anchor, a text may be part of a compound; the match is then the whole word."""
        if not folded(query.text):
            return self._phrase(query.text, region, query)
        parts = [(at, folded(part)) for at in region for part in parts_of(self.words[at].text)]
        found = find_phrase([key for _, key in parts], query.text, query.allowed_edits)
        return [range(parts[start][0], parts[end - 1][0] + 1) for start, end in found]

    def _pattern(self, pattern: str, region: range) -> list[range]:
        def gap(at: int) -> str:
            return (
                ""
                if at == region.start
                else "\n"
                if self.line_of[at] != self.line_of[at - 1]
                else " " * (not self.words[at].joined)
            )

        pieces = [gap(at) + self.words[at].text for at in region]
        ends = list(accumulate(map(len, pieces)))
        try:
            matches = list(compiled(pattern).finditer("".join(pieces), timeout=PATTERN_SECONDS, concurrent=True))
        except TimeoutError:
            raise OcrError(
                "timeout", f"The pattern took over {PATTERN_SECONDS:g} s on one page.", "Remove its nested repeats."
            ) from None
        edges = ((match.start(), match.start() + len(match[0].rstrip())) for match in matches if match[0].strip())
        return [region[bisect_right(ends, start) : bisect_left(ends, end) + 1] for start, end in edges]

    def _line(self, at: int) -> range:
        row = self.line_of[at]
        return range(bisect_left(self.line_of, row), bisect_right(self.line_of, row))

    def _beside(self, anchor: range, query: Query) -> range:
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
        ordered = outward if outward.step > 0 else outward[::-1]
        stops = (
            [
                min(outward.index(stop[0]), outward.index(stop[-1]))
                for stop in self._phrase(query.stop_at, ordered, query)
            ]
            if query.stop_at
            else []
        )
        usual = sum(at in (cell or self._line(outward[0])) for at in outward[: len(self._line(outward[0]))])
        taken = outward[: min([*stops, *filter(None, [query.take_words])], default=usual)]
        return taken if taken.step > 0 else taken[::-1]

    def _cell(self, anchor: range, direction: Direction) -> range:
        """The run of words nearest above or below the anchor."""
        label = enclosing(self.words[at].box for at in anchor)
        row, sign = self.line_of[anchor.start], 1 if direction == "below" else -1
        if label is None:
            return range(bisect_left(self.line_of, row + sign), bisect_right(self.line_of, row + sign))
        near = [
            (round(sign * (box.mid_y - label.mid_y) / label.height), -box.x_overlap(label), at)
            for at, word in enumerate(self.words)
            if (box := word.box)
            and box.x_overlap(label) > -0.3 * label.height
            and 0.6 < sign * (box.mid_y - label.mid_y) / max(1e-6, label.height) < FARTHEST
        ]
        if not near:
            return range(0)
        at = min(near)[2]
        line = self._line(at)
        breaks = [n for n in line[1:] if _are_apart(self.words[n - 1], self.words[n])]
        return range(
            max((n for n in breaks if n <= at), default=line.start),
            min((n for n in breaks if n > at), default=line.stop),
        )


def _label_apart(word: Word) -> Iterator[Word] | Sequence[Word]:
    parts = _LABEL_END.split(word.text, maxsplit=1)
    return split_word(word, parts) if len(parts) > 1 else (word,)


def _are_apart(before: Word, after: Word) -> bool:
    return bool(before.box and after.box and -before.box.x_overlap(after.box) > CELL_GAP * after.box.height)
