"""What layout works on: runs of words, with their boxes on a page that is level and reads from the left."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from statistics import median

from ocr_eval_mcp.geometry import Affine, Box, enclosing
from ocr_eval_mcp.model import Line, Word, join_words
from ocr_eval_mcp.text.languages import is_right_to_left, is_unspaced

# Text has at least this many letters a line, which labels and amounts seldom have.
WORDY_LETTERS = 12


class Piece:
    """Words that follow each other on one printed line. `boxes` are theirs on the level page."""

    def __init__(self, words: Sequence[Word], boxes: Sequence[Box]) -> None:
        self.words, self.boxes = tuple(words), tuple(boxes)
        self.box = around(boxes)
        # Of the print: the box of a line that slopes is higher.
        self.height = max(median(box.height for box in boxes), 1e-3)
        self.text = join_words(words)

    @cached_property
    def letters(self) -> int:
        return sum(map(str.isalpha, self.text)) * (2 if is_unspaced(self.text) else 1)

    @property
    def is_wordy(self) -> bool:
        return self.letters >= max(WORDY_LETTERS, 0.5 * len(self.text))

    @cached_property
    def is_sideways(self) -> bool:
        return len(self.text) > 3 and self.box.height > 2 * self.box.width

    def gap_before(self, at: int) -> float:
        return self.boxes[at].x0 - self.boxes[at - 1].x1

    def cut(self, places: Iterable[int]) -> list[Piece]:
        """The parts that start at the first word and at each of these."""
        starts = sorted({0, *places})
        if len(starts) == 1:
            return [self]
        return [Piece(self.words[a:b], self.boxes[a:b]) for a, b in pairwise([*starts, len(self.words)])]


Pieces = list[Piece]


def around(boxes: Iterable[Box]) -> Box:
    box = enclosing(boxes)
    assert box
    return box


def extent(pieces: Iterable[Piece]) -> Box:
    return around(piece.box for piece in pieces)


def usual_height(pieces: Iterable[Piece]) -> float:
    """The height of the print that most words are in."""
    return median(piece.height for piece in pieces for _ in piece.words)


def pitch_of(pieces: Sequence[Piece]) -> float:
    """The width of a character, which tells sizes of type apart better than the height of a line's box does."""
    width = sum(box.width for piece in pieces for box in piece.boxes)
    return max(1e-3, width / sum(len(word.text) for piece in pieces for word in piece.words))


def is_near(a: float, b: float, ratio: float) -> bool:
    return a < b * ratio and b < a * ratio


def has_boxes(lines: Sequence[Line]) -> bool:
    return bool(lines) and all(word.box for line in lines for word in line.words)


def levelling(lines: Sequence[Line]) -> Affine:
    """Takes out the slope of the lines, and mirrors a page that reads from the right."""
    ends = [(a, b) for line in lines if (a := line.words[0].box) and (b := line.words[-1].box)]
    slopes = [(b.mid_y - a.mid_y) / (b.mid_x - a.mid_x) for a, b in ends if abs(b.mid_x - a.mid_x) > 4 * a.height > 0]
    slope = median(slopes) if slopes else 0.0
    facing = -1 if is_right_to_left(" ".join(line.text for line in lines)) else 1
    return Affine(facing, facing * slope, 0, -slope, 1, 0)


def piece_of(line: Line, level: Affine) -> Piece:
    boxes = []
    for word in line.words:
        assert word.box
        x0, y0, x1, y1 = word.box
        x, y = level.point((x0 + x1) / 2, (y0 + y1) / 2)
        across, down = (x1 - x0) / 2, (y1 - y0) / 2
        boxes.append(Box(x - across, y - down, x + across, y + down))
    return Piece(line.words, boxes)


def joined(pieces: Sequence[Piece]) -> Piece:
    """One piece, with a space between its parts unless they are Chinese or Japanese and touch."""
    if len(pieces) == 1 and not pieces[0].words[0].joined:
        return pieces[0]
    words: list[Word] = []
    for before, piece in pairwise([pieces[0], *pieces]):
        first, *rest = piece.words
        touches = before is not piece and piece.box.x0 - before.box.x1 < 0.3 * piece.height
        is_joined = touches and is_unspaced(before.text[-1]) and is_unspaced(piece.text[0])
        words += [first if first.joined == is_joined else replace(first, joined=is_joined), *rest]
    return Piece(words, [box for piece in pieces for box in piece.boxes])


class ByHeight:
    """Finds the pieces whose middles lie between two heights."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.pieces = sorted(pieces, key=lambda piece: piece.box.mid_y)
        self._middles = [piece.box.mid_y for piece in self.pieces]

    def between(self, top: float, bottom: float) -> Pieces:
        return self.pieces[bisect_left(self._middles, top) : bisect_right(self._middles, bottom)]

    def around(self, y: float, reach: float) -> Pieces:
        return self.between(y - reach, y + reach)


def rows_of(pieces: Pieces) -> list[Pieces]:
    """Chains pieces from left to right, each to the row whose end is most nearly level with its start."""
    index = ByHeight(pieces)
    row_ending: dict[Piece, Pieces] = {}
    for piece in sorted(pieces, key=lambda piece: piece.box.x0):
        box, start = piece.box, piece.boxes[0]
        best, least = None, 0.5
        for last in index.between(box.y0 - box.height, box.y1 + box.height):
            if last in row_ending and last.box.x1 - box.x0 < min(piece.height, 0.6 * box.width, 0.6 * last.box.width):
                offset = abs(last.boxes[-1].mid_y - start.mid_y) / ((last.height + piece.height) / 2)
                if offset < least:
                    best, least = last, offset
        row = row_ending.pop(best) if best else []
        row.append(piece)
        row_ending[piece] = row
    return sorted(row_ending.values(), key=middle_of)


def middle_of(row: Pieces) -> float:
    return median(piece.box.mid_y for piece in row)
