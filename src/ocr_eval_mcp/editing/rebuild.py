"""An erased PDF is a new one, made of what a viewer shows. Nothing is copied, so nothing hidden can come along."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocr_eval_mcp.editing.images import marked
from ocr_eval_mcp.editing.marks import Mark, Remains, by_page, erasing
from ocr_eval_mcp.editing.readback import require_gone, still_there
from ocr_eval_mcp.editing.remains import remaining, remains_of, under_marks
from ocr_eval_mcp.imaging.compact import compact
from ocr_eval_mcp.imaging.embedding import Embedded
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Affine, Box, Page, Word
from ocr_eval_mcp.pdf.picture_pages import PicturePage, bind, faithful_dpi, word_middles
from ocr_eval_mcp.pipeline.page_input import PageInput

LEAST_CONTRAST = 8


class Painted(NamedTuple):
    # The page's size in points, as shown.
    size: tuple[float, float]
    embedded: Embedded
    # What `embedded` shows.
    picture: Image.Image


def painted_page(ref: PageRef, options: Options, marks: Sequence[Mark]) -> Painted:
    page = PageInput(ref, options).pdf_page()
    shown = PageInput(ref, options).picture(faithful_dpi(page, options.dpi))
    embedded, picture = compact(marked(shown, marks))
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
    return remains_of(reading, marks, left, erased, pickle.dumps(PicturePage(size, embedded, left)))


def bind_pages(pages: Sequence[bytes], marks: Sequence[Mark], password: str) -> bytes:
    """The pages that `rebuild_page` packed, as one file."""
    erased, readings = by_page(erasing(marks)), {}

    def unpacked() -> Iterator[PicturePage]:
        for number, packed in enumerate(pages, 1):
            page: PicturePage = pickle.loads(packed)
            if number in erased:
                readings[number] = page.reading
            yield page

    data = bind(unpacked(), password)
    is_under = {number: under_marks(reading, erased[number]) for number, reading in readings.items()}
    for number, x, y in word_middles(data, password, readings):
        if is_under[number](Box(x, y, x, y)):
            raise still_there(number)
    return data
