"""The two steps of reading print, which lie below every engine."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Line


class LineRecognition(NamedTuple):
    line: Line
    # The length, in line heights, of print that gave no letter. Scripts outside the alphabet come out as nothing.
    unread: float


class LineDetector(Protocol):
    def detect(self, pixels: Pixels, threads: int) -> list[LineRegion]: ...


class LineRecogniser(Protocol):
    def recognise(self, crop: Pixels, region: LineRegion, squeeze: float, expect_rare: bool) -> LineRecognition:
        """The words in a region's crop, whose width is multiplied by `squeeze` on the way in."""
