"""Matching queries against pages. As a job it outlasts a call's deadline, so the next call collects its result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ocr_eval_mcp.editing.marks import Mark, Quad
from ocr_eval_mcp.model import Page, Word, enclosing, join_words
from ocr_eval_mcp.search.labels import runs_down
from ocr_eval_mcp.search.locate import Locator, Query

LONGEST_QUOTE = 2000


@dataclass(frozen=True)
class Hit:
    mark: Mark
    span: range
    line: str
    confidence: float | None
    bbox: list[int] | None
    # Like what was asked for, but no misreading of it.
    is_near: bool


def match_pages(pages: Sequence[tuple[int, Page]], queries: Sequence[Query]) -> list[list[Hit]]:
    """For each query, its hits on all the pages."""
    hits: list[list[Hit]] = [[] for _ in queries]
    for number, page in pages:
        locator = Locator(page)
        for query, found in zip(queries, hits, strict=True):
            found += _hits(number, page, locator, query)
    return hits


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


def _hits(number: int, page: Page, locator: Locator, query: Query) -> Iterator[Hit]:
    spans, terms = locator.find(query), tuple(query.terms)
    quotes = [line.text[:LONGEST_QUOTE] for line in page.lines]
    for is_near, group in ((False, spans.matches), (True, spans.near)):
        for span in group:
            rows = locator.by_line(span)
            words = [word for row in rows.values() for word in row]
            quads = tuple(filter(None, (_quad(page, part) for row in rows.values() for part in _as_printed(row))))
            yield Hit(
                Mark(number, page.width, page.height, quads, " ".join(map(join_words, rows.values())), terms=terms),
                span,
                line=" ".join(quotes[row] for row in rows)[:LONGEST_QUOTE],
                confidence=min((word.confidence for word in words if word.confidence is not None), default=None),
                bbox=page.shown(enclosing(word.box for word in words)),
                is_near=is_near,
            )
