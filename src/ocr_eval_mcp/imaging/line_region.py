"""Where a line of print lies on a page, and cutting it out."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.imaging.page_image import Pixels, rotation

# In line heights: how far the tips of letters may stand out of their region.
OVERHANG = 0.06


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
