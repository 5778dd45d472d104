"""Words with a line through them. They are read, and flagged, so that they do not pass for live text."""

from collections.abc import Iterator

import cv2
import numpy as np

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.blots import Patch, runs
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.proofing.proof import Proof, box_of, boxes_of, flagged, lines_of
from ocr_eval_mcp.text.words import has_digit

# In line heights: about two digits.
SHORTEST = 0.65


def with_strikes(proof: Proof, lines: list[Line]) -> list[Line]:
    strokes = proof.level_strokes
    strokes = strokes[strokes[:, 2] - strokes[:, 0] > SHORTEST * proof.line_height]
    words = [word for line in lines for word in line.words]
    boxes = boxes_of(words)
    middles, heights = (boxes[:, 1] + boxes[:, 3]) / 2, boxes[:, 3] - boxes[:, 1]
    widths = boxes[:, 2] - boxes[:, 0]
    # A number may have been run together with the one that replaces it.
    least = np.maximum(np.array([0.3 if has_digit(word.text) else 0.7 for word in words]) * widths, 0.55 * heights)
    crossed: set[int] = set()
    for some in np.array_split(strokes, 1 + len(strokes) // 100):
        x0, y0, x1, y1 = some.T[..., None]
        is_level = np.abs(middles - (y0 + y1) / 2) < 0.17 * heights + 0.01 * (x1 - x0)
        is_crossed = is_level & (np.minimum(x1, boxes[:, 2]) - np.maximum(x0, boxes[:, 0]) > least)
        crossed.update(id(words[at]) for at in np.flatnonzero(is_crossed.any(axis=0)))
    if not crossed:
        return lines
    parts = {id(word): list(_checked(proof, word)) for word in words if id(word) in crossed}
    return lines_of([part for word in line.words for part in parts.get(id(word), [word])] for line in lines)


def _checked(proof: Proof, word: Word) -> Iterator[Word]:
    box = box_of(word)
    if sum(map(str.isalnum, word.text)) < 2:
        yield word
        return
    patch = Patch(proof.pixels, box, depth=0.3)
    # The line often hides the space between the old value and the new.
    pieces = _pieces(patch)
    struck = [_is_struck(patch, piece) for piece in pieces]
    if not any(struck):
        yield word
    elif all(struck) or len(pieces) > 2 or not has_digit(word.text):
        yield flagged(word)
    else:
        for piece, is_struck in zip(pieces, struck, strict=True):
            part = Box(box.x0 + piece.start - 1, box.y0, box.x0 + piece.stop + 1, box.y1)
            read = proof.read(Patch(proof.pixels, part).pixels, part)
            yield from map(flagged, read) if is_struck else read


def _pieces(patch: Patch) -> list[slice]:
    """The word's longest unbroken stretch, with what else lies a space away from it."""
    height = len(patch.ink)
    stretches = runs(patch.ink[height // 4 : -height // 4].any(axis=0))
    if not stretches:
        return []
    start, end = max(stretches, key=lambda stretch: stretch[1] - stretch[0])
    before = [each for each in stretches if each[1] < start]
    after = [each for each in stretches if each[0] > end]
    gaps = [start - each[1] for each in before[-1:]] + [each[0] - end for each in after[:1]]
    if any(gap < 0.12 * height for gap in gaps):
        return []
    return [slice(part[0][0], part[-1][1]) for part in (before, [(start, end)], after) if part]


def _is_struck(patch: Patch, piece: slice) -> bool:
    """One thin band is dark all along, with letters above and below it. Letters that only touch are joined thickly."""
    height = len(patch.ink)
    if piece.stop - piece.start < 0.55 * height:
        return False
    darkness = patch.paper - cv2.erode(patch.pixels[:, piece], np.ones((2, 1), np.uint8)).astype(int)
    unbroken = np.sort(darkness[:, 1:-1], axis=1)[:, darkness.shape[1] // 25]
    top, step = round(0.33 * height), 1 + round(0.1 * height)
    row = top + int(unbroken[top : round(0.7 * height)].argmax())
    if (
        unbroken[row] < 0.3 * patch.contrast
        or unbroken[[row - step, min(height - 1, row + step)]].max() > 0.35 * unbroken[row]
    ):
        return False
    ink = patch.ink[:, piece]
    above, below = ink[: row - step + 1].any(axis=0), ink[row + step : row + 2 * step].any(axis=0)
    return bool(min(above.mean(), below.mean()) > 0.3)
