"""Print that differs from its ground in colour but hardly in brightness, and so vanishes in grey."""

import cv2
import numpy as np

from ocr_eval_mcp.geometry import Box, merged
from ocr_eval_mcp.imaging.page_image import Pixels, grey, ink_mask

# The least contrast in some colour channel, and how many times that in grey it must be.
CONTRAST, HIDDEN = 60, 3
# In pixels of the sample: the gap that parts two areas, the fewest of a word's strokes, and the reach of its ground.
GAP, LEAST_INK, GROUND = 11, 40, 21
# The heights in pixels of the smallest letter and, in the sample, of the largest; and the fewest worth reading.
LEAST_LETTER, LARGEST_LETTER, LEAST_LETTERS = 6, 120, 3
# The least share of its box that a word inks.
THINNEST = 0.12


def _strongest(channels: Pixels) -> Pixels:
    red, green, blue = cv2.split(channels)
    strongest: Pixels = cv2.max(cv2.max(red, green), blue)
    return strongest


def _is_hidden(in_colour: Pixels, in_grey: Pixels) -> Pixels:
    hidden: Pixels = ((in_colour > CONTRAST) & (in_colour // HIDDEN > in_grey)).view(np.uint8)
    return hidden


def hidden_areas(sample: Pixels) -> list[Box]:
    """Where a small copy of the page has thin strokes that grey would lose, in shares of its sides."""
    square = np.ones((3, 3), np.uint8)
    contrast = cv2.morphologyEx(grey(sample), cv2.MORPH_GRADIENT, square)
    edges = _is_hidden(_strongest(cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, square)), contrast)
    if np.count_nonzero(edges) < LEAST_INK:
        return []
    height, width = edges.shape
    near = cv2.dilate(edges, np.ones((GAP, GAP), np.uint8))
    areas = []
    for x, y, across, down, _ in cv2.connectedComponentsWithStats(near)[2][1:].tolist():
        window = np.s_[y : y + down, x : x + across]
        if np.count_nonzero(edges[window]) < LEAST_INK:
            continue
        # The edge of a coloured field is no stroke, since the median follows it.
        ground = cv2.medianBlur(sample[window], GROUND)
        strokes = _is_hidden(
            _strongest(cv2.absdiff(sample[window], ground)), cv2.absdiff(grey(sample[window]), grey(ground))
        )
        if np.count_nonzero(strokes) >= LEAST_INK:
            # Large letters stand further apart than a gap, and need a margin to be read.
            reach = max(0, down - 3 * GAP) // 2 if down < LARGEST_LETTER else 0
            areas.append(Box(x, y, x + across, y + down).grown(reach))
    return [
        Box(max(0, x0 / width), max(0, y0 / height), min(1, x1 / width), min(1, y1 / height))
        for x0, y0, x1, y1 in merged(areas)
    ]


def by_colour(pixels: Pixels, step: int) -> Pixels:
    """Dark on white, by how far each pixel's colour is from that around it. `step` is that of the sample."""
    small = cv2.medianBlur(np.ascontiguousarray(pixels[::step, ::step]), 2 * GROUND + 1)
    ground = cv2.resize(small, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    distance = _strongest(cv2.absdiff(pixels, ground))
    strong = max(CONTRAST, float(np.percentile(distance[::2, ::2], 99)))
    drawn: Pixels = 255 - cv2.convertScaleAbs(distance, alpha=255 / strong)
    return drawn


def shows_more_letters(drawn: Pixels, in_grey: Pixels) -> bool:
    """Whether `by_colour` has brought out shapes like letters, and not only curves, or what grey shows as well."""
    seen = cv2.morphologyEx(in_grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > CONTRAST
    ink = np.where(seen, 0, ink_mask(drawn, CONTRAST))
    width, height, area = cv2.connectedComponentsWithStats(ink)[2][1:, 2:].T
    is_letters = (height >= LEAST_LETTER) & (area > THINNEST * width * height)
    # Letters may touch each other, or their underline.
    return int(np.maximum(1, 2 * width // height)[is_letters].sum()) >= LEAST_LETTERS
