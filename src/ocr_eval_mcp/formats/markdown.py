"""A page as Markdown: CommonMark, with pipe tables, or HTML ones where cells span."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from ocr_eval_mcp.formats.paragraphs import Unwrapper
from ocr_eval_mcp.formats.tables import as_html, table_of
from ocr_eval_mcp.geometry import enclosing
from ocr_eval_mcp.layout.prose import BULLETS, continuity, ends_sentence, is_number, runs_on
from ocr_eval_mcp.model import FURNITURE, Block, Line, Page, Table

# A line with this many characters is taken for running text.
LONG_LINE = 35
_INLINE = re.compile(r"[\\`*\[\]|~]|<(?=[^\s=])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_LINE_START = re.compile(r"\d+(?=[.)](?:\s|$))|(?=[#>=]|[-+](?:[-\s]|$))")
_BULLET = re.compile(rf"[{BULLETS}]\s+|[•●▪◦]")
_NUMBERED = re.compile(r"\d{1,3}[.)] ")


@dataclass
class Passage:
    """What Markdown writes as one: a block, or a paragraph with its rest from the next column. Furniture is empty."""

    markdown: str
    blocks: list[tuple[Block, list[Line]]] = field(default_factory=list)
    # What stands between it and the passage before.
    separator: str = "\n\n"

    @property
    def lines(self) -> list[Line]:
        return [line for _, lines in self.blocks for line in lines]

    def quoted(self) -> Passage:
        """To stand alone, as what a search found. Furniture then has its text too."""
        text = self.markdown or _line(" ".join(line.text for line in self.lines))
        return Passage(text.lstrip(" "), self.blocks)

    def anchors(self) -> list[tuple[int, int]]:
        """Counts of words, each with the place in the Markdown that they reach: its start, and a table's rows."""
        if not self.blocks[0][0].cells:
            return [(0, 0)]
        # Either kind of table has one more line before its second row.
        places = list(accumulate(len(row) + 1 for row in self.markdown.split("\n")))[1:]
        return [(0, 0), *zip(accumulate(len(line.words) for line in self.lines[:-1]), places, strict=False)]


def markdown(page: Page) -> str:
    return "".join(each.separator + each.markdown for each in passages(page) if each.markdown).lstrip("\n")


def passages(page: Page) -> Iterator[Passage]:
    if page.markdown is not None and page.lines:
        yield Passage(page.markdown, list(page.blocks_with_lines()))
        return
    unwrap = Unwrapper(page)
    # Where the text of each open list item starts.
    indents: list[int] = []
    for blocks in _continued(page):
        block, lines = blocks[0]
        follows_item = bool(indents)
        indents = indents[: max(0, block.level - 1)] if block.kind == "list_item" else []
        if block.kind in FURNITURE:
            yield Passage("", blocks)
        elif block.cells:
            yield Passage(_table(table_of(block, lines, unwrap)), blocks)
        elif block.kind == "heading":
            text = _escaped(unwrap([line.text for line in lines]))
            yield Passage(f"{'#' * max(1, block.level)} {re.sub('#+$', _backslashed, text)}", blocks)
        elif block.kind == "list_item":
            marker, text = _item(unwrap([line.text for _, own in blocks for line in own]))
            marker = " " * (indents[-1] if indents else 0) + marker
            indents.append(len(marker))
            # Only a list that starts at 1 may follow text without a blank line.
            is_tight = follows_item and (len(indents) == 1 or marker.strip() in ("-", "1.", "1)"))
            yield Passage(marker + _line(text), blocks, "\n" if is_tight else "\n\n")
        else:
            yield Passage("  \n".join(_line(unwrap(run)) for run in _between_breaks(blocks)), blocks)


def _continued(page: Page) -> list[list[tuple[Block, list[Line]]]]:
    groups: list[list[tuple[Block, list[Line]]]] = []
    for block, lines in page.blocks_with_lines():
        before, above = groups[-1][-1] if groups else (None, [])
        is_text = before and before.kind in ("paragraph", "list_item") and block.kind == "paragraph"
        if not (is_text and _runs_into(above, lines)):
            groups.append([])
        groups[-1].append((block, lines))
    return groups


def _runs_into(above: list[Line], below: list[Line]) -> bool:
    last, first = above[-1].text, below[0].text
    return len(last.split()) > 3 and " " in first and continuity(last, first) > 0


def _between_breaks(blocks: list[tuple[Block, list[Line]]]) -> Iterator[list[str]]:
    """A line that was ended on purpose, as in an address or on a receipt, keeps its end."""
    run: list[str] = []
    for _, lines in blocks:
        area = enclosing(line.box for line in lines)
        is_wide = max(len(line.text) for line in lines) >= LONG_LINE
        is_prose = 3 * sum(runs_on(a.text, b.text) for a, b in pairwise(lines)) >= len(lines) - 1
        run.append(lines[0].text)
        for before, line in pairwise(lines):
            box, word = before.box, line.words[0].box
            had_room = area and box and word and area.width - box.width > word.width + 3 * word.height
            is_row = is_number(before.words[-1].text) and not is_prose
            wraps = (is_wide or is_prose) and not had_room and not is_row
            if not wraps and not (runs_on(before.text, line.text) and is_prose and not ends_sentence(before.text)):
                yield run
                run = []
            run.append(line.text)
    yield run


def _item(text: str) -> tuple[str, str]:
    """Markdown's marker and the rest. A marker that Markdown lacks, such as (a), stays in the text."""
    if number := _NUMBERED.match(text):
        return number[0], text[number.end() :]
    bullet = _BULLET.match(text)
    rest = text[bullet.end() :] if bullet else text
    is_sign = text[0] in "-–—" and is_number(rest.partition(" ")[0])
    return "- ", text if is_sign or not rest or text[0] in "*✓✔□" else rest


def _backslashed(found: re.Match[str]) -> str:
    return "\\" + found[0]


def _escaped(text: str) -> str:
    return _INLINE.sub(_backslashed, text)


def _line(text: str) -> str:
    """Also escapes what would open a heading, quotation or list."""
    text = _escaped(text)
    start = _LINE_START.match(text)
    return f"{start[0]}\\{text[start.end() :]}" if start else text


def _table(table: Table) -> str:
    if table.has_spans:
        return as_html(table)
    head, *body = (_row([_escaped(text) for text in row]) for row in table.grid())
    return "\n".join([head, _row(["---"] * len(table.rows[0])), *body])


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
