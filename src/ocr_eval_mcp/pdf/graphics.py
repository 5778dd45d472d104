"""What a page shows besides its text: print in pictures and outlines, and strokes through words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.geometry import Affine, Box, enclosing, merged
from ocr_eval_mcp.imaging.page_image import Pixels, resized
from ocr_eval_mcp.model import Line, join_words
from ocr_eval_mcp.pdf.visibility import Proof

# The heights of letters, in pixels of the proof.
LEAST_HEIGHT, MOST_HEIGHT = 4, 120
CONTRAST = 20
# The share of a row's surroundings that has about one grey, as paper has and a photograph has not.
PLAIN_GROUND = 0.7
# In points.
MARGIN, LINE_HEIGHT = 6.0, 30
SHRINK = 5


class Print(NamedTuple):
    boxes: list[Box]
    # About how many letters they hold.
    letters: int


def other_print(proof: Proof) -> Print:
    """Where rows of letter-like blots show on the page without its text. Only these places can need OCR."""
    rows = [*_rows_of_blots(proof.ground), *_rows_of_large_blots(proof.ground), *_short_rows(proof)]
    boxes = [proof.to_points.box(box) for box, _ in rows]
    # A lone figure makes no row, so a picture with print in it is read whole.
    pictures = (
        [picture for picture in proof.drawing.pictures if any(map(picture.holds_middle_of, boxes))] if rows else []
    )
    around = [box.grown(MARGIN + min(box.width, box.height)) for box in boxes]
    outlines = [each for each, box in zip(around, boxes, strict=True) if not any(_holds(p, box) for p in pictures)]
    regions = merged([*(picture.grown(MARGIN) for picture in pictures), *outlines])
    return Print([_within(box, proof.drawing.frame) for box in regions], sum(count for _, count in rows))


def _holds(outer: Box, inner: Box) -> bool:
    return enclosing([outer.grown(2), inner]) == outer.grown(2)


def _within(box: Box, frame: Box) -> Box:
    return Box(max(box.x0, frame.x0), max(box.y0, frame.y0), min(box.x1, frame.x1), min(box.y1, frame.y1))


def _rows_of_large_blots(ground: Pixels) -> Iterator[tuple[Box, int]]:
    """A poster's headline is looked for on a smaller copy."""
    if min(ground.shape) > MOST_HEIGHT:
        small = resized(ground, ground.shape[1] // SHRINK, len(ground) // SHRINK)
        for box, count in _rows_of_blots(small):
            x0, y0, x1, y1 = (SHRINK * int(edge) for edge in box)
            if y1 - y0 > MOST_HEIGHT and _has_tall_letters(ground[y0:y1, x0:x1]):
                yield Box(x0, y0, x1, y1), count


def _has_tall_letters(patch: Pixels) -> bool:
    """When shrunk, a table or a diagram looks like print too, but it is not made of separate tall shapes."""
    light = cv2.threshold(patch, 0, 255, cv2.THRESH_OTSU)[1]
    blots = _blots(light if light.mean() < 128 else cv2.bitwise_not(light))
    return int((blots[:, 3] > len(patch) / 2).sum()) >= 3


def _short_rows(proof: Proof) -> Iterator[tuple[Box, int]]:
    """Two blots are print only in a picture no higher than a line, such as a pasted number."""
    to_pixels = proof.to_points.inverse()
    for picture in proof.drawing.pictures:
        if LEAST_HEIGHT < picture.height < LINE_HEIGHT:
            x0, y0, x1, y1 = (max(0, round(edge)) for edge in to_pixels.box(picture))
            patch = proof.ground[y0:y1, x0:x1]
            for box, count in _rows_of_blots(patch, fewest=2) if patch.size else ():
                if count == 2:
                    yield Affine(dx=x0, dy=y0).box(box), count


def _rows_of_blots(ground: Pixels, fewest: int = 3) -> Iterator[tuple[Box, int]]:
    left, top, width, height = cv2.boundingRect(cv2.compare(ground, int(ground[0, 0]), cv2.CMP_NE))
    if min(width, height) < LEAST_HEIGHT:
        return
    left, top = max(0, left - 8), max(0, top - 8)
    pixels = ground[top : top + height + 16, left : left + width + 16]
    around = cv2.blur(pixels, (31, 31))
    for difference in (cv2.subtract(around, pixels), cv2.subtract(pixels, around)):
        ink = cv2.threshold(difference, CONTRAST, 255, cv2.THRESH_BINARY)[1]
        blots = _blots(ink)
        for turned in (False, True):
            for x0, y0, x1, y1, count in _rows(blots[:, (1, 0, 3, 2)] if turned else blots):
                box = Box(y0, x0, y1, x1) if turned else Box(x0, y0, x1, y1)
                if count >= fewest and _is_print(pixels, ink, box):
                    yield Affine(dx=left, dy=top).box(box), count


def _blots(ink: Pixels) -> NDArray[np.int32]:
    """The left, top, width and height of each blot that could be a letter or a word."""
    outlines = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    # A hole runs the other way round, and a bar, a dot or a dash has few corners.
    shaped = [each for each in outlines if len(each) > 6 and cv2.contourArea(each, oriented=True) <= 0]
    blots: NDArray[np.int32] = np.array([cv2.boundingRect(each) for each in shaped], np.int32).reshape(-1, 4)
    return blots


def _rows(blots: NDArray[np.int32]) -> Iterator[tuple[int, int, int, int, int]]:
    """Blots of like height that follow each other closely, with the number of letters that they could be."""
    blots = blots[(blots[:, 3] >= LEAST_HEIGHT) & (blots[:, 3] <= MOST_HEIGHT) & (blots[:, 2] < 12 * blots[:, 3])]
    open_rows: list[list[int]] = []
    rows = []
    for x, y, width, height in blots[blots[:, 0].argsort()].tolist():
        letters = max(1, round(width / height))
        open_rows = [row for row in open_rows if x - row[2] <= row[3] - row[1]]
        for row in open_rows:
            if x > row[2] - height / 2 and min(row[3], y + height) - max(row[1], y) > 0.5 * max(
                height, row[3] - row[1]
            ):
                row[1:] = min(row[1], y), max(row[2], x + width), max(row[3], y + height), row[4] + letters
                break
        else:
            open_rows.append([x, y, x + width, y + height, letters])
            rows.append(open_rows[-1])
    return ((x0, y0, x1, y1, count) for x0, y0, x1, y1, count in rows)


def _is_print(pixels: Pixels, ink: Pixels, box: Box) -> bool:
    x0, y0, x1, y1 = (max(0, int(edge)) for edge in box.grown(2))
    patch, inked = pixels[y0:y1, x0:x1], ink[y0:y1, x0:x1] > 0
    paper = patch[~inked]
    if not 0.1 < inked.mean() < 0.65:
        return False
    grey = int(np.sort(paper)[len(paper) // 2])
    contrast = abs(grey - patch[inked].mean())
    return bool(contrast > 2 * CONTRAST and (np.abs(paper.astype(int) - grey) < 0.25 * contrast).mean() > PLAIN_GROUND)


def struck_out(lines: Sequence[Line], proof: Proof) -> list[str]:
    """The passages of level lines that have a thin stroke through them, which ends about where they do."""
    passages = []
    for line in lines:
        whole = line.box
        if whole and _has_stroke(proof, whole, across=False):
            words = [word for word in line.words if word.box and _has_stroke(proof, word.box, across=True)]
            box = enclosing(word.box for word in words)
            if box and sum(char.isalnum() for word in words for char in word.text) > 1:
                # A rule or a chart's grid line runs on.
                before = box._replace(x0=box.x0 - 2 * box.height, x1=box.x0 - box.height)
                after = box._replace(x0=box.x1 + box.height, x1=box.x1 + 2 * box.height)
                if not (_has_stroke(proof, before, across=True) and _has_stroke(proof, after, across=True)):
                    passages.append(join_words(words))
    return passages


def _has_stroke(proof: Proof, box: Box, across: bool) -> bool:
    """Whether the middle of the box's height differs from what is above and below it, all across or anywhere."""
    x0, x1 = (max(0, round((x - proof.drawing.frame.x0) * proof.zoom)) for x in (box.x0, box.x1))
    top, bottom = (box.y0 + share * box.height - proof.drawing.frame.y0 for share in (0.22, 0.8))
    patch = proof.ground[max(0, int(top * proof.zoom)) : max(0, int(bottom * proof.zoom) + 1), x0:x1]
    if len(patch) < 3 or not patch.size or patch.min() == patch.max():
        return False
    patch = patch.astype(np.int16)
    differs = (np.abs(patch[1:-1] - patch[0]) > 2 * CONTRAST) & (np.abs(patch[1:-1] - patch[-1]) > 2 * CONTRAST)
    return bool(differs.mean(axis=1).max() > 0.85 if across else differs.any())
