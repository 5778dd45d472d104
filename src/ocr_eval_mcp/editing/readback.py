"""Looking at an edited page to see whether the erased words are really gone."""

import cmath
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ocr_eval_mcp.editing.marks import Fill, Mark, Point
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.recognition.verification import may_show

# In pixels: the edge of a region, which compression may blur.
RIM = 2


def require_gone(picture: Image.Image, marks: Sequence[Mark]) -> None:
    if not marks:
        return
    pixels = np.asarray(picture.convert("L"))
    for mark in marks:
        quads = mark.boxes(*picture.size)
        if mark.is_region:
            is_left = _has_ink(pixels, quads[0], mark.fill)
        else:
            is_left = may_show(pixels, list(map(_region, quads)), mark.text)
        if is_left:
            raise still_there(mark.page)


def _has_ink(pixels: NDArray[np.uint8], corners: Sequence[Point], fill: Fill) -> bool:
    x0, y0, x1, y1 = (max(0, round(edge)) for edge in Box(*corners[0], *corners[2]).grown(-RIM))
    is_dark = pixels[y0:y1, x0:x1] < 128
    return bool((is_dark != (fill == "black")).any())


def still_there(page: int) -> OcrError:
    hint = "Nothing was written. Find the words with another engine, or preview again with more padding."
    return OcrError("engine_failed", f"The erased words could still be read on page {page} of the output.", hint)


def _region(corners: Sequence[Point]) -> LineRegion:
    first, second, third, fourth = (complex(*point) for point in corners)
    middle, along = (first + third) / 2, second - first
    return LineRegion(middle.real, middle.imag, max(2, abs(along)), max(2, abs(fourth - first)), cmath.phase(along))
