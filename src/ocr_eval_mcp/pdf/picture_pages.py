"""A new PDF whose pages are pictures with invisible text."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pymupdf
from pymupdf import mupdf

from ocr_eval_mcp.imaging.embedding import Embedded
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pdf import writing
from ocr_eval_mcp.pdf.searchable import InvisibleFont, placed_words, to_points

# Shares of a page: what a scan covers at least, and each of the bands or layers that it may be stored as.
SCAN, SCAN_PART = 0.5, 0.02


class PicturePage(NamedTuple):
    # In points, as shown.
    size: tuple[float, float]
    picture: Embedded
    reading: Page


def faithful_dpi(page: Any, dpi: float) -> float:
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


def bind(pages: Iterable[PicturePage], password: str) -> bytes:
    with pymupdf.open() as document:
        font = InvisibleFont(document)
        for (width, height), picture, reading in pages:
            page = document.new_page(width=width, height=height)
            writing.replace_with_picture(page, picture)
            font.write(page, reading, placed_words(reading))
        font.finish()
        return _written(document, password)


def word_middles(data: bytes, password: str, readings: Mapping[int, Page]) -> Iterator[tuple[int, float, float]]:
    """For the pages with these readings, each word that a bound file holds: its page, and where on the reading."""
    with pymupdf.open(stream=data) as document:
        document.authenticate(password)
        for number, reading in readings.items():
            page = document[number - 1]
            # The text is written level on the upright page, so each word's middle is all that has to be mapped back.
            to_reading = to_points(page, reading).inverse()
            for x0, y0, x1, y1, *_ in page.get_text("words"):
                yield number, *to_reading.point((x0 + x1) / 2, (y0 + y1) / 2)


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
