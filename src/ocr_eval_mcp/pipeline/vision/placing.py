"""Boxes for a text's words: those of the words that they are aligned with, or else a share of the printed lines."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Word
from ocr_eval_mcp.text.words import split_word


def share_a_row(a: Box, b: Box) -> bool:
    return a.y_overlap(b) > 0.4 * min(a.height, b.height)


def on_printed(words: Sequence[Word], printed: Sequence[Word]) -> list[list[Word]]:
    """Each word with its box; or its pieces, if the print breaks it at the end of a line."""
    rows: list[list[Word]] = []
    for word in (word for word in printed if word.box):
        last = rows[-1][-1].box if rows else None
        if last and word.box and share_a_row(last, word.box):
            rows[-1].append(word)
        else:
            rows.append([word])
    boxes = [box for row in rows if (box := enclosing(word.box for word in row))]
    if not boxes:
        return [[word] for word in words]
    if len(words) == len(printed):
        return [[replace(word, box=other.box)] for word, other in zip(words, printed, strict=True)]
    cut = sum(len(word.text) for word in rows[0]) - 1
    if len(words) == 1 and len(rows) == 2 and 0 < cut < len(words[0].text):
        pieces = split_word(words[0], [words[0].text[:cut], words[0].text[cut:]])
        return [[replace(piece, box=box) for piece, box in zip(pieces, boxes, strict=True)]]
    return [[word] for word in spread(words, boxes)]


def spread(words: Sequence[Word], rows: Sequence[Box]) -> list[Word]:
    """The words along the rows, each row taking its share of the letters."""
    ends = list(accumulate(row.width / max(1.0, row.height) for row in rows))
    places = [0, *accumulate(len(word.text) + 1 for word in words)]
    scale = ends[-1] / places[-1]

    def row_of(at: int) -> int:
        return min(len(rows) - 1, bisect_right(ends, scale * (places[at] + places[at + 1]) / 2))

    placed = []
    for row, group in groupby(range(len(words)), row_of):
        held, box = list(group), rows[row]
        start = places[held[0]]
        step = box.width / (places[held[-1] + 1] - 1 - start)
        for at in held:
            x0 = box.x0 + step * (places[at] - start)
            placed.append(replace(words[at], box=box._replace(x0=x0, x1=x0 + step * len(words[at].text))))
    return placed


def fill_gaps(
    words: Sequence[Word], gaps: Sequence[str], rows: Sequence[Box], unprinted: Collection[int]
) -> list[Word]:
    """Puts each run of words without boxes on what is free of the rows, in reading order, between its neighbours."""
    filled, line_of = list(words), list(accumulate(int("\n" in gap) for gap in gaps))
    wanted = [at for at in range(len(words)) if words[at].box or at not in unprinted]
    runs = [list(run) for _, run in groupby(wanted, lambda at: words[at].box is None)]
    taken = [word.box for word in words if word.box]
    for number, run in enumerate(runs):
        if words[run[0]].box:
            continue
        before = words[runs[number - 1][-1]].box if number else None
        after = words[runs[number + 1][0]].box if number + 1 < len(runs) else None
        free = _between(rows, before, after, taken)
        if not free:
            continue
        lines = [list(line) for _, line in groupby(run, line_of.__getitem__)]
        # A text that keeps the page's line breaks says which words each row has.
        parts = [(line, [row]) for line, row in zip(lines, free, strict=True)] if len(lines) == len(free) else []
        for part, boxes in parts or [(run, free)]:
            for at, word in zip(part, spread([words[at] for at in part], boxes), strict=True):
                filled[at] = word
    return filled


def _between(rows: Sequence[Box], before: Box | None, after: Box | None, taken: Sequence[Box]) -> list[Box]:
    if not rows:
        return []
    first = max(range(len(rows)), key=lambda at: rows[at].shared_area(before)) if before else 0
    last = max(range(len(rows)), key=lambda at: rows[at].shared_area(after)) if after else len(rows) - 1
    free = list(rows[first : last + 1])
    if free and before:
        free[0] = free[0]._replace(x0=max(free[0].x0, before.x1))
    if free and after:
        free[-1] = free[-1]._replace(x1=min(free[-1].x1, after.x0))
    return [row for row in free if row.width > row.height / 3 and not any(map(row.holds_middle_of, taken))]
