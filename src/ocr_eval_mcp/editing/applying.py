"""Previewing an edit and making it. Both apply the marks with the same code. An erased PDF is made by `rebuild`."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from ocr_eval_mcp.editing.images import edited_image, marked
from ocr_eval_mcp.editing.marks import Edited, Mark, by_page, erasing
from ocr_eval_mcp.editing.view import LONGEST_SIDE, encoded, fitted
from ocr_eval_mcp.imaging.decode import load_picture
from ocr_eval_mcp.job_types import Options, PageRef


def preview(ref: PageRef, options: Options, marks: Sequence[Mark]) -> bytes:
    """One page, with its marks."""
    if not ref.is_pdf:
        return encoded(fitted(marked(load_picture(ref.source, ref.number), marks)))
    from ocr_eval_mcp.editing.pdfs import draw_marks
    from ocr_eval_mcp.editing.rebuild import painted_page
    from ocr_eval_mcp.pdf import loading

    if erasing(marks):
        return encoded(fitted(painted_page(ref, options, marks).picture))
    with loading.open_fresh(ref.source, options.password) as document:
        draw_marks(document, ref.number, marks)
        page = document[ref.number - 1]
        dpi = 72 * LONGEST_SIDE / max(page.rect.width, page.rect.height)
        return encoded(Image.fromarray(loading.draw(page, dpi, grey=False)))


def commit(ref: PageRef, password: str, marks: Sequence[Mark], name: str) -> Edited:
    """An edited image, once it has been read back, or a PDF that is only drawn on."""
    result = _drawn_on(ref, password, marks) if ref.is_pdf else Edited(edited_image(ref, marks, name))
    output = replace(ref.source, data=result.data, signature=(0, len(result.data), hash(result.data), 0))
    for number, erased in by_page(erasing(marks)).items():
        from ocr_eval_mcp.editing.readback import require_gone

        require_gone(load_picture(output, number, grey=True), erased)
    ref.source.require_unchanged()
    return result


def _drawn_on(ref: PageRef, password: str, marks: Sequence[Mark]) -> Edited:
    from ocr_eval_mcp.editing.pdfs import draw_marks
    from ocr_eval_mcp.pdf import loading, writing

    with loading.open_fresh(ref.source, password) as document:
        warnings = writing.signature_warnings(document)
        for number, here in by_page(marks).items():
            draw_marks(document, number, here)
        return Edited(writing.to_bytes(document), tuple(warnings))
