"""The columns of a table, from its ruling lines and the white space that runs down it."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ocr_eval_mcp.layout.pieces import Piece, Pieces, extent, joined, pitch_of
from ocr_eval_mcp.layout.prose import is_number
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.model import join_words
from ocr_eval_mcp.text.words import CURRENCIES

# In characters: a gap that may part two cells, and one that does where other rows have a boundary.
CELL_GAP, NARROW_GAP = 1.35, 0.8
_PREFIX = re.compile("[(<>≤≥±•●○◦▪■◆►➢\ue000-\uf8ff]")
_LEADER = re.compile(r"[.…·_]{2,}")


class Boundary(NamedTuple):
    """The blank between two columns."""

    start: float
    end: float
    is_ruled: bool = False

    @property
    def x(self) -> float:
        return (self.start + self.end) / 2


class Entry(NamedTuple):
    """One line of a cell, with the first and the last column that it lies in."""

    piece: Piece
    first: int
    last: int

    @property
    def columns(self) -> range:
        return range(self.first, self.last + 1)


def find_columns(rows: list[Pieces], rules: Rules) -> tuple[list[Boundary], list[list[Entry]]]:
    """The boundaries, and each printed line's entries."""
    pieces = [piece for row in rows for piece in row]
    pitch = pitch_of(pieces)
    ruled = _ruled_boundaries(pieces, rules, pitch)
    rows = [list(_fragments(row, rules, pitch)) for row in rows]
    blank = [
        each for each in _valleys(rows) if not any(each.start - pitch < rule.x < each.end + pitch for rule in ruled)
    ]
    if len(ruled) >= 2 or (ruled and len(rules.down) >= 3):
        blank = [each for each in blank if _parts_most_rows(each, rows, ruled)]
    boundaries = _without_idle(sorted(ruled + blank), rows)
    return boundaries, [[entry for piece in row for entry in _entries(piece, boundaries, pitch)] for row in rows]


def _ruled_boundaries(pieces: Pieces, rules: Rules, pitch: float) -> list[Boundary]:
    middles = [box.mid_x for piece in pieces for box in piece.boxes]
    area, first, last = extent(pieces), min(middles), max(middles)
    groups: list[list[tuple[float, float]]] = []
    for x, length in sorted((rule.mid_x, rule.y_overlap(area)) for rule in rules.down if first < rule.mid_x < last):
        if not groups or x - groups[-1][-1][0] > 1.2 * pitch:
            groups.append([])
        groups[-1].append((x, length))
    # Among other rules, one that only parts the headings is enough.
    enough = min(0.25 * area.height, 2 * pitch if len(rules.down) >= 4 else np.inf)
    long = [group for group in groups if sum(length for _, length in group) > enough]
    return [Boundary(group[0][0], group[-1][0], is_ruled=True) for group in long]


def _fragments(row: Pieces, rules: Rules, pitch: float) -> Iterator[Piece]:
    """The row cut at its rules and wide gaps. A currency sign or bullet stays with what follows it."""
    whole = joined(row)
    down = rules.crossing(whole.box.mid_y)

    def is_cut(at: int) -> bool:
        before, word = whole.words[at - 1].text, whole.words[at].text
        gap = whole.gap_before(at) / pitch
        if any(whole.boxes[at - 1].mid_x < x < whole.boxes[at].mid_x for x in down):
            return True
        if before in CURRENCIES and is_number(word):
            # Unless it is one that follows its own amount, as the euro sign often does.
            trails = at > 1 and is_number(whole.words[at - 2].text) and whole.gap_before(at - 1) / pitch < min(gap, 1)
            return trails and gap > CELL_GAP
        if _PREFIX.fullmatch(before) and gap < 4 and word[-1].isalnum():
            return False
        if word in CURRENCIES and is_number(before):
            return gap > NARROW_GAP and at + 1 < len(whole.words)
        return gap > CELL_GAP or bool(_LEADER.fullmatch(before) and not _LEADER.fullmatch(word))

    yield from whole.cut(filter(is_cut, range(1, len(whole.words))))


def _valleys(rows: list[Pieces]) -> Iterator[Boundary]:
    """Where at most half as many lines cross as fill the columns on either side."""
    spans = np.array([(piece.box.x0, piece.box.x1) for row in rows for piece in row])
    xs = np.unique(spans)
    starts, ends = (np.searchsorted(np.sort(side), xs[:-1], "right") for side in spans.T)
    cover = starts - ends
    pending = [(0, len(cover))]
    while pending:
        low, high = pending.pop()
        part = cover[low:high]
        if len(part) < 3:
            continue
        peaks = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
        shares = np.where(peaks > part, part / np.maximum(peaks, 1), 1.0)
        at = end = int(np.lexsort((-np.diff(xs[low : high + 1]), shares))[0])
        if shares[at] <= 0.5:
            while part[at - 1] == part[end]:
                at -= 1
            while part[end + 1] == part[at]:
                end += 1
            yield Boundary(float(xs[low + at]), float(xs[low + end + 1]))
            pending += [(low, low + at), (low + end + 1, high)]


def _parts_most_rows(blank: Boundary, rows: list[Pieces], ruled: list[Boundary]) -> bool:
    """In a ruled table, white space alone divides a column only if it does so on most of its lines."""
    left = max((rule.x for rule in ruled if rule.x < blank.x), default=-np.inf)
    right = min((rule.x for rule in ruled if rule.x > blank.x), default=np.inf)
    sides = [{piece.box.mid_x < blank.x for piece in row if left < piece.box.mid_x < right} for row in rows]
    return sum(len(each) == 2 for each in sides) >= max(3, 0.6 * sum(map(bool, sides)))


def _without_idle(boundaries: list[Boundary], rows: list[Pieces]) -> list[Boundary]:
    """Drops those that never part two cells, as between a heading and the amounts that stand to its right."""
    while boundaries:
        xs = [each.x for each in boundaries]
        columns: list[dict[int, Piece]] = [{} for _ in range(len(xs) + 1)]
        for at, row in enumerate(rows):
            for piece in row:
                slack = min(piece.height, piece.box.width) / 2
                if (column := bisect(xs, piece.box.x0 + slack)) == bisect(xs, piece.box.x1 - slack):
                    columns[column][at] = piece
        idle = [each for each, pair in zip(boundaries, pairwise(columns), strict=True) if _is_idle(each, *pair)]
        if not idle:
            break
        boundaries.remove(min(idle, key=lambda each: each.end - each.start))
    return boundaries


def _is_idle(boundary: Boundary, left: dict[int, Piece], right: dict[int, Piece]) -> bool:
    if boundary.is_ruled or left.keys() & right.keys():
        return False
    # Deposits and withdrawals never share a row either.
    return not all(any(is_number(piece.text) for piece in side.values()) for side in (left, right))


def _entries(fragment: Piece, boundaries: list[Boundary], pitch: float) -> Iterator[Entry]:
    def is_cut(at: int) -> bool:
        start, end = fragment.boxes[at - 1].x1, fragment.boxes[at].x0
        if not any(start - pitch / 2 < each.end and each.start < end + pitch / 2 for each in boundaries):
            return False
        before, word = fragment.words[at - 1].text, fragment.words[at].text
        if before in CURRENCIES:
            return False
        # Two values may stand as close as two words. Words that are spaced evenly are one heading.
        if is_number(word) and is_number(join_words(fragment.words[at:])):
            return is_number(before) or end - start > NARROW_GAP * pitch
        others = [fragment.gap_before(other) for other in range(1, len(fragment.words)) if other != at]
        return end - start > max(NARROW_GAP * pitch, 1.5 * min(others, default=pitch * 0.8))

    for piece in fragment.cut(filter(is_cut, range(1, len(fragment.words)))):
        slack = min(pitch, piece.box.width / 2)
        first = sum(each.start - slack <= piece.box.x0 for each in boundaries)
        last = sum(each.end + slack < piece.box.x1 for each in boundaries)
        if last < first:
            first = last = bisect([each.x for each in boundaries], piece.box.mid_x)
        yield Entry(piece, first, last)
