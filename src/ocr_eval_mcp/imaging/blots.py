"""A small piece of a page, seen as connected blots of ink."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.imaging.page_image import Pixels

Mask = NDArray[np.bool_]


class Blot(NamedTuple):
    box: Box
    area: int
    label: int


def around(blots: Iterable[Blot]) -> Box:
    box = enclosing(blot.box for blot in blots)
    assert box
    return box


def paper_and_contrast(pixels: Pixels) -> tuple[int, int]:
    """The grey of the paper, and how much darker the darkest print is."""
    counts = cv2.calcHist([pixels], [0], None, [256], [0, 256]).cumsum()
    darkest, paper = counts.searchsorted((0.005 * pixels.size, 0.7 * pixels.size)).tolist()
    return paper, paper - darkest


class Patch:
    """The pixels under a box. Ink is what lies at least `depth` of the way from the paper to the darkest print."""

    def __init__(self, page: Pixels, box: Box, depth: float = 0.45) -> None:
        left = min(max(0, round(box.x0)), page.shape[1] - 1)
        top = min(max(0, round(box.y0)), page.shape[0] - 1)
        self.pixels = page[top : max(top + 1, round(box.y1)), left : max(left + 1, round(box.x1))]
        self.box = Box(left, top, left + self.pixels.shape[1], top + self.pixels.shape[0])
        self.paper, self.contrast = paper_and_contrast(self.pixels)
        self.ink: Mask = self.pixels < math.ceil(self.paper - depth * self.contrast)

    @cached_property
    def _components(self) -> tuple[NDArray[np.int32], list[list[int]]]:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(self.ink.view(np.uint8), connectivity=8)
        return labels, stats.tolist()

    @cached_property
    def blots(self) -> list[Blot]:
        """From left to right, with boxes on the page."""
        left, top = self.box[:2]
        return sorted(
            Blot(Box(left + x, top + y, left + x + width, top + y + height), area, label)
            for label, (x, y, width, height, area) in enumerate(self._components[1])
            if label and area > 1
        )

    def window(self, box: Box) -> tuple[slice, slice]:
        x0, y0, x1, y1 = (max(0, round(edge - start)) for edge, start in zip(box, self.box[:2] * 2, strict=True))
        return slice(y0, y1), slice(x0, x1)

    def shape(self, blot: Blot) -> Mask:
        shape: Mask = self._components[0][self.window(blot.box)] == blot.label
        return shape

    def only(self, blots: list[Blot]) -> Pixels:
        """The patch with all other ink turned to paper."""
        kept = np.isin(self._components[0], [blot.label for blot in blots]).view(np.uint8)
        near = cv2.dilate(kept, np.ones((3, 3), np.uint8))
        return np.where(near & (kept | ~self.ink), self.pixels, self.paper).astype(np.uint8)


def runs(flags: ArrayLike) -> list[tuple[int, int]]:
    """The start and end of each stretch that is true."""
    padded = np.concatenate(([False], flags, [False]))
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
