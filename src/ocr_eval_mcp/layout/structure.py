"""A page's blocks for Markdown: its own words and order, grouped and named by the regions of a layout model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ocr_eval_mcp.geometry import Affine, Box, Segment
from ocr_eval_mcp.layout.drafts import Draft
from ocr_eval_mcp.layout.gutters import cut_at_rules
from ocr_eval_mcp.layout.pieces import Piece, Pieces, has_boxes, levelling, piece_of
from ocr_eval_mcp.layout.roles import refined
from ocr_eval_mcp.layout.rules import Picture, Rules, find_rules
from ocr_eval_mcp.layout.table_areas import table_areas, without_title_and_notes
from ocr_eval_mcp.layout.tables import cells_of
from ocr_eval_mcp.layout.typeface import Typefaces
from ocr_eval_mcp.model import Block, BlockKind, Page, Type

# Given the page's lines as type, and its rules.
RegionFinder = Callable[[Iterable[Type], Sequence[Segment]], Sequence[Block]]


def with_structure(page: Page, picture: Picture, find_regions: RegionFinder) -> Page:
    """The same words, with each block's lines together and a row of a table as one line."""
    # A watermark lies across everything, and stays apart.
    given = list(page.blocks_with_lines())
    marks = [(block, lines) for block, lines in given if block.kind == "watermark"]
    texts = [lines for block, lines in given if block.kind != "watermark"]
    printed = [line for lines in texts for line in lines]
    if not has_boxes(printed):
        return page
    level = levelling(printed)
    segments = find_rules(picture, printed)
    rules = Rules.of(segments, level)
    paragraphs = [[cut_at_rules(_parts(piece_of(line, level)), rules) for line in lines] for lines in texts]
    lines = [line for paragraph in paragraphs for line in paragraph]
    pieces = [piece for line in lines for piece in line]
    types = Typefaces(pieces, picture, page.source == "text_layer")
    found = find_regions(map(types.type_of, pieces), segments)
    regions = [replace(region, box=_levelled(region.box, level)) for region in found if region.box]
    drafts = _drafts(paragraphs, regions, _tables(lines, regions, rules))
    sheet = level.box(picture.sheet)
    finished = [*(draft.finished() for draft in refined(drafts, types, sheet)), *marks]
    ordered = tuple(line for _, lines in finished for line in lines)
    return replace(page, lines=ordered, blocks=tuple(block for block, _ in finished))


def _tables(lines: list[Pieces], regions: list[Block], rules: Rules) -> dict[Piece, Draft]:
    """The table of each piece that is in one."""
    lines = [upright for line in lines if (upright := [piece for piece in line if not piece.is_sideways])]
    pieces = [piece for line in lines for piece in line]
    tables: dict[Piece, Draft] = {}
    for area in table_areas(lines, rules, regions) if lines else ():
        own = [each for each in pieces if area.grown(each.height / 4).holds_middle_of(each.box) and each not in tables]
        own = without_title_and_notes(own, rules)
        cells = cells_of(own, rules) if own else []
        if any(cell.first for cell in cells) and any(cell.top for cell in cells):
            tables |= dict.fromkeys(own, Draft("table", cells=cells))
    return tables


def _drafts(paragraphs: list[list[Pieces]], regions: list[Block], tables: dict[Piece, Draft]) -> list[Draft]:
    """In the order of their first words. A block ends where its region does, or its paragraph of plain text."""
    drafts: list[Draft] = []
    # A region's lines are gathered, though the plain text may have another's between them.
    of_region: dict[Block | None, Draft] = {}
    for paragraph in paragraphs:
        of_region = {region: draft for region, draft in of_region.items() if draft.kind in ("heading", "list_item")}
        for line in paragraph:
            draft = None
            for piece in line:
                region = _region_of(piece, regions)
                kind = region.kind if region and region.kind != "table" else "paragraph"
                if piece in tables:
                    draft = tables[piece]
                elif not (draft and _shares_line(draft, kind)):
                    draft = of_region.get(region)
                    if not draft or piece.box.y0 - draft.pieces[-1].box.y1 > 3 * piece.height:
                        draft = of_region[region] = Draft(kind, level=region.level if region else 0)
                if not draft.pieces:
                    drafts.append(draft)
                draft.pieces.append(piece)
                if of_region.get(None) is not draft:
                    of_region.pop(None, None)
    return drafts


def _shares_line(draft: Draft, kind: BlockKind) -> bool:
    """Whatever their regions, a label keeps its value, and a heading its number."""
    if kind == draft.kind == "heading":
        return len(draft.pieces[-1].text) < 10
    return {kind, draft.kind} <= {"paragraph", "list_item", "figure"}


def _parts(piece: Piece) -> Pieces:
    """A line of plain text may hold several cells, and their wrapped lines."""
    if piece.is_sideways:
        return [piece]
    return piece.cut(
        at
        for at in range(1, len(piece.words))
        if not -piece.height < piece.gap_before(at) < 1.2 * piece.height
        or abs(piece.boxes[at].mid_y - piece.boxes[at - 1].mid_y) > 0.6 * piece.height
    )


def _levelled(box: Box, level: Affine) -> Box:
    x, y = level.point(box.mid_x, box.mid_y)
    return Box(x - box.width / 2, y - box.height / 2, x + box.width / 2, y + box.height / 2)


def _region_of(piece: Piece, regions: list[Block]) -> Block | None:
    """The smallest that holds most of it."""
    box = piece.box
    holding = [
        (region.box.area, at)
        for at, region in enumerate(regions)
        if region.box and region.box.y0 <= box.mid_y <= region.box.y1 and region.box.x_overlap(box) > 0.5 * box.width
    ]
    return regions[min(holding)[1]] if holding else None
