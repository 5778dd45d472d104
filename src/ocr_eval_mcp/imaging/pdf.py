"""PDF pages as pixels. PyMuPDF is slow to import and not thread-safe, so only workers use this."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import Any

import numpy as np
import pymupdf

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.files import Source
from ocr_eval_mcp.imaging.sheet import Pixels, Sheet
from ocr_eval_mcp.model import Affine, Box

# A page is drawn with at most USUAL_PIXELS, or as many as its own pictures have, up to MOST_PIXELS.
USUAL_PIXELS, MOST_PIXELS = 40_000_000, 150_000_000
_REFERENCE = re.compile(r"(\d+) \d+ R\b")
_BACK_LINK = re.compile(r"/(Parent|P|Dest|A|Annots|B|StructParents|Metadata|Thumb|PieceInfo)\s*(\d+ \d+ R|\[[^\]]*\])")
_LOST_CONTENT = re.compile(
    r"premature end|truncated|zlib error|read error|cannot (load|find|decode|parse)|corrupt|non-page object"
    r"|syntax error|not a stream|jpeg error|page may not be correct|ignoring broken image",
    re.IGNORECASE,
)

# A character's box is then its font size high, and stays clear of the lines around it.
pymupdf.TOOLS.set_small_glyph_heights(True)
pymupdf.TOOLS.mupdf_display_errors(False)
pymupdf.TOOLS.mupdf_display_warnings(False)


def _open(source: Source) -> Any:
    return pymupdf.open(source.real if source.data is None else None, source.data, filetype="pdf")


def open_fresh(source: Source, password: str) -> Any:
    """A document of the caller's own, free to be changed."""
    source.require_unchanged()
    try:
        document = _open(source)
        if document.needs_pass and not document.authenticate(password):
            cause = "The password does not open" if password else "A password is needed to open"
            raise OcrError("password_required", f"{cause} {source.path}.", "Call again with the right password.")
        if document.is_pdf and document.page_count:
            return document
    except (RuntimeError, ValueError, pymupdf.mupdf.FzErrorBase):
        pass
    cause = "is damaged, cut short or not a PDF" if source.size else "is empty"
    raise OcrError("invalid_pdf", f"{source.path} {cause}.", "Download or export it again.")


open_shared = lru_cache(maxsize=1)(open_fresh)


def count_pages(source: Source, password: str) -> tuple[int, bool]:
    """The number of pages, and whether they lie behind a password."""
    document = open_shared(source, password)
    limits.require_within(document.page_count, limits.PAGES, str(source.path), "pages", "Split the file.")
    with _open(source) as unopened:
        return document.page_count, bool(unopened.needs_pass)


def _damaged(number: int) -> OcrError:
    hint = "Download or export the PDF again. Its other pages may still be read."
    return OcrError("invalid_pdf", f"Page {number} is damaged, or is missing from a file that was cut short.", hint)


def load_page(document: Any, number: int) -> Any:
    """MuPDF draws a page whose parts are lost as a blank one, so they are checked for here."""
    pymupdf.TOOLS.reset_mupdf_warnings()
    try:
        page = document[number - 1]
        if not all(map(document.xref_is_stream, page.get_contents())) or _lacks_parts(document, page.xref):
            raise _damaged(number)
    except (RuntimeError, ValueError, IndexError, pymupdf.mupdf.FzErrorBase):
        raise _damaged(number) from None
    return page


def shared_page(source: Source, password: str, number: int) -> Any:
    """A page to read, never to change, of the document that this worker keeps open."""
    return load_page(open_shared(source, password), number)


def _lacks_parts(document: Any, root: int) -> bool:
    if not document.is_repaired:
        return False
    pending, seen = [root], {root}
    while pending:
        xref = pending.pop()
        body = document.xref_object(xref, compressed=True) if 0 < xref < document.xref_length() else "null"
        if body == "null" or ("/Subtype/Image" in body and not document.xref_is_stream(xref)):
            return True
        found = set(map(int, _REFERENCE.findall(_BACK_LINK.sub("", body)))) - seen
        seen |= found
        pending += found
    return False


def require_undamaged(page: Any) -> None:
    """Fails if MuPDF skipped content since the page was loaded."""
    complaints = pymupdf.TOOLS.mupdf_warnings().splitlines()
    if any(_LOST_CONTENT.search(line) and not re.search("font|ICC|colorspace", line, re.I) for line in complaints):
        # MuPDF keeps what it half decoded, and would not complain of it again.
        pymupdf.TOOLS.store_shrink(100)
        open_shared.cache_clear()
        raise _damaged(page.number + 1)


def fitting_dpi(page: Any, dpi: float) -> tuple[float, tuple[str, ...]]:
    """The dpi at which the page is drawn, with a warning if that is less than was asked."""
    square_inches = abs(page.rect) / 72**2
    if square_inches * dpi**2 <= USUAL_PIXELS:
        return dpi, ()
    own = sum(image[2] * image[3] for image in page.get_images())
    fitting = math.floor(math.sqrt(min(MOST_PIXELS, max(own, USUAL_PIXELS)) / square_inches) * 10) / 10 or 0.01
    if fitting >= dpi:
        return dpi, ()
    return fitting, (f"This page is very large, so it was rendered at {fitting:g} dpi instead of {dpi:g}.",)


def zoom(dpi: float) -> Any:
    return pymupdf.Matrix(dpi / 72, dpi / 72)


def size_at(page: Any, dpi: float) -> tuple[int, int]:
    frame = (page.rect * zoom(dpi)).irect
    return frame.width, frame.height


def draw(page: Any, dpi: float, grey: bool = True, clip: Any = None) -> Pixels:
    for _, _, width, height, *_ in page.get_images():
        limits.require_within(
            width * height, 2 * limits.PIXELS, "A picture on this page", "pixels", "Export it smaller."
        )
    try:
        pixmap = page.get_pixmap(matrix=zoom(dpi), colorspace="gray" if grey else "rgb", clip=clip)
    except (RuntimeError, pymupdf.mupdf.FzErrorBase):
        raise _damaged(page.number + 1) from None
    require_undamaged(page)
    shape = (pixmap.height, pixmap.width) if grey else (pixmap.height, pixmap.width, 3)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(shape)


def load_sheet(page: Any, dpi: float, grey: bool = True) -> Sheet:
    dpi, warnings = fitting_dpi(page, dpi)
    pixels = draw(page, dpi, grey)
    # Decoded scans would otherwise pile up in MuPDF's store.
    pymupdf.TOOLS.store_shrink(100)
    return Sheet.of(pixels, dpi, warnings)


def affine(matrix: Any) -> Affine:
    return Affine(matrix.a, matrix.c, matrix.e, matrix.b, matrix.d, matrix.f)


def is_hidden(span: dict[str, Any]) -> bool:
    return (
        not span["char_flags"] & (pymupdf.mupdf.FZ_STEXT_FILLED | pymupdf.mupdf.FZ_STEXT_STROKED) or not span["alpha"]
    )


def has_text_under_a_picture(page: Any) -> bool:
    """Some programs hide their OCR by painting the scan over it."""
    texts: list[Box] = []
    for kind, edges in page.get_bboxlog():
        box = Box(*edges)
        if kind.endswith("-text"):
            texts.append(box)
        elif kind == "fill-image" and any(map(box.holds_middle_of, texts)):
            return True
    return False
