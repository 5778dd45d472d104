"""What the steps of proofing share: the page's ink, a second reading of parts of it, and ways to mark a word."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.blots import paper_and_contrast
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels, ink_mask
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.protocol import Crop, LineRecogniser
from ocr_eval_mcp.recognition.rescoring import rescored
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon

# The confidence of a word that needs a look, and of a sign that its shape makes plain.
FLAGGED, BY_SHAPE = 0.5, 0.95
# Enough to list a number as doubtful, without making its page a poor one.
DOUBTFUL_NUMBER = 0.85
# The whole page is searched at a scale where a line is at least this many pixels high, and under twice as many.
LINE_PIXELS = 17
# In line heights: the side of the smallest check box.
SHORTEST_STROKE = 0.4


@dataclass(frozen=True, eq=False)
class Proof:
    pixels: Pixels
    recogniser: LineRecogniser
    lexicon: Lexicon
    # That of the page's usual word box.
    line_height: float
    is_cjk: bool

    @cached_property
    def shrink(self) -> int:
        halvings = max(0, int(min(self.line_height, *self.pixels.shape) / LINE_PIXELS).bit_length() - 1)
        return 1 << halvings

    @cached_property
    def _small(self) -> Pixels:
        small = self.pixels
        for _ in range(self.shrink.bit_length() - 1):
            small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return small

    @cached_property
    def contrast(self) -> int:
        """Of the print against the paper."""
        return paper_and_contrast(np.ascontiguousarray(self._small[::3, ::3]))[1]

    @cached_property
    def ink(self) -> Pixels:
        """Of the whole page, made smaller by `shrink`."""
        return ink_mask(self._small, max(20, self.contrast // 7))

    def strokes(self, across: float, down: float) -> Pixels:
        """The ink that runs at least so many line heights across, or down."""
        size = [int(length * self.line_height / self.shrink) | 1 for length in (down, across)]
        strokes: Pixels = cv2.morphologyEx(self.ink, cv2.MORPH_OPEN, np.ones(size, np.uint8))
        return strokes

    @cached_property
    def level_strokes(self) -> NDArray[np.float64]:
        """The boxes of what may be a side of a box, a rule or a line through a word."""
        return self.boxes_in(self.strokes(SHORTEST_STROKE, 0))

    def boxes_in(self, mask: Pixels) -> NDArray[np.float64]:
        """The box on the page, as a row, of each blot in a mask of the size of `ink`."""
        outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        if not outlines:
            return np.empty((0, 4))
        outer = (outline for outline, parent in zip(outlines, family[0, :, 3].tolist(), strict=True) if parent < 0)
        boxes = np.array(list(map(cv2.boundingRect, outer)), np.float64)
        boxes[:, 2:] += boxes[:, :2]
        boxes *= self.shrink
        return boxes

    def read(self, picture: Pixels, box: Box, margin: float = 0.0) -> tuple[Word, ...]:
        """The words in a picture that stands for `box`. `margin` is the paper to add above and below, in heights."""
        if not picture.size:
            return ()
        down, across = round(margin * len(picture)), len(picture) // 3
        padded = np.pad(picture, ((down, down), (across, across)), constant_values=paper_and_contrast(picture)[0])
        region = LineRegion(box.mid_x, box.mid_y, box.width * padded.shape[1] / picture.shape[1], box.height)
        line = self.recogniser.recognise([Crop(padded, region, 1.0)], self.is_cjk)[0].line
        words = rescored(line, self.lexicon).words
        if not self.is_cjk:
            words = tuple(map(_in_alphabet, words))
        return tuple(replace(word, box=box_of(word)._replace(y0=box.y0, y1=box.y1)) for word in words)


def _in_alphabet(word: Word) -> Word:
    """With no line around it, a glyph is easily taken for a Chinese one."""
    others = [text for text in word.alternatives if not is_unspaced(text)]
    return settled(others[0], box_of(word), FLAGGED, word.joined) if others and is_unspaced(word.text) else word


def box_of(word: Word) -> Box:
    assert word.box
    return word.box


def boxes_of(words: Iterable[Word]) -> NDArray[np.float64]:
    return np.fromiter(chain.from_iterable(map(box_of, words)), np.float64).reshape(-1, 4)


def settled(text: str, box: Box, confidence: float = BY_SHAPE, joined: bool = False) -> Word:
    """A word that its ink decides. Its lattice says so, or fusion would go back to what the frames suggested."""
    return Word(text, box, confidence, joined, lattice=ctc.spelling(text))


def inferred(text: str, first: Word, box: Box, confidence: float, was: str) -> Word:
    """A word that only its surroundings decide. It stays doubtful, with what was read as its alternative."""
    return doubted(replace(settled(text, box, confidence, first.joined), alternatives=(was,)))


def flagged(word: Word) -> Word:
    return replace(word, confidence=min(word.confidence or 0, FLAGGED), doubted=True)


def doubted(word: Word) -> Word:
    return replace(word, confidence=min(word.confidence or 0, DOUBTFUL_NUMBER), doubted=True)


def least_confidence(words: Iterable[Word]) -> float:
    return min((word.confidence or 0 for word in words), default=0.0)


def lines_of(rows: Iterable[Iterable[Word]]) -> list[Line]:
    return [Line(words) for words in map(tuple, rows) if words]
