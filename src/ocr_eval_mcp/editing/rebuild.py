"""An erased PDF is a new one, made of what a viewer shows. Nothing is copied, so nothing hidden can come along."""

from __future__ import annotations

import math
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pymupdf
from PIL import Image
from pymupdf import mupdf

from ocr_eval_mcp.editing.images import marked
from ocr_eval_mcp.editing.marks import Mark, Remains, by_page, erasing
from ocr_eval_mcp.editing.readback import require_gone, still_there
from ocr_eval_mcp.editing.remains import remaining, remains_of, under_marks
from ocr_eval_mcp.imaging.compact import compact
from ocr_eval_mcp.imaging.embedding import Embedded
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Affine, Box, Page, Word
from ocr_eval_mcp.pdf import loading, writing
from ocr_eval_mcp.pdf.searchable import InvisibleFont, placed_words, to_points

# Shares of a page: what a scan covers at least, and each of the strips or layers that it may be stored as.
SCAN, SCAN_PART = 0.5, 0.02
LEAST_CONTRAST = 8


class Painted(NamedTuple):
    # The page's size in points, as shown.
    size: tuple[float, float]
    embedded: Embedded
    # What `embedded` shows.
    picture: Image.Image


def _dpi_for(page: Any, dpi: float) -> float:
    """A scan's own resolution. Anything else on the page needs `dpi`, also over a coarse background."""
    parts = [each for each in page.get_image_info() if abs(pymupdf.Rect(each["bbox"])) > SCAN_PART * abs(page.rect)]
    if sum(abs(pymupdf.Rect(each["bbox"])) for each in parts) < SCAN * abs(page.rect):
        return dpi
    own = max(
        72 * pixels / (math.hypot(*side) or math.inf)
        for each in parts
        for pixels, side in ((each["width"], each["transform"][:2]), (each["height"], each["transform"][2:4]))
    )
    drawn = [kind for kind, _ in page.get_bboxlog() if kind != "ignore-text"]
    is_bare = len(drawn) == len(parts) and not any(each["has-mask"] for each in parts)
    return float(own if is_bare else max(own, dpi))


def painted_page(ref: PageRef, options: Options, marks: Sequence[Mark]) -> Painted:
    page = loading.shared_page(ref.source, options.password, ref.number)
    pixels = loading.load_page_image(page, _dpi_for(page, options.dpi), grey=False).pixels
    embedded, picture = compact(marked(Image.fromarray(pixels), marks))
    return Painted((page.rect.width, page.rect.height), embedded, picture)


def rebuild_page(
    ref: PageRef, options: Options, reading: Page, marks: Sequence[Mark], erased: Sequence[str]
) -> Remains:
    size, embedded, picture = painted_page(ref, options, marks)
    require_gone(picture, erasing(marks))
    grey = np.asarray(picture.convert("L"))
    to_pixels = reading.to_shown.then(Affine(xx=picture.width / reading.width, yy=picture.height / reading.height))

    def shows(word: Word) -> bool:
        assert word.box
        box = word.box
        if sum(map(str.isalnum, word.text)) > 2:
            # The middle only, since the edge of a box that covers the word has contrast too.
            box = Box(box.x0 + box.width / 6, box.y0 + box.height / 3, box.x1 - box.width / 6, box.y1 - box.height / 3)
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in to_pixels.box(box))
        patch = grey[y0 : y1 + 1, x0 : x1 + 1]
        return patch.size > 0 and bool(np.ptp(patch) >= LEAST_CONTRAST)

    left = remaining(reading, marks, shows)
    ref.source.require_unchanged()
    return remains_of(left, erased, pickle.dumps((size, embedded, left)))


def bind_pages(pages: Sequence[bytes], marks: Sequence[Mark], password: str) -> bytes:
    """The pages that `rebuild_page` packed, as one file."""
    erased, readings = by_page(erasing(marks)), {}
    with pymupdf.open() as document:
        font = InvisibleFont(document)
        for number, packed in enumerate(pages, 1):
            (width, height), embedded, left = pickle.loads(packed)
            page = document.new_page(width=width, height=height)
            writing.replace_with_picture(page, embedded)
            font.write(page, left, placed_words(left))
            if number in erased:
                readings[number] = left
        font.finish()
        data = _written(document, password)
    with pymupdf.open(stream=data) as output:
        output.authenticate(password)
        for number, reading in readings.items():
            page, is_under = output[number - 1], under_marks(reading, erased[number])
            # The text is written level on the upright page, so each word's middle is all that has to be mapped back.
            to_reading = to_points(page, reading).inverse()
            middles = (to_reading.point((x0 + x1) / 2, (y0 + y1) / 2) for x0, y0, x1, y1, *_ in page.get_text("words"))
            if any(is_under(Box(x, y, x, y)) for x, y in middles):
                raise still_there(number)
    return data


def _written(document: Any, password: str) -> bytes:
    # Document.tobytes refuses a password of over 40 characters, which a PDF may have.
    options, buffer = mupdf.PdfWriteOptions(), mupdf.FzBuffer(0)
    options.do_compress = options.do_garbage = 1
    if password:
        options.do_encrypt, options.permissions = mupdf.PDF_ENCRYPT_AES_256, -1
        options.upwd_utf8_set_value(password)
        options.opwd_utf8_set_value(password)
    output = mupdf.FzOutput(buffer)
    mupdf.pdf_write_document(mupdf.pdf_specifics(document.this), output, options)
    output.fz_close_output()
    return bytes(buffer.fz_buffer_extract())
