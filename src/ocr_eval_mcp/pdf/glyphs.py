"""The glyphs of a PDF page, in runs along one baseline."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ocr_eval_mcp.geometry import Box

# A glyph's font, id and text.
Key = tuple[str, int, str]
UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd-\uffff\ud800-\uf8ff\U000f0000-\U0010ffff]")
# The cosine of the steepest slope, 8 degrees, at which text still counts as level.
LEVEL = 0.99
# In font sizes: the narrowest gap between words.
SPACE = 0.15


@dataclass(slots=True, eq=False)
class Glyph:
    text: str
    # As wide as the advance and as high as the ink.
    box: Box
    # The origin, on the baseline.
    x: float
    y: float
    size: float
    font: str
    # The id in its font, and the operation that paints it. -1 where the text has no glyph of its own.
    id: int = -1
    operation: int = -1
    # Whether a space stands before it.
    spaced: bool = False

    @property
    def key(self) -> Key:
        return self.font, self.id, self.text


@dataclass(eq=False)
class Run:
    glyphs: list[Glyph]
    direction: tuple[float, float] = (1, 0)
    mirrored: bool = False
    # Chinese or Japanese that is set from top to bottom.
    vertical: bool = False

    @property
    def level(self) -> bool:
        return self.direction[0] > LEVEL

    @property
    def slanted(self) -> bool:
        return max(map(abs, self.direction)) <= LEVEL

    @property
    def size(self) -> float:
        return self.glyphs[len(self.glyphs) // 2].size

    def box_of(self, glyphs: Iterable[Glyph]) -> Box:
        """Level text is as high as its font size, whatever its ink, and so stays clear of the lines around it."""
        is_level = self.level
        left = top = math.inf
        right = bottom = -math.inf
        # A plain loop, since a page has hundreds of short words.
        for glyph in glyphs:
            x0, y0, x1, y1 = glyph.box
            if is_level:
                y0, y1 = glyph.y - 0.8 * glyph.size, glyph.y + 0.2 * glyph.size
            left, top = x0 if x0 < left else left, y0 if y0 < top else top
            right, bottom = x1 if x1 > right else right, y1 if y1 > bottom else bottom
        return Box(left, top, right, bottom)

    def only(self, glyphs: list[Glyph]) -> Run:
        return replace(self, glyphs=glyphs)


def without(runs: Iterable[Run], unwanted: set[Glyph]) -> list[Run]:
    """The runs less some glyphs, each of which leaves a space."""
    kept = []
    for run in runs:
        if not unwanted.isdisjoint(run.glyphs):
            for before, glyph in zip(run.glyphs, run.glyphs[1:], strict=False):
                glyph.spaced = glyph.spaced or before in unwanted
            run = run.only([glyph for glyph in run.glyphs if glyph not in unwanted])
        if run.glyphs:
            kept.append(run)
    return kept
