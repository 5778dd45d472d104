"""An erased PDF is a new one, made of what a viewer shows. Nothing is copied, so nothing hidden can come along."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocr_eval_mcp.editing.images import marked
from ocr_eval_mcp.editing.lifting import LEAST_CONTRAST, lift
from ocr_eval_mcp.editing.marks import Mark, Remains, erasing
from ocr_eval_mcp.editing.readback import require_gone, still_there
from ocr_eval_mcp.editing.remains import remaining, remains_of, under_marks, without_lifted
from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.imaging.compact import compact
from ocr_eval_mcp.imaging.embedding import Embedded
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Page, Word
from ocr_eval_mcp.pdf.omitting import PageGlyphs
from ocr_eval_mcp.pdf.picture_pages import PicturePage, bind, faithful_dpi, word_middles
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.search.locate import Locator


class Painted(NamedTuple):
    # The page's size in points, as shown.
    size: tuple[float, float]
    embedded: Embedded
    # What `embedded` shows.
    picture: Image.Image
    # The marks whose words were left out of it. The others are painted.
    lifted: list[Mark]


def painted_page(ref: PageRef, options: Options, marks: Sequence[Mark]) -> Painted:
    page = PageInput(ref, options).pdf_page()
    shown = PageInput(ref, options).picture(faithful_dpi(page, options.dpi))
    shown, lifted = lift(page, shown, marks)
    embedded, picture = compact(marked(shown, [mark for mark in marks if mark not in lifted]))
    return Painted((page.rect.width, page.rect.height), embedded, picture, lifted)


def rebuild_page(
    ref: PageRef, options: Options, reading: Page, marks: Sequence[Mark], erased: Sequence[str]
) -> Remains:
    size, embedded, picture, lifted = painted_page(ref, options, marks)
    reading, painted = without_lifted(reading, lifted), [mark for mark in erasing(marks) if mark not in lifted]
    require_gone(picture, painted)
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

    left = remaining(reading, painted, shows)
    ref.source.require_unchanged()
    remains = remains_of(reading, painted, left, erased, pickle.dumps((PicturePage(size, embedded, left), painted)))
    if reading.source == "ocr" and not remains.shows_words:
        # OCR seldom reads a watermark that was stamped on a scan.
        stamped = remaining(PageGlyphs(PageInput(ref, options).pdf_page()).watermarks(), marks)
        return replace(remains, shows_words=bool(Locator(stamped).find_terms(erased).matches))
    return remains


def bind_pages(pages: Sequence[bytes], password: str) -> bytes:
    """The pages that `rebuild_page` packed, as one file."""
    readings: dict[int, Page] = {}
    is_under: dict[int, Callable[[Box], bool]] = {}

    def unpacked() -> Iterator[PicturePage]:
        for number, packed in enumerate(pages, 1):
            page, painted = pickle.loads(packed)
            if painted:
                readings[number], is_under[number] = page.reading, under_marks(page.reading, painted)
            yield page

    data = bind(unpacked(), password)
    for number, x, y in word_middles(data, password, readings):
        if is_under[number](Box(x, y, x, y)):
            raise still_there(number)
    return data
