"""A table's cells, from its words and its rules."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise, product

from ocr_eval_mcp.layout.pieces import Pieces, extent, rows_of, usual_height
from ocr_eval_mcp.layout.prose import is_amount, is_number
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.layout.table_columns import Boundary, Entry, find_columns
from ocr_eval_mcp.layout.table_rows import find_rows, rules_between

# Headings across columns are looked for in this many rows.
HEADING_ROWS = 3


@dataclass(eq=False)
class Span:
    """A cell in the making: its first and last row and column, and its lines."""

    top: int
    bottom: int
    first: int
    last: int
    pieces: Pieces

    def slots(self) -> list[tuple[int, int]]:
        return [
            (row, column) for row in range(self.top, self.bottom + 1) for column in range(self.first, self.last + 1)
        ]


def cells_of(pieces: Pieces, rules: Rules) -> list[Span]:
    """The filled cells, row by row. No two share a slot."""
    rules = rules.within(extent(pieces).grown(usual_height(pieces)))
    boundaries, lines = find_columns(rows_of(pieces), rules)
    rows = [[entry for line in row for entry in line] for row in find_rows(lines, rules)]
    grid = _Grid(rows, boundaries, rules)
    grid.widen()
    grid.deepen()
    return grid.cells()


def _can_merge(above: Span | None, below: Span | None) -> bool:
    if not above or not below:
        return all(each.first == each.last for each in (above, below) if each)
    if (above.first, above.last) != (below.first, below.last):
        return False
    if not above.pieces or not below.pieces:
        return True
    is_close = extent(below.pieces).y0 - extent(above.pieces).y1 < 0.7 * below.pieces[0].height
    return is_close and not (is_number(above.pieces[0].text) and is_number(below.pieces[0].text))


class _Grid:
    def __init__(self, rows: list[list[Entry]], boundaries: list[Boundary], rules: Rules) -> None:
        self.rows, self.boundaries, self.rules = rows, boundaries, rules
        area = extent(entry.piece for row in rows for entry in row)
        self.edges = [area.x0, *(each.x for each in boundaries), area.x1]
        self.slots: dict[tuple[int, int], Span] = {}
        for at, row in enumerate(rows):
            for entry in row:
                self._place(Span(at, at, entry.first, entry.last, [entry.piece]))

    def _place(self, span: Span) -> None:
        """Takes in every cell that it overlaps."""
        while others := dict.fromkeys(other for slot in span.slots() if (other := self.slots.get(slot))):
            for other in others:
                for slot in other.slots():
                    del self.slots[slot]
            every = [*others, span]
            span = Span(
                min(each.top for each in every),
                max(each.bottom for each in every),
                min(each.first for each in every),
                max(each.last for each in every),
                [piece for each in every for piece in each.pieces],
            )
        self.slots |= dict.fromkeys(span.slots(), span)

    def _spans(self) -> list[Span]:
        return sorted(set(self.slots.values()), key=lambda span: (span.top, span.first))

    def _is_parted(self, row: int, boundary: int) -> bool:
        """Whether a rule down the table parts two slots of a row."""
        each, area = self.boundaries[boundary], extent(entry.piece for entry in self.rows[row])
        slack = self.rows[row][0].piece.height / 2
        return any(
            each.start - slack <= rule.mid_x <= each.end + slack and rule.y_overlap(area) > 0.3 * area.height
            for rule in self.rules.down
        )

    def widen(self) -> None:
        """A cell spans the columns that no rule parts it from, and a heading those that it is centred over."""
        ruled = [at for at, boundary in enumerate(self.boundaries) if boundary.is_ruled]
        for row, entries in enumerate(self.rows):
            unparted = [at for at in ruled if not self._is_parted(row, at)]
            if len(unparted) < len(ruled) or len(entries) == 1:
                for at in unparted:
                    if not (self._text_at(row, at) and self._text_at(row, at + 1)):
                        self._place(Span(row, row, at, at + 1, []))
        for span in self._spans():
            if span.pieces and span.first and span.top < min(HEADING_ROWS, len(self.rows) - 1):
                self._place(Span(span.top, span.top, *self._columns_under(span), []))

    def _text_at(self, row: int, column: int) -> Span | None:
        span = self.slots.get((row, column))
        return span if span and span.pieces else None

    def _columns_under(self, heading: Span) -> tuple[int, int]:
        """The first and last of those that its rule runs over, or else that it is centred over."""
        row, box, own = heading.top, extent(heading.pieces), (heading.first, heading.last)
        first, last = own
        while first > 0 and (row, first - 1) not in self.slots and not self._is_parted(row, first - 1):
            first -= 1
        while last < len(self.boundaries) and (row, last + 1) not in self.slots and not self._is_parted(row, last):
            last += 1
        if (first, last) == own or is_amount(heading.pieces[0].text):
            return own
        under = {entry.first: entry.piece.box for entry in self.rows[row + 1]}
        for rule in rules_between(self.rows[row], self.rows[row + 1], self.rules):
            over = [column for column, below in under.items() if rule.x0 < below.mid_x < rule.x1]
            if over and rule.x0 < box.mid_x < rule.x1 and first <= min(over) and max(over) <= last:
                return min(heading.first, *over), max(heading.last, *over)
        above = [span for at in range(row) if (span := self._text_at(at, heading.first))]
        is_value = any(span.first == span.last for span in above) or (row > 0 and is_number(heading.pieces[0].text))
        if is_value or any(is_number(entry.piece.text) for entry in self.rows[row + 1] if entry.first in own):
            return own
        # Without a rule to say so, no heading is taken to span the column of the rows' labels.
        choices = [
            (start, end)
            for start, end in product(range(max(1, first), heading.first + 1), range(heading.last, last + 1))
            if start in under and end in under and abs((under[start].x0 + under[end].x1) / 2 - box.mid_x) < box.height
        ]
        return max(choices, key=lambda ends: ends[1] - ends[0], default=own)

    def deepen(self) -> None:
        """A cell spans the rows that a rule parts only in other columns, or that nested headings take."""
        middles = [extent(entry.piece for entry in row).mid_y for row in self.rows]
        for row, (top, bottom) in enumerate(pairwise(middles)):
            rules = [rule for rule in self.rules.across if top < rule.mid_y < bottom]
            is_head = row < HEADING_ROWS - 1 and any(
                span.bottom == row and 0 < span.first < span.last for span in self._spans()
            )
            if is_head or (rules and self.rules.down):
                for column, (start, end) in enumerate(pairwise(self.edges)):
                    ruled = sum(max(0.0, min(rule.x1, end) - max(rule.x0, start)) for rule in rules)
                    above, below = self.slots.get((row, column)), self.slots.get((row + 1, column))
                    if ruled < 0.4 * (end - start) and _can_merge(above, below):
                        self._place(Span(row, row + 1, column, column, []))

    def cells(self) -> list[Span]:
        """Without the rows and columns in which no cell starts."""
        spans = [span for span in self._spans() if span.pieces]
        rows, columns = sorted({span.top for span in spans}), sorted({span.first for span in spans})
        return [
            Span(
                rows.index(span.top),
                bisect_right(rows, span.bottom) - 1,
                columns.index(span.first),
                bisect_right(columns, span.last) - 1,
                [piece for line in rows_of(span.pieces) for piece in line],
            )
            for span in spans
        ]
