"""The size and weight of each piece's type, measured in the pixels."""

import math
from collections.abc import Callable
from functools import cache, cached_property, partial
from statistics import median

import cv2
import numpy as np

from ocr_eval_mcp.layout.pieces import Piece, Pieces, around, is_near
from ocr_eval_mcp.layout.rules import Picture
from ocr_eval_mcp.model import Type

# Stems this much thicker than the body's, for their size, are bold.
BOLD = 1.22
# Sizes that differ by less are taken for one.
SAME_SIZE = 1.13
# The body's type is judged from about this many pieces.
SAMPLE = 30
# The height of small letters and of capitals, in sizes of type.
X_HEIGHT, CAP_HEIGHT = 0.49, 0.69


class Typefaces:
    """A page's. `has_true_sizes` says that each word's box is as high as its type is large."""

    def __init__(self, pieces: Pieces, picture: Picture, has_true_sizes: bool) -> None:
        self._measure: Callable[[Piece], tuple[float, float]] = cache(partial(_measure, picture=picture))
        self._has_true_sizes = has_true_sizes
        by_word = [piece for piece in pieces for _ in piece.words]
        self._sample = by_word[:: 1 + len(by_word) // SAMPLE]
        self.body_size = median(map(self._measured_size, by_word if has_true_sizes else self._sample))

    def _measured_size(self, piece: Piece) -> float:
        return piece.height if self._has_true_sizes else self._measure(piece)[0]

    def size(self, piece: Piece) -> float:
        size = self._measured_size(piece)
        return self.body_size if is_near(size, self.body_size, 1.03 if self._has_true_sizes else SAME_SIZE) else size

    @cached_property
    def _body_stem(self) -> float:
        return median(self._measure(piece)[1] for piece in self._sample) or 1.0

    def is_bold(self, piece: Piece) -> bool:
        return self._measure(piece)[1] > BOLD * self._body_stem * math.pow(
            max(1.0, self.size(piece) / self.body_size), 0.7
        )

    def type_of(self, piece: Piece) -> Type:
        box = around(word.box for word in piece.words if word.box)
        return Type(piece.text, box, self.size(piece), self.is_bold(piece))


def _measure(piece: Piece, picture: Picture) -> tuple[float, float]:
    """The size of the type and the width of its stems, from the longest few words."""
    to_pixels, unit = picture.to_page.inverse(), picture.to_page.yy
    sizes, stems = [], []
    for word in sorted(piece.words, key=lambda word: -len(word.text))[:3]:
        assert word.box
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in to_pixels.box(word.box))
        crop = picture.pixels[y0:y1, x0:x1]
        if min(crop.shape) < 4:
            continue
        darkest, lightest, _, _ = cv2.minMaxLoc(crop)
        ink = (lightest - crop.astype(np.float32)) / max(1.0, lightest - darkest)
        ink = np.clip((1 - ink if ink.mean() > 0.55 else ink) - 0.15, 0, 1)
        # Stems cross a row of pixels most often between the baseline and the top of the small letters.
        edges = np.abs(ink[:, 1:] - ink[:, :-1]).sum(axis=1)
        core = edges > 0.55 * edges.max()
        if not core.any():
            continue
        has_small_letters = sum(map(str.islower, word.text)) > len(word.text) / 2
        sizes.append(float(core.sum()) * unit / (X_HEIGHT if has_small_letters else CAP_HEIGHT))
        stems.append(median((2 * ink[core].sum(axis=1) / edges[core]).tolist()) * unit)
    return (median(sizes), median(stems)) if sizes else (0.8 * piece.height, 0.0)
