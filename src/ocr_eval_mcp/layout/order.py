"""Reading order: columns of prose one after another, and everything else row by row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from ocr_eval_mcp.model import Affine, Block, BlockKind, Box, Line, Word, enclosing, paragraphs_of
from ocr_eval_mcp.text.languages import is_right_to_left, is_unspaced

# A column of prose has lines of at least this many characters, most of which reach its edge or run on.
PROSE_LETTERS = 14
PROSE_SHARE = 0.5
_NUMBER = re.compile(r"\d")


@dataclass(frozen=True, eq=False)
class Piece:
    """A line as an engine found it, with its box on the level page."""

    line: Line
    box: Box
    text: str

    @property
    def letters(self) -> int:
        return sum(map(str.isalpha, self.text)) * (2 if is_unspaced(self.text) else 1)


Pieces = list[Piece]


def in_reading_order(lines: Iterable[Line]) -> tuple[Line, ...]:
    return lay_out(lines)[0]


def lay_out(lines: Iterable[Line]) -> tuple[tuple[Line, ...], tuple[Block, ...]]:
    """A page's `lines` and `blocks`. Lines without boxes keep the order that their engine gave them."""
    lines = [line for line in lines if line.words]
    if not lines or any(word.box is None for line in lines for word in line.words):
        return tuple(lines), ()
    slope = _slope(lines)
    # Right-to-left pages are ordered in a mirror.
    facing = -1 if is_right_to_left(" ".join(line.text for line in lines)) else 1
    level = Affine(facing, facing * slope, 0, -slope, 1, 0)
    pieces = [Piece(line, _level_box(line, level), line.text) for line in lines]
    height = max(1.0, median(piece.box.height for piece in pieces))
    upright = [piece for piece in pieces if not _is_sideways(piece, height)]
    regions = [*_regions(upright, height), *([piece] for piece in pieces if _is_sideways(piece, height))]
    ordered: list[Line] = []
    blocks = []
    for rows in map(_rows, filter(None, regions)):
        for paragraph in paragraphs_of(_paragraphs(rows)):
            own, rows = rows[: len(paragraph)], rows[len(paragraph) :]
            blocks.append(Block(_kind(own), enclosing(line.box for line in paragraph)))
            ordered += paragraph
    return tuple(ordered), tuple(blocks)


def _kind(rows: list[Pieces]) -> BlockKind:
    divided = sum(len(row) > 1 for row in rows)
    return "table" if divided > max(1, len(rows) / 2) else "paragraph"


def _boxes(line: Line) -> list[Box]:
    return [word.box for word in line.words if word.box]


def _slope(lines: list[Line]) -> float:
    ends = [(boxes[0], boxes[-1]) for boxes in map(_boxes, lines)]
    slopes = [(b.mid_y - a.mid_y) / (b.mid_x - a.mid_x) for a, b in ends if abs(b.mid_x - a.mid_x) > 4 * a.height > 0]
    return median(slopes) if slopes else 0.0


def _level_box(line: Line, level: Affine) -> Box:
    moved = []
    for box in _boxes(line):
        x, y = level.point(box.mid_x, box.mid_y)
        moved.append(Box(x - box.width / 2, y - box.height / 2, x + box.width / 2, y + box.height / 2))
    return _around(moved)


def _around(boxes: Iterable[Box]) -> Box:
    box = enclosing(boxes)
    assert box
    return box


def _is_sideways(piece: Piece, height: float) -> bool:
    return len(piece.text) > 3 and piece.box.height > max(2 * piece.box.width, 2.5 * height)


def _regions(pieces: Pieces, height: float) -> Iterator[Pieces]:
    """Splits at the tallest gutter between columns, again and again."""
    pending = [pieces]
    while pending:
        region = pending.pop()
        columns = _tallest_columns(region, height)
        if columns is None:
            yield region
            continue
        left, right = columns
        inside = {*left, *right}
        middle = _around(piece.box for piece in inside).mid_y
        above = [piece for piece in region if piece not in inside and piece.box.mid_y < middle]
        below = [piece for piece in region if piece not in inside and piece.box.mid_y >= middle]
        pending += [below, right, left, above]


def _tallest_columns(pieces: Pieces, height: float) -> tuple[Pieces, Pieces] | None:
    if len(pieces) < 4:
        return None
    pieces = sorted(pieces, key=lambda piece: piece.box.mid_y)
    edges = {round(piece.box.x0 / height * 4) * height / 4 - height / 4 for piece in pieces}
    bands = [(x, band) for x in sorted(edges) for band in _bands(pieces, x)]
    bands.sort(key=lambda item: item[1][0].box.y0 - item[1][-1].box.y1)
    tried = set()
    for x, band in bands:
        split = (band[0], band[-1], sum(piece.box.mid_x < x for piece in band))
        if split not in tried and 2 <= split[2] <= len(band) - 2:
            tried.add(split)
            left, right = _sides(_without_furniture(band, x, height), x)
            if _are_columns(left, right, height):
                return left, right
    return None


def _bands(pieces: Pieces, x: float) -> Iterator[Pieces]:
    """The runs of pieces, from the top, that nothing crossing x interrupts."""
    band: Pieces = []
    for piece in pieces:
        if piece.box.x0 < x < piece.box.x1:
            if len(band) >= 4:
                yield band
            band = []
        else:
            band.append(piece)
    if len(band) >= 4:
        yield band


def _sides(pieces: Pieces, x: float) -> tuple[Pieces, Pieces]:
    return [piece for piece in pieces if piece.box.mid_x < x], [piece for piece in pieces if piece.box.mid_x >= x]


def _without_furniture(band: Pieces, x: float, height: float) -> Pieces:
    """Drops what a blank stripe sets apart at either end and is no part of the columns: heads, feet and tables."""
    chunks, bottom = [[band[0]]], band[0].box.y1
    for piece in band[1:]:
        if piece.box.y0 - bottom > 0.7 * height:
            chunks.append([])
        chunks[-1].append(piece)
        bottom = max(bottom, piece.box.y1)

    def is_furniture(chunk: Pieces) -> bool:
        left, right = _sides(chunk, x)
        if len(_rows(chunk)) == 1:
            return not (left and right) or any(_NUMBER.search(piece.text) for piece in chunk)
        return bool(left and right) and _aligned(left, right) and not (_is_prose(left) or _is_prose(right))

    for end in (0, -1):
        while len(chunks) > 1 and is_furniture(chunks[end]):
            chunks.pop(end)
    return [piece for chunk in chunks for piece in chunk]


def _are_columns(left: Pieces, right: Pieces, height: float) -> bool:
    if len(left) < 2 or len(right) < 2:
        return False
    if _around(piece.box for piece in left).y_overlap(_around(piece.box for piece in right)) < height:
        return False
    # Only the text that borders the gutter says what the gutter is.
    near_left = [row[-1] for row in _rows(left)]
    near_right = [row[0] for row in _rows(right)]
    if _is_prose(near_left) and _is_prose(near_right):
        return True
    # A side bar or a table beside prose keeps its own line spacing.
    has_prose = any(len(side) >= 5 and _is_prose(side) and _runs_on(side) >= 0.4 for side in (near_left, near_right))
    return has_prose and min(len(near_left), len(near_right)) >= 3 and not _aligned(near_left, near_right)


def _runs_on(pieces: Pieces) -> float:
    """The share of lines that go on with a sentence."""
    going = sum(
        (after.text[0].islower() or is_unspaced(after.text[0])) and after.box.y0 - before.box.y1 < after.box.height
        for before, after in pairwise(pieces)
    )
    return going / max(1, len(pieces) - 1)


def _is_prose(pieces: Pieces) -> bool:
    wordy = [piece for piece in pieces if piece.letters >= max(PROSE_LETTERS, 0.55 * len(piece.text))]
    if len(wordy) < max(2, PROSE_SHARE * len(pieces)):
        return False
    widths = sorted(piece.box.width for piece in wordy)
    measure = widths[len(widths) * 3 // 4]
    full = sum(width > 0.85 * measure for width in widths) / len(pieces)
    is_wide = median(piece.letters for piece in wordy) >= 2 * PROSE_LETTERS
    return _runs_on(pieces) >= 0.35 or (is_wide and len(wordy) >= 5 and full >= PROSE_SHARE)


def _aligned(left: Pieces, right: Pieces) -> bool:
    """Whether the lines of the shorter side each share a row with one of the other, as cells of a table do."""
    few, many = sorted((left, right), key=len)
    matched = sum(any(abs(a.box.mid_y - b.box.mid_y) < 0.22 * b.box.height for b in many) for a in few)
    return matched >= 0.75 * len(few)


def _rows(pieces: Pieces) -> list[Pieces]:
    """Chains pieces from left to right, each to the row whose last piece is most nearly level with it."""
    rows: list[Pieces] = []
    for piece in sorted(pieces, key=lambda piece: piece.box.x0):
        box = piece.box
        best, least = None, 0.5
        for row in rows:
            last = row[-1].box
            if last.y0 < box.y1 and box.y0 < last.y1:
                offset = abs(last.mid_y - box.mid_y) / ((last.height + box.height) / 2)
                if offset < least and last.x1 - box.x0 < min(box.height, 0.6 * box.width, 0.6 * last.width):
                    best, least = row, offset
        if best is None:
            rows.append([piece])
        else:
            best.append(piece)
    return sorted(rows, key=lambda row: median(piece.box.mid_y for piece in row))


def _paragraphs(rows: list[Pieces]) -> Iterator[Line]:
    boxes = [_around(piece.box for piece in row) for row in rows]
    steps = [after.mid_y - before.mid_y for before, after in pairwise(boxes)]
    usual_step = sorted(steps)[len(steps) // 3] if steps else 0.0
    for at, row in enumerate(rows):
        words: list[Word] = []
        for before, piece in pairwise([row[0], *row]):
            first, *rest = piece.line.words
            touches = before is not piece and piece.box.x0 - before.box.x1 < 0.3 * piece.box.height
            joined = touches and is_unspaced(before.text[-1]) and is_unspaced(piece.text[0])
            words += [first if first.joined == joined else replace(first, joined=joined), *rest]
        yield Line(tuple(words), at == 0 or steps[at - 1] > 1.45 * usual_step or _is_indented(boxes, at))


def _is_indented(boxes: list[Box], at: int) -> bool:
    """A first line: set in from both its neighbours, and running to the margin."""
    if at + 1 == len(boxes):
        return False
    before, box, after = boxes[at - 1 : at + 2]
    indent = box.x0 - max(before.x0, after.x0)
    return 0.5 * box.height < indent < 4 * box.height and box.x1 > after.x1 - box.height and box.width > 10 * box.height
