"""Reading order: columns of prose one after another, and everything else row by row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ocr_eval_mcp.geometry import Box, Segment, enclosing
from ocr_eval_mcp.layout.columns import regions_of
from ocr_eval_mcp.layout.gutters import cut_at_gutters, cut_at_rules, join_broken_lines
from ocr_eval_mcp.layout.pieces import (
    Piece,
    Pieces,
    extent,
    has_boxes,
    is_near,
    joined,
    levelling,
    middle_of,
    piece_of,
    pitch_of,
    rows_of,
    usual_height,
)
from ocr_eval_mcp.layout.prose import continuity, ends_sentence, starts_caption
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.layout.stacks import stacks_of
from ocr_eval_mcp.layout.wrapping import with_wrapped_cells
from ocr_eval_mcp.model import Block, Line

# How many paragraphs a side bar may have, to be moved out of a sentence.
LONGEST_ASIDE = 12


@dataclass
class Paragraph:
    """Its lines, each as the pieces of one row."""

    rows: list[Pieces]

    def __post_init__(self) -> None:
        self.lines = [joined(row) for row in self.rows]
        self.box = extent(self.lines)
        self.pitch = pitch_of(self.lines)

    @property
    def is_table(self) -> bool:
        return sum(len(row) > 1 for row in self.rows) > max(1, len(self.rows) / 2)


def lay_out(
    lines: Iterable[Line], find_rules: Callable[[], Iterable[Segment]] = tuple
) -> tuple[tuple[Line, ...], tuple[Block, ...]]:
    """A page's `lines` and `blocks`. Lines without boxes keep the order that their engine gave them."""
    lines = [line for line in lines if line.words]
    if not has_boxes(lines):
        return tuple(lines), ()
    level = levelling(lines)
    pieces = [piece_of(line, level) for line in lines]
    pieces = cut_at_gutters(pieces)
    # Rules tell nothing where no print stands side by side, and cost a look at the pixels.
    rules = Rules.of(find_rules() if len(rows_of(pieces)) < len(pieces) else (), level)
    ordered: list[Line] = []
    blocks = []
    for paragraph in _in_order(pieces, rules):
        own = [Line(line.words, starts_paragraph=at == 0) for at, line in enumerate(paragraph.lines)]
        blocks.append(Block("table" if paragraph.is_table else "paragraph", enclosing(line.box for line in own)))
        ordered += own
    return tuple(ordered), tuple(blocks)


def _in_order(pieces: Pieces, rules: Rules) -> list[Paragraph]:
    upright = [piece for piece in pieces if not piece.is_sideways]
    sideways = [Paragraph([[piece]]) for piece in pieces if piece.is_sideways]
    if not upright:
        return sideways
    height = usual_height(upright)
    upright = join_broken_lines(cut_at_rules(upright, rules))
    regions = regions_of(stacks_of(upright, rules), rules, height)
    paragraphs = [each for region in regions for each in _paragraphs(with_wrapped_cells(rows_of(region), rules))]
    return _asides_moved(paragraphs) + sideways


def _paragraphs(rows: list[Pieces]) -> Iterator[Paragraph]:
    boxes = [extent(row) for row in rows]
    steps = [_ends(lower)[0] - _ends(upper)[1] for upper, lower in pairwise(rows)]
    usual_step = sorted(steps)[len(steps) // 3] if steps else 0.0
    starts = [
        at
        for at, step in enumerate(steps, 1)
        if step > min(1.45 * usual_step, 3.5 * boxes[at].height) or _is_indented(boxes, at)
    ]
    for start, end in pairwise([0, *starts, len(rows)]):
        yield Paragraph(rows[start:end])


def _ends(row: Pieces) -> tuple[float, float]:
    """The middles of a row's first and last line, which differ if its cells wrap."""
    middles = [piece.box.mid_y for piece in row]
    wraps = any(after.box.x0 < before.box.mid_x for before, after in pairwise(row))
    return (min(middles), max(middles)) if wraps else (middle_of(row), middle_of(row))


def _is_indented(boxes: list[Box], at: int) -> bool:
    """A first line: set in from both its neighbours, and running to the margin."""
    if at + 1 == len(boxes):
        return False
    before, box, after = boxes[at - 1 : at + 2]
    indent = box.x0 - max(before.x0, after.x0)
    return 0.4 * box.height < indent < 4 * box.height and box.x1 > after.x1 - box.height and box.width > 10 * box.height


def is_left_open(lines: list[Piece]) -> bool:
    """Whether prose breaks off in the middle of a sentence."""
    last = lines[-1]
    is_full = len(lines) == 1 or last.box.width > 0.7 * lines[-2].box.width
    return last.is_wordy and is_full and not last.text.isupper() and not ends_sentence(last.text)


def _flows(before: Paragraph, after: Paragraph) -> bool:
    is_alike = is_near(before.pitch, after.pitch, 1.12) and not before.is_table and not after.is_table
    return is_alike and is_left_open(before.lines) and continuity(before.lines[-1].text, after.lines[0].text) == 1


def _is_note(paragraph: Paragraph, body: Paragraph) -> bool:
    """Footnotes and a page's number keep their place at the foot of a column."""
    is_under = paragraph.box.y0 > body.box.mid_y and paragraph.box.x_overlap(body.box) > 0
    return is_under and not paragraph.lines[0].text[0].isalpha()


def _is_body(paragraph: Paragraph, like: Paragraph) -> bool:
    is_alike = is_near(paragraph.pitch, like.pitch, 1.08) and is_near(paragraph.box.width, like.box.width, 1.12)
    return is_alike and len(paragraph.lines) > 1 and not starts_caption(paragraph.lines[0].text)


def _asides_moved(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Puts a caption or side bar that stands inside a sentence after the paragraph that ends the sentence."""
    for at in range(len(paragraphs) - 2):
        body, following = paragraphs[at : at + 2]
        if len(body.lines) < 2 or not is_left_open(body.lines) or _flows(body, following) or _is_note(following, body):
            continue
        for later in range(at + 2, min(len(paragraphs), at + 2 + LONGEST_ASIDE)):
            rest, aside = paragraphs[later], paragraphs[at + 1 : later]
            if _flows(body, rest) and rest.lines[0].is_wordy:
                is_taken = len(aside[-1].lines) > 2 and _flows(aside[-1], rest)
                if not is_taken and not any(_is_body(each, like) for each in aside for like in (body, rest)):
                    paragraphs.insert(at + 1, paragraphs.pop(later))
                break
    return paragraphs
