"""Check boxes, and the combs of boxes that hold one character each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.imaging.blots import Mask, Patch
from ocr_eval_mcp.imaging.frames import Frame, comb_cells, frame_at
from ocr_eval_mcp.model import Line, Word, join_words
from ocr_eval_mcp.recognition.proofing.proof import (
    SHORTEST_STROKE,
    Proof,
    box_of,
    boxes_of,
    flagged,
    least_confidence,
    lines_of,
    settled,
)
from ocr_eval_mcp.text.languages import is_unspaced

# In line heights.
LARGEST_BOX, SHORTEST_COMB = 1.7, 2.5
LEAST_CELLS = 4
# The share of its inside that a box has inked when it is ticked.
TICKED = 0.05
_BOX_SIGNS = re.compile("[□☐☑☒■▢✓✔√]")


class Field(NamedTuple):
    """The words that take the place of whatever was read in a box."""

    box: Box
    words: tuple[Word, ...]


def with_boxes(proof: Proof, lines: list[Line]) -> list[Line]:
    fields = [_comb(proof, cells) for cells in _combs(proof)]
    words = [word for line in lines for word in line.words]
    frames = [frame for frame in _frames(proof, words) if not any(each.box.shared_area(frame.box) for each in fields)]
    for group in _side_by_side(frames):
        if len(group) >= LEAST_CELLS:
            fields.append(_comb(proof, [frame.inside for frame in group]))
        else:
            fields += filter(None, (_check_box(proof, frame, words) for frame in group))
    for field in fields:
        lines = _with_field(proof, lines, field)
    return lines


def _frames(proof: Proof, words: list[Word]) -> Iterator[Frame]:
    """Squares, looked for where one level stroke lies as far under another as it is long."""
    strokes, height = proof.level_strokes, proof.line_height
    widths = strokes[:, 2] - strokes[:, 0]
    is_side = (widths >= SHORTEST_STROKE * height) & (widths < LARGEST_BOX * height)
    sides = strokes[is_side][np.argsort(strokes[is_side, 0])]
    slack = proof.shrink + 0.06 * height
    firsts = np.searchsorted(sides[:, 0], sides[:, 0] - slack)
    counts = np.searchsorted(sides[:, 0], sides[:, 0] + slack, "right") - firsts
    tops = np.repeat(sides, counts, axis=0)
    bottoms = sides[np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)]
    aspects = (bottoms[:, 3] - tops[:, 1]) / (bottoms[:, 2] - bottoms[:, 0])
    is_pair = (aspects > 0.75) & (aspects < 1.5) & (np.abs(tops[:, 2] - bottoms[:, 2]) < 0.35 * height)
    found: list[Box] = []
    boxes = np.column_stack([bottoms[:, 0], tops[:, 1], bottoms[:, 2:]])[is_pair]
    x0, y0, x1, y1 = boxes_of(word for word in words if (word.confidence or 0) > 0.9).T
    for box in map(Box._make, boxes[_have_walls(proof, boxes)].tolist()):
        if np.any((x0 < box.x0 - box.width / 2) & (x1 > box.x1 + box.width / 2) & (y0 < box.mid_y) & (y1 > box.mid_y)):
            # A letter in the middle of a word.
            continue
        frame = frame_at(proof.pixels, box, proof.shrink)
        if frame and not any(frame.box.shared_area(other) for other in found):
            found.append(frame.box)
            yield frame


def _have_walls(proof: Proof, boxes: NDArray[np.float64]) -> Mask:
    x0, y0, x1, y1 = (boxes // proof.shrink).astype(int).T
    rows = (y0 + np.linspace(0, 1, 12)[:, None] * (y1 - 1 - y0)).astype(int)
    left, right = proof.ink[rows, x0] | proof.ink[rows, x0 + 1], proof.ink[rows, x1 - 1] | proof.ink[rows, x1 - 2]
    are_whole: Mask = (np.count_nonzero(left, axis=0) > 8) & (np.count_nonzero(right, axis=0) > 8)
    return are_whole


def _side_by_side(frames: list[Frame]) -> list[list[Frame]]:
    groups: list[list[Frame]] = []
    for frame in sorted(frames, key=lambda frame: frame.box.x0):
        box = frame.box
        for group in groups:
            last = group[-1].box
            if box.x0 - last.x1 < 0.4 * box.width and abs(box.mid_y - last.mid_y) < 0.2 * box.height:
                group.append(frame)
                break
        else:
            groups.append([frame])
    return groups


def _check_box(proof: Proof, frame: Frame, words: list[Word]) -> Field | None:
    box = frame.box
    if not 0.8 < box.width / box.height < 1.25:
        return None
    over = [
        word
        for word in words
        if box_of(word).x0 < box.mid_x < box_of(word).x1 and box_of(word).y0 < box.mid_y < box_of(word).y1
    ]
    if not all(_is_beside_letters(proof, frame, word) for word in over):
        return None
    height = box_of(over[0]).height if over else max(box.height, proof.line_height)
    place = Box(box.x0, box.mid_y - height / 2, box.x1, box.mid_y + height / 2)
    word = settled("☒" if frame.filled > TICKED else "☐", place)
    if TICKED / 2 < frame.filled < 1.5 * TICKED:
        word = flagged(word)
    return Field(box, (word,))


def _is_beside_letters(proof: Proof, frame: Frame, word: Word) -> bool:
    """Small D, B and m are square in some fonts, as many Chinese characters are in all. A box is no part of a word."""
    letters, is_sure = sum(map(str.isalnum, word.text)), (word.confidence or 0) > 0.9
    if len(word.text) == 1:
        is_look_alike = word.text in "xXvV" or (is_unspaced(word.text) and not proof.is_cjk)
        return not letters or is_look_alike or (not is_sure and frame.stands_clear)
    if is_sure and not frame.stands_clear and not _BOX_SIGNS.search(word.text):
        return False
    rest = [each for part in _parts_beside(proof, word, word, frame.box) for each in part]
    lost = letters - sum(char.isalnum() for each in rest for char in each.text)
    if rest and least_confidence(rest) < 0.8 and join_words(rest) != word.text:
        return False
    if lost <= 0:
        return frame.stands_clear or bool(_BOX_SIGNS.search(word.text))
    return lost == 1 and not is_sure and frame.stands_clear and not proof.lexicon.zipf(word.text.strip(".,:()"))


def _combs(proof: Proof) -> Iterator[list[Box]]:
    strokes, height = proof.level_strokes, proof.line_height
    for stroke in strokes[strokes[:, 2] - strokes[:, 0] > SHORTEST_COMB * height].tolist():
        cells = comb_cells(proof.ink, Box(*(edge / proof.shrink for edge in stroke)), height / proof.shrink)
        if len(cells) >= LEAST_CELLS:
            yield [Box(*(edge * proof.shrink for edge in cell)) for cell in cells]


def _comb(proof: Proof, cells: Sequence[Box]) -> Field:
    """The characters are set close together, without the walls, and read as a word. An empty cell is a space."""
    groups: list[list[tuple[Box, Patch]]] = [[]]
    for cell in cells:
        patch = Patch(proof.pixels, cell)
        marks = [
            blot.box
            for blot in patch.blots
            if 0.2 * cell.height < blot.box.height
            or (blot.box.width < 0.7 * cell.width and blot.area > 0.01 * cell.height**2)
        ]
        mark = enclosing(marks)
        if mark and patch.contrast > 0.4 * proof.contrast:
            groups[-1].append((mark, patch))
        else:
            groups.append([])
    words = []
    for group in filter(None, groups):
        rows = min(len(patch.pixels) for _, patch in group)
        pieces = [patch.pixels[-rows:, patch.window(mark.grown(0.08 * rows))[1]] for mark, patch in group]
        box = enclosing(patch.box for _, patch in group)
        assert box
        if read := proof.read(np.hstack(pieces), box, margin=0.05):
            text = "".join(word.text for word in read)
            word = settled(text, box, least_confidence(read))
            words.append(word if len(text) == len(group) else flagged(word))
    whole = enclosing(cells)
    assert whole
    return Field(whole.grown(0.2 * whole.height), tuple(words))


def _with_field(proof: Proof, lines: list[Line], field: Field) -> list[Line]:
    rows = []
    placed = False
    for line in lines:
        hit = [at for at, word in enumerate(line.words) if _covers(box_of(word), field.box)]
        if not hit:
            rows.append(line.words)
            continue
        before, after = _parts_beside(proof, line.words[hit[0]], line.words[hit[-1]], field.box)
        rest = [*after, *line.words[hit[-1] + 1 :]]
        rest[:1] = [replace(word, joined=False) for word in rest[:1]]
        rows.append((*line.words[: hit[0]], *before, *(() if placed else field.words), *rest))
        placed = True
    return lines_of(rows if placed else [*rows, field.words])


def _covers(word: Box, field: Box) -> bool:
    return word.x_overlap(field) > 0.3 * min(word.width, field.height) and word.y_overlap(field) > 0.5 * min(
        word.height, field.height
    )


def _parts_beside(proof: Proof, first: Word, last: Word, field: Box) -> tuple[tuple[Word, ...], tuple[Word, ...]]:
    """What lies outside a field, of the first and the last word that reach into it."""
    left, right = box_of(first)._replace(x1=field.x0 - 2), box_of(last)._replace(x0=field.x1 + 2)
    return _words_in(proof, left), _words_in(proof, right)


def _words_in(proof: Proof, box: Box) -> tuple[Word, ...]:
    if box.width < 0.35 * box.height:
        return ()
    patch = Patch(proof.pixels, box)
    columns = np.flatnonzero(patch.ink.any(axis=0))
    if patch.contrast < 0.4 * proof.contrast or not len(columns) or np.ptp(columns) < 0.15 * box.height:
        return ()
    return proof.read(patch.pixels, box)
