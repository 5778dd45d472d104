"""Finding the lines of a page."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import cv2
import numpy as np
import openvino as ov
import openvino.opset13 as ops

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels, ground_level, ink_mask, letter_heights, resized
from ocr_eval_mcp.recognition.network import Floats, Network, bias_after, compiled, nodes_of, weights
from ocr_eval_mcp.recognition.store import STORE
from ocr_eval_mcp.recognition.threads import on_threads

# The detector sees the page at a scale where its small letters are this high, within these areas.
LETTER_PIXELS = 8.0
LEAST_AREA, FIGURE_PAGE_AREA = 700_000, 4_500_000
LARGEST_ZOOM = 2.0
# Each input shape and each pixel costs memory, so tiles are small and come in steps. Smaller ones misread more.
SIDE_STEP, LONGEST_SIDE = 128, 640
# A new shape takes as long as ten low tiles, so those have only two widths.
LOW_SIDE, LOW_WIDTHS = 256, (256, 640)
MARGIN, TILE_OVERLAP = 8, 96
TEXT_THRESHOLD, LINE_THRESHOLD = 0.2, 0.45
UNCLIP = 1.4
FLAT = 8


def compiled_detector(model: Any) -> bytes:
    """Its last two layers each double the size. They are far faster as 1x1 convolutions with 16 outputs."""
    first, second = nodes_of(model, "ConvolutionBackpropData")
    # In the axes of the two layers: input c, middle m, and down and across in each doubling.
    widen = np.einsum("cmyx->yxmc", weights(first)).reshape(-1, len(weights(first)))
    narrow = np.einsum("yv,xw,mij->yixjvwm", np.eye(2), np.eye(2), weights(second)[:, 0]).reshape(16, -1)
    middle = ops.relu(_pointwise(first.input_value(0), widen, np.tile(bias_after(first), 4)))
    logits = _pointwise(middle, narrow, np.tile(bias_after(second), 16))
    # The sigmoid is slow for the tiny numbers that paper gives.
    probability = ops.depth_to_space(ops.sigmoid(ops.clamp(logits, -12, 12)), "blocks_first", 4)
    return compiled(ov.Model([probability.output(0)], model.get_parameters()))


def _pointwise(source: Any, matrix: Floats, bias: Floats) -> Any:
    kernel = ops.constant(np.ascontiguousarray(matrix, np.float32)[:, :, None, None])
    return ops.add(
        ops.convolution(source, kernel, [1, 1], [0, 0], [0, 0], [1, 1]), ops.constant(bias[None, :, None, None])
    )


class Detector:
    def __init__(self, network: Network) -> None:
        self._network = network

    def detect(self, pixels: Pixels, threads: int, page_area: int = 0) -> list[LineRegion]:
        height, width = pixels.shape
        # Figures often have smaller print than their page.
        scale = _scale(pixels, page_area // 2 or pixels.size)
        if page_area:
            # But hatching would pass for smaller print than anyone fills a large figure with.
            scale = min(scale, math.sqrt(max(FIGURE_PAGE_AREA / page_area, LEAST_AREA / pixels.size)))
        columns, small_width = _tiles(width * scale)
        rows, small_height = _tiles(height * scale)
        if len(rows) == len(columns) == 1 and rows[0].stop <= LOW_SIDE:
            columns = [slice(0, next(side for side in LOW_WIDTHS if side >= columns[0].stop))]
        canvas = np.full((rows[-1].stop, columns[-1].stop), ground_level(pixels), np.uint8)
        canvas[MARGIN : MARGIN + small_height, MARGIN : MARGIN + small_width] = resized(
            pixels, small_width, small_height
        )
        probability = _text_map(self._network, canvas, list(product(rows, columns)), threads)
        if STORE.spares_memory:
            self._network.release_memory()
        return list(_regions(probability, width / small_width, height / small_height))


def _scale(pixels: Pixels, page_area: int) -> float:
    shrink = 2 if pixels.size > 2_500_000 and min(pixels.shape) > 1 else 1
    sample = resized(pixels, pixels.shape[1] // shrink, pixels.shape[0] // shrink) if shrink > 1 else pixels
    heights = np.sort(letter_heights(ink_mask(sample))) * shrink
    scale = math.sqrt(LEAST_AREA / page_area)
    if len(heights):
        # Weighted by height, so that dust does not pass for small print.
        letter = heights[np.searchsorted(np.cumsum(heights), 0.3 * heights.sum())]
        scale = min(max(scale, LETTER_PIXELS / letter), 5 * LETTER_PIXELS / letter)
    return float(min(scale, LARGEST_ZOOM))


def _tiles(side: float) -> tuple[list[slice], int]:
    """Equal tiles along one side, and the length to give that side: stretched to fill them, if it is close."""
    needed = side + 2 * MARGIN - TILE_OVERLAP
    count = max(1, math.ceil(needed / (LONGEST_SIDE + SIDE_STEP / 4 - TILE_OVERLAP)))
    steps = (needed / count + TILE_OVERLAP) / SIDE_STEP
    size = SIDE_STEP * (round(steps) if steps >= 3 else math.ceil(steps))
    tiles = [slice(start, start + size) for start in range(0, count * (size - TILE_OVERLAP), size - TILE_OVERLAP)]
    return tiles, tiles[-1].stop - 2 * MARGIN if steps >= 3 else max(1, int(side))


def _text_map(network: Network, canvas: Pixels, tiles: list[tuple[slice, slice]], threads: int) -> Floats:
    """The probability of text at each pixel. Tiles are joined before lines are traced, so none is cut or doubled."""
    probability = np.zeros(canvas.shape, np.float32)

    def fill(tile: tuple[slice, slice]) -> None:
        if np.ptp(canvas[tile]) > FLAT:
            rim = TILE_OVERLAP // 2
            own = tuple(
                slice(rim if part.start else MARGIN // 2, -rim if part.stop < end else -MARGIN // 2)
                for part, end in zip(tile, canvas.shape, strict=True)
            )
            probability[tile][own] = network.run(canvas[tile])[0][0][own]

    on_threads(fill, tiles, threads)
    return probability


def _regions(probability: Floats, across: float, down: float) -> Iterator[LineRegion]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(
        (probability > TEXT_THRESHOLD).view(np.uint8), connectivity=4
    )
    for label in range(1, count):
        left, top, width, height, area = stats[label]
        # A hairline along a rule or the page's edge would be blown up into a very wide, very slow line.
        if min(width, height) < 3 or area < 2 * max(width, height):
            continue
        window = np.s_[top : top + height, left : left + width]
        mask = labels[window] == label
        if probability[window][mask].mean() < LINE_THRESHOLD:
            continue
        ys, xs = np.nonzero(mask)
        points = np.stack([(xs + left + 0.5 - MARGIN) * across, (ys + top + 0.5 - MARGIN) * down])
        yield _fit(points, across)


def _fit(points: Floats, pixel: float) -> LineRegion:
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
    return LineRegion(float(x), float(y), length + growth, core + growth, angle, bend)
