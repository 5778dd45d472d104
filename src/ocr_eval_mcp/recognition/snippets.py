"""Reading many small pictures of words at little cost: side by side, as a few lines."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Line
from ocr_eval_mcp.recognition.lines import FIRST_SQUEEZE, PITCH, DetectedLines, LineReader
from ocr_eval_mcp.recognition.protocol import Crop, LineRecogniser, LineRecognition

SNIPPET_HEIGHT = 40
# In pixels.
GAP, LONGEST_ROW = 20, 1200
NARROWEST = 0.6


class Snippet(NamedTuple):
    # SNIPPET_HEIGHT high.
    pixels: Pixels
    # How many characters it should have.
    length: int


def read_snippets(snippets: Sequence[Snippet], is_hard: bool) -> list[Line]:
    """What the recogniser reads in each. A word reads better among others than alone."""
    return [line for row in _rows(snippets) for line in _read_row(row, is_hard)]


def _rows(snippets: Sequence[Snippet]) -> Iterator[list[Snippet]]:
    row: list[Snippet] = []
    for snippet in snippets:
        if row and sum(each.pixels.shape[1] + GAP for each in (*row, snippet)) > LONGEST_ROW:
            yield row
            row = []
        row.append(snippet)
    if row:
        yield row


def _read_row(snippets: list[Snippet], is_hard: bool) -> list[Line]:
    edges = np.cumsum([0, *(snippet.pixels.shape[1] + GAP for snippet in snippets)])
    row = np.full((SNIPPET_HEIGHT, edges[-1]), 255, np.uint8)
    for (pixels, _), left in zip(snippets, edges[:-1] + GAP // 2, strict=True):
        row[:, left : left + pixels.shape[1]] = _black_on_white(pixels)
    region = LineRegion.around(Box(0, 0, row.shape[1], row.shape[0]))
    squeeze = PITCH * sum(snippet.length + 1 for snippet in snippets) / region.aspect
    crop = Crop(row, region, max(FIRST_SQUEEZE, squeeze) if is_hard else max(NARROWEST, 0.9 * squeeze), is_hard)
    (recognition,) = _recogniser().recognise([crop], False)
    words = [(word, np.searchsorted(edges, word.box.mid_x) - 1) for word in recognition.line.words if word.box]
    return [Line(tuple(word for word, index in words if index == at)) for at in range(len(snippets))]


def _black_on_white(snippet: Pixels) -> Pixels:
    stretched: Pixels = cv2.normalize(snippet, None, 0, 255, cv2.NORM_MINMAX)
    return stretched if stretched.mean() > 127 else 255 - stretched


def read_regions(pixels: Pixels, regions: list[LineRegion]) -> list[LineRecognition]:
    return LineReader(_recogniser(), DetectedLines(pixels, regions), 1).recognise(regions)


def _recogniser() -> LineRecogniser:
    # Loading it is slow, and a page whose glyphs are all confirmed does not need it.
    from ocr_eval_mcp.recognition import models

    return models.recogniser()
