"""Ink in a row of text that no word explains: lone signs and short words, which the detector passes over."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.blots import Blot, Patch, around
from ocr_eval_mcp.imaging.page_image import Pixels, resized
from ocr_eval_mcp.imaging.shapes import sign_of
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.proofing.proof import Proof, box_of, boxes_of, flagged, least_confidence, settled
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.words import CURRENCY_SIGNS

# In line heights: marks nearer than this are one thing, and a longer stroke is a rule.
REACH_ACROSS, REACH_DOWN, RULE = 0.7, 0.25, 1.3
WIDEST, TALLEST = 4, 1.2
# The share of its neighbour's contrast that a mark has at least. Blur makes thin signs pale.
FAINTEST, FAINT = 0.37, 0.45
SHORT_DASH = 0.14
MOST_MARKS = 600
READABLE, LEGIBLE = 0.9, 0.5
UNREADABLE = "\ufffd"
_WORD = re.compile(r"[0-9A-Za-z×✓√*#%&@$€£=<>]|\w\w")
_AMOUNT = re.compile(rf"[^\w\s]?\d[\d.,]*%?|[{CURRENCY_SIGNS}]")


class Mark(NamedTuple):
    # As high as the words of its row.
    box: Box
    # The nearest of those.
    neighbour: Box
    # What its shape says it is, if anything.
    sign: str
    is_one_glyph: bool
    # So pale or so small that only others of its kind can vouch for it.
    is_slight: bool = False


class Setting(NamedTuple):
    """What else is on the page."""

    words: list[Word]
    boxes: NDArray[np.float64]
    # The boxes of the short lines, which may be cells of a table.
    cells: NDArray[np.float64]
    marks: list[Mark]


def with_stray_ink(proof: Proof, lines: list[Line], askew: list[Line]) -> list[Line]:
    # A sign that was detected alone was blown up to the height of a line, so its reading is a guess.
    lone, others = list(filter(_is_lone, lines)), list(filterfalse(_is_lone, lines))
    rows = boxes_of(word for line in others for word in line.words)
    if not len(rows):
        return lines
    covered = np.vstack([rows, boxes_of(word for line in (*lone, *askew) for word in line.words)])
    marks = [mark for box, row in _strays(proof, covered, rows) if (mark := _mark(proof, box, row))][:MOST_MARKS]
    signs = [_lone_sign(proof, line, rows) for line in lone]
    if not marks and not any(signs):
        return lines
    lines = others + [line for line, sign in zip(lone, signs, strict=True) if sign is None]
    words = [word for line in lines for word in line.words]
    cells = [box for line in lines if len(line.words) <= 3 and (box := line.box)]
    setting = Setting(words, boxes_of(words), np.array(cells), [*marks, *filter(None, signs)])
    lines += [Line((_sign_word(sign, setting),)) for sign in signs if sign]
    for mark in marks:
        is_wide = not mark.sign and mark.box.width > mark.box.height
        if is_wide or _has_a_place(mark, setting):
            found = (_sign_word(mark, setting),) if mark.sign else _short_word(proof, mark)
            if len(Line(found).text) > 1 or (found and (not is_wide or _has_a_place(mark, setting))):
                lines.append(Line(found))
    return lines


def _is_lone(line: Line) -> bool:
    return len(line.words) == 1 and len(line.text) == 1 and line.text not in "☐☒"


def _mark(proof: Proof, box: Box, row: Box) -> Mark | None:
    patch = Patch(proof.pixels, box.grown(0.2 * row.height))
    usual = Patch(proof.pixels, row).contrast
    if patch.contrast < FAINTEST * usual or not (blots := _inner(patch)):
        return None
    ink, sign = around(blots), _sign(patch, row)
    if sign and sign.text == "-" and _runs_on(proof, box, row.height, patch):
        return None
    # Halftone has many blots, and a piece of something larger has more ink around it than in it.
    own = sum(blot.area for blot in blots)
    if len(blots) > 2 + 5 * ink.width / row.height or np.count_nonzero(patch.ink) > (3 if sign else 1.35) * own:
        return None
    if not sign and (ink.height < 0.3 * row.height or -ink.x_overlap(row) < 0.2 * row.height):
        return None
    is_one_glyph = len(blots) == 1 and 0.5 < ink.width / ink.height < 2
    is_slight = patch.contrast < FAINT * usual or max(ink.width, ink.height) < SHORT_DASH * row.height
    return Mark(box_of(sign) if sign else _in_row(ink, row), row, sign.text if sign else "", is_one_glyph, is_slight)


def _has_a_place(mark: Mark, setting: Setting) -> bool:
    """A speck can have any shape. A sign stands beside a number, between two words, or in a column."""
    box, boxes = mark.box, setting.boxes
    if mark.is_slight:
        signs = [other.box for other in setting.marks if other.sign]
        if not mark.sign or _count_in_column(signs, box) < 2:
            return False
    level = np.minimum(boxes[:, 3], box.y1) - np.maximum(boxes[:, 1], box.y0) > 0.4 * box.height
    row = sorted((setting.words[at] for at in np.flatnonzero(level)), key=box_of)
    left = [word for word in row if box_of(word).mid_x < box.mid_x][-1:]
    right = [word for word in row if box_of(word).mid_x > box.mid_x][:1]
    near = [word for word in left + right if -box_of(word).x_overlap(box) < 1.2 * box.height]
    if len(near) == 2 or any(_AMOUNT.fullmatch(word.text) for word in right + near):
        return True
    twins = [other.box for other in setting.marks if other is not mark and bool(other.sign) == bool(mark.sign)]
    # The letters of a stamp that runs down the page are closer than lines are.
    is_stacked = any(other.x_overlap(box) > 0 and other.y_overlap(box) > 0.12 * box.height for other in twins)
    if box.x1 > boxes[:, 2].max() + 0.5 * box.height or (is_stacked and not mark.sign):
        return False
    is_paired = any(other.y_overlap(box) > 0.7 * box.height > -other.x_overlap(box) for other in twins)
    if not mark.sign and is_paired and any(_AMOUNT.fullmatch(word.text) for word in row):
        return True
    cells, alike = _count_in_column(setting.cells, box), _count_in_column(twins, box)
    if not left:
        # Only a list has marks to the left of all its words.
        return bool(right) and cells + alike >= (1 if near else 2)
    return cells >= 1 or alike >= 2


def _sign_word(mark: Mark, setting: Setting) -> Word:
    """A dash with no number after it, and no other sign in its column, may still be a scratch."""
    word, box = settled(mark.sign, mark.box), mark.box
    row = (each for each in setting.words if box_of(each).y0 < box.mid_y < box_of(each).y1)
    if mark.sign != "-" or _count_in_column([other.box for other in setting.marks if other.sign], box):
        return word
    return word if any(_AMOUNT.fullmatch(each.text) and box_of(each).x0 > box.x0 for each in row) else flagged(word)


def _count_in_column(others: ArrayLike, box: Box) -> int:
    x0, y0, x1, y1 = np.reshape(others, (-1, 4)).T
    rise = np.abs((y0 + y1) / 2 - box.mid_y)
    offset = np.abs([x0 - box.x0, (x0 + x1) / 2 - box.mid_x, x1 - box.x1]).min(axis=0)
    is_near = (rise > 0.6 * box.height) & (rise < 30 * box.height)
    return int(np.count_nonzero(is_near & (offset < 0.3 * box.height + 0.02 * rise)))


def _lone_sign(proof: Proof, line: Line, rows: NDArray[np.float64]) -> Mark | None:
    box = box_of(line.words[0])
    row = _row_of(box, rows)
    if row is None or (proof.is_cjk and is_unspaced(line.text)):
        return None
    sign = _sign(Patch(proof.pixels, box.grown(0.15 * row.height)), row)
    return Mark(box_of(sign), row, sign.text, True) if sign else None


def _strays(proof: Proof, covered: NDArray[np.float64], rows: NDArray[np.float64]) -> Iterator[tuple[Box, Box]]:
    """Each small group of marks that stands clear of other stray ink, and the nearest word of its row."""
    rules = cv2.dilate(proof.strokes(RULE, 0) | proof.strokes(0, RULE), np.ones((3, 3), np.uint8))
    ink = cv2.subtract(proof.ink, rules)
    for x0, y0, x1, y1 in np.maximum(0, covered / proof.shrink + (0, 0, 1, 1)).astype(int).tolist():
        ink[y0:y1, x0:x1] = 0
    # Grain would join everything up.
    ink &= cv2.compare(cv2.blur(ink, (3, 3)), 50, cv2.CMP_GT)
    height = proof.line_height
    reach = [int(share * height / proof.shrink) | 1 for share in (REACH_DOWN, REACH_ACROSS)]
    boxes = proof.boxes_in(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones(reach, np.uint8)))
    across, down = (boxes[:, 2:] - boxes[:, :2]).T / height
    is_mark = (np.maximum(across, down) > 0.11) & (across < WIDEST) & (down < TALLEST)
    left, right = rows[:, 0].min() - 2 * height, rows[:, 2].max() + 12 * height
    is_inside = (boxes[:, 0] > max(left, 0.3 * height)) & (boxes[:, 2] < min(right, proof.pixels.shape[1] - 2))
    for box in map(Box._make, boxes[is_mark & is_inside].tolist()):
        x0, y0, x1, y1 = (max(0, int(edge) // proof.shrink) for edge in box)
        touches_rule = rules[max(0, y0 - 1) : y1 + 1, max(0, x0 - 2) : x1 + 2].any()
        if not touches_rule and (row := _row_of(box, rows)):
            yield box, row


def _row_of(box: Box, words: NDArray[np.float64]) -> Box | None:
    heights = words[:, 3] - words[:, 1]
    gaps = np.maximum(words[:, 0] - box.x1, box.x0 - words[:, 2])
    offsets = np.abs((words[:, 1] + words[:, 3]) / 2 - box.mid_y)
    # A page may be left with a slight tilt.
    beside = np.flatnonzero(offsets < np.minimum(0.25 * heights + 0.025 * gaps, 0.55 * heights))
    return Box(*words[beside[gaps[beside].argmin()]].tolist()) if len(beside) else None


def _sign(patch: Patch, row: Box) -> Word | None:
    inner = _inner(patch)
    if not inner:
        return None
    blot = max(inner, key=lambda blot: blot.area)
    if blot.area < 0.85 * sum(each.area for each in inner) or not (text := sign_of(patch.shape(blot), row.height)):
        return None
    return settled(text, _in_row(blot.box, row))


def _runs_on(proof: Proof, dash: Box, height: float, patch: Patch) -> bool:
    """Whether a dash is only the darkest stretch of a faint rule."""
    for x in (dash.x0 - 0.6 * height, dash.x1 + 0.1 * height):
        side = Patch(proof.pixels, Box(x, dash.mid_y - 0.25 * height, x + 0.5 * height, dash.mid_y + 0.25 * height))
        rows = np.flatnonzero((side.pixels < patch.paper - 0.3 * patch.contrast).sum(axis=1) > 1)
        if len(rows) and np.ptp(rows) < 0.15 * height:
            return True
    return False


def _inner(patch: Patch) -> list[Blot]:
    """Without what reaches in from outside."""
    inside = patch.box.grown(-1)
    return [blot for blot in patch.blots if inside.shared_area(blot.box) == blot.box.width * blot.box.height]


def _in_row(box: Box, row: Box) -> Box:
    """As high as the words of its row, so that it is laid out among them."""
    middle = min(max(row.mid_y, box.mid_y - 0.1 * row.height), box.mid_y + 0.1 * row.height)
    return Box(box.x0 - 1, middle - row.height / 2, box.x1 + 1, middle + row.height / 2)


def _read_after(proof: Proof, neighbour: Box, picture: Pixels, box: Box) -> tuple[Word, ...]:
    """After the end of another word, which shows the recogniser the size and the baseline of the print."""
    context = Patch(proof.pixels, neighbour._replace(x0=max(neighbour.x0, neighbour.x1 - 1.5 * neighbour.height)))
    lead = np.pad(context.pixels, ((0, 0), (0, len(picture) // 2)), constant_values=context.paper)
    lead = resized(lead, lead.shape[1], len(picture))
    words = proof.read(np.hstack([lead, picture]), box._replace(x0=box.x0 - lead.shape[1]))
    return tuple(replace(word, joined=False) for word in words if box_of(word).x0 > box.x0 - 0.4 * box.height)


def _short_word(proof: Proof, mark: Mark) -> tuple[Word, ...]:
    picture = Patch(proof.pixels, mark.box).pixels
    words = proof.read(picture, mark.box)
    if least_confidence(words) < (READABLE if mark.box.width < mark.box.height else LEGIBLE):
        words = max(words, _read_after(proof, mark.neighbour, picture, mark.box), key=least_confidence)
    text, confidence = Line(words).text, least_confidence(words)
    # No upright digit is so wide.
    is_sideways = len(text) == 1 and text.isdecimal() and mark.box.width > 0.75 * mark.box.height
    if is_sideways or confidence < LEGIBLE or is_unspaced(text) or not _WORD.search(text):
        return (flagged(settled(UNREADABLE, mark.box)),) if mark.is_one_glyph else ()
    return words if confidence > READABLE else tuple(map(flagged, words))
