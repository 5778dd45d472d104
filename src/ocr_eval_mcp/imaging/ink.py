"""Ink that looks like writing, and that no word of a reading explains."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.imaging.page_image import Pixels, ink_mask, resized
from ocr_eval_mcp.model import Page

# The page is looked at where a line of its print is this many pixels high, and a letter then about this wide.
LINE_PIXELS, LETTER_PIXELS = 24, 9
LINES_OF_A_BLANK_PAGE = 50
MOST_PIXELS = 6_000_000
NEARBY_LINES = 3


class Writing(NamedTuple):
    box: Box
    # About how many it could hold.
    letters: float


def room_between(before: Box | None, after: Box | None, writing: Sequence[Writing]) -> float:
    """How many letters the writing could hold near a passage's neighbours, or anywhere if it lacks one."""
    if not (before and after):
        return sum(each.letters for each in writing)
    if before.y_overlap(after) > before.height / 2:
        places = [Box(before.x0, before.y0, after.x1, before.y1).grown(before.height)]
    else:
        reach = NEARBY_LINES * before.height
        spans = [(before.y0, max(before.y1, after.y1)), (after.y0, after.y1)]
        places = [Box(-math.inf, top - reach, math.inf, bottom + reach) for top, bottom in spans]
    return sum(letters for box, letters in writing if any(place.holds_middle_of(box) for place in places))


def unread_writing(shown: Pixels, page: Page) -> list[Writing]:
    """What lies outside the page's words, with boxes as theirs are. `shown` is the grey page as shown."""
    boxes = [word.box for word in page.words if word.box]
    frame = page.to_shown.inverse().box(Box(0, 0, page.width, page.height))
    line_height = median(box.height for box in boxes) if boxes else frame.height / LINES_OF_A_BLANK_PAGE
    zoom = min(LINE_PIXELS / max(1.0, line_height), math.sqrt(MOST_PIXELS / (frame.width * frame.height)))
    to_small = Affine(zoom, 0, -zoom * frame.x0, 0, zoom, -zoom * frame.y0)
    ink = ink_mask(_upright(shown, page, to_small, (math.ceil(frame.width * zoom), math.ceil(frame.height * zoom))))
    for rule in ((1, 3 * LINE_PIXELS), (3 * LINE_PIXELS, 1)):
        ink &= ~cv2.dilate(cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(rule, np.uint8)), np.ones((3, 3), np.uint8))
    for box in boxes:
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in to_small.box(box).grown(2))
        ink[y0:y1, x0:x1] = 0
    return [Writing(to_small.inverse().box(box), letters) for box, letters in _writing_in(ink)]


def _upright(shown: Pixels, page: Page, to_small: Affine, size: tuple[int, int]) -> Pixels:
    # Warping alone would skip pixels, and thin strokes with them.
    to_page = to_small.inverse().then(page.to_shown)
    shrink = 1 / math.hypot(to_page.xx, to_page.yx)
    small = resized(shown, max(1, round(page.width * shrink)), max(1, round(page.height * shrink)))
    back = to_page.then(Affine(xx=small.shape[1] / page.width, yy=small.shape[0] / page.height))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    upright: Pixels = cv2.warpAffine(
        small, np.reshape(back, (2, 3)), size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return upright


def _writing_in(ink: Pixels) -> Iterator[Writing]:
    """Blots of the size of a letter or a written word count where several stand in a row, as specks do not."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink, connectivity=8)
    width, height, area = stats[:, 2], stats[:, 3], stats[:, 4]
    is_letter = (height >= LINE_PIXELS / 4) & (height <= 4 * LINE_PIXELS) & (width < 10 * height) & (area >= 12)
    is_letter[0] = False
    letters = is_letter[labels].view(np.uint8)
    words = cv2.morphologyEx(letters, cv2.MORPH_CLOSE, np.ones((1, LINE_PIXELS // 2), np.uint8))
    for x, y, across, down, _ in cv2.connectedComponentsWithStats(words, connectivity=8)[2][1:].tolist():
        if across >= 2 * LETTER_PIXELS and across > down:
            letter_width = LETTER_PIXELS * min(2, max(0.7, down / LINE_PIXELS))
            yield Writing(Box(x, y, x + across, y + down), across / letter_width)
