"""Cuts a page into regions in reading order: columns of text one after another, and the rest left whole."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, groupby

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.bands import Bands, chunks_of, section_break
from ocr_eval_mcp.layout.pieces import ByHeight, Piece, Pieces, is_near, pitch_of, rows_of
from ocr_eval_mcp.layout.prose import ends_sentence, is_amount, is_number, item_number
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.layout.stacks import LONG_PROSE, Stacks, box_of, has_prose, pieces_of, sides_of

# Gutters are looked for at the edges of text, and only at this many of those that most lines have.
MOST_GUTTERS = 32


def regions_of(stacks: Stacks, rules: Rules, height: float) -> Iterator[Pieces]:
    """Splits at the tallest gutter between columns, again and again."""
    pending = [stacks]
    while pending:
        region = sorted(pending.pop(), key=lambda stack: stack.box.mid_y)
        parts = (
            _split_at_gutter(region, rules, height)
            or _split_numbered(region, height)
            or _split_tangled(region, height)
            or _split_off_insets(region)
        )
        if parts:
            pending += filter(None, reversed(parts))
        else:
            yield pieces_of(region)


def _split_at_gutter(stacks: Stacks, rules: Rules, height: float) -> list[Stacks] | None:
    edges: Counter[float] = Counter()
    for stack in stacks:
        for edge in (stack.box.x0, stack.box.x1) if stack.is_text else ():
            edges[round(edge / height * 2) * height / 2] += len(stack.pieces)
    if not edges:
        return None
    region = Bands(stacks, rules, height)
    likely = sorted(x for x, _ in edges.most_common(MOST_GUTTERS))
    bands = {x: list(region.along(x)) for x in likely if all(sides_of(stacks, x))}
    gutters = [(x, band) for x in bands for band in bands[x] if any(stack.is_text for stack in band)]
    tried = set()
    for x, band in sorted(gutters, key=lambda gutter: (-box_of(gutter[1]).height, -len(gutter[1]))):
        left, right = sides_of(band, x)
        if not left or not right or (split := (band[0], band[-1], len(left), len(right))) in tried:
            continue
        tried.add(split)
        chunks = _without_furniture(chunks_of(band, height), x, height)
        columns = [stack for chunk in chunks for stack in chunk]
        if not _are_columns(*sides_of(columns, x), height):
            continue
        if (y := section_break(chunks, x, height)) is not None:
            return [[each for each in stacks if each.box.mid_y <= y], [each for each in stacks if each.box.mid_y > y]]
        return _around_columns(stacks, region.continued(columns, band, bands[x], x), x)
    return None


def _split_numbered(stacks: Stacks, height: float) -> list[Stacks] | None:
    """A numbered list that counts on at the top of another column, as references do, need not look like prose."""
    items = {number: each.box for each in pieces_of(stacks) if (number := item_number(each.words[0].text))}
    for number, first in items.items():
        run = [items[each] for each in range(number - 3, number + 2) if each in items]
        if len(run) < 5 or not (run[0].y0 < run[1].y0 < run[2].y0 > first.y0 < run[4].y0):
            continue
        x = min(first.x0, run[4].x0) - height
        if max(box.x1 for box in run[:3]) > x + height:
            continue
        for band in _uncrossed(stacks, x, height):
            if all(box_of(band).y_overlap(box) > 0 for box in run):
                return _around_columns(stacks, band, x)
    return None


def _uncrossed(stacks: Stacks, x: float, height: float) -> Iterator[Stacks]:
    """The stacks that stand together on either side of a gutter."""
    for crosses, group in groupby(stacks, lambda stack: stack.crosses(x, height)):
        if not crosses:
            yield from chunks_of(list(group), height)


def _split_tangled(stacks: Stacks, height: float) -> list[Stacks] | None:
    """Long prose side by side is never read across, even where no gutter is clear."""
    for one, other in combinations((stack for stack in stacks if stack.running >= LONG_PROSE), 2):
        left, right = sorted((one.box, other.box))
        if left.y_overlap(right) > 4 * height and left.mid_x < right.x0 and left.x1 < right.mid_x:
            area = box_of([one, other])
            beside = [stack for stack in stacks if area.y0 <= stack.box.mid_y <= area.y1]
            return _around_columns(stacks, beside, (left.x1 + right.x0) / 2)
    return None


def _split_off_insets(stacks: Stacks) -> list[Stacks] | None:
    """A caption or note in another size, beside prose, comes after it."""
    for prose in (stack for stack in stacks if stack.running >= 3):
        pitch = pitch_of(prose.pieces)
        insets = [
            stack
            for stack in stacks
            if prose.box.y0 < stack.box.mid_y < prose.box.y1
            and stack.pieces[0].is_wordy
            and len(stack.pieces[0].words) > 2
            and not is_near(pitch_of(stack.pieces), pitch, 1.15)
        ]
        if insets:
            others = [stack for stack in stacks if stack not in insets]
            above = [stack for stack in others if stack.box.mid_y < prose.box.y1]
            return [above, insets, others[len(above) :]]
    return None


def _without_furniture(chunks: list[Stacks], x: float, height: float) -> list[Stacks]:
    """Drops what stands apart at either end and is no part of the columns: heads, feet and tables."""
    text = [stack.box for chunk in chunks for stack in chunk if stack.is_text]

    def heads_a_column(box: Box) -> bool:
        return any(min(abs(box.x0 - other.x0), abs(box.mid_x - other.mid_x)) < height for other in text)

    def is_last_line(piece: Piece) -> bool:
        is_full = any(piece.box.x_overlap(other) > 0.8 * other.width > 12 * height for other in text)
        return piece.is_wordy and heads_a_column(piece.box) and (is_full or ends_sentence(piece.text))

    def is_furniture(chunk: Stacks, is_foot: bool) -> bool:
        left, right = sides_of(chunk, x)
        if len(rows_of(pieces_of(chunk))) == 1:
            has_number = any(char.isdigit() for piece in pieces_of(chunk) for char in piece.text)
            if is_foot:
                # A column's last paragraph may be one line long.
                gap = box_of(chunk).y0 - box_of(chunks[-2]).y1
                is_text = all(is_last_line(each.pieces[0]) for each in chunk)
                return gap > 2 * height or not is_text
            return has_number or not (left and right and all(heads_a_column(each.box) for each in chunk))
        if any(stack.is_prose and len(stack.pieces) > 2 for stack in chunk):
            return False
        return bool(left and right) and _aligned(pieces_of(left), pieces_of(right)) and not has_prose(left, right)

    for end in (0, -1):
        while len(chunks) > 1 and is_furniture(chunks[end], end == -1):
            chunks.pop(end)
    return chunks


def _are_columns(left: Stacks, right: Stacks, height: float) -> bool:
    if not left or not right or box_of(left).y_overlap(box_of(right)) < 0.5 * height:
        return False
    # Only the text that borders the gutter says what the gutter is.
    near_left = [row[-1] for row in rows_of(pieces_of(left))]
    near_right = [row[0] for row in rows_of(pieces_of(right))]
    bordering = {*near_left, *near_right}
    left, right = ([each for each in side if bordering.intersection(each.pieces)] for side in (left, right))
    if _start_together(left, right):
        return False
    prose = [sum(len(stack.pieces) for stack in side if stack.is_prose) for side in (left, right)]
    is_aligned = _aligned(near_left, near_right)
    if all(prose) and min(prose[0] / len(near_left), prose[1] / len(near_right)) >= 0.3:
        # A table's wrapped headings run on too, but not for long.
        has_values = is_aligned and sum(is_amount(piece.text) for piece in near_right) >= 0.5 * len(near_right)
        return not has_values or any(stack.running >= LONG_PROSE for stack in (*left, *right))
    for own, other in ((left, near_right), (right, near_left)):
        longest = max((stack.running for stack in own if stack.is_prose), default=0)
        are_amounts = sum(is_number(piece.text) for piece in other) > 0.6 * len(other)
        if (
            longest >= (LONG_PROSE if is_aligned or are_amounts else 2)
            and len(other) >= 2
            and not (is_aligned and are_amounts)
        ):
            return True
    # Lists that are not prose are columns if each side keeps its own spacing.
    if all(sum(piece.is_wordy for piece in near) >= max(3, 0.5 * len(near)) for near in (near_left, near_right)):
        return not is_aligned or all(prose)
    return False


def _start_together(left: Stacks, right: Stacks) -> bool:
    """Whether the sides start anew level with each other, again and again, as the cells of a table's rows do."""
    starts = [[stack.pieces[0] for stack in side] for side in (left, right)]
    if min(map(len, starts)) < 2 or not _aligned(*starts):
        return False
    longest = min(max(len(stack.pieces) for stack in side) for side in (left, right))
    share = min(map(len, starts)) / max(map(len, starts))
    are_cells = longest < 3 or (min(map(len, starts)) >= 3 and longest < 8)
    return are_cells and share >= (0.85 if has_prose(left, right) else 0.6)


def _aligned(left: Pieces, right: Pieces) -> bool:
    """Whether the lines of the shorter side each share a row with one of the other."""
    few, many = sorted((left, right), key=len)
    index = ByHeight(many)
    matched = [each for each in few if index.around(each.box.mid_y, each.height / 4)]
    return len(matched) >= 0.75 * len(few)


def _around_columns(stacks: Stacks, columns: Stacks, x: float) -> list[Stacks]:
    inside, top = set(columns), min(stack.box.mid_y for stack in columns)
    others = [stack for stack in stacks if stack not in inside]
    above = [stack for stack in others if stack.box.mid_y <= top]
    return [above, *sides_of(columns, x), [stack for stack in others if stack.box.mid_y > top]]
