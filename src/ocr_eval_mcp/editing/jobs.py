"""Previewing an edit and making it. Both apply the marks with the same code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from ocr_eval_mcp.editing.images import edited_image, marked
from ocr_eval_mcp.editing.marks import Edited, Mark
from ocr_eval_mcp.editing.view import LONGEST_SIDE, encoded, fitted
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.imaging.decode import load_picture
from ocr_eval_mcp.orders import Bench, PageRef


def _on(marks: Sequence[Mark], number: int) -> list[Mark]:
    return [mark for mark in marks if mark.page == number]


def preview(bench: Bench, ref: PageRef, password: str, marks: Sequence[Mark], numbers: Sequence[int]) -> list[bytes]:
    if not ref.is_pdf:
        return [encoded(fitted(marked(load_picture(ref.source, number), _on(marks, number)))) for number in numbers]
    from ocr_eval_mcp.editing.pdfs import apply_marks
    from ocr_eval_mcp.imaging import pdf

    with pdf.open_fresh(ref.source, password) as document:
        for number in numbers:
            apply_marks(document, number, _on(marks, number))
        pages = [document[number - 1] for number in numbers]
        drawn = (
            pdf.draw(page, 72 * LONGEST_SIDE / max(page.rect.width, page.rect.height), grey=False) for page in pages
        )
        return [encoded(Image.fromarray(pixels)) for pixels in drawn]


def commit(bench: Bench, ref: PageRef, password: str, marks: Sequence[Mark], name: str) -> Edited:
    """The edited file, once it has been read back."""
    erased = [mark for mark in marks if mark.operation == "erase"]
    result = _edited_pdf(ref, password, marks, name) if ref.is_pdf else Edited(edited_image(ref, marks, name))
    output = replace(ref.source, data=result.data, signature=(0, len(result.data), hash(result.data), 0))
    if erased and _holds_words(replace(ref, source=output), password, erased):
        hint = "Nothing was written. Preview again with more padding, or export the page as png and erase there."
        raise OcrError("engine_failed", "The erased words could still be read in the output.", hint)
    ref.source.require_unchanged()
    return result


def _edited_pdf(ref: PageRef, password: str, marks: Sequence[Mark], name: str) -> Edited:
    import pymupdf

    from ocr_eval_mcp.editing.pdfs import apply_marks
    from ocr_eval_mcp.imaging import pdf

    if not name.lower().endswith(".pdf"):
        raise OcrError("invalid_argument", f"A PDF cannot be saved as {name}.", "End output_path in .pdf.")
    with pdf.open_fresh(ref.source, password) as document:
        for number in sorted({mark.page for mark in marks}):
            apply_marks(document, number, _on(marks, number))
        erased = [mark.text for mark in marks if mark.operation == "erase"]
        notes = _remove_copies(document, erased) if erased else []
        # Written whole, so no earlier revision and no unused object survives.
        return Edited(document.tobytes(garbage=3, deflate=True, encryption=pymupdf.PDF_ENCRYPT_KEEP), tuple(notes))


def _remove_copies(document: Any, erased: Sequence[str]) -> list[str]:
    from ocr_eval_mcp.editing.copies import copies_of
    from ocr_eval_mcp.editing.pdfs import remove_characters
    from ocr_eval_mcp.editing.traces import Secrets, remove_traces

    copies = list(copies_of(document, erased))
    hidden = [copy for copy in copies if not copy.is_visible]
    for number in {copy.page for copy in hidden}:
        remove_characters(document[number - 1], [box for copy in hidden if copy.page == number for box in copy.boxes])
    for page in document:
        page.clean_contents()
    removed = Counter(["hidden copy in the text"] * len(hidden) + remove_traces(document, Secrets(erased)))
    notes = [f"Also removed, as it does or may repeat the words: {kind} ({count})." for kind, count in removed.items()]
    if left := sorted({copy.page for copy in copies if copy.is_visible}):
        notes.append(f"The same words are still printed, unselected, on page(s) {', '.join(map(str, left[:50]))}.")
    return notes


def _holds_words(output: PageRef, password: str, marks: Sequence[Mark]) -> bool:
    from ocr_eval_mcp.editing.readback import CHECK_DPI, still_reads

    numbers = sorted({mark.page for mark in marks})
    if not output.is_pdf:
        pictures = ((number, load_picture(output.source, number, grey=True).convert("L")) for number in numbers)
        return any(still_reads(np.asarray(picture), _on(marks, number)) for number, picture in pictures)
    from ocr_eval_mcp.editing.copies import copies_of
    from ocr_eval_mcp.editing.pdfs import text_within
    from ocr_eval_mcp.editing.traces import Secrets, has_traces
    from ocr_eval_mcp.imaging import pdf

    with pdf.open_fresh(output.source, password) as document:
        for number in numbers:
            page, here = pdf.load_page(document, number), _on(marks, number)
            if text_within(page, here) or still_reads(pdf.draw(page, pdf.fitting_dpi(page, CHECK_DPI)[0]), here):
                return True
        texts = [mark.text for mark in marks]
        return has_traces(document, Secrets(texts)) or not all(copy.is_visible for copy in copies_of(document, texts))
