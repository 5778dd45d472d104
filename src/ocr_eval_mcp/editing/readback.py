"""Looking at an edited page to see whether the erased words are really gone."""

from __future__ import annotations

import cmath
from collections.abc import Sequence

import numpy as np
from PIL import Image

from ocr_eval_mcp.editing.marks import Mark, Point
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.recognition.verification import may_show


def require_gone(picture: Image.Image, marks: Sequence[Mark]) -> None:
    if not marks:
        return
    pixels = np.asarray(picture.convert("L"))
    for mark in marks:
        if may_show(pixels, [_region(quad) for quad in mark.boxes(*picture.size)], mark.text):
            raise still_there(mark.page)


def still_there(page: int) -> OcrError:
    hint = "Nothing was written. Find the words with another engine, or preview again with more padding."
    return OcrError("engine_failed", f"The erased words could still be read on page {page} of the output.", hint)


def _region(corners: Sequence[Point]) -> LineRegion:
    first, second, third, fourth = (complex(*point) for point in corners)
    middle, along = (first + third) / 2, second - first
    return LineRegion(middle.real, middle.imag, max(2, abs(along)), max(2, abs(fourth - first)), cmath.phase(along))
