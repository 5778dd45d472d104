"""Tables as text: from a page's cells, and to HTML and CSV."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product

from ocr_eval_mcp.formats.paragraphs import Unwrapper
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import Block, Cell, Line, Page, Table, TextCell, Word, join_words
from ocr_eval_mcp.text.words import CURRENCY_SIGNS

# With these first, a spreadsheet takes a cell for a formula.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f]*[-+=@＝＋－＠]")
# A space stands only before three digits, so that +44 20 7946 0958 is no amount.
_DIGITS = r"\d(?:[\d,.']|[ \u00a0\u202f](?=\d{3}(?!\d)))*|[.,]\d+"
_SIGNED_AMOUNT = re.compile(rf"([-+−–]) ?([{CURRENCY_SIGNS}]?(?:{_DIGITS})(?:[eE][-+]?\d+)?[ \u00a0\u202f]?[%€]?)")


def tables_of(page: Page) -> Iterator[Table]:
    if page.markdown is not None:
        # Other pages should not wait for the parser to load.
        from ocr_eval_mcp.formats.markup_tables import tables_in

        return tables_in(page.markdown)
    unwrap = Unwrapper(page)
    return (table_of(block, lines, unwrap) for block, lines in page.blocks_with_lines() if block.cells)


def table_of(block: Block, lines: Sequence[Line], unwrap: Unwrapper) -> Table:
    texts = {
        cell: TextCell(unwrap([join_words(line) for line in own]), cell.row_span, cell.column_span)
        for cell, own in cell_lines(block, lines)
    }
    return Table([[texts[cell] if cell else TextCell("") for cell in row] for row in slots_of(block)])


def slots_of(block: Block) -> list[list[Cell | None]]:
    """The cells that start in each row, with None for an empty one."""
    filled = {(cell.row, cell.column): cell for cell in block.cells}
    covered = {
        (cell.row + down, cell.column + across)
        for cell in block.cells
        for down, across in product(range(cell.row_span), range(cell.column_span))
    }
    height, width = (1 + max(side) for side in zip(*covered, strict=True))
    spanned = covered - filled.keys()
    return [[filled.get((row, at)) for at in range(width) if (row, at) not in spanned] for row in range(height)]


def cell_lines(block: Block, lines: Sequence[Line]) -> Iterator[tuple[Cell, list[list[Word]]]]:
    """Each cell with its printed lines. A word goes to the cell that covers most of it, or else to the nearest."""
    boxes = [cell.box for cell in block.cells]
    words: list[list[Word]] = [[] for _ in boxes]
    at = 0
    for word in (word for line in lines for word in line.words):
        if word.box:
            at = _cell_of(word.box, boxes, at)
        words[at].append(word)
    return zip(block.cells, map(_printed_lines, words), strict=True)


def _cell_of(word: Box, cells: Sequence[Box], last: int) -> int:
    # Words come cell by cell, so most need no search.
    for at in range(last, min(last + 2, len(cells))):
        if cells[at].holds(word):
            return at
    fits = [(cell.shared_area(word), min(cell.x_overlap(word), cell.y_overlap(word))) for cell in cells]
    return fits.index(max(fits))


def _printed_lines(words: Sequence[Word]) -> list[list[Word]]:
    """A cell's words, line by line."""
    lines = [list(words[:1])] if words else []
    for before, word in pairwise(words):
        one, other = before.box, word.box
        if one and other and abs(other.mid_y - one.mid_y) > 0.55 * min(one.height, other.height) and not word.joined:
            lines.append([])
        lines[-1].append(word)
    return lines


def as_html(table: Table) -> str:
    def element(cell: TextCell) -> str:
        spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
        attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
        return f"<td{attributes}>{html.escape(cell.text, quote=False)}</td>"

    return "\n".join(["<table>", *(f"<tr>{''.join(map(element, row))}</tr>" for row in table.rows), "</table>"])


def as_csv(table: Table) -> bytes:
    return csv_bytes(table.grid())


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    # Every text is quoted, so that a spreadsheet that splits at semicolons finds no cell inside one.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")


def _inert(cell: str) -> str:
    """A signed amount stays a number. A spreadsheet takes no part of any other cell for a formula."""
    if amount := _SIGNED_AMOUNT.fullmatch(cell):
        return ("+" if amount[1] == "+" else "-") + amount[2]
    if _FORMULA.match(cell) and cell != "-":
        cell = f"'{cell}"
    return re.sub(r"(?<=[;\t])(?=\s*[=+\-@])", "'", cell)
