"""Ruling lines and the edges of shaded areas, found in a page's pixels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from ocr_eval_mcp.geometry import Affine, Box, Segment
from ocr_eval_mcp.imaging.page_image import Pixels, resized
from ocr_eval_mcp.model import Line

# Rules are sought at a scale where a line of print is about this high, in no more pixels than this.
PRINT_PIXELS, MOST_PIXELS = 15, 4_000_000
CONTRAST = 14
# In line heights.
SHORTEST_ACROSS, SHORTEST_DOWN = 2.0, 1.3
_UNCHANGED = Affine()


class Picture(NamedTuple):
    """The upright page in grey, and the map from its pixels to the page's boxes, which only scales and shifts."""

    pixels: Pixels
    to_page: Affine = _UNCHANGED

    @property
    def sheet(self) -> Box:
        return self.to_page.box(Box(0, 0, *self.pixels.shape[::-1]))


@dataclass(frozen=True)
class Rules:
    """On the level page. A rule's box is as thick as the rule is out of true."""

    across: list[Box] = field(default_factory=list)
    down: list[Box] = field(default_factory=list)

    @classmethod
    def of(cls, segments: Iterable[Segment], level: Affine) -> Rules:
        rules = cls()
        for x0, y0, x1, y1 in segments:
            xs, ys = zip(level.point(x0, y0), level.point(x1, y1), strict=True)
            box = Box(min(xs), min(ys), max(xs), max(ys))
            (rules.across if box.width > box.height else rules.down).append(box)
        return rules

    def within(self, area: Box) -> Rules:
        across = [rule for rule in self.across if area.y0 <= rule.mid_y <= area.y1 and rule.x_overlap(area) > 0]
        down = [rule for rule in self.down if area.x0 <= rule.mid_x <= area.x1 and rule.y_overlap(area) > 0]
        return Rules(across, down)

    def crossing(self, y: float) -> list[float]:
        """Where the rules down the page cross this height."""
        return [rule.mid_x for rule in self.down if rule.y0 < y < rule.y1]

    def lie_between(self, upper: Box, lower: Box) -> bool:
        reach = 0.5 * min(upper.width, lower.width)
        return any(
            upper.mid_y < rule.mid_y < lower.mid_y and min(rule.x_overlap(upper), rule.x_overlap(lower)) > reach
            for rule in self.across
        )


def find_rules(picture: Picture, lines: Sequence[Line]) -> list[Segment]:
    """`lines` are the page's, with boxes."""
    pixels = picture.pixels
    boxes = [word.box for line in lines for word in line.words if word.box]
    height = max(1.0, median(box.height for box in boxes) / picture.to_page.yy)
    scale = min(1.0, PRINT_PIXELS / height, (MOST_PIXELS / pixels.size) ** 0.5)
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(len(pixels) * scale))
    # By halves and then linearly, which is several times as fast as by area and keeps a hairline as well.
    halves = 2 ** int(math.log2(1 / scale))
    small = resized(pixels, max(1, pixels.shape[1] // halves), max(1, len(pixels) // halves)) if halves > 1 else pixels
    small = cv2.resize(small, size, interpolation=cv2.INTER_LINEAR)
    to_page = Affine(xx=pixels.shape[1] / small.shape[1], yy=len(pixels) / len(small)).then(picture.to_page)
    words = _word_mask(small.shape, boxes, to_page.inverse())
    changing = _changes(small, (3, 3))
    line = height * scale
    across = _segments(small, changing, words, SHORTEST_ACROSS * line)
    down = _segments(cv2.transpose(small), cv2.transpose(changing), words.T, SHORTEST_DOWN * line)
    ends = [*across, *((x0, y0, x1, y1) for y0, x0, y1, x1 in down)]
    return [Segment(*to_page.point(x0, y0), *to_page.point(x1, y1)) for x0, y0, x1, y1 in ends]


def _changes(pixels: Pixels, reach: tuple[int, int]) -> Pixels:
    steps = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones(reach, np.uint8))
    mask: Pixels = cv2.threshold(steps, CONTRAST, 1, cv2.THRESH_BINARY)[1]
    return mask


def _word_mask(shape: tuple[int, ...], boxes: Sequence[Box], to_pixels: Affine) -> Pixels:
    """Where the bodies of the letters are, whose strokes could pass for rules."""
    mask = np.zeros(shape, np.uint8)
    xx, _, dx, _, yy, dy = to_pixels
    for x0, y0, x1, y1 in boxes:
        rim = 0.17 * min(y1 - y0, x1 - x0)
        top, bottom = max(0, round((y0 + rim) * yy + dy)), max(0, round((y1 - rim) * yy + dy))
        mask[top:bottom, max(0, round((x0 + rim) * xx + dx)) : max(0, round((x1 - rim) * xx + dx))] = 1
    return mask


def _segments(pixels: Pixels, changing: Pixels, words: Pixels, shortest: float) -> Iterator[Segment]:
    """The two ends of each rule that runs along the rows of pixels."""
    length = max(5, round(shortest)) | 1
    # Closing wipes out the ink that does not run on. Letters go, and rules and shading stay.
    runs = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((1, length * 2 // 3 | 1), np.uint8))
    # It also smears white letters into bars, whose edges the page does not have.
    edges = _changes(runs, (3, 1)) & changing
    edges = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones((1, length), np.uint8))
    for outline in cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        along = slice(left, left + width)
        own = edges[top : top + height, along]
        area = np.count_nonzero(own)
        if width < length or area > 0.7 * PRINT_PIXELS * width:
            continue
        if np.count_nonzero(own & words[top : top + height, along]) > 0.5 * area:
            continue
        sides = np.s_[max(0, top - 5) : top, along], np.s_[top + height : top + height + 5, along]
        if width < 8 * length and all(_is_picture(pixels[side], words[side]) for side in sides):
            continue
        start, end = (top + float(np.nonzero(part)[0].mean()) + 0.5 for part in (own[:, :length], own[:, -length:]))
        yield Segment(left, start, left + width, end)


def _is_picture(pixels: Pixels, words: Pixels) -> bool:
    """The grey changes from row to row nearly all over a photograph, but not along the rules that cross a rule."""
    return bool(pixels.size and np.count_nonzero(_changes(pixels, (3, 1)) > words) > 0.25 * pixels.size)
