"""Leaders within a detected line. They swamp the recogniser, which then loses the words beside them."""

import math
import re
from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.blots import Blot, Patch, around, runs
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Line

# More than an ellipsis has, and in line heights longer.
LEAST_MARKS, SHORTEST = 5, 2
# In line heights: how far past the line's ends its leader is followed, and the room that a character takes at most.
BEYOND, WIDEST_CHARACTER = 4, 0.9
_TRACE = re.compile(r"[.·_-] ?[.·_-]|…|— ?—")
MARKS = ".·_-—"
FAINT, LONGEST_TITLE = 40, 45


def may_have_leader(pixels: Pixels, region: LineRegion, line: Line) -> bool:
    text = line.text
    if region.aspect > WIDEST_CHARACTER * (len(text) + 2) or _TRACE.search(text):
        return True
    if not text or (region.aspect > 4 and (line.confidence or 0) < 0.7):
        return region.aspect > 2
    # The line may have caught the last dot of a leader, which then goes on outside it.
    for char, side in ((text[0], -1), (text[-1], 1)):
        if char in MARKS and len(text) < LONGEST_TITLE:
            near, far = sorted(0.5 + side * (0.5 + reach / region.aspect) for reach in (0.1, 1.3))
            beyond = Patch(pixels, region.box(near, far).grown(-0.15 * region.height))
            if beyond.contrast > FAINT and 0 < beyond.ink.any(axis=1).mean() < 0.4:
                return True
    return False


def between_leaders(pixels: Pixels, region: LineRegion) -> list[LineRegion] | None:
    """The stretches of the line that hold print, or None if it has no leader."""
    beyond = 0 if abs(region.bend) > 0.05 * region.height else round(BEYOND * region.height)
    crop = replace(region, length=region.length + 2 * beyond).crop(pixels)
    height, width = crop.shape
    patch = Patch(crop, Box(0, 0, width, height), depth=0.35)
    letters = [blot.box for blot in patch.blots if blot.box.height > 0.3 * height]
    marks = [
        blot
        for blot in patch.blots
        if blot.box.height <= 0.2 * height + 1
        and 0.3 * height < blot.box.mid_y < 0.95 * height
        and not any(box.x0 < blot.box.mid_x < box.x1 for box in letters)
    ]
    is_free = np.zeros(width, bool)
    is_free[beyond : width - beyond] = True
    for leader in _leaders(marks, letters, height):
        is_free[max(0, int(leader.x0) - 1) : int(leader.x1) + 1] = False
    stretches = runs(is_free)
    if stretches == [(beyond, width - beyond)]:
        return None
    cos, sin = math.cos(region.angle), math.sin(region.angle)
    parts = []
    for start, end in stretches:
        if any(start <= box.mid_x <= end for box in letters):
            along = (start + end - width) / 2
            sag = region.bend * (2 * along / region.length) ** 2
            x, y = region.x + along * cos - sag * sin, region.y + along * sin + sag * cos
            parts.append(LineRegion(x, y, end - start, region.height, region.angle))
    return parts


def _leaders(marks: list[Blot], letters: list[Box], height: int) -> list[Box]:
    chains = [marks[:1]]
    for before, mark in pairwise(marks):
        is_near = mark.box.x0 - before.box.x1 < 1.3 * height and abs(mark.box.mid_y - before.box.mid_y) < 0.1 * height
        if not is_near or any(before.box.mid_x < box.mid_x < mark.box.mid_x for box in letters):
            chains.append([])
        chains[-1].append(mark)
    leaders = [around(_without_sign(chain)) for chain in chains if len(chain) >= LEAST_MARKS]
    # Dashes that touch. A line to write on, or under a word, lies lower.
    leaders += [
        mark.box
        for mark in marks
        if mark.box.mid_y < 0.7 * height and not any(box.x_overlap(mark.box) > 1 for box in letters)
    ]
    return [leader for leader in leaders if leader.width > SHORTEST * height]


def _without_sign(chain: list[Blot]) -> list[Blot]:
    """A minus or a decimal point after the leader is out of step with it, or of another width."""
    width = median(mark.box.width for mark in chain)
    step = median(after.box.x0 - before.box.x0 for before, after in pairwise(chain))
    last, before = chain[-1].box, chain[-2].box
    is_odd = abs(last.width - width) > 0.5 * width + 1 or last.x0 - before.x1 > 1.4 * step - width + 1.5
    return chain[:-1] if is_odd else chain
