"""PDF pages as pixels. PyMuPDF is slow to import and not thread-safe, so only workers use this."""

import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pymupdf

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.files import Source
from ocr_eval_mcp.geometry import Affine
from ocr_eval_mcp.imaging.page_image import PageImage, Pixels

# A page is drawn with at most USUAL_PIXELS, or as many as its own pictures have, up to MOST_PIXELS.
USUAL_PIXELS, MOST_PIXELS = 40_000_000, 150_000_000
_REFERENCE = re.compile(r"(\d+) \d+ R\b")
_BACK_LINK = re.compile(r"/(Parent|P|Dest|A|Annots|B|StructParents|Metadata|Thumb|PieceInfo)\s*(\d+ \d+ R|\[[^\]]*\])")
_LOST_DATA = re.compile(
    r"premature end|truncated|zlib error|read error|cannot (load(?! object)|decode|parse)|corrupt|non-page object"
    r"|jpeg error|ignoring broken image",
    re.IGNORECASE,
)
_SKIPPED = re.compile(r"cannot find (XObject|Shading|Pattern)|unknown keyword|in content stream|not a stream")
# A file up to this size is read into memory, and stays there for the next job. A larger one is opened for each job.
KEPT_BYTES = 64 << 20

# A character's box is then its font size high, and stays clear of the lines around it.
pymupdf.TOOLS.set_small_glyph_heights(True)
pymupdf.TOOLS.mupdf_display_errors(False)
pymupdf.TOOLS.mupdf_display_warnings(False)


def _open(source: Source) -> Any:
    if source.data is not None or source.size <= KEPT_BYTES:
        return pymupdf.open(stream=source.read(), filetype="pdf")
    return pymupdf.open(source.real, filetype="pdf")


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
    except RuntimeError, ValueError, pymupdf.mupdf.FzErrorBase:
        pass
    cause = "is damaged, cut short or not a PDF" if source.size else "is empty"
    raise OcrError("invalid_pdf", f"{source.path} {cause}.", "Download or export it again.")


_open_kept = lru_cache(maxsize=1)(open_fresh)


def open_shared(source: Source, password: str) -> Any:
    """No file stays open after the job, since Windows could not rename it."""
    return _open_kept(source, password) if source.size <= KEPT_BYTES else open_fresh(source, password)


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
        if document.is_repaired and _lacks_parts(page):
            raise _damaged(number)
    except RuntimeError, ValueError, IndexError, pymupdf.mupdf.FzErrorBase:
        raise _damaged(number) from None
    return page


def shared_page(source: Source, password: str, number: int) -> Any:
    """A page to read, never to change, of the document that this worker keeps."""
    return load_page(open_shared(source, password), number)


def _lacks_parts(page: Any) -> bool:
    document = page.parent
    if not all(map(document.xref_is_stream, page.get_contents())):
        return True
    pending, seen = [page.xref], {page.xref}
    while pending:
        xref = pending.pop()
        body = document.xref_object(xref, compressed=True) if 0 < xref < document.xref_length() else "null"
        if body == "null" or ("/Subtype/Image" in body and not document.xref_is_stream(xref)):
            return True
        found = set(map(int, _REFERENCE.findall(_BACK_LINK.sub("", body)))) - seen
        seen |= found
        pending += found
    return False


def _complaints() -> list[str]:
    """What MuPDF has said since the page was loaded. It makes do without a font or a colour profile."""
    lines = pymupdf.TOOLS.mupdf_warnings(reset=False).splitlines()
    return [line for line in lines if not re.search("font|ICC|colorspace", line, re.IGNORECASE)]


def require_undamaged(page: Any) -> None:
    """Fails if some of the page's data is cut short or corrupt."""
    lost = [line for line in _complaints() if _LOST_DATA.search(line)]
    if lost and not (all("premature end of data in flate" in line for line in lost) and _ends_are_whole(page)):
        # MuPDF keeps what it half decoded, and would not complain of it again.
        free_pictures()
        _open_kept.cache_clear()
        raise _damaged(page.number + 1)


def _ends_are_whole(page: Any) -> bool:
    """Whether no stream of the page is cut short. MuPDF says the same of one that is empty."""
    document = page.parent
    for xref, *_ in (*zip(page.get_contents()), *page.get_xobjects(), *page.get_images()):
        data = document.xref_stream_raw(xref) or b""
        if data.strip() and document.xref_get_key(xref, "Filter")[1].strip("[ ]") == "/FlateDecode":
            inflater = zlib.decompressobj()
            with suppress(zlib.error):
                # In pieces, since a small stream can hold a great deal.
                while inflater.decompress(data, 1 << 20):
                    data = inflater.unconsumed_tail
            if not inflater.eof:
                return False
    return not document.is_repaired


def faults(page: Any) -> tuple[str, ...]:
    """A warning, if MuPDF skipped something that the page asks it to draw."""
    if skipped := next(filter(_SKIPPED.search, _complaints()), ""):
        cause = skipped.removeprefix("syntax error: ")[:100]
        return (f"Part of this page could not be drawn ({cause}). If text is missing, export the PDF again.",)
    return ()


@contextmanager
def interpreting(page: Any) -> Iterator[None]:
    """Around whatever decodes the page, so that damage and giant pictures end in a clear error."""
    for _, _, width, height, *_ in page.get_images():
        limits.require_within(
            width * height, 2 * limits.PIXELS, "A picture on this page", "pixels", "Export it smaller."
        )
    try:
        yield
    except RuntimeError, pymupdf.mupdf.FzErrorBase:
        raise _damaged(page.number + 1) from None
    require_undamaged(page)


def free_pictures() -> None:
    """Decoded scans would otherwise pile up in MuPDF's store."""
    pymupdf.TOOLS.store_shrink(100)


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
    with interpreting(page):
        pixmap = page.get_pixmap(matrix=zoom(dpi), colorspace="gray" if grey else "rgb", clip=clip)
    shape = (pixmap.height, pixmap.width) if grey else (pixmap.height, pixmap.width, 3)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(shape)


def has_only_grey_pictures(page: Any) -> bool:
    """As a scan in black and white has, which is much quicker to draw in grey."""
    spaces = [picture[5] for picture in page.get_images()]
    return bool(spaces) and all(space in ("DeviceGray", "") for space in spaces)


def load_page_image(page: Any, dpi: float, grey: bool = True) -> PageImage:
    dpi, warnings = fitting_dpi(page, dpi)
    pixels = draw(page, dpi, grey)
    free_pictures()
    return PageImage.of(pixels, dpi, (*warnings, *faults(page)))


def affine(matrix: Any) -> Affine:
    return Affine(matrix.a, matrix.c, matrix.e, matrix.b, matrix.d, matrix.f)


def is_hidden(span: dict[str, Any]) -> bool:
    return (
        not span["char_flags"] & (pymupdf.mupdf.FZ_STEXT_FILLED | pymupdf.mupdf.FZ_STEXT_STROKED) or not span["alpha"]
    )
