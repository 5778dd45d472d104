"""Putting corrections into a reading."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ocr_eval_mcp.documents.corrections.placing import (
    Row,
    Stretch,
    box_at,
    by_place,
    by_text,
    covers,
    take_in_neighbours,
)
from ocr_eval_mcp.documents.corrections.store import Correction
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Line, Page, Word, join_words
from ocr_eval_mcp.scoring.metrics import align
from ocr_eval_mcp.text.languages import is_right_to_left, split_words
from ocr_eval_mcp.text.words import split_word

# A letter's width, in heights of its line. It errs on the wide side, since a word that was typed in may be erased.
LETTER_WIDTH = 0.7
_MARKUP = re.compile(r"[\\`*_\[\]|~<>&]|^[#=]|^[-+] ")


def corrected(page: Page, corrections: Sequence[Correction]) -> Page:
    rows = [Row(list(line.words), line.starts_paragraph, line.box) for line in page.lines]
    has_boxes = not rows or any(row.box for row in rows)
    settled: list[Box] = []
    applied = unplaced = 0
    markdown = page.markdown
    for correction in corrections:
        boxes = [box_at(page, place) for place in correction.places]
        settled += boxes
        found = by_place(rows, boxes, correction) if has_boxes else by_text(rows, correction)
        if found:
            take_in_neighbours(found, correction.text)
            read = " ".join(join_words(stretch.words) for stretch in found)
            if markdown and read != correction.text:
                markdown = _patched(markdown, rows, found, correction.text)
            _rewrite(found, correction.text)
            applied += correction.is_change or read != correction.text
        elif not has_boxes:
            unplaced += correction.is_change
        elif correction.text:
            _insert(rows, boxes, correction.text)
            applied += 1
            markdown = None
    warnings = page.warnings
    if unplaced:
        warnings += (f"{unplaced} stored correction(s) could not be placed, as {page.engine} gives no boxes.",)
    disputes = tuple(each for each in page.disputes if not any(covers(box, each.box) for box in settled))
    return replace(
        page, lines=_lines(rows), warnings=warnings, disputes=disputes, markdown=markdown, corrections_applied=applied
    )


def _patched(markdown: str, rows: Sequence[Row], found: Sequence[Stretch], text: str) -> str | None:
    """A vision model's own Markdown, if the words can be told in it. Without it, Markdown is made from the lines."""
    old = [word for stretch in found for word in stretch.words]
    pattern = re.compile(r"(?<!\w)" + r"\s*".join(re.escape(word.text) for word in old) + r"(?!\w)")
    first = found[0]
    earlier = [*(row.words for row in rows[: rows.index(first.row)]), first.row.words[: first.start]]
    before, in_all = (
        len(pattern.findall("\n".join(map(join_words, lines)))) for lines in (earlier, [row.words for row in rows])
    )
    places = list(pattern.finditer(markdown))
    if len(places) != in_all or before >= in_all or _MARKUP.search(text):
        return None
    return markdown[: places[before].start()] + text + markdown[places[before].end() :]


def _lines(rows: Sequence[Row]) -> tuple[Line, ...]:
    lines, starts_paragraph = [], False
    for row in rows:
        starts_paragraph |= row.starts_paragraph
        if row.words:
            lines.append(Line(tuple(row.words), starts_paragraph))
            starts_paragraph = False
    return tuple(lines)


def _reviewed_words(text: str, box: Box | None = None) -> list[Word]:
    """Each has its share of the box."""
    parts = [word.text for part in split_words(text) for word in Line.of_text(part).words]
    words = list(split_word(Word(text, box, confidence=1.0, reviewed=True), parts))
    if box and is_right_to_left(text):
        edge = box.x0 + box.x1
        return [
            replace(word, box=word.box and word.box._replace(x0=edge - word.box.x1, x1=edge - word.box.x0))
            for word in words
        ]
    return words


def _rewrite(found: Sequence[Stretch], text: str) -> None:
    """Each new word goes to the row and the box of what it replaces, so that columns and cells stay as they are."""
    old = [(stretch.row, word) for stretch in found for word in stretch.words]
    new = _reviewed_words(text)
    if new:
        new[0] = replace(new[0], joined=old[0][1].joined)
    pieces: list[tuple[range, range]] = []
    old_at = new_at = 0
    for span in align([word.text for _, word in old], [word.text for word in new])[1]:
        pieces += _one_by_one(old_at, new_at, span.start - old_at)
        if span.end - span.start == span.read_end - span.read_start:
            pieces += _one_by_one(span.start, span.read_start, span.end - span.start)
        else:
            pieces.append((range(span.start, span.end), range(span.read_start, span.read_end)))
        old_at, new_at = span.end, span.read_end
    pieces += _one_by_one(old_at, new_at, len(old) - old_at)
    rewritten: dict[Row, list[Word]] = {stretch.row: [] for stretch in found}
    for gone, come in pieces:
        words = new[come.start : come.stop]
        if gone:
            row, box = old[gone.start][0], enclosing(old[at][1].box for at in gone)
        else:
            row = old[max(0, gone.start - 1)][0]
            before = old[gone.start - 1][1].box if gone.start else None
            after = old[gone.start][1].box if gone.start < len(old) else None
            if is_right_to_left(text):
                before, after = after, before
            box = _gap(before, after, len(join_words(words)))
        shares = _reviewed_words(join_words(words), box)
        rewritten[row] += [replace(word, box=share.box) for word, share in zip(words, shares, strict=False)]
    for stretch in found:
        stretch.row.words[stretch.start : stretch.stop] = rewritten[stretch.row]
        stretch.row.box = enclosing(word.box for word in stretch.row.words)


def _one_by_one(old_at: int, new_at: int, count: int) -> list[tuple[range, range]]:
    return [(range(old_at + n, old_at + n + 1), range(new_at + n, new_at + n + 1)) for n in range(count)]


def _gap(left: Box | None, right: Box | None, letters: int) -> Box | None:
    """Where words stand that the engine passed over."""
    if left and right:
        x0, x1 = sorted((left.x1, right.x0))
        return Box(x0, min(left.y0, right.y0), max(x1, x0 + 1), max(left.y1, right.y1))
    if left:
        return left._replace(x0=left.x1, x1=left.x1 + (letters + 1) * LETTER_WIDTH * left.height)
    if right:
        return right._replace(x0=right.x0 - (letters + 1) * LETTER_WIDTH * right.height, x1=right.x0)
    return None


def _insert(rows: list[Row], boxes: Sequence[Box], text: str) -> None:
    """This reading has nothing at the place. The words join the line that they stand in, or make a new one."""
    box = enclosing(boxes)
    assert box
    words = _reviewed_words(text, box)
    placed = [(row, row.box) for row in rows if row.box]
    level = [(row, its) for row, its in placed if its.y_overlap(box) > min(its.height, box.height) / 2]
    if level:
        row, _ = max(level, key=lambda each: each[1].x_overlap(box))
        left_of = sum(word.box.mid_x < box.mid_x for word in row.words if word.box)
        at = len(row.words) - left_of if is_right_to_left(join_words(row.words)) else left_of
        row.words[at:at] = words
        row.box = enclosing((row.box, box))
        return
    above = [(row, its) for row, its in placed if its.mid_y < box.mid_y]
    nearest = max(above, key=lambda each: (each[1].x_overlap(box) > 0, each[1].mid_y), default=None)
    rows.insert(rows.index(nearest[0]) + 1 if nearest else 0, Row(words, False, box))
