"""Mends an engine's lines: cuts those that it ran across a gutter, and joins those that it broke at a wide space."""

from collections.abc import Iterator
from statistics import median

import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.layout.pieces import ByHeight, Piece, Pieces, is_near, joined, rows_of, usual_height
from ocr_eval_mcp.layout.prose import is_list_marker
from ocr_eval_mcp.layout.rules import Rules

Floats = NDArray[np.float64]
# A gap is wide if it is this many times the page's usual space.
WIDE = 1.8
# In line heights: how far up and down a gutter is followed, and how true the edge of a column is.
REACH, TRUE_EDGE = 10, 0.45


def cut_at_rules(pieces: Pieces, rules: Rules) -> Pieces:
    cuts: dict[Piece, list[int]] = {}
    index = ByHeight(piece for piece in pieces if len(piece.words) > 1)
    for rule in rules.down:
        for piece in index.between(rule.y0, rule.y1):
            if piece.box.x0 < rule.mid_x < piece.box.x1 and rule.height > 1.1 * piece.height:
                misses = [
                    (max(piece.boxes[at - 1].x1 - rule.x1, rule.x0 - piece.boxes[at].x0), -piece.gap_before(at), at)
                    for at in range(1, len(piece.words))
                ]
                miss, _, at = min(misses)
                if miss < 0.5 * piece.height:
                    cuts.setdefault(piece, []).append(at)
    return [part for piece in pieces for part in piece.cut(cuts.get(piece, ()))]


def cut_at_gutters(pieces: Pieces) -> Pieces:
    """A gutter is a gap that goes on through the lines above and below, with words starting level along it."""
    gaps = [[piece.gap_before(at) / piece.height for at in range(1, len(piece.words))] for piece in pieces]
    if not any(gaps):
        return pieces
    spaces = sorted(gap for own in gaps for gap in own)
    wide = max(0.4, WIDE * spaces[len(spaces) // 4])
    boxes = np.array([box for piece in pieces for box in piece.boxes])
    before = np.array([gap for own in gaps for gap in (np.inf, *own)])
    order = np.argsort(boxes[:, 1] + boxes[:, 3])
    x0, x1, y, before = boxes[order, 0], boxes[order, 2], boxes[order][:, 1::2].mean(axis=1), before[order]
    index = ByHeight(pieces)

    def support(piece: Piece, at: int, x: float, indent: float) -> tuple[Floats, Floats]:
        """How far down, and after what gap, other words start at the edge of the blank that runs through x."""
        box, height = piece.boxes[at], piece.height
        near = slice(*np.searchsorted(y, (box.mid_y - REACH * height, box.mid_y + REACH * height)))
        down = (y[near] - box.mid_y) / height
        blocked = down[(x0[near] < x - 0.15 * height) & (x1[near] > x + 0.15 * height)]
        is_open = (down > blocked[blocked < 0].max(initial=-REACH)) & (down < blocked[blocked > 0].min(initial=REACH))
        offset = (box.x0 - x0[near]) / height
        is_edge = (
            is_open & (offset > -TRUE_EDGE) & (offset < TRUE_EDGE + indent) & (before[near] >= wide) & (abs(down) > 0.5)
        )
        return down[is_edge], before[near][is_edge]

    def is_gutter(piece: Piece, at: int, own: list[float]) -> bool:
        gap, height = own[at - 1], piece.height
        down, gaps_before = support(piece, at, piece.boxes[at].x0 - min(gap / 2, 0.5) * height, 0)
        if gap < wide:
            # A line over two columns may have a space at their gutter, but not a line between their lines.
            return bool(min(sum(down < 0), sum(down > 0)) >= 2 and any(abs(down) < 2))
        # Justified lines have wide spaces, which by chance line up for a few lines.
        stands_out = gap > max(0.8, 1.5 * wide, 1.5 * median(own) if len(own) > 2 else 0)
        # Other lines start there, or have just such a gap.
        is_true = sum(np.isinf(gaps_before) | (abs(gaps_before - gap) < 0.12)) >= 2 and gap > max(
            0.55, 1.2 * median(own)
        )
        if len(down) >= (2 if stands_out or is_true or sum(np.isinf(gaps_before)) >= 3 else 5):
            return True
        # The next column's line may be indented.
        return (
            stands_out and len(support(piece, at, piece.boxes[at - 1].x1 + 0.3 * height, min(gap - 0.3, 2.5))[0]) >= 5
        )

    def places(piece: Piece, own: list[float]) -> Iterator[int]:
        if piece.is_sideways:
            return
        box, height = piece.box, piece.height
        near = index.around(box.mid_y, 4 * height)
        starts = [other.box.x0 for other in near if box.x0 + 4 * height < other.box.x0 < box.x1]
        for at, gap in enumerate(own, 1):
            is_likely = gap >= wide or any(abs(x - piece.boxes[at].x0) < TRUE_EDGE * height for x in starts)
            if is_likely and is_gutter(piece, at, own):
                yield at

    return [part for piece, own in zip(pieces, gaps, strict=True) for part in piece.cut(places(piece, own))]


def join_broken_lines(pieces: Pieces) -> Pieces:
    """Joins a list's marker to its item, and the parts of a line whose gap the lines around it run across."""
    index, usual = ByHeight(pieces), usual_height(pieces)

    def belong_together(left: Piece, right: Piece) -> bool:
        gap, height = right.box.x0 - left.box.x1, right.height
        if gap > 3 * height:
            return False
        y = right.boxes[0].mid_y
        if is_list_marker(left.text):
            # An equation's number stands at the end of its column, which may be close to the next.
            near = index.around(y, 4 * height)
            ends_a_column = any(other.is_wordy and left.box.x0 < other.box.x1 < right.box.x0 for other in near)
            return right.letters > 1 and not ends_a_column
        if not is_near(left.height, height, 1.4):
            return False
        if height > 1.6 * usual and gap < 0.35 * height:
            return True
        boxes = [other.box for other in index.around(y, 2.6 * height)]
        across = [box.mid_y - y for box in boxes if box.x0 < left.box.x1 - height and box.x1 > right.box.x0 + height]
        # Two lines may break at one place by chance, but at no more than a space.
        if gap < height and across and min(across) < 0 < max(across):
            return True
        return sum(abs(down) < 1.8 * height for down in across) >= 2

    mended: Pieces = []
    for row in rows_of(pieces):
        runs = [[row[0]]]
        for piece in row[1:]:
            if not belong_together(runs[-1][-1], piece):
                runs.append([])
            runs[-1].append(piece)
        mended += map(joined, runs)
    return mended
