"""Which pixels to paint out. A word's box reaches into the lines above and below, so the ink has to decide."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw

from ocr_eval_mcp.editing.marks import Point

# In heights of the words' box. Every letter of the words crosses its middle band, and none reaches far beyond it.
BAND, REACH = 0.3, 0.2
# The size of a dot or an accent, and how far it stands from its letter, at most.
DOT = 0.25
LEAST_CONTRAST = 24
# A mask, and where its top left corner lies.
Patch = tuple[tuple[int, int], Image.Image]


def erase(picture: Image.Image, box: Sequence[Point], padded: Sequence[Point]) -> Patch | None:
    """Whitens the padded box and the strokes that stick out of it, but not the letters of other words.

    Returns what a fill may cover. That leaves out those strokes, whose shape would tell the letters.
    """
    height = math.dist(box[0], box[3])
    x0, y0 = (max(0, int(edge - height)) for edge in np.min(padded, axis=0))
    x1, y1 = (int(edge) for edge in np.minimum(np.max(padded, axis=0) + height + 1, picture.size))
    if x0 >= x1 or y0 >= y1:
        return None
    grey = np.asarray(picture.crop((x0, y0, x1, y1)).convert("L"))

    def area(corners: Sequence[Point], wider: float = 0, taller: float = 0) -> Any:
        first, second, third, fourth = (complex(x - x0, y - y0) for x, y in corners)
        along, down = (side / (abs(side) or 1) for side in (second - first, fourth - first))
        along, down = along * wider, down * taller
        points = (first - along - down, second + along - down, third + along + down, fourth - along + down)
        mask = Image.new("1", (x1 - x0, y1 - y0))
        ImageDraw.Draw(mask).polygon([(point.real, point.imag) for point in points], fill=1)
        return np.asarray(mask)

    padding = (math.dist(padded[0], padded[3]) - height) / 2
    whole, band = area(padded), area(box, 0, -height * (1 - BAND) / 2)
    beside = area(box, padding + height / 2, -height * (1 - BAND) / 2) & ~band
    reach = area(box, padding + height / 2, REACH * height)
    own, others = _ink_by_owner(grey, whole, band, beside, reach, DOT * height)
    # The blurred rim of a stroke goes, or stays, with it.
    rim = np.ones((3, 3) if height < 40 else (5, 5), np.uint8)
    own_rim, others_rim = (cv2.dilate(ink.astype(np.uint8), rim) > 0 for ink in (own, others))
    painted = band | (own_rim & ~others) | (whole & ~others_rim)
    picture.paste("white", (x0, y0), Image.fromarray(painted))
    return (x0, y0), Image.fromarray(band | (whole & ~others_rim))


def _ink_by_owner(grey: Any, whole: Any, band: Any, beside: Any, reach: Any, dot: float) -> tuple[Any, Any]:
    """The ink that is to go, and the ink of other words."""
    contrast = cv2.absdiff(grey, np.full_like(grey, np.median(grey)))
    level = max(LEAST_CONTRAST, cv2.threshold(contrast, 0, 255, cv2.THRESH_OTSU)[0])
    count, blots, sizes, _ = cv2.connectedComponentsWithStats((contrast > level).astype(np.uint8))

    def touching(region: Any) -> Any:
        touches = np.bincount(blots[region], minlength=count) > 0
        touches[0] = False
        return touches

    def distance_to(chosen: Any) -> Any:
        nearest = np.full(count, np.inf, np.float32)
        distances = cv2.distanceTransform((~chosen[blots]).astype(np.uint8), cv2.DIST_L2, 3)
        np.minimum.at(nearest, blots[blots > 0], distances[blots > 0])
        return nearest

    crosses, goes_beyond = touching(band), touching(~reach)
    is_mostly_inside = 2 * np.bincount(blots[whole], minlength=count) >= sizes[:, cv2.CC_STAT_AREA]
    is_other = ~crosses & (goes_beyond | (touching(beside) & ~is_mostly_inside))
    extents = sizes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    # The box of slanted words is far higher than their letters, none of which may pass for a dot.
    dot = min(dot, float(np.median(extents[crosses])) / 2) if crosses.any() else 0
    is_dot = extents <= dot
    is_other |= is_dot & (distance_to(is_other) < np.minimum(dot, distance_to(crosses)))
    # Of a rule through the words, or a letter of the next word, only the part in the box goes.
    is_own = touching(whole) & ~is_other & ~goes_beyond & (is_mostly_inside | ~crosses)
    return is_own[blots] | (crosses[blots] & whole), is_other[blots]
