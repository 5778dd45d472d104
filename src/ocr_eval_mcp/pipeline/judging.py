"""The last stage: all readings of a page, our engines' and other systems', judged together."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from ocr_eval_mcp.fusion.judge import judge
from ocr_eval_mcp.fusion.pagination import LongText
from ocr_eval_mcp.fusion.result import FusionResult, OutsideText
from ocr_eval_mcp.imaging.ink import Writing, unread_writing
from ocr_eval_mcp.job_types import PageRef
from ocr_eval_mcp.model import Page, lines_of, mean_confidence
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.pipeline.warnings import still_true

# A page that our engine reads this well, and that is not in a document's text, was left out of it.
READS_WELL = 0.9
NOT_FOUND = "our engines read this page too poorly to find it in the text; put form feeds between its pages"

_long_text = lru_cache(maxsize=16)(LongText)


def judge_page(given: PageInput, pages: Sequence[Page], texts: Sequence[OutsideText] = ()) -> FusionResult:
    started = time.perf_counter()
    seeing = _best_sighted(pages)
    found = {text.name: _text_of_page(text, given.ref, seeing) for text in texts}
    outside = [
        Page(name, seeing.width, seeing.height, lines_of(text)) for name, text in found.items() if text is not None
    ]
    has_texts = any(page.lines and mean_confidence(page.words) is None for page in pages)
    unread = writing_outside(given, pages) if outside or has_texts else []
    generated = [page for page in pages if page.is_generated and not seeing.is_generated]
    result = judge([*pages, *outside], [page.engine for page in (*generated, *outside)], unread)
    lost = {name: NOT_FOUND for name, text in found.items() if text is None}
    seconds = time.perf_counter() - started + sum(page.elapsed_s for page in pages)
    fused = replace(result.fused, elapsed_s=seconds, warnings=still_true(result.fused.warnings, pages))
    return replace(result, fused=fused, checked=result.checked | lost)


def writing_outside(given: PageInput, pages: Sequence[Page]) -> list[Writing]:
    """What the best of our engines left unread, with boxes on the first page that has any, as the judge has them."""
    seeing = _best_sighted(pages)
    frame = next((page for page in pages if any(word.box for word in page.words)), pages[0])
    move = seeing.to_shown.then(frame.to_shown.inverse())
    return [Writing(move.box(box), letters) for box, letters in unread_writing(given.load().pixels, seeing)]


def _best_sighted(pages: Sequence[Page]) -> Page:
    return max(
        pages, key=lambda page: (not page.is_generated, not page.unread_script, mean_confidence(page.words) or 0)
    )


def _text_of_page(text: OutsideText, ref: PageRef, seeing: Page) -> str | None:
    if text.next_page is None:
        return text.text
    if text.previous_page is not None:
        return _long_text(text.text).between(ref.number, ref.page_count, text.previous_page, text.next_page)
    found = _long_text(text.text).page(ref.number, ref.page_count, seeing.text, text.next_page)
    if found is None and not seeing.unread_script and (mean_confidence(seeing.words) or 1) >= READS_WELL:
        return ""
    return found
