"""Drawn boxes: one square frame, or a comb of cells along a line."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.blots import Mask, Patch, runs
from ocr_eval_mcp.imaging.page_image import Pixels

# In line heights.
NARROWEST_CELL, WIDEST_CELL, TALLEST_CELL = 0.5, 2.0, 2.2


class Frame(NamedTuple):
    box: Box
    inside: Box
    # The share of its inside that is inked.
    filled: float
    # No other ink is as near to it as the letters of a word are to each other.
    stands_clear: bool


def frame_at(pixels: Pixels, near: Box, slack: int) -> Frame | None:
    """The frame whose sides lie within `slack` pixels of a box's."""
    patch = Patch(pixels, near.grown(slack + 0.25 * near.height), depth=0.3)
    window = patch.window(near.grown(slack))
    ink = patch.ink[window]
    rows, columns = np.flatnonzero(ink.mean(axis=1) > 0.4), np.flatnonzero(ink.mean(axis=0) > 0.4)
    if not len(rows) or not len(columns) or min(np.ptp(rows), np.ptp(columns)) < 7:
        return None
    ink = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    height, width = ink.shape
    sides = [_side(turned) for turned in (ink, ink[::-1], ink.T, ink.T[::-1])]
    top, bottom, left, right = sides
    if not all(sides) or top + bottom > 0.5 * height or left + right > 0.5 * width or not _has_corners(ink):
        return None
    x, y = patch.box.x0 + window[1].start + int(columns[0]), patch.box.y0 + window[0].start + int(rows[0])
    box = Box(x, y, x + width, y + height)
    inside = Box(x + left, y + top, box.x1 - right, box.y1 - bottom).grown(-1 - width // 20)
    beside = (
        Box(x - 0.25 * width, y + 0.3 * height, x - 2, box.y1),
        Box(box.x1 + 2, y + 0.3 * height, box.x1 + 0.25 * width, box.y1),
    )
    is_clear = all(patch.ink[patch.window(each)].sum() < 3 for each in beside)
    content = patch.ink[patch.window(inside)]
    return Frame(box, inside, float(content.mean()), is_clear) if content.size else None


def _side(ink: Mask) -> int:
    """How far in the stroke along the top reaches, or 0 if there is no straight one."""
    length = ink.shape[1]
    stroke = ink[: 2 + length // 25, 1:-1]
    if stroke.any(axis=0).mean() < 0.94:
        return 0
    thin = np.flatnonzero(ink[1:].mean(axis=1) < 0.75)
    return 1 + int(thin[0]) if len(thin) else 0


def _has_corners(ink: Mask) -> bool:
    """D, O and 0 are rounded."""
    reach = 2 + len(ink) // 25
    corner = np.add.outer(np.arange(reach), np.arange(reach)) < reach
    return all(turned[:reach, :reach][corner].any() for turned in (ink, ink[::-1], ink[:, ::-1], ink[::-1, ::-1]))


def comb_cells(ink: Pixels, floor: Box, line_height: float) -> list[Box]:
    """The insides of the equal cells that stand on a level stroke from end to end. A table's walls go on further."""
    x0, y0, x1, y1 = (round(edge) for edge in floor)
    rise = round(0.25 * line_height)
    posts = (ink[max(0, y0 - rise) : y1, x : x + 4] for x in (x0, x1 - 4))
    if any(np.count_nonzero(post.any(axis=1)) <= rise for post in posts):
        return []
    ends = [np.flatnonzero(ink[y0:y1, x : x + 24].mean(axis=1) > 127) for x in (x0, max(x0, x1 - 24))]
    if not len(ends[0]) or not len(ends[-1]):
        return []
    tops = np.linspace(y0 + ends[0][0], y0 + ends[-1][0], x1 - x0).round().astype(int)

    def band(heights: range) -> Mask:
        rows = tops[None] - np.array(heights)[:, None]
        inked: Mask = (ink[np.clip(rows, 0, len(ink) - 1), np.arange(x0, x1)] > 0) & (rows >= 0) & (rows < len(ink))
        return inked

    walls = runs(band(range(1, max(3, rise))).all(axis=0))
    if len(walls) < 5 or walls[0][0] > 3 or walls[-1][1] < x1 - x0 - 3:
        return []
    steps = np.diff([(start + end) / 2 for start, end in walls])
    pitch = float(np.median(steps))
    if np.abs(steps - pitch).max() > 1 + 0.12 * pitch or not NARROWEST_CELL < pitch / line_height < WIDEST_CELL:
        return []
    tallest = round(TALLEST_CELL * line_height)
    above, below = band(range(1, tallest)), band(range(-round(0.45 * line_height), -round(0.25 * line_height)))
    on_walls = [slice(max(0, start - 1), end + 1) for start, end in walls[1:-1]]
    wall_height = float(np.median([np.append(above[:, wall].any(axis=1), False).argmin() for wall in on_walls]))
    if wall_height >= tallest - 1 or np.mean([below[:, wall].any(axis=1).all() for wall in on_walls]) > 0.5:
        return []
    lid = np.flatnonzero(above[len(above) // 4 :].mean(axis=1) > 0.6)
    height = len(above) // 4 + int(lid[0]) - 1 if len(lid) else max(wall_height, 1.15 * line_height)
    return [
        Box(x0 + start + 1, float(tops[start]) - height, x0 + end - 1, float(tops[start]) - 1)
        for (_, start), (end, _) in pairwise(walls)
    ]
