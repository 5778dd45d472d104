"""What is to be drawn where. Light to import, since the server keeps these between calls."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.geometry import Affine, Box

Operation = Literal["erase", "highlight", "circle", "rectangle"]
Fill = Literal["white", "black"]
Point = tuple[float, float]
# Clockwise from the top left of the words, however the page is turned.
Quad = tuple[Point, ...]
CIRCLE_POINTS = 48


@dataclass(frozen=True)
class Mark:
    """Words on a page: a quad for each of their lines, in pixels of the page as shown at this size."""

    page: int
    width: int
    height: int
    quads: tuple[Quad, ...]
    text: str
    operation: Operation = "rectangle"
    padding: float = 0.0
    # What was searched for, of which `text` may be a compound or a misreading.
    terms: tuple[str, ...] = ()
    fill: Fill = "white"

    @property
    def is_region(self) -> bool:
        """A part of the page, with whatever is in it."""
        return not self.text

    def outlines(self, width: float, height: float) -> list[list[Point]]:
        """The shapes to draw, on a page of this size."""
        shapes = (_outline(quad, self.padding, self.operation == "circle") for quad in self.quads)
        return [[(x * width / self.width, y * height / self.height) for x, y in shape] for shape in shapes]

    def boxes(self, width: float, height: float) -> list[list[Point]]:
        """The words' own quads, on a page of this size."""
        return replace(self, padding=0, operation="rectangle").outlines(width, height)


def within_page(region: Sequence[int], width: int, height: int) -> tuple[int, int, int, int]:
    x0, y0, x1, y1 = max(0, region[0]), max(0, region[1]), min(width, region[2]), min(height, region[3])
    if x0 >= x1 or y0 >= y1:
        hint = f"Give [x0, y0, x1, y1] within the page's {width} x {height} pixels."
        raise OcrError("invalid_argument", f"The bbox {list(region)} holds none of the page.", hint)
    return x0, y0, x1, y1


def erasing(marks: Iterable[Mark]) -> list[Mark]:
    return [mark for mark in marks if mark.operation == "erase"]


def by_page(marks: Iterable[Mark]) -> dict[int, list[Mark]]:
    pages: dict[int, list[Mark]] = {}
    for mark in sorted(marks, key=lambda mark: mark.page):
        pages.setdefault(mark.page, []).append(mark)
    return pages


@dataclass(frozen=True)
class Window:
    """A part of a reading's upright page that is to be shown, and the words in it that are to be framed."""

    # From the upright page to shares of the width and height of the page as shown.
    to_shares: Affine
    shown: Box
    words: Box
    letter_height: float


@dataclass(frozen=True)
class Edited:
    data: bytes
    # What else went, and what stays.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Remains:
    """What is left of a page after erasing."""

    # For a PDF, the page that `rebuild` made, packed.
    packed: bytes
    # Whether it still shows the erased words, and words like them.
    shows_words: bool
    shows_similar: bool
    # Whether other words lay under a mark, as they do under a scan's watermark.
    lost_others: bool


def _outline(quad: Quad, padding: float, is_round: bool) -> list[Point]:
    first, second, third, fourth = (complex(*point) for point in quad)
    middle, along, down = (first + third) / 2, (second - first) / 2, (fourth - first) / 2
    along, down = (half * (1 + padding / abs(half)) if half else half for half in (along, down))
    angles = (2 * math.pi * n / CIRCLE_POINTS for n in range(CIRCLE_POINTS))
    steps = (
        [(1.2 * math.cos(a), 1.4 * math.sin(a)) for a in angles] if is_round else [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    )
    return [(point.real, point.imag) for point in (middle + a * along + b * down for a, b in steps)]
