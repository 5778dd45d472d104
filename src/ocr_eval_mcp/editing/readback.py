"""Looking at an edited page to see whether the erased words are really gone."""

from __future__ import annotations

import cmath
from collections.abc import Sequence

import numpy as np
from PIL import Image
from rapidfuzz import fuzz

from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.imaging.page_image import LineRegion, Pixels
from ocr_eval_mcp.model import LOW_CONFIDENCE
from ocr_eval_mcp.recognition import models
from ocr_eval_mcp.recognition.lines import DetectedLines, LineReader
from ocr_eval_mcp.search.phrases import folded

LIKE = 60
FOREIGN_PRINT = 2


def require_gone(picture: Image.Image, marks: Sequence[Mark]) -> None:
    if marks and _still_reads(np.asarray(picture.convert("L")), marks):
        raise still_there(marks[0].page)


def still_there(page: int) -> OcrError:
    hint = "Nothing was written. Find the words with another engine, or preview again with more padding."
    return OcrError("engine_failed", f"The erased words could still be read on page {page} of the output.", hint)


def _still_reads(pixels: Pixels, marks: Sequence[Mark]) -> bool:
    for mark in marks:
        strips = []
        for outline in mark.boxes(pixels.shape[1], pixels.shape[0]):
            first, second, third, fourth = (complex(*point) for point in outline)
            middle, along = (first + third) / 2, second - first
            strips.append(
                LineRegion(
                    middle.real, middle.imag, max(2, abs(along)), max(2, abs(fourth - first)), cmath.phase(along)
                )
            )
        for line, unread in LineReader(models.recogniser(), DetectedLines(pixels, strips), 1).recognise(strips):
            seen, wanted = folded(line.text), folded(mark.text)
            # The tips of other lines' letters read as a few unsure characters.
            is_text = (line.confidence or 0) >= LOW_CONFIDENCE or len(seen) > max(2, len(wanted) / 2)
            is_like = len(seen) >= min(2, len(wanted) or 1) and fuzz.partial_ratio(seen, wanted) >= LIKE
            if unread >= FOREIGN_PRINT or (is_text and is_like):
                return True
    return False
