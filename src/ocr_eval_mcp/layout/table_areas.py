"""Where a page's tables are: by the layout model, by grids of rules, and by rows of aligned amounts."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ocr_eval_mcp.geometry import Box, merged
from ocr_eval_mcp.layout.pieces import Pieces, around, extent, rows_of, usual_height
from ocr_eval_mcp.layout.prose import is_list_marker, starts_caption
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.layout.wrapping import aligned_runs
from ocr_eval_mcp.model import Block


def table_areas(lines: list[Pieces], rules: Rules, regions: Sequence[Block]) -> list[Box]:
    """`lines` are those of the plain text, each as its pieces."""
    pieces = [piece for line in lines for piece in line]
    height = usual_height(pieces)
    proposed, figures, furniture = (
        [each.box for each in regions if each.kind in kinds and each.box]
        for kinds in (["table"], ["figure"], ["header", "footer"])
    )
    areas = list(proposed)
    for grid in _grids(pieces, rules, height):
        touched = [area for area in proposed if area.shared_area(grid) > 0.3 * min(area.area, grid.area)]
        is_figure = not touched and any(figure.shared_area(grid) > 0.5 * grid.area for figure in figures)
        if not is_figure or _is_full(grid, pieces, rules):
            areas = [area for area in areas if area not in touched or _has_rows_beyond(area, grid, pieces)]
            areas.append(grid)
    areas = merged(areas, share=0.1)
    left_over = [line for line in lines if not any(area.holds_middle_of(piece.box) for area in areas for piece in line)]
    for area in _aligned_areas(left_over):
        is_taken = any(other.shared_area(area) > 0.2 * area.area for other in (*areas, *figures))
        if not is_taken and not any(map(area.holds_middle_of, furniture)):
            areas.append(area)
    return areas


def _aligned_areas(lines: list[Pieces]) -> Iterator[Box]:
    # A line of plain text has its wrapped cells in it.
    rows = [row for line in lines for row in rows_of(line)]
    for run in aligned_runs(rows):
        own = rows[run]
        while len(own[-1]) == 1 and own[-1][0].box.x0 < own[0][0].box.x1:
            own.pop()
        counts = [_cell_count(row) for row in own]
        is_long = sum(count > 1 for count in counts) >= max(3, 0.35 * len(own))
        if is_long or (len(own) == 2 and counts[0] == counts[1] >= 3):
            yield extent(piece for row in own for piece in row)


def _cell_count(row: Pieces) -> int:
    """Without the marker of a list, or the number of an equation."""
    cells = [piece.text for piece in row if any(map(str.isalnum, piece.text))]
    return len(cells) - any(map(is_list_marker, cells[:1] + cells[-1:]))


def without_title_and_notes(pieces: Pieces, rules: Rules) -> Pieces:
    """A table's frame, or the model's region, may take in a caption or prose above, and remarks below."""
    rows = rows_of(pieces)
    divided = [at for at, row in enumerate(rows) if len(row) > 1]
    if not divided:
        return pieces
    start, end, width = 0, len(rows), extent(pieces).width

    def is_ruled_off(at: int) -> bool:
        return rules.lie_between(extent(rows[at - 1]), extent(rows[at]))

    def is_prose(at: int) -> bool:
        (piece,) = rows[at]
        return piece.is_wordy and (piece.text.endswith(".") or (at == 0 and piece.text[0].islower()))

    if divided[0] and starts_caption(rows[0][0].text):
        start = next(filter(is_ruled_off, range(1, divided[0] + 1)), divided[0])
    elif not rules.crossing(rows[0][0].box.mid_y):
        start = max(filter(is_prose, range(divided[0])), default=-1) + 1
    for at in range(divided[-1] + 1, end):
        first = rows[at][0]
        is_wide = first.box.width > 0.6 * width and first.box.x0 < rows[divided[-1]][0].box.x1
        if is_ruled_off(at):
            is_note = any(row[0].box.width > 0.6 * width or ":" in row[0].words[0].text for row in rows[at:])
        else:
            is_note = is_wide and first.box.x1 > rows[divided[-1]][1].box.mid_x
        if is_note:
            end = at
            break
    return [piece for row in rows[start:end] for piece in row]


def _has_rows_beyond(area: Box, grid: Box, pieces: Pieces) -> bool:
    """Whether a region holds more of the table than its rules do, such as an open heading."""
    beyond = [each for each in pieces if area.holds_middle_of(each.box) and not grid.holds_middle_of(each.box)]
    rows = [row for row in rows_of(beyond) if not starts_caption(row[0].text)]
    return any(len(row) > 1 for row in rows)


def _is_full(grid: Box, pieces: Pieces, rules: Rules) -> bool:
    """Whether most of the grid's cells have text, which those of a chart have not."""
    own = rules.within(grid)
    xs, ys = (np.sort(each) for each in ([rule.mid_x for rule in own.down], [rule.mid_y for rule in own.across]))
    inside = [piece for piece in pieces if grid.holds_middle_of(piece.box)]
    height = usual_height(inside)
    slots = {(np.searchsorted(xs, piece.box.mid_x), np.searchsorted(ys, piece.box.mid_y)) for piece in inside}
    return bool(len(slots) > 0.4 * sum(np.diff(xs) > height) * sum(np.diff(ys) > height / 2))


def _grids(pieces: Pieces, rules: Rules, height: float) -> Iterator[Box]:
    """The areas of rules that meet each other, where they part text into rows and columns."""
    if not rules.across or not rules.down:
        return
    across, down = np.array(rules.across)[:, None], np.array(rules.down)[None]
    apart = np.maximum(across[..., :2] - down[..., 2:], down[..., :2] - across[..., 2:])
    meet = apart.max(axis=2) < height / 2
    unseen = meet.any(axis=1)
    while unseen.any():
        rows = np.arange(len(unseen)) == unseen.argmax()
        while True:
            columns = meet[rows].any(axis=0)
            rows, before = meet[:, columns].any(axis=1), rows
            if (rows == before).all():
                break
        unseen &= ~rows
        own = Rules(list(compress(rules.across, rows)), list(compress(rules.down, columns)))
        area = around(own.across + own.down)
        if len(own.across) >= 3 and _parts_text(own, [piece for piece in pieces if area.holds_middle_of(piece.box)]):
            yield area


def _parts_text(rules: Rules, pieces: Pieces) -> bool:
    """Whether most lines, in at least two ruled rows, have text on both sides of a rule."""
    rows, ys = rows_of(pieces), sorted(rule.mid_y for rule in rules.across)
    parted = [
        row for row in rows if any(row[0].box.mid_x < x < row[-1].box.mid_x for x in rules.crossing(row[0].box.mid_y))
    ]
    bands = {np.searchsorted(ys, row[0].box.mid_y) for row in parted}
    prose = sum(piece.letters > 30 for piece in pieces) > 0.5 * len(pieces) and len(rows) > 8 * len(bands)
    return len(bands) >= 2 and len(parted) >= 0.3 * len(rows) and not prose
