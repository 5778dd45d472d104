"""Erasing a PDF's watermarks and drop capitals by leaving their glyphs out of the page's picture."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from ocr_eval_mcp.editing.marks import Mark, erasing
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.pdf.glyphs import Glyph
from ocr_eval_mcp.pdf.omitting import PageGlyphs

LEAST_CONTRAST = 8
# In pixels, of ordinary text.
WIDEST_STROKE = 9
# How much more ink there may be along a lifted word's edges than around them: a factor, and a share of the pixels.
ECHO_FACTOR, ECHO_SHARE = 1.5, 0.1


class Lifted(NamedTuple):
    picture: Image.Image
    # The marks whose words are gone from it, so that nothing has to be painted over.
    marks: list[Mark]


def lift(page: Any, picture: Image.Image, marks: Sequence[Mark]) -> Lifted:
    """`picture` shows the whole page."""
    words = [mark for mark in erasing(marks) if not mark.is_region]
    if not words:
        return Lifted(picture, [])
    glyphs, dpi = PageGlyphs(page), picture.info["dpi"][0]
    capitals: list[Glyph] = []
    watermarks: dict[Mark, list[Glyph]] = {}
    for mark in words:
        boxes = _boxes(mark, page.rect.width, page.rect.height)
        capitals += glyphs.drop_capital(boxes[0], mark.text)
        # Whoever asks for a black bar wants it to cover what lies there.
        if mark.fill == "white" and (found := glyphs.watermark(boxes, mark.text)):
            watermarks[mark] = found
    if not capitals and not watermarks:
        return Lifted(picture, [])
    pixels = glyphs.draw_without([*capitals, *(glyph for found in watermarks.values() for glyph in found)], dpi)
    before = np.asarray(picture.convert("RGB"))
    gone = [mark for mark in watermarks if all(_is_gone(before, pixels, box) for box in _boxes(mark, *picture.size))]
    without = Image.fromarray(pixels)
    without.info = picture.info
    return Lifted(without, gone)


def _boxes(mark: Mark, width: float, height: float) -> list[Box]:
    return [Box(*np.min(quad, axis=0), *np.max(quad, axis=0)) for quad in mark.boxes(width, height)]


def _is_gone(before: Pixels, after: Pixels, box: Box) -> bool:
    """Whether letters went from the box, and no outline or picture of them still follows their edges."""
    x0, y0, x1, y1 = (max(0, round(edge)) for edge in box)
    old, new = (pixels[y0:y1, x0:x1].astype(np.int16) for pixels in (before, after))
    if not old.size:
        return False
    changed = (old != new).any(axis=2).astype(np.uint8)
    # Text that is printed over the letters cuts them up, and its edges are not theirs.
    letters = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((WIDEST_STROKE, WIDEST_STROKE), np.uint8))
    is_edge = cv2.morphologyEx(letters, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    is_around = ~is_edge & (letters == 0)
    if not (is_edge.any() and is_around.any()):
        return False
    is_ink = np.abs(new - np.median(new, axis=(0, 1))).max(axis=2) >= LEAST_CONTRAST
    return bool(is_ink[is_edge].mean() < ECHO_FACTOR * is_ink[is_around].mean() + ECHO_SHARE)
