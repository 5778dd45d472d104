"""OCR of parts of a PDF page. They are stacked on one image, which any engine reads as it would a page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.imaging.page_image import PageImage
from ocr_eval_mcp.model import Line, Page, Word
from ocr_eval_mcp.pdf import loading
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.words import cut_at_gutters
from ocr_eval_mcp.pipeline.layer import Layer, Region
from ocr_eval_mcp.pipeline.text_layer import laid_out
from ocr_eval_mcp.pipeline.warnings import FIGURE_READS_POORLY, READS_POORLY

# In points, around each region on the image.
GAP = 12
# Photographs and charts give a few unsure characters.
LEAST_CONFIDENCE = 0.6
SURE = 0.9


def _places(regions: Sequence[Region]) -> list[Box]:
    """Where each region lies on the image, in points."""
    places, top = [], float(GAP)
    for region in regions:
        places.append(Box(GAP, top, GAP + region.box.width, top + region.box.height))
        top += region.box.height + GAP
    return places


def image_of_regions(page: Any, layer: Layer, dpi: float, grey: bool) -> PageImage:
    assert layer.page
    dpi = loading.fitting_dpi(page, dpi)[0]
    # From the page as shown to the upright one, in points.
    upright = Affine(xx=dpi / 72, yy=dpi / 72).then(layer.page.to_shown.inverse())
    zoom, places = dpi / 72, _places(layer.regions)
    size = round((places[-1].y1 + GAP) * zoom), round((max(place.x1 for place in places) + GAP) * zoom)
    pixels = np.full(size if grey else (*size, 3), 255, np.uint8)
    drawing = Drawing.of(page)
    with loading.interpreting(page):
        for region, place in zip(layer.regions, places, strict=True):
            tile = drawing.draw(region.box, zoom, region.bad_font, grey, upright)
            top, left = int(place.y0 * zoom), int(place.x0 * zoom)
            pixels[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    loading.free_pictures()
    return PageImage.of(pixels, dpi)


def with_regions(layer: Layer, reading: Page) -> Page:
    """The page's own text together with what an engine read on the image of its regions."""
    page = layer.page
    assert page
    own = [word.box for word in page.words if word.box]
    lines: list[Line] = []
    for line in _on_the_page(reading, layer.regions, (page.dpi or 72) / 72):
        whole = line.box
        near = [box for box in own if whole and box.y0 < whole.y1 and whole.y0 < box.y1]
        if words := [word for word in line.words if not _repeats(word, near)]:
            lines += cut_at_gutters(words)
    has_bad_font = any(region.bad_font for region in layer.regions)
    page = replace(page, elapsed_s=page.elapsed_s + reading.elapsed_s)
    # An engine's complaints about a photograph would mislead.
    if has_bad_font or reading.unread_script or any(len(line.words) > 3 for line in lines):
        is_figure = READS_POORLY in reading.warnings and not has_bad_font
        warnings = (FIGURE_READS_POORLY,) if is_figure else reading.warnings
        page = replace(page, warnings=tuple(dict.fromkeys((*page.warnings, *warnings))))
    if lines or has_bad_font:
        causes = {"text in a font with a wrong map" if each.bad_font else "pictures" for each in layer.regions}
        step = f"OCR of {len(layer.regions)} region{'s' if len(layer.regions) > 1 else ''}: {', '.join(sorted(causes))}"
        page = replace(page, applied=(*page.applied, step), engines_used=reading.engines_used, family=reading.family)
    return laid_out(replace(page, lines=(*page.lines, *lines)), layer.watermarks, lambda: layer.rules)


def _on_the_page(reading: Page, regions: Sequence[Region], zoom: float) -> Iterator[Line]:
    places = _places(regions)
    to_points = reading.to_shown.then(Affine(xx=1 / zoom, yy=1 / zoom))
    for line in reading.lines:
        by_region: dict[int, list[Word]] = {}
        for word in line.words:
            # An engine without boxes has its words put in the first region.
            box = to_points.box(word.box) if word.box else places[0]
            at = sum(place.y1 + GAP / 2 < box.mid_y for place in places[:-1])
            back = Affine(dx=regions[at].box.x0 - places[at].x0, dy=regions[at].box.y0 - places[at].y0)
            by_region.setdefault(at, []).append(replace(word, box=back.box(box)))
        for at, words in by_region.items():
            yield from (piece for piece in cut_at_gutters(words) if regions[at].bad_font or _is_text(piece))


def _is_text(line: Line) -> bool:
    # A bar, such as one that blacks out a name, reads as the Chinese for "one".
    letters = sum(map(str.isalnum, line.text.replace("一", "")))
    confidence = 1.0 if line.confidence is None else line.confidence
    return letters > 0 and confidence >= (LEAST_CONFIDENCE if letters > 3 else SURE)


def _repeats(word: Word, own: Sequence[Box]) -> bool:
    """Whether the page's own text has a word of about this size here."""
    box = word.box
    assert box
    alike = [each for each in own if box.y_overlap(each) > 0.5 * max(box.height, each.height)]
    return sum(max(0, box.x_overlap(each)) for each in alike) > 0.5 * box.width
