"""Highlights and outlines on a PDF's own pages, which keep all that they had."""

from collections.abc import Sequence
from typing import Any

from ocr_eval_mcp.editing.images import RED, YELLOW
from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.pdf import loading, writing


def draw_marks(document: Any, number: int, marks: Sequence[Mark]) -> None:
    page = loading.load_page(document, number)
    to_pdf = writing.shown_to_pdf(page)
    red, operators = " ".join(f"{value / 255:.3f}" for value in RED), []
    for mark in marks:
        for outline in mark.outlines(page.rect.width, page.rect.height):
            if mark.operation == "highlight":
                writing.add_highlight(page, outline, YELLOW)
            else:
                first, *rest = (f"{x:.2f} {y:.2f}" for x, y in (to_pdf.point(*point) for point in outline))
                operators.append(f"q {red} RG 1.2 w {first} m {' l '.join(rest)} l s Q")
    if operators:
        writing.append_content(page, "\n".join(operators))
