"""Marks on PDF pages. Erasing removes the content; the white paint only tidies up after it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pymupdf
from PIL import Image

from ocr_eval_mcp.editing.images import RED, YELLOW, marked
from ocr_eval_mcp.editing.marks import Mark, Point
from ocr_eval_mcp.editing.readback import CHECK_DPI, still_reads
from ocr_eval_mcp.imaging import pdf, pdf_edit
from ocr_eval_mcp.imaging.embedding import of_pixels

RASTER_DPI = 300
# The share of a character's height that an area must cover to take it. Lines' boxes overlap their neighbours.
COVERED = 0.4


def _areas(page: Any, marks: Sequence[Mark]) -> list[list[Point]]:
    unturn = pdf.affine(page.derotation_matrix)
    outlines = (outline for mark in marks for outline in mark.outlines(page.rect.width, page.rect.height))
    return [[unturn.point(*point) for point in outline] for outline in outlines]


def _pieces(area: list[Point]) -> Iterator[Any]:
    """Rectangles that cover a quad. A tilted one takes many, or its neighbours would go with it."""
    first, second, third, fourth = np.array(area)
    rise = min(abs(second - first))
    count = 1 + min(60, int(12 * rise / max(1e-6, float(np.hypot(*(fourth - first))))))
    for n in range(count):
        ends = [
            start + (end - start) * (n + k) / count for start, end in ((first, second), (fourth, third)) for k in (0, 1)
        ]
        yield pymupdf.Rect(*np.min(ends, axis=0), *np.max(ends, axis=0))


def text_within(page: Any, marks: Sequence[Mark]) -> list[Any]:
    """The boxes of the characters under the marks, visible or not."""
    rectangles = [piece for area in _areas(page, marks) for piece in _pieces(area)]
    lines = (line for block in page.get_text("rawdict", flags=0)["blocks"] for line in block.get("lines", ()))
    chars = ((char, abs(line["dir"][0]) > 0.7) for line in lines for span in line["spans"] for char in span["chars"])
    boxes = ((pymupdf.Rect(char["bbox"]), is_level) for char, is_level in chars if not char["c"].isspace())
    return [box for box, is_level in boxes if any(_takes(area, box, is_level) for area in rectangles)]


def remove_characters(page: Any, boxes: Sequence[Any]) -> None:
    """By a dot in the middle of each, since a redaction takes every character that it touches."""
    if middles := [(box.tl + box.br) / 2 for box in boxes]:
        dots = [pymupdf.Rect(middle - 0.2, middle + 0.2) for middle in middles]
        pdf_edit.redact(page, dots, text=pymupdf.PDF_REDACT_TEXT_REMOVE)


def _takes(area: Any, box: Any, is_level: bool) -> bool:
    middle = (box.tl + box.br) / 2
    if is_level:
        return bool(
            area.x0 <= middle.x <= area.x1 and min(area.y1, box.y1) - max(area.y0, box.y0) > COVERED * box.height
        )
    return bool(area.y0 <= middle.y <= area.y1 and min(area.x1, box.x1) - max(area.x0, box.x0) > COVERED * box.width)


def _erase(document: Any, number: int, marks: Sequence[Mark]) -> None:
    page = document[number - 1]
    rectangles = [piece for area in _areas(page, marks) for piece in _pieces(area)]
    if any(note.rect.intersects(area) for note in (*page.annots(), *page.widgets()) for area in rectangles):
        # Fields and notes draw their own text, which has to become page content before it can be removed.
        document.bake()
        page = document.reload_page(page)
    remove_characters(page, text_within(page, marks))
    pdf_edit.redact(
        page, rectangles, images=pymupdf.PDF_REDACT_IMAGE_PIXELS, graphics=pymupdf.PDF_REDACT_LINE_ART_REMOVE_IF_COVERED
    )
    if text_within(page, marks) or still_reads(pdf.draw(page, pdf.fitting_dpi(page, CHECK_DPI)[0]), marks):
        # Letters drawn as one long outline or as a pattern cannot be cut out, so the page becomes a picture.
        picture = Image.fromarray(pdf.draw(page, pdf.fitting_dpi(page, RASTER_DPI)[0], grey=False))
        pdf_edit.replace_with_picture(page, of_pixels(marked(picture, marks)))


def apply_marks(document: Any, number: int, marks: Sequence[Mark]) -> None:
    pdf.load_page(document, number)
    if erased := [mark for mark in marks if mark.operation == "erase"]:
        _erase(document, number, erased)
    page = document[number - 1]
    to_pdf, operators = pdf_edit.shown_to_pdf(page), []
    for mark in marks:
        if mark.operation == "highlight":
            for corners in _areas(page, [mark]):
                note = page.add_highlight_annot(pymupdf.Quad(*corners[:2], corners[3], corners[2]))
                note.set_colors(stroke=[value / 255 for value in YELLOW])
                note.update()
            continue
        red = " ".join(f"{value / 255:.3f}" for value in RED)
        for outline in mark.outlines(page.rect.width, page.rect.height):
            first, *rest = (f"{x:.2f} {y:.2f}" for x, y in (to_pdf.point(*point) for point in outline))
            path = f"{first} m {' l '.join(rest)} l"
            operators.append(f"q 1 g {path} f Q" if mark.operation == "erase" else f"q {red} RG 1.2 w {path} s Q")
    if operators:
        pdf_edit.append_content(page, "\n".join(operators))
