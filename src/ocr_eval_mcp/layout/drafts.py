"""A block in the making."""

from dataclasses import dataclass, field
from functools import cached_property

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.layout.pieces import Pieces, extent, joined, rows_of
from ocr_eval_mcp.layout.tables import Span
from ocr_eval_mcp.model import Block, BlockKind, Cell, Line


@dataclass(eq=False)
class Draft:
    kind: BlockKind
    pieces: Pieces = field(default_factory=list)
    level: int = 0
    cells: list[Span] = field(default_factory=list)
    # Of its type, over that of the page's body.
    size: float = 1.0

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def is_sideways(self) -> bool:
        return max(self.pieces, key=lambda piece: len(piece.text)).is_sideways

    @cached_property
    def rows(self) -> list[Pieces]:
        if self.is_sideways:
            return [[piece] for piece in self.pieces]
        return rows_of(self.pieces)

    @cached_property
    def lines(self) -> Pieces:
        return [joined(row) for row in self.rows]

    @cached_property
    def box(self) -> Box:
        return extent(self.pieces)

    def finished(self) -> tuple[Block, list[Line]]:
        """A row of a table is one line."""
        cells = []
        rows: dict[int, Pieces] = {}
        for span in self.cells:
            box = enclosing(word.box for piece in span.pieces for word in piece.words)
            assert box
            cells.append(Cell(span.top, span.first, box, span.bottom - span.top + 1, span.last - span.first + 1))
            rows.setdefault(span.top, []).extend(span.pieces)
        texts = [joined(row) for row in rows.values()] if cells else self.lines
        lines = [Line(text.words, starts_paragraph=at == 0) for at, text in enumerate(texts)]
        return Block(self.kind, enclosing(line.box for line in lines), self.level, tuple(cells)), lines
