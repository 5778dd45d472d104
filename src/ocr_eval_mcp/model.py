"""The vocabulary that every engine and stage shares."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from operator import attrgetter
from typing import Literal, NamedTuple

from ocr_eval_mcp.geometry import Affine, Box, enclosing

LOW_CONFIDENCE = 0.6
# Longer runs are cut into joined words, so that any page can be sent a word at a time.
LONGEST_WORD = 500


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    box: Box | None = None
    confidence: float | None = None
    # No space stands before it, as in Chinese.
    joined: bool = False
    alternatives: tuple[str, ...] = ()
    # The recogniser's scores under this word, packed by `recognition.ctc`.
    lattice: str = ""
    # A check speaks against it. For an engine that gives no confidences.
    doubted: bool = False
    # How much of what its confidence lacks is only doubt about the spaces and punctuation around it.
    harmless_doubt: float = 0.0
    # A reviewer confirmed or wrote it.
    reviewed: bool = False

    def __reduce__(self) -> tuple[type[Word], tuple[object, ...]]:
        """Pages pass between processes, and a frozen dataclass pickles several times slower by itself."""
        return Word, _fields_of_word(self)

    @property
    def letters_confidence(self) -> float | None:
        """In its letters and digits alone."""
        return None if self.confidence is None else min(1.0, self.confidence + self.harmless_doubt)


_fields_of_word = attrgetter(*Word.__match_args__)


def join_words(words: Iterable[Word]) -> str:
    return "".join(word.text if word.joined else " " + word.text for word in words).lstrip(" ")


def mean_confidence(words: Iterable[Word]) -> float | None:
    """Weighted by length, so that a speck counts for less than a word."""
    rated = [(word.confidence, len(word.text)) for word in words if word.confidence is not None]
    return sum(value * size for value, size in rated) / sum(size for _, size in rated) if rated else None


@dataclass(frozen=True, slots=True)
class Line:
    words: tuple[Word, ...]
    starts_paragraph: bool = False

    def __reduce__(self) -> tuple[type[Line], tuple[object, ...]]:
        return Line, (self.words, self.starts_paragraph)

    @classmethod
    def of_text(cls, text: str, starts_paragraph: bool = False) -> Line:
        words = (
            Word(word[at : at + LONGEST_WORD], joined=at > 0)
            for word in text.split()
            for at in range(0, len(word), LONGEST_WORD)
        )
        return cls(tuple(words), starts_paragraph)

    @property
    def text(self) -> str:
        return join_words(self.words)

    @property
    def box(self) -> Box | None:
        return enclosing(word.box for word in self.words)

    @property
    def confidence(self) -> float | None:
        return mean_confidence(self.words)

    @property
    def separator(self) -> str:
        """What stands between this line and the one before it."""
        return "\n\n" if self.starts_paragraph else "\n"


def lines_of(text: str) -> tuple[Line, ...]:
    rows = text.splitlines()
    return tuple(
        Line.of_text(row, not before.strip()) for before, row in zip(["", *rows], rows, strict=False) if row.strip()
    )


def text_of(lines: Iterable[Line]) -> str:
    return "".join(line.separator + line.text for line in lines).lstrip("\n")


def paragraphs_of(lines: Iterable[Line]) -> list[list[Line]]:
    paragraphs: list[list[Line]] = []
    for line in lines:
        if line.starts_paragraph or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


BlockKind = Literal[
    "paragraph", "heading", "list_item", "caption", "footnote", "table", "figure", "watermark", "header", "footer"
]
# Running heads and feet, with page numbers.
FURNITURE: tuple[BlockKind, ...] = ("header", "footer")


@dataclass(frozen=True, slots=True)
class Cell:
    """A filled cell of a table, by its top left slot. `box` lies around its words."""

    row: int
    column: int
    box: Box
    row_span: int = 1
    column_span: int = 1


@dataclass(frozen=True, slots=True)
class Block:
    """What one paragraph of a page's lines is. It holds a place and no words, so it stays true when words change."""

    kind: BlockKind
    box: Box | None
    # Of a heading or a list item, from 1.
    level: int = 0
    cells: tuple[Cell, ...] = ()


class TextCell(NamedTuple):
    text: str
    row_span: int = 1
    column_span: int = 1


@dataclass(frozen=True)
class Table:
    """A table as text. Each row lists the cells that start in it, empty ones too, as HTML does."""

    rows: list[list[TextCell]]

    @property
    def has_spans(self) -> bool:
        return any(cell.row_span > 1 or cell.column_span > 1 for row in self.rows for cell in row)

    def grid(self) -> list[list[str]]:
        """Every slot. A cell that spans stands in the first of its own."""
        slots: dict[tuple[int, int], str] = {}
        for at, row in enumerate(self.rows):
            column = 0
            for cell in row:
                while (at, column) in slots:
                    column += 1
                own = product(range(at, at + cell.row_span), range(column, column + cell.column_span))
                slots |= dict.fromkeys(own, "") | {(at, column): cell.text}
        width = 1 + max(column for _, column in slots)
        return [[slots.get((at, column), "") for column in range(width)] for at in range(len(self.rows))]


class Type(NamedTuple):
    """A run of print with the size and weight of its type."""

    text: str
    box: Box
    size: float
    is_bold: bool


@dataclass(frozen=True, slots=True)
class Dispute:
    """A place where engines read differently. `risk` is the chance that `chosen` is wrong."""

    box: Box | None
    chosen: str
    readings: dict[str, str]
    risk: float


@dataclass(frozen=True, slots=True)
class Usage:
    """What vision models counted for some pages, and what that costs at their profiles' prices."""

    input_tokens: int
    output_tokens: int
    cost: float | None = None


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    known = [usage for usage in usages if usage]
    if not known:
        return None
    costs = [usage.cost for usage in known if usage.cost is not None]
    tokens = sum(usage.input_tokens for usage in known), sum(usage.output_tokens for usage in known)
    return Usage(*tokens, sum(costs) if costs else None)


@dataclass(frozen=True, slots=True)
class Page:
    """One engine's reading. Its boxes lie on the upright, level page; `shown` puts them where a viewer sees them."""

    engine: str
    width: int
    height: int
    lines: tuple[Line, ...] = ()
    to_shown: Affine = field(default_factory=Affine)
    rotation: int = 0
    source: Literal["ocr", "text_layer"] = "ocr"
    engines_used: tuple[str, ...] = ()
    lang: str = ""
    # The engine met print that it has no letters for.
    unread_script: bool = False
    dpi: float | None = None
    applied: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    elapsed_s: float = 0.0
    blocks: tuple[Block, ...] = ()
    # Of the engine. What depends on how an engine behaves goes by this, never by its name.
    family: str = ""
    # A vision model's own. No other page has any.
    markdown: str | None = None
    usage: Usage | None = None
    corrections_applied: int = 0

    @property
    def is_generated(self) -> bool:
        """A model wrote it, so its words and boxes are no evidence of what is printed."""
        return self.markdown is not None

    @property
    def text(self) -> str:
        return text_of(self.lines)

    @property
    def words(self) -> Iterator[Word]:
        return (word for line in self.lines for word in line.words)

    def blocks_with_lines(self) -> Iterator[tuple[Block, list[Line]]]:
        """Every line once, in order. Lines that lie in none of `blocks` are plain paragraphs."""
        by_box = {block.box: block for block in self.blocks if block.box}
        for lines in paragraphs_of(self.lines):
            box = enclosing(line.box for line in lines)
            nearest = box
            if box and box not in by_box:
                nearest = max((other for other in by_box if box.iou(other)), key=box.iou, default=None)
            block = by_box.get(nearest) if nearest else None
            yield replace(block, box=box) if block else Block("paragraph", box), lines

    def quad(self, words: Iterable[Word]) -> tuple[tuple[float, float], ...]:
        """The corners around these words on the page as shown, from their own top left. Empty without boxes."""
        box = enclosing(word.box for word in words)
        return tuple(self.to_shown.corners(box)) if box else ()

    def shown(self, box: Box | None) -> list[int] | None:
        if box is None:
            return None
        limits = (self.width, self.height) * 2
        return [min(max(round(edge), 0), limit) for edge, limit in zip(self.to_shown.box(box), limits, strict=True)]
