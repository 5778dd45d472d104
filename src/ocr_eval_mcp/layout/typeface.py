"""The size and weight of each piece's type, measured in the pixels."""

from __future__ import annotations

from statistics import median

import cv2
import numpy as np

from ocr_eval_mcp.layout.pieces import Piece, Pieces, is_near
from ocr_eval_mcp.layout.rules import Picture
from ocr_eval_mcp.model import Type, enclosing

# Stems this much thicker than the body's, for their size, are bold.
BOLD = 1.22
# Sizes that differ by less are taken for one.
SAME_SIZE = 1.13
# The height of small letters and of capitals, in sizes of type.
X_HEIGHT, CAP_HEIGHT = 0.49, 0.69


def types_of(pieces: Pieces, picture: Picture, has_true_sizes: bool) -> dict[Piece, Type]:
    """`has_true_sizes` says that each word's box is as high as its type is large."""
    measures = {piece: _measure(piece, picture) for piece in pieces}
    sizes = {piece: piece.height if has_true_sizes else measures[piece][0] for piece in pieces}
    body = median(sizes[piece] for piece in pieces for _ in piece.words)
    stem = median(measures[piece][1] for piece in pieces for _ in piece.words) or 1.0
    types = {}
    for piece, size in sizes.items():
        size = body if is_near(size, body, 1.03 if has_true_sizes else SAME_SIZE) else size
        box = enclosing(word.box for word in piece.words)
        assert box
        is_bold = measures[piece][1] > BOLD * stem * max(1.0, size / body) ** 0.7
        types[piece] = Type(piece.text, box, size, is_bold)
    return types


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
        stems.append(float(np.median(2 * ink[core].sum(axis=1) / edges[core])) * unit)
    return (median(sizes), median(stems)) if sizes else (0.8 * piece.height, 0.0)
