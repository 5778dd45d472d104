"""Which words of a reading are worth a second look. Light to import."""

from __future__ import annotations

from ocr_eval_mcp.model import Page, Word
from ocr_eval_mcp.text.words import has_digit

# A word is doubtful under the first confidence, and a number under the second.
DOUBT_BELOW = {"consensus": (0.945, 0.95), "tesseract": (0.7, 0.85)}
USUAL_DOUBT_BELOW = (0.9, 0.99)


def doubtful_words(page: Page) -> list[Word]:
    """The words likeliest to be wrong, numbers first."""
    limits = DOUBT_BELOW.get(page.family, USUAL_DOUBT_BELOW)
    words = [word for word in page.words if _is_doubtful(word, limits[has_digit(word.text)])]
    return sorted(words, key=lambda word: (not has_digit(word.text), word.confidence or 0))


def risk_of(page: Page, word: Word) -> float:
    """By which the doubts of many pages are put in order."""
    return 1 - (word.confidence or 0)


def _is_doubtful(word: Word, limit: float) -> bool:
    """Punctuation counts only where the engine that rated it also doubted it, as it may a lone minus or a tick."""
    if not any(map(str.isalnum, word.text)):
        return word.doubted and word.confidence is not None
    return word.doubted or (word.confidence is not None and word.confidence < limit)
