"""Parts of a line: where its words lie by the gaps in its ink, and whether that ink is writing at all."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels, resized

# In line heights.
WORD_GAP, MARGIN = 0.19, 0.2
HEIGHT = 32
HEADLINE, BASELINE = slice(4, 14), slice(17, 24)
# Shares of a line that one row of ink covers.
HUNG, STANDING, RULED = 0.65, 0.82, 0.93
# Arabic is thin: ink on more of the line than this share is something else.
SMUDGE = 0.33
# Writing matches itself less than this when moved along by any distance.
REPEATS = 0.7
# And at least this share of its columns cross more than one stroke.
CROSSINGS = 0.18


def stretch_of(region: LineRegion, start: float, end: float) -> LineRegion:
    """The part between two shares of the line's length, following its bend."""
    middle = region.box((start + end) / 2, (start + end) / 2)
    slope = 4 * region.bend * (start + end - 1) / region.length
    return replace(
        region,
        x=middle.mid_x,
        y=middle.mid_y,
        length=region.length * (end - start),
        angle=region.angle + math.atan(slope),
        bend=region.bend * (end - start) ** 2,
    )


def holds(region: LineRegion, x: float, y: float) -> bool:
    cos, sin = math.cos(region.angle), math.sin(region.angle)
    along = 2 * ((x - region.x) * cos + (y - region.y) * sin) / region.length
    off = (y - region.y) * cos - (x - region.x) * sin - region.bend * along**2
    return abs(along) <= 1 and abs(off) <= region.height / 2


def _ink(crop: Pixels) -> NDArray[np.bool_]:
    is_light = cv2.threshold(crop, 0, 1, cv2.THRESH_OTSU)[1].view(np.bool_)
    ink: NDArray[np.bool_] = ~is_light if is_light.mean() > 0.5 else is_light
    return ink


def word_spans(crop: Pixels) -> list[tuple[float, float]]:
    """In shares of the line's length, each with a margin that stops short of its neighbours."""
    height, width = crop.shape
    columns = np.flatnonzero(_ink(crop)[height // 8 : height - height // 8].any(axis=0))
    if not len(columns):
        return []
    breaks = np.flatnonzero(np.diff(columns) > WORD_GAP * height)
    starts, ends = columns[np.append(0, breaks + 1)], columns[np.append(breaks, -1)] + 1
    lows = np.maximum(starts - MARGIN * height, np.append(0, ends[:-1] + 1))
    highs = np.minimum(ends + MARGIN * height, np.append(starts[1:] - 1, width))
    return list(zip((lows / width).tolist(), (highs / width).tolist(), strict=True))


def joined_script(crops: Sequence[Pixels]) -> str:
    """Devanagari's letters hang from one stroke, and Arabic's stand on one. Empty for any other script."""
    inks = [_ink(resized(crop, _width_at_height(crop), HEIGHT)) for crop in crops]
    # The bar of one Hebrew letter is shorter.
    bar = np.ones((1, 3 * HEIGHT // 4), np.uint8)
    headlines = [cv2.morphologyEx(ink[HEADLINE].view(np.uint8), cv2.MORPH_OPEN, bar) for ink in inks]
    if median(map(_fullest_row, headlines, inks, strict=True)) > HUNG:
        return "Devanagari"
    if (
        median(_fullest_row(ink[BASELINE], ink) for ink in inks) > STANDING
        and median(ink.mean() for ink in inks) < SMUDGE
    ):
        return "Arabic"
    return ""


def _fullest_row(rows: NDArray[Any], ink: NDArray[np.bool_]) -> float:
    """As a share of the columns with ink. A rule, which runs on through the gaps, does not count."""
    longest = int(rows.sum(axis=1).max())
    return longest / max(1, int(ink.any(axis=0).sum())) if longest < RULED * ink.shape[1] else 0.0


def _width_at_height(crop: Pixels) -> int:
    return max(8, round(int(crop.shape[1]) * HEIGHT / int(crop.shape[0])))


def is_pattern(crop: Pixels) -> bool:
    """Whether this is a rule, a row of one ornament, hatching, bars or a barcode."""
    width = _width_at_height(crop)
    sharp = resized(crop, width, HEIGHT)
    ink = _ink(sharp)
    strokes = (np.diff(ink.view(np.int8), axis=0, prepend=0) > 0).sum(axis=0)
    if np.count_nonzero(strokes > 1) <= CROSSINGS * np.count_nonzero(strokes):
        return True
    if width < 3 * HEIGHT:
        return False
    small = cv2.GaussianBlur(sharp, (0, 0), 1).astype(np.float32)
    detail = small[:, HEIGHT // 3 : -HEIGHT // 3]
    detail = detail - detail.mean(axis=1, keepdims=True)
    count = detail.shape[1]
    likeness = np.fft.irfft(np.square(np.abs(np.fft.rfft(detail, 2 * count))).sum(axis=0))[: count // 2]
    likeness /= count - np.arange(len(likeness))
    # Past the first dip, since anything is like itself close by.
    rising = np.flatnonzero(np.diff(likeness) > 0)
    return not len(rising) or bool(likeness[rising[0] :].max() > REPEATS * likeness[0])
