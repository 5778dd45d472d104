"""One engine's reading of a prepared page: in which languages, in reading order, and with what to warn of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocr_eval_mcp.engines.protocol import Canvas
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import PageImage
from ocr_eval_mcp.imaging.stretches import is_pattern
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.layout.order import lay_out
from ocr_eval_mcp.layout.rules import Picture, find_rules
from ocr_eval_mcp.model import Line, Page, mean_confidence
from ocr_eval_mcp.pipeline.language import is_about_language
from ocr_eval_mcp.pipeline.mixing import with_doubts, with_foreign_words, with_latin_words, with_pack_words
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.pipeline.preparation import Preparation, has_print
from ocr_eval_mcp.pipeline.warnings import NOTHING_READ, READS_POORLY
from ocr_eval_mcp.recognition.lines import DetectedLines

POOR_PAGE = 0.75
MISSED_SHARE, LINE_ASPECT = 0.1, 3


def run_engine(context: WorkerContext, given: PageInput, route: Route, prepared: Preparation | None) -> Page:
    spec = route.engine
    if prepared is None or spec.untouched:
        asked = prepared.languages.within(spec) if prepared else given.options.languages
        page_image = given.load(grey=False)
        lines = _run(spec, Canvas(page_image.pixels, None, asked, context.threads, context.scratch))
        return _page(spec, page_image, tuple(lines), asked, [])
    reader, found, languages = prepared.line_reader(context.threads), prepared.found, prepared.languages
    lines = _run(spec, Canvas(found.pixels, found, languages.within(spec), context.threads, context.scratch, reader))
    misread = languages.misread_by(route)
    lines = with_doubts(lines, misread)
    if route.chooses:
        lines = with_foreign_words(lines, languages.mixed)
        if languages.beyond_rapidocr and spec in route.tesseracts:
            lines = with_latin_words(lines, reader, languages.codes[0])
    elif spec in route.tesseracts and not misread:
        lines = with_pack_words(lines, languages.mixed)
    warnings = languages.warnings(route) or _missed_print(found, lines)
    ordered, blocks = lay_out(lines, lambda: find_rules(Picture(prepared.page_image.pixels), lines))
    page = _page(spec, prepared.page_image, ordered, languages.codes, warnings)
    lacks_main = languages.beyond_rapidocr and bool(spec.probe.lacks(languages.codes[:1]))
    lacks_much = sum(each.length for each in misread) > MISSED_SHARE * sum(each.length for each in found.strips)
    return replace(page, blocks=blocks, unread_script=lacks_main or lacks_much)


def _run(spec: Spec, canvas: Canvas) -> list[Line]:
    try:
        return [line for line in spec.engine().read(canvas) if line.words]
    except OcrError, OSError, MemoryError:
        raise
    # A plug-in can fail in any way.
    except Exception as error:
        message = f"The engine {spec.name} failed: {type(error).__name__}: {error}"
        raise OcrError("engine_failed", message, "Check its profile, or use another engine.") from None


def _confidences(regions: Sequence[LineRegion], lines: Sequence[Line]) -> dict[LineRegion, float | None]:
    """For each region long enough to be a line, that of the reading in it, or None if there is no reading."""
    boxes = [(line, box) for line in lines if (box := line.words[len(line.words) // 2].box)]
    xs, ys = np.array([(box.mid_x, box.mid_y) for _, box in boxes]).reshape(-1, 2).T
    found: dict[LineRegion, float | None] = {}
    for region in (region for region in regions if region.aspect >= LINE_ASPECT):
        x0, y0, x1, y1 = region.box()
        inside = np.flatnonzero((x0 <= xs) & (xs <= x1) & (y0 <= ys) & (ys <= y1))
        found[region] = mean_confidence(word for at in inside for word in boxes[at][0].words)
    return found


def _missed_print(found: DetectedLines, lines: Sequence[Line]) -> list[str]:
    """A warning if much of the lines' length gave no words. That cannot be known without boxes."""
    if not lines or not all(word.box and word.confidence is not None for line in lines for word in line.words):
        return []
    unread = [region for region, confidence in _confidences(found.strips, lines).items() if confidence is None]
    missed = sum(region.aspect for region in unread if not is_pattern(region.crop(found.pixels)))
    share = missed / (sum(region.aspect for region in found.strips) or 1)
    if share <= MISSED_SHARE:
        return []
    return [f"About {share:.0%} of the print gave no text. Try engine=consensus, or look at the page."]


def _page(
    spec: Spec, page_image: PageImage, lines: tuple[Line, ...], languages: Sequence[str], warnings: list[str]
) -> Page:
    confidence = mean_confidence(word for line in lines for word in line.words)
    is_explained = any(map(is_about_language, warnings))
    if not lines and not is_explained and has_print(page_image):
        warnings = [*warnings, NOTHING_READ]
    elif confidence is not None and confidence < POOR_PAGE and not is_explained:
        warnings = [READS_POORLY, *warnings]
    return Page(
        spec.name,
        page_image.width,
        page_image.height,
        lines,
        page_image.to_shown,
        page_image.rotation,
        family=spec.family,
        engines_used=(spec.name,),
        lang="+".join(languages),
        dpi=page_image.dpi,
        applied=page_image.applied,
        warnings=(*page_image.warnings, *warnings),
    )
