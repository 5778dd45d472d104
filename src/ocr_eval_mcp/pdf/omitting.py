"""Drawing a page without glyphs that painting over their word's box would not erase well."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pymupdf import mupdf

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pdf import loading
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.extraction import upright_runs
from ocr_eval_mcp.pdf.glyphs import Glyph
from ocr_eval_mcp.pdf.words import CAPITAL_SIZE, line_of, split_off_watermarks, word_glyphs
from ocr_eval_mcp.search.phrases import folded

# In points: how far two routes to a glyph's origin may differ.
SAME_PLACE = 0.02
# The least overlap of a box with the words that are taken to fill it.
FILLS = 0.7


class PageGlyphs:
    """The boxes that it is given are in points on the page as shown."""

    def __init__(self, page: Any) -> None:
        self._page = page
        upright, runs = upright_runs(Drawing.of(page))
        self._to_shown, self._to_upright = upright.to_shown, upright.to_shown.inverse()
        self._text, self._watermarks = split_off_watermarks(runs) if runs else ([], [])

    def watermark(self, boxes: Sequence[Box], text: str) -> list[Glyph]:
        """The glyphs of these words, if all of them are a watermark's."""
        glyphs: list[Glyph] = []
        for box in map(self._to_upright.box, boxes):
            # With a margin, for the second printing that gives a word its shadow.
            words = [
                (word, run.box_of(word))
                for run in self._watermarks
                for word in word_glyphs(run)
                if box.grown(run.size / 4).holds(run.box_of(word)) and folded(_text_of(word)) in folded(text)
            ]
            filled = enclosing(its_box for _, its_box in words)
            if filled is None or filled.iou(box) < FILLS:
                return []
            glyphs += [glyph for word, _ in words for glyph in word]
        return glyphs if set(folded(_text_of(glyphs))) == set(folded(text)) else []

    def watermarks(self) -> Page:
        """As a reading, in points."""
        size = round(self._page.rect.width), round(self._page.rect.height)
        return Page("text_layer", *size, tuple(map(line_of, self._watermarks)), self._to_shown, source="text_layer")

    def drop_capital(self, box: Box, text: str) -> list[Glyph]:
        """The large initial of these words, and any quotation mark before it. Their box holds only its top."""
        box = self._to_upright.box(box)
        return [
            glyph
            for run in self._text
            for glyph in run.glyphs[:2]
            if glyph.size > CAPITAL_SIZE * box.height
            and glyph.text in text[:2]
            and box.x0 < glyph.box.mid_x < box.x1
            and box.y_overlap(glyph.box) > 0
        ]

    def draw_without(self, glyphs: Sequence[Glyph], dpi: float) -> Pixels:
        """In colour, and otherwise as `loading.draw` gives it."""
        omitter = _Omitter([(self._to_shown.point(glyph.x, glyph.y), glyph.id) for glyph in glyphs])
        with loading.interpreting(self._page):
            display_list = self._page.get_displaylist()
            everywhere = mupdf.FzRect(mupdf.fz_infinite_rect)
            mupdf.fz_run_display_list(display_list.this, omitter, mupdf.FzMatrix(), everywhere, mupdf.FzCookie())
            mupdf.fz_close_device(omitter)
            pixmap = display_list.get_pixmap(matrix=loading.zoom(dpi), alpha=False)
        return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)


def _text_of(glyphs: Sequence[Glyph]) -> str:
    return "".join(glyph.text for glyph in glyphs)


class _Omitter(mupdf.FzDevice2):  # type: ignore[misc]
    """Changes the display list that it runs through: a glyph whose id is -1 is not drawn."""

    def __init__(self, glyphs: Sequence[tuple[tuple[float, float], int]]) -> None:
        super().__init__()
        self.glyphs = glyphs
        self.use_virtual_fill_text()
        self.use_virtual_stroke_text()
        # Text that is filled with a pattern or a gradient is a clip.
        self.use_virtual_clip_text()

    def fill_text(self, context: Any, text: Any, matrix: Any, *paint: Any) -> None:
        to_shown, span = loading.affine(matrix), text.head
        while span:
            for item in map(mupdf.FzTextSpan(span).items, range(span.len)):
                place = to_shown.point(item.x, item.y)
                if any(each in (item.gid, -1) and math.dist(place, at) < SAME_PLACE for at, each in self.glyphs):
                    item.gid = -1
            span = span.next

    clip_text = fill_text

    def stroke_text(self, context: Any, text: Any, stroke: Any, matrix: Any, *paint: Any) -> None:
        self.fill_text(context, text, matrix)
