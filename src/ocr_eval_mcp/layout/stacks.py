"""Lines of text that stand one under another. They are ordered as a whole, whatever their outline."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.pieces import WORDY_LETTERS, ByHeight, Piece, Pieces, around, extent, is_near, pitch_of
from ocr_eval_mcp.layout.prose import runs_on
from ocr_eval_mcp.layout.rules import Rules

# In line heights: the step of double-spaced type.
LONGEST_STEP = 2.5
# Prose with this many lines that run on is no caption, and no cell of a table.
LONG_PROSE = 6


class Stack:
    """Several lines of text, or any one piece."""

    def __init__(self, pieces: Pieces) -> None:
        self.pieces = pieces
        whole = extent(pieces)
        # Where most lines reach, so that a few long ones or a lean do not close a gutter.
        starts, ends = sorted(piece.box.x0 for piece in pieces), sorted(piece.box.x1 for piece in pieces)
        self.box = Box(starts[len(pieces) // 3], whole.y0, ends[-1 - len(pieces) // 3], whole.y1)
        self.height = median(piece.height for piece in pieces)
        self.running = sum(runs_on(before.text, after.text) for before, after in pairwise(pieces))
        self.is_text = len(pieces) > 1
        self.is_prose = self.is_text and (self.running >= 0.33 * (len(pieces) - 1) or self._is_justified())

    def _is_justified(self) -> bool:
        full = [
            piece
            for piece in self.pieces
            if piece.letters >= 2 * WORDY_LETTERS and abs(piece.box.x1 - self.box.x1) < piece.height
        ]
        return len(full) >= max(4, 0.5 * len(self.pieces))

    def crosses(self, x: float, height: float) -> bool:
        slack = min(0.1 * self.box.width, 1.5 * height)
        return self.box.x0 + slack < x < self.box.x1 - slack


Stacks = list[Stack]


def pieces_of(stacks: Stacks) -> Pieces:
    return [piece for stack in stacks for piece in stack.pieces]


def box_of(stacks: Stacks) -> Box:
    return around(stack.box for stack in stacks)


def sides_of(stacks: Stacks, x: float) -> tuple[Stacks, Stacks]:
    return [each for each in stacks if each.box.mid_x < x], [each for each in stacks if each.box.mid_x >= x]


def has_prose(*parts: Stacks) -> bool:
    return all(any(stack.is_prose for stack in part) for part in parts)


def stacks_of(pieces: Pieces, rules: Rules) -> list[Stack]:
    stacks = []
    for chain in _chains(pieces, rules):
        for run in _evenly_spaced(chain):
            wordy = sum(piece.is_wordy for piece in run)
            running = sum(runs_on(before.text, after.text) and len(after.words) > 1 for before, after in pairwise(run))
            if wordy >= 0.5 * len(run) or (running >= max(3, 0.6 * len(run)) and wordy):
                stacks.append(Stack(run))
            else:
                stacks += (Stack([piece]) for piece in run)
    return stacks


def _chains(pieces: Pieces, rules: Rules) -> Iterator[Pieces]:
    """Runs of lines of one size, each the only line under the one before, and that the only one over it."""
    index = ByHeight(pieces)
    below: dict[Piece, Pieces] = {}
    above: dict[Piece, Pieces] = defaultdict(list)
    for piece in index.pieces:
        box, height = piece.box, piece.height
        near = index.between(box.mid_y + 0.4 * height, box.mid_y + LONGEST_STEP * height)
        under = [other for other in near if box.x_overlap(other.box) > 0.3 * min(box.width, other.box.width)]
        below[piece] = [other for other in under if other.box.mid_y - under[0].box.mid_y < 0.5 * height]
        below[piece] = _in_same_type(below[piece], piece)
        for other in below[piece]:
            above[other].append(piece)

    def only_above(piece: Piece) -> Piece | None:
        level = above[piece][-1].box.mid_y - 0.5 * piece.height
        nearest = _in_same_type([other for other in above[piece] if other.box.mid_y > level], piece)
        return nearest[0] if len(nearest) == 1 else None

    chain_ending: dict[Piece, Pieces] = {}
    for piece in index.pieces:
        before = only_above(piece) if above[piece] else None
        follows = (
            before
            and len(below[before]) == 1
            and 0.7 < before.height / piece.height < 1.4
            and not rules.lie_between(before.box, piece.box)
        )
        chain = chain_ending.pop(before) if before and follows else []
        chain.append(piece)
        chain_ending[piece] = chain
    yield from chain_ending.values()


def _in_same_type(neighbours: Pieces, piece: Piece) -> Pieces:
    """Of several lines next to a line of text, leaves out a caption or side bar in another size."""
    if len(neighbours) < 2 or not piece.is_wordy:
        return neighbours
    pitch = pitch_of([piece])
    alike = [
        each
        for each in neighbours
        if is_near(pitch_of([each]), pitch, 1.15) and is_near(each.height, piece.height, 1.15)
    ]
    return alike if len(alike) == 1 and alike[0].is_wordy else neighbours


def _evenly_spaced(chain: Pieces) -> Iterator[Pieces]:
    steps = [after.box.mid_y - before.box.mid_y for before, after in pairwise(chain)]
    usual = sorted(steps)[len(steps) // 3] if steps else 0.0
    starts = [at for at, step in enumerate(steps, 1) if step > 1.3 * usual]
    for start, end in pairwise([0, *starts, len(chain)]):
        yield chain[start:end]
