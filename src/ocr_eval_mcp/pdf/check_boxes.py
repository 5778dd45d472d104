"""Check boxes as ☒ and ☐: a form's fields, and the squares that are left of them when it is flattened."""

from collections.abc import Iterator
from typing import Any

import cv2
import pymupdf

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.pdf import loading
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.glyphs import Glyph, Run, without
from ocr_eval_mcp.pdf.visibility import Proof

TICKS = "✓✔✕✖✗✘×Xx"
# A drawn box's side, in points, and the grey under which its line lies.
LEAST_SIDE, MOST_SIDE, INK = 6, 20, 200
# The least grey of an untinted box, and the shares of its inside that a mark and a filling ink.
PAPER, MARKED, FILLED = 246, 0.08, 0.7


def with_form_boxes(runs: list[Run], page: Any, drawing: Drawing) -> list[Run]:
    """Each check box or radio button of a form as ☒ or ☐, in place of the glyph that ticks it."""
    from_page = loading.affine(page.rotation_matrix).then(drawing.to_shown.inverse())
    for widget in page.widgets((pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON)):
        document = page.parent
        kind, flags = document.xref_get_key(widget.xref, "F")
        if kind == "int" and int(flags) & (pymupdf.PDF_ANNOT_IS_HIDDEN | pymupdf.PDF_ANNOT_IS_NO_VIEW):
            continue
        kind, state = document.xref_get_key(widget.xref, "AS")
        is_on = state != "/Off" if kind == "name" else widget.field_value not in ("Off", "", None, False)
        runs = _with_box(runs, from_page.box(Box(*widget.rect)), is_on)
    return runs


def _with_box(runs: list[Run], box: Box, is_on: bool) -> list[Run]:
    # The page often prints a box of its own under the field. A longer run is a label that the field overlaps.
    inside = {
        glyph
        for run in runs
        if abs(run.glyphs[0].y - box.mid_y) < box.height
        for glyph in run.glyphs
        if box.holds_middle_of(glyph.box) and (len(run.glyphs) == 1 or glyph.text in TICKS or not glyph.text.isalnum())
    }
    size = max(1.0, min(box.width, box.height))
    mark = Glyph("☒" if is_on else "☐", box, box.x0, box.mid_y + 0.3 * size, size, "")
    return [*without(runs, inside), Run([mark])]


def with_drawn_boxes(runs: list[Run], proof: Proof) -> list[Run]:
    """Small squares beside a label that are empty, or hold a tick. A chart's key is filled, and so is neither."""
    squares = list(_squares(proof))
    # A tint is that of a form's boxes only if one of them has a mark on it.
    tints = {tint for _, inked, tint in squares if MARKED < inked < FILLED}
    for box, inked, tint in squares:
        if tint < PAPER and tint not in tints:
            continue
        row = [glyph for run in runs if run.level and box.y0 < run.glyphs[0].y < box.y1 + 3 for glyph in run.glyphs]
        inside = [glyph.text for glyph in row if box.holds_middle_of(glyph.box)]
        has_label = any(0 <= -box.x_overlap(glyph.box) < 2 * box.width and glyph.text.isalpha() for glyph in row)
        if has_label and inked < FILLED and all(text in TICKS for text in inside):
            runs = _with_box(runs, box, bool(inside) or inked > MARKED)
    return runs


def _squares(proof: Proof) -> Iterator[tuple[Box, float, int]]:
    """Each square outline that stands alone, with the share of its inside that is inked, and the grey of the rest."""
    ink = cv2.compare(proof.ground, INK, cv2.CMP_LT)
    for outline in cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if len(outline) <= 8:
            x, y, width, height = cv2.boundingRect(outline)
            is_square = LEAST_SIDE <= width / proof.zoom <= MOST_SIDE and abs(width - height) <= 2 and height > 6
            # Holes, such as a table's cells, run the other way round and have a positive area.
            if is_square and -cv2.contourArea(outline, oriented=True) > 0.95 * (width - 1) * (height - 1):
                inside = slice(y + 3, y + height - 3), slice(x + 3, x + width - 3)
                if ink[inside].size:
                    box = proof.to_points.box(Box(x, y, x + width, y + height))
                    yield box, float(ink[inside].mean() / 255), int(proof.ground[inside].max())
