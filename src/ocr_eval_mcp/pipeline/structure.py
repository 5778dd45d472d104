"""The stage that only Markdown and its kin pay for: a reading's blocks, by a layout model over its words."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from ocr_eval_mcp.geometry import Affine, Box, Segment
from ocr_eval_mcp.imaging.page_image import ground_level, resized
from ocr_eval_mcp.layout.pieces import has_boxes
from ocr_eval_mcp.layout.rules import Picture
from ocr_eval_mcp.layout.structure import with_structure
from ocr_eval_mcp.model import Block, Page, Type
from ocr_eval_mcp.pdf import loading, regions
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.recognition.store import STORE

# Enough to measure the stems of letters: a line of print this high, in no more pixels than this.
PRINT_PIXELS, MOST_PIXELS = 22, 12_000_000


def find_structure(given: PageInput, page: Page) -> Page:
    if not has_boxes(page.lines):
        return page
    started = time.perf_counter()
    # The layout model stays loaded, and beside whole scans it needs the room.
    STORE.spares_memory |= page.source == "ocr"
    picture = _upright_picture(given, page)

    def find_regions(lines: Iterable[Type], rules: Sequence[Segment]) -> list[Block]:
        # The model does best on the page itself, with its fonts and drawings.
        if page.source == "text_layer" and not page.rotation and page.to_shown.xx > 0:
            own = given.pdf_page()
            if not own.rotation:
                with loading.interpreting(own):
                    return regions.regions_of_pdf(own, Affine())
        return regions.regions_of_scan(picture.pixels, picture.sheet, lines, rules)

    structured = with_structure(page, picture, find_regions)
    given.ref.source.require_unchanged()
    return replace(structured, elapsed_s=time.perf_counter() - started)


def _upright_picture(given: PageInput, page: Page) -> Picture:
    """The page as its boxes lie on it, however the engine turned it."""
    frame = page.to_shown.inverse().box(Box(0, 0, page.width, page.height))
    heights = [word.box.height for word in page.words if word.box]
    # Of the page as shown, to a unit of its boxes.
    shown_pixels = math.hypot(page.to_shown.xy, page.to_shown.yy)
    scale = min(PRINT_PIXELS / max(1.0, median(heights)), shown_pixels, math.sqrt(MOST_PIXELS / frame.area))
    share = scale / shown_pixels
    pixels = given.load(dpi=page.dpi and page.dpi * share).pixels
    wanted = max(1, round(page.width * share)), max(1, round(page.height * share))
    if pixels.shape[1] > 1.1 * wanted[0]:
        pixels = resized(pixels, *wanted)
    to_page = Affine(1 / scale, 0, frame.x0, 0, 1 / scale, frame.y0)
    to_loaded = to_page.then(page.to_shown).then(Affine(xx=pixels.shape[1] / page.width, yy=len(pixels) / page.height))
    size = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
    if np.allclose(to_loaded, Affine(), atol=0.002):
        return Picture(pixels, to_loaded.inverse().then(to_page))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    upright = cv2.warpAffine(pixels, np.reshape(to_loaded, (2, 3)), size, flags=flags, borderValue=ground_level(pixels))
    return Picture(upright, to_page)
