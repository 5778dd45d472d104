"""Reading many small pictures of words at little cost: side by side, as a few lines."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Box, Line
from ocr_eval_mcp.recognition.lines import DetectedLines, LineReader
from ocr_eval_mcp.recognition.protocol import LineRecognition

SNIPPET_HEIGHT = 40
# In pixels. Each new length of line costs the recogniser a compilation, so lengths are multiples of STEP.
GAP, STEP, LONGEST_ROW = 20, 300, 1200


def read_snippets(snippets: Sequence[Pixels]) -> list[Line]:
    """What the recogniser reads in each. They are SNIPPET_HEIGHT high."""
    return [line for row in _rows(snippets) for line in _read_row(row)]


def _rows(snippets: Sequence[Pixels]) -> Iterator[list[Pixels]]:
    row: list[Pixels] = []
    for snippet in snippets:
        if row and sum(each.shape[1] + GAP for each in (*row, snippet)) > LONGEST_ROW:
            yield row
            row = []
        row.append(snippet)
    if row:
        yield row


def _read_row(snippets: list[Pixels]) -> list[Line]:
    edges = np.cumsum([0, *(snippet.shape[1] + GAP for snippet in snippets)])
    row = np.full((SNIPPET_HEIGHT, math.ceil(edges[-1] / STEP) * STEP), 255, np.uint8)
    for snippet, left in zip(snippets, edges[:-1] + GAP // 2, strict=True):
        row[:, left : left + snippet.shape[1]] = _black_on_white(snippet)
    (recognition,) = read_regions(row, [LineRegion.around(Box(0, 0, row.shape[1], row.shape[0]))])
    words = [(word, np.searchsorted(edges, word.box.mid_x) - 1) for word in recognition.line.words if word.box]
    return [Line(tuple(word for word, index in words if index == at)) for at in range(len(snippets))]


def _black_on_white(snippet: Pixels) -> Pixels:
    stretched: Pixels = cv2.normalize(snippet, None, 0, 255, cv2.NORM_MINMAX)
    return stretched if stretched.mean() > 127 else 255 - stretched


def read_regions(pixels: Pixels, regions: list[LineRegion]) -> list[LineRecognition]:
    # Loading the recogniser is slow, and a page whose glyphs are all confirmed does not need it.
    from ocr_eval_mcp.recognition import models

    return LineReader(models.recogniser(), DetectedLines(pixels, regions), 1).recognise(regions)
