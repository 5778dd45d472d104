"""Matching queries against pages. As a job it outlasts a call's deadline, so the next call collects its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ocr_eval_mcp.editing.marks import Mark, Quad
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.geometry import enclosing
from ocr_eval_mcp.model import Page, Word, join_words
from ocr_eval_mcp.search.labels import runs_down
from ocr_eval_mcp.search.locate import Locator, Query

LONGEST_QUOTE, LONGEST_VALUE = 2000, 200


@dataclass(frozen=True)
class Hit:
    mark: Mark
    span: range
    line: str
    confidence: float | None
    bbox: list[int] | None
    # Like what was asked for, but no misreading of it.
    is_near: bool
    # What a pattern matched of the words, or else all of them.
    value: str
    is_doubtful: bool


def match_pages(pages: Sequence[tuple[int, Page]], queries: Sequence[Query]) -> list[list[Hit]]:
    """For each query, its hits on all the pages."""
    hits: list[list[Hit]] = [[] for _ in queries]
    for number, page in pages:
        locator = Locator(page)
        doubtful = _doubtful_places(page, locator)
        for query, found in zip(queries, hits, strict=True):
            found += _hits(number, page, locator, doubtful, query)
    return hits


def _doubtful_places(page: Page, locator: Locator) -> set[int]:
    """By counting letters, since the locator cuts some words in two."""
    doubts = set(map(id, doubtful_words(page)))
    is_doubtful = [id(word) in doubts for word in page.words for _ in word.text]
    starts = accumulate((len(word.text) for word in locator.words), initial=0)
    return {at for at, start in enumerate(starts) if any(is_doubtful[start : start + 1])}


def _quad(page: Page, words: list[Word]) -> Quad:
    quad = page.quad(words)
    return quad[1:] + quad[:1] if runs_down(join_words(words), enclosing(word.box for word in words)) else quad


def _as_printed(words: list[Word]) -> list[list[Word]]:
    """A vision model writes a word whole that the print breaks over two lines. Each half gets a mark of its own."""
    parts = [words[:1]]
    for before, word in pairwise(words):
        if word.joined and before.box and word.box and before.box.x_overlap(word.box) < -word.box.height:
            parts.append([])
        parts[-1].append(word)
    return parts


def _hits(number: int, page: Page, locator: Locator, doubtful: set[int], query: Query) -> Iterator[Hit]:
    spans, terms = locator.find(query), tuple(query.terms)
    quotes = [line.text[:LONGEST_QUOTE] for line in page.lines]
    for is_near, group in ((False, spans.matches), (True, spans.near)):
        for span in group:
            rows = locator.by_line(span)
            words = [word for row in rows.values() for word in row]
            quads = tuple(filter(None, (_quad(page, part) for row in rows.values() for part in _as_printed(row))))
            text = " ".join(map(join_words, rows.values()))
            yield Hit(
                Mark(number, page.width, page.height, quads, text, terms=terms),
                span,
                line=" ".join(quotes[row] for row in rows)[:LONGEST_QUOTE],
                confidence=min((word.confidence for word in words if word.confidence is not None), default=None),
                bbox=page.shown(enclosing(word.box for word in words)),
                is_near=is_near,
                value=spans.exact.get(span, text)[:LONGEST_VALUE],
                is_doubtful=not doubtful.isdisjoint(span),
            )
