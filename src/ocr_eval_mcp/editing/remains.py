"""The words of a page's reading that an erase leaves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ocr_eval_mcp.editing.marks import Mark, Remains, erasing
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Line, Page, Word
from ocr_eval_mcp.search.labels import with_labels_apart
from ocr_eval_mcp.search.locate import Locator
from ocr_eval_mcp.search.phrases import folded

# In a word's heights: how far a mark may reach into its box, which has a margin, before a letter is lost.
MARGIN = 0.3


def under_marks(reading: Page, marks: Sequence[Mark]) -> Callable[[Box], bool]:
    """A test of the reading's boxes. It goes by place, since the marks may come from another reading of the page."""
    to_upright = reading.to_shown.inverse()

    def upright(quad: Sequence[tuple[float, float]]) -> Box | None:
        return enclosing(Box(*to_upright.point(x, y), *to_upright.point(x, y)) for x, y in quad)

    size, erased = (reading.width, reading.height), erasing(marks)
    x0, _, x1, _ = np.reshape([upright(quad) or () for mark in erased for quad in mark.outlines(*size)], (-1, 4)).T
    # Padding never takes another line.
    _, y0, _, y1 = np.reshape([upright(quad) or () for mark in erased for quad in mark.boxes(*size)], (-1, 4)).T

    def is_under(box: Box) -> bool:
        across = np.minimum(x1, box.x1) - np.maximum(x0, box.x0)
        down = np.minimum(y1, box.y1) - np.maximum(y0, box.y0)
        is_across = across >= np.minimum(MARGIN * box.height, np.minimum(box.width, x1 - x0) / 2)
        return bool((is_across & (down >= np.minimum(box.height, y1 - y0) / 2)).any())

    return is_under


def remaining(reading: Page, marks: Sequence[Mark], shows: Callable[[Word], bool] = lambda word: True) -> Page:
    is_under, lines = under_marks(reading, marks), []
    for words in with_labels_apart(reading.lines):
        kept, follows_gap = [], False
        for word in words:
            # Without a box, a word cannot be told from those under the marks.
            stays = shows(word) and not is_under(word.box) if word.box else not erasing(marks)
            if stays:
                kept.append(Word(word.text, word.box, word.confidence, word.joined and not follows_gap))
            follows_gap = not stays
        if kept:
            lines.append(Line(tuple(kept)))
    return Page(reading.engine, reading.width, reading.height, tuple(lines), reading.to_shown, source=reading.source)


def without_lifted(reading: Page, marks: Sequence[Mark]) -> Page:
    """The reading less the watermark's words that these marks name. The PDF's own text under them stays."""
    if not marks:
        return reading
    is_under, lines = under_marks(reading, marks), []
    for block, its_lines in reading.blocks_with_lines():
        is_body = block.kind != "watermark" and reading.source == "text_layer"
        for line in its_lines:
            # An OCRed word may be a reading of the watermark.
            words = [
                word
                for word in line.words
                if word.box and ((is_body and word.confidence is None) or not is_under(word.box))
            ]
            if words:
                lines.append(replace(line, words=tuple(words)))
    return replace(reading, lines=tuple(lines))


def _covers_others(reading: Page, marks: Sequence[Mark]) -> bool:
    is_under, selected = under_marks(reading, marks), " ".join({folded(mark.text) for mark in erasing(marks)})
    words = (word for words in with_labels_apart(reading.lines) for word in words)
    return any(word.box and is_under(word.box) and folded(word.text) not in selected for word in words)


def remains_of(reading: Page, marks: Sequence[Mark], left: Page, erased: Sequence[str], packed: bytes = b"") -> Remains:
    found = Locator(left).find_terms(erased)
    return Remains(packed, bool(found.matches), bool(found.near), _covers_others(reading, marks))


def image_page(reading: Page, marks: Sequence[Mark], erased: Sequence[str]) -> Remains:
    return remains_of(reading, marks, remaining(reading, marks), erased)
