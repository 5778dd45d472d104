"""The two steps of reading print, which lie below every engine."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Line


class Crop(NamedTuple):
    pixels: Pixels
    region: LineRegion
    # Its width is multiplied by this on the way in.
    squeeze: float
    # It is read whole, alone and in more detail, which takes a fifth longer.
    is_hard: bool = False


class LineRecognition(NamedTuple):
    line: Line
    # The length, in line heights, of print that gave no letter. Scripts outside the alphabet come out as nothing.
    unread: float


class LineDetector(Protocol):
    def detect(self, pixels: Pixels, threads: int, page_area: int = 0) -> list[LineRegion]:
        """`page_area` is that of the whole page, in pixels, if these are only a part of it."""


class LineRecogniser(Protocol):
    def recognise(self, crops: Sequence[Crop], expect_rare: bool, threads: int = 1) -> list[LineRecognition]: ...
