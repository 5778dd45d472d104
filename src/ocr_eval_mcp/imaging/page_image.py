"""Pixels with the way back to the page as shown, and the strips of them that hold lines."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.model import Affine, Box

Pixels = NDArray[np.uint8]
# In line heights: how far the tips of letters may stand out of their strip.
OVERHANG = 0.06
BAND_PIXELS = 2_000_000


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    # Exact halving is OpenCV's fast case, and leaves the last step too small to alias.
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shrinks = width <= pixels.shape[1] and height <= pixels.shape[0]
    result: Pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
    return result


def grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels


def best_channel(pixels: Pixels) -> Pixels:
    """The colour channel with the most contrast, for print that is as bright as its ground."""
    return np.ascontiguousarray(pixels[..., pixels[::2, ::2].std(axis=(0, 1)).argmax()])


def ground_level(pixels: Pixels) -> int:
    """The grey of the paper."""
    step = max(1, math.isqrt(pixels.size) // 200)
    return int(np.median(pixels[::step, ::step]))


def ink_mask(pixels: Pixels, contrast: int = 25) -> Pixels:
    """255 where a pixel is darker than its surroundings."""
    mask: Pixels = cv2.adaptiveThreshold(pixels, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, contrast)
    return mask


def letter_heights(mask: Pixels) -> NDArray[np.int32]:
    """The heights of the blots that have the shape of a letter or a word."""
    # In bands, since labelling takes many bytes a pixel.
    bands = np.array_split(mask, min(len(mask), 1 + mask.size // BAND_PIXELS))
    stats = np.concatenate([cv2.connectedComponentsWithStats(band, connectivity=8)[2][1:] for band in bands])
    width, height, area = stats[:, 2], stats[:, 3], stats[:, 4]
    heights: NDArray[np.int32] = height[(height >= 4) & (area >= 8) & (width < 12 * height) & (height < 8 * width)]
    return heights


@dataclass(frozen=True)
class PageImage:
    """Grey (or, for stock engines, RGB) pixels. `width` and `height` are those of the page as shown."""

    pixels: Pixels
    width: int
    height: int
    to_shown: Affine = field(default_factory=Affine)
    # Degrees clockwise by which the page as shown was turned to stand upright.
    rotation: int = 0
    dpi: float | None = None
    applied: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, pixels: Pixels, dpi: float | None = None, warnings: tuple[str, ...] = ()) -> PageImage:
        return cls(pixels, pixels.shape[1], pixels.shape[0], dpi=dpi, warnings=warnings)

    def changed(self, pixels: Pixels, step: str, back: Affine | None = None) -> PageImage:
        to_shown = back.then(self.to_shown) if back else self.to_shown
        return replace(self, pixels=pixels, to_shown=to_shown, applied=(*self.applied, step))

    def stretched(self, across: float, down: float) -> PageImage:
        height, width = self.pixels.shape[:2]
        pixels = resized(self.pixels, round(width * across), round(height * down))
        return self.changed(pixels, "square pixels", Affine(xx=width / pixels.shape[1], yy=height / pixels.shape[0]))

    def turned(self, degrees: int) -> PageImage:
        """Turned clockwise by 90, 180 or 270 degrees."""
        height, width = self.pixels.shape[:2]
        code, back = {
            90: (cv2.ROTATE_90_CLOCKWISE, Affine(0, 1, 0, -1, 0, height)),
            180: (cv2.ROTATE_180, Affine(-1, 0, width, 0, -1, height)),
            270: (cv2.ROTATE_90_COUNTERCLOCKWISE, Affine(0, -1, width, 1, 0, 0)),
        }[degrees]
        pixels, to_shown = cv2.rotate(self.pixels, code), back.then(self.to_shown)
        return replace(self, pixels=pixels, to_shown=to_shown, rotation=(self.rotation + degrees) % 360)

    def deskewed(self, angle: float) -> PageImage:
        """Turned so that lines which run at `angle` radians are level, on a canvas that cuts nothing off."""
        height, width = self.pixels.shape[:2]
        turn = rotation(-angle)
        frame = turn.box(Box(0, 0, width, height))
        forward = turn.then(Affine(dx=-frame.x0, dy=-frame.y0))
        size = (math.ceil(frame.width), math.ceil(frame.height))
        matrix = np.reshape(forward, (2, 3))
        pixels = cv2.warpAffine(self.pixels, matrix, size, flags=cv2.INTER_CUBIC, borderValue=ground_level(self.pixels))
        return self.changed(pixels, "deskew", forward.inverse())


def rotation(angle: float) -> Affine:
    return Affine(math.cos(angle), -math.sin(angle), 0, math.sin(angle), math.cos(angle), 0)


@dataclass(frozen=True)
class LineRegion:
    """Where one line lies: a band around a centre, at an angle in radians, whose ends sag by `bend` pixels."""

    x: float
    y: float
    length: float
    height: float
    angle: float = 0.0
    bend: float = 0.0

    @classmethod
    def around(cls, box: Box) -> LineRegion:
        return cls(box.mid_x, box.mid_y, box.width, box.height)

    @property
    def aspect(self) -> float:
        return self.length / self.height

    @property
    def is_level(self) -> bool:
        return abs(math.sin(self.angle)) < 0.7

    def reversed(self) -> LineRegion:
        return replace(self, angle=self.angle + math.pi, bend=-self.bend)

    def _frame(self) -> Affine:
        return rotation(self.angle)._replace(dx=self.x, dy=self.y)

    def box(self, start: float = 0.0, end: float = 1.0) -> Box:
        """The box around a stretch of the line, given in shares of its length."""
        sag, reach = self.bend * (start + end - 1) ** 2, self.height * (0.5 + OVERHANG)
        along = (start - 0.5) * self.length, (end - 0.5) * self.length
        return self._frame().box(Box(along[0], sag - reach, along[1], sag + reach))

    def crop(self, pixels: Pixels) -> Pixels:
        """The line, straight and level, at the page's own resolution."""
        width, height = max(2, round(self.length)), max(2, round(self.height))
        frame = self._frame()
        reach = self.box().grown(abs(self.bend) + 3)
        # OpenCV samples no picture of 32,767 pixels a side, so it gets only the line's surroundings.
        left = int(np.clip(reach.x0, 0, pixels.shape[1] - 1))
        top = int(np.clip(reach.y0, 0, pixels.shape[0] - 1))
        near = pixels[top : max(top + 1, int(reach.y1)), left : max(left + 1, int(reach.x1))]
        start = frame.point((1 - width) / 2, (1 - height) / 2)
        matrix = np.array([[frame.xx, frame.xy, start[0] - 0.5 - left], [frame.yx, frame.yy, start[1] - 0.5 - top]])
        crop = np.empty((height, width), np.uint8)
        # A bent line is cut in pieces, each lowered by its own sag.
        pieces = min(width, 1 + int(3 * abs(self.bend)))
        for first, last in pairwise(width * n // pieces for n in range(pieces + 1)):
            sag = self.bend * (((first + last) / width - 1) ** 2 if pieces > 1 else 1 / 3)
            shifted = matrix.copy()
            shifted[:, 2] += matrix[:, 0] * first + matrix[:, 1] * sag
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            size = (last - first, height)
            crop[:, first:last] = cv2.warpAffine(near, shifted, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return crop
