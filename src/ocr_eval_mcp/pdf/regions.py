"""The regions of a page, by the layout model. It takes a PDF page, so a scan's words are first set on one."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import pymupdf

from ocr_eval_mcp.geometry import Affine, Box, Segment
from ocr_eval_mcp.imaging.page_image import Pixels, resized
from ocr_eval_mcp.model import Block, BlockKind, Type
from ocr_eval_mcp.pdf.layout_model import labelled_regions

KINDS: dict[str, BlockKind] = {
    "title": "heading",
    "section-header": "heading",
    "list-item": "list_item",
    "caption": "caption",
    "footnote": "footnote",
    "table": "table",
    "picture": "figure",
    "page-header": "header",
    "page-footer": "footer",
}
# Those that the model was trained with, less three slow ones that gain nothing: pictures, styles and segments.
TEXT_FLAGS = (
    pymupdf.TEXT_PRESERVE_WHITESPACE
    | pymupdf.TEXT_PRESERVE_LIGATURES
    | pymupdf.TEXT_ACCURATE_BBOXES
    | pymupdf.TEXT_COLLECT_VECTORS
    | pymupdf.TEXT_PARAGRAPH_BREAK
    | pymupdf.TEXT_COLLECT_STRUCTURE
    | pymupdf.TEXT_TABLE_HUNT
    | pymupdf.TEXT_LAZY_VECTORS
    | pymupdf.TEXT_FUZZY_VECTORS
    | pymupdf.TEXT_CLIP
)
# The model's time and memory grow with the square of a page's lines. One with more is left without regions.
MOST_LINES = 1500
# In points: the longer side of the pages that the model knows.
USUAL_SIDE = 800


def regions_of_pdf(page: Any, to_page: Affine, picture: Pixels | None = None) -> list[Block]:
    """`to_page` maps the points of the PDF page, which is not rotated, to the boxes that are wanted."""
    text_page = page.get_textpage(flags=TEXT_FLAGS)
    lines = dict(_lines(text_page.extractDICT()["blocks"]))
    if not 1 < len(lines) <= MOST_LINES:
        return []
    return [
        Block(KINDS.get(label, "paragraph"), to_page.box(box), level=int(label == "title"))
        for label, box in labelled_regions(text_page, lines, picture)
    ]


def _lines(blocks: Iterable[dict[str, Any]]) -> Iterator[tuple[Box, str]]:
    for block in blocks:
        yield from _lines(block.get("blocks", ()))
        for line in block.get("lines", ()):
            if text := " ".join(span["text"] for span in line["spans"]).strip():
                yield Box(*line["bbox"]), text


def regions_of_scan(pixels: Pixels, sheet: Box, lines: Iterable[Type], rules: Iterable[Segment]) -> list[Block]:
    """`sheet` is where the pixels lie among the boxes of the lines, the rules and the result."""
    unit = max(sheet.width, sheet.height) / USUAL_SIDE
    from_points = Affine(unit, 0, sheet.x0, 0, unit, sheet.y0)
    to_points, height = from_points.inverse(), max(1.0, sheet.height / unit)
    commands = []
    for rule in (to_points.box(Box(*ends)) for ends in rules):
        if rule.width > rule.height:
            commands.append(f"{rule.x0:.2f} {height - rule.mid_y:.2f} {rule.width:.2f} 0.5 re f")
        else:
            commands.append(f"{rule.mid_x:.2f} {height - rule.y1:.2f} 0.5 {rule.height:.2f} re f")
    for line in lines:
        box, size = to_points.box(line.box), max(1.0, round(line.size / unit * 2) / 2)
        font, codes = "hebo" if line.is_bold else "helv", _in_latin(line.text)
        stretch = 100 * box.width / (size * sum(_widths(font)[code] for code in codes))
        place = f"{box.x0:.2f} {height - box.mid_y - 0.28 * size:.2f}"
        commands.append(f"BT /{font} {size} Tf {stretch:.2f} Tz {place} Td <{codes.hex()}> Tj ET")
    with pymupdf.open() as document:
        page = document.new_page(width=max(1.0, sheet.width / unit), height=height)
        page.insert_font("helv")
        page.insert_font("hebo")
        contents = document.get_new_xref()
        document.update_object(contents, "<<>>")
        document.update_stream(contents, "\n".join(commands).encode(), compress=False)
        page.set_contents(contents)
        return regions_of_pdf(page, from_points, resized(pixels, round(page.rect.width), round(height)))


@cache
def _widths(font: str) -> list[float]:
    advance = pymupdf.Font(font).glyph_advance
    return [advance(ord(char)) or 0.5 for char in bytes(range(256)).decode("cp1252", "replace")]


def _in_latin(text: str) -> bytes:
    """The model sees only what class each character is of, so other scripts' letters need no font."""
    return "".join(char if char < "\u0100" or not char.isalpha() else "n" for char in text).encode("cp1252", "replace")
