"""TEDS, the tree-edit-distance similarity of tables (Zhong, ShafieiBavani and Jimeno Yepes, 2020)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from ocr_eval_mcp import limits
from ocr_eval_mcp.model import Table
from ocr_eval_mcp.scoring.normalise import Mode, normalise

Costs = NDArray[np.float32]


def table_scores(reference: Sequence[Table], hypothesis: Sequence[Table], mode: Mode) -> list[float]:
    """For each table of the reference, the TEDS of the one that it pairs with, best pairs first; 0 if none is left."""
    hint = "Put form feeds between the pages of both texts, or select fewer pages."
    for tables in (reference, hypothesis) if reference and hypothesis else ():
        limits.require_within(len(tables), limits.TABLES, "One text", "tables", hint)
        cells = sum(len(row) + 1 for table in tables for row in table.rows)
        limits.require_within(cells, limits.TABLE_CELLS, "One text", "table cells and rows", hint)
    reference, hypothesis = ([_normalised(table, mode) for table in tables] for tables in (reference, hypothesis))
    pairs = [(teds(one, other), at, to) for at, one in enumerate(reference) for to, other in enumerate(hypothesis)]
    scores: dict[int, float] = {}
    taken = set()
    for score, at, to in sorted(pairs, reverse=True):
        if at not in scores and to not in taken:
            scores[at] = score
            taken.add(to)
    return [scores.get(at, 0.0) for at in range(len(reference))]


def _normalised(table: Table, mode: Mode) -> Table:
    return Table([[cell._replace(text=normalise(cell.text, mode)) for cell in row] for row in table.rows])


def teds(one: Table, other: Table) -> float:
    """Zhang and Shasha's distance, for trees whose only nodes are rows and cells."""
    lengths = [np.array([len(row) for row in table.rows]) for table in (one, other)]
    # Nodes are numbered as they end: a row's cells, then the row.
    rows = [np.cumsum(each + 1) - 1 for each in lengths]
    sizes = [int(each[-1]) + 1 for each in rows]
    cells = [np.setdiff1d(np.arange(size), own) for size, own in zip(sizes, rows, strict=True)]
    renames = _cell_costs(one, other)
    subtrees = np.empty(sizes, np.float32)
    subtrees[np.ix_(cells[0], cells[1])] = renames
    # A row becomes a cell by being renamed. To keep one of its cells instead is covered by deleting the row.
    subtrees[rows[0]] = 1 + lengths[0][:, None]
    subtrees[:, rows[1]] = 1 + lengths[1]
    subtrees[np.ix_(rows[0], rows[1])] = _row_costs(renames, *lengths)
    firsts = [np.arange(size) for size in sizes]
    for first, own, length in zip(firsts, rows, lengths, strict=True):
        first[own] -= length
    forests = np.empty((sizes[0] + 1, sizes[1] + 1), np.float32)
    forests[0] = np.arange(sizes[1] + 1)
    for node in range(sizes[0]):
        forests[node + 1] = _next_row(forests[node], forests[firsts[0][node], firsts[1]] + subtrees[node])
    return max(0.0, 1 - float(forests[-1, -1]) / max(sizes))


def _cell_costs(one: Table, other: Table) -> Costs:
    ours, theirs = ([cell for row in table.rows for cell in row] for table in (one, other))
    texts = ([cell.text for cell in cells] for cells in (ours, theirs))
    costs: Costs = cdist(*texts, scorer=Levenshtein.normalized_distance, dtype=np.float32)
    spans = [np.array([complex(cell.row_span, cell.column_span) for cell in cells]) for cells in (ours, theirs)]
    costs[spans[0][:, None] != spans[1]] = 1
    return costs


def _row_costs(renames: Costs, ours: NDArray[np.int_], theirs: NDArray[np.int_]) -> Costs:
    """The edit distance of each row's cells from those of each row of the other table."""
    costs = np.empty((len(ours), len(theirs)), np.float32)
    our_starts, their_starts = np.cumsum(ours) - ours, np.cumsum(theirs) - theirs
    for length in np.unique(theirs):
        alike = np.flatnonzero(theirs == length)
        cells = their_starts[alike, None] + np.arange(length)
        for at, (start, count) in enumerate(zip(our_starts, ours, strict=True)):
            distances = np.tile(np.arange(length + 1, dtype=np.float32), (len(alike), 1))
            for cell in range(start, start + count):
                distances = _next_row(distances, distances[:, :-1] + renames[cell, cells])
            costs[at, alike] = distances[:, -1]
    return costs


def _next_row(above: Costs, matched: Costs) -> Costs:
    """One step of an edit distance's table, along the last axis. `matched` is each place's cost by a match."""
    best = above + 1
    best[..., 1:] = np.minimum(best[..., 1:], matched)
    steps = np.arange(best.shape[-1], dtype=np.float32)
    row: Costs = np.minimum.accumulate(best - steps, axis=-1) + steps
    return row
