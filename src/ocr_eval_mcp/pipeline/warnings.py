"""What is said of a page that is hard to read, and whether it holds once several engines have read it."""

from collections.abc import Sequence

from ocr_eval_mcp.model import Page, mean_confidence
from ocr_eval_mcp.pipeline.language import HANDWRITING, USE_AUTO

RETAKE = "Scan it again or retake the photo: flat, sharp and in even light."
NOTHING_READ = f"The page has ink on it, but no text was read. {RETAKE} {HANDWRITING}"
READS_POORLY = f"This page reads poorly, so expect many errors. {RETAKE} {HANDWRITING}"
FIGURE_READS_POORLY = "The print in a picture on this page reads poorly. The page's own text is not affected."


def still_true(warnings: Sequence[str], pages: Sequence[Page]) -> tuple[str, ...]:
    """One engine's lack of a script, or its trouble with the print, is made good by another that has none."""
    if not all(USE_AUTO in " ".join(page.warnings) for page in pages):
        warnings = [warning for warning in warnings if USE_AUTO not in warning]
    if any(mean_confidence(page.words) is not None and not page.warnings for page in pages):
        warnings = [warning for warning in warnings if warning != READS_POORLY]
    return tuple(warnings)
