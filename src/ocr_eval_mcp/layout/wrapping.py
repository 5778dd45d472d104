"""Tables in plain text: rows that line up, each with the wrapped lines of its cells."""

from collections.abc import Iterator
from itertools import pairwise

from ocr_eval_mcp.layout.pieces import Pieces, extent, middle_of
from ocr_eval_mcp.layout.prose import has_amount
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.layout.table_columns import find_columns
from ocr_eval_mcp.layout.table_rows import Entries, find_rows

Gap = tuple[float, float]


def _gaps(row: Pieces) -> list[Gap]:
    return [
        (left.box.x1, right.box.x0) for left, right in pairwise(row) if right.box.x0 - left.box.x1 > left.height / 2
    ]


def _left_open(gaps: list[Gap], row: Pieces) -> list[Gap]:
    """The widest part of each gap that the row leaves blank."""
    edges = [-1e9, *(x for piece in row for x in (piece.box.x0, piece.box.x1)), 1e9]
    blanks = list(zip(edges[::2], edges[1::2], strict=True))
    parts = (
        max(((max(start, left), min(end, right)) for left, right in blanks), key=lambda part: part[1] - part[0])
        for start, end in gaps
    )
    return [(start, end) for start, end in parts if end - start > row[0].height / 3]


def aligned_runs(rows: list[Pieces]) -> Iterator[slice]:
    """The runs of rows, the first of several cells, down which the same gaps stay open."""
    start = 0
    while start < len(rows):
        gaps, end = _gaps(rows[start]), start + 1
        wanted = max(1, len(gaps) / 2)
        while gaps and end < len(rows):
            step = middle_of(rows[end]) - max(piece.box.mid_y for piece in rows[end - 1])
            gaps = _left_open(gaps, rows[end])
            if len(gaps) < wanted or not 0 < step < 3.2 * rows[end][0].height:
                break
            end += 1
        if sum(len(row) > 1 for row in rows[start:end]) >= 2:
            yield slice(start, end)
            start = end
        else:
            start += 1


def with_wrapped_cells(rows: list[Pieces], rules: Rules) -> list[Pieces]:
    """A row whose cells wrap becomes one, cell by cell."""
    for run in reversed(list(aligned_runs(rows))):
        pieces = [piece for row in rows[run] for piece in row]
        own = rules.within(extent(pieces).grown(pieces[0].height))
        boundaries, lines = find_columns(rows[run], own)
        if len(lines) == len(table := find_rows(lines, own)):
            continue
        # A form or a receipt has few full rows, and reads better as it is printed.
        counts = [len({entry.first for line in row for entry in line}) for row in table]
        is_ruled = all(boundary.is_ruled for boundary in boundaries)
        if sum(count >= max(2, (len(boundaries) + 1) / 2) for count in counts) >= 3:
            rows[run] = [line for row in table for line in _cell_by_cell(row, is_ruled)]
    return rows


def _cell_by_cell(row: list[Entries], is_ruled: bool) -> list[Pieces]:
    entries = sorted((entry for line in row for entry in line), key=lambda entry: entry.first)
    with_amounts = sum(any(has_amount(entry.piece.text) for entry in line) for line in row)
    has_labels = all(any(":" in entry.piece.text for entry in line) for line in row)
    if entries[0].first == entries[-1].first or (not is_ruled and (with_amounts > 1 or has_labels)):
        return [[entry.piece for entry in line] for line in row]
    return [[entry.piece for entry in entries]]
