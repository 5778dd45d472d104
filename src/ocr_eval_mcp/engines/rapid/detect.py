"""Finding the lines of a page."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from ocr_eval_mcp.engines.rapid.network import Floats, Network
from ocr_eval_mcp.imaging.sheet import Pixels, Strip, ground_level, ink_mask, letter_heights, resized

# The detector sees the page at a scale where its small letters are this high, within these areas.
LETTER_PIXELS = 8.0
LEAST_AREA = 700_000
LARGEST_ZOOM = 2.0
# Each new input shape costs a compilation, so sides come in steps.
SIDE_STEP = 64
MARGIN = 8
TILE, TILE_OVERLAP = 1600, 96
TEXT_THRESHOLD, LINE_THRESHOLD = 0.2, 0.45
UNCLIP = 1.4
FLAT = 8


def find_strips(network: Network, pixels: Pixels, threads: int) -> list[Strip]:
    height, width = pixels.shape
    scale = _scale(pixels)
    small = resized(pixels, max(1, round(width * scale)), max(1, round(height * scale)))
    chance = _text_map(network, small, threads)
    return list(_strips(chance, width / small.shape[1], height / small.shape[0]))


def _scale(pixels: Pixels) -> float:
    shrink = 2 if pixels.size > 2_500_000 and min(pixels.shape) > 1 else 1
    sample = resized(pixels, pixels.shape[1] // shrink, pixels.shape[0] // shrink) if shrink > 1 else pixels
    heights = np.sort(letter_heights(ink_mask(sample))) * shrink
    scale = math.sqrt(LEAST_AREA / pixels.size)
    if len(heights):
        # Weighted by height, so that dust does not pass for small print.
        letter = heights[np.searchsorted(np.cumsum(heights), 0.3 * heights.sum())]
        scale = min(max(scale, LETTER_PIXELS / letter), 5 * LETTER_PIXELS / letter)
    return float(min(scale, LARGEST_ZOOM))


def _text_map(network: Network, small: Pixels, threads: int) -> Floats:
    """Each pixel's chance of being text. Tiles are joined before lines are traced, so no line is cut or doubled."""
    height, width = small.shape
    rows, columns = _tiles(height + 2 * MARGIN), _tiles(width + 2 * MARGIN)
    canvas = np.full((rows[-1].stop, columns[-1].stop), ground_level(small), np.uint8)
    canvas[MARGIN : MARGIN + height, MARGIN : MARGIN + width] = small
    chance = np.zeros(canvas.shape, np.float32)
    for down, across in product(rows, columns):
        tile = canvas[down, across]
        if np.ptp(tile) > FLAT:
            top, left = (TILE_OVERLAP if part.start else 0 for part in (down, across))
            chance[down, across][top:, left:] = network.run(tile, threads)[0][0, top:, left:]
    return chance


def _tiles(side: int) -> list[slice]:
    overlap = 2 * TILE_OVERLAP
    count = max(1, math.ceil((side - overlap) / (TILE - overlap)))
    size = math.ceil(((side - overlap) / count + overlap) / SIDE_STEP) * SIDE_STEP
    return [slice(n * (size - overlap), n * (size - overlap) + size) for n in range(count)]


def _strips(chance: Floats, across: float, down: float) -> Iterator[Strip]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats((chance > TEXT_THRESHOLD).view(np.uint8), connectivity=4)
    for label in range(1, count):
        left, top, width, height, area = stats[label]
        # A hairline along a rule or the page's edge would be blown up into a very wide, very slow line.
        if min(width, height) < 3 or area < 2 * max(width, height):
            continue
        window = np.s_[top : top + height, left : left + width]
        mask = labels[window] == label
        if chance[window][mask].mean() < LINE_THRESHOLD:
            continue
        ys, xs = np.nonzero(mask)
        points = np.stack([(xs + left + 0.5 - MARGIN) * across, (ys + top + 0.5 - MARGIN) * down])
        yield _fit(points, across)


def _fit(points: Floats, pixel: float) -> Strip:
    """The band through one blot. The detector marks a shrunken core of each line, which is grown back here."""
    centre = points.mean(axis=1)
    xs, ys = points - centre[:, None]
    xx, yy, xy = xs @ xs, ys @ ys, xs @ ys
    # A stubby blot has no direction of its own.
    is_long = math.hypot(xx - yy, 2 * xy) > 0.8 * (xx + yy)
    angle = math.atan2(2 * xy, xx - yy) / 2 if is_long else 0.0
    cos, sin = math.cos(angle), math.sin(angle)
    along, off = xs * cos + ys * sin, ys * cos - xs * sin
    length = float(np.ptp(along)) + pixel
    middle = float(along.max() + along.min()) / 2
    bend = 0.0
    if length > 12 * np.ptp(off):
        curve = (2 * (along - middle) / length) ** 2
        spread = curve - curve.mean()
        bend = float(spread @ off / (spread @ spread))
        off = off - bend * curve
    core = float(off.std()) * math.sqrt(12) if is_long else float(np.ptp(off)) + pixel
    shift = float(off.mean()) if is_long else float(off.max() + off.min()) / 2
    growth = UNCLIP * length * core / (length + core)
    x, y = centre[0] + middle * cos - shift * sin, centre[1] + middle * sin + shift * cos
    return Strip(float(x), float(y), length + growth, core + growth, angle, bend)
