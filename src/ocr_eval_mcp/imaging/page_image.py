"""Pixels with the way back to the page as shown."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.geometry import Affine, Box

Pixels = NDArray[np.uint8]
COLOUR_SAMPLE = 300_000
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


def sample_step(*sides: int) -> int:
    """Every how many pixels a page's colours are sampled: few, but enough to meet the strokes of small print."""
    return max(1, round(math.sqrt(math.prod(sides) / COLOUR_SAMPLE)))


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
    # A small RGB copy of a grey page that had colours, as it was loaded.
    colours: Pixels | None = None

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
