"""A page of cursive Russian, which no pack reads, and which RapidOCR reads as Latin letters of the same shapes."""

from dataclasses import replace

from ocr_eval_mcp.model import Page, Word, mean_confidence
from ocr_eval_mcp.pipeline.language import HANDWRITING
from ocr_eval_mcp.pipeline.packs import listed_letters
from ocr_eval_mcp.text.cursive import as_russian
from ocr_eval_mcp.text.words import bag

UNSURE = 0.8
SAMPLE_WORDS = 80
# Of the sample's letters, those that must then be in long Russian words: a share, and a least number.
LISTED_SHARE, LEAST_LISTED = 0.2, 25
GUESSED = f"This page is Russian in a cursive hand. Its letters are guessed from their shapes. {HANDWRITING}"


def with_cursive_russian(page: Page) -> Page:
    words = list(page.words)
    if (mean_confidence(words) or 1) >= UNSURE:
        return page
    sample = " ".join(word.text for word in words[:: 1 + len(words) // SAMPLE_WORDS])
    as_it_is = listed_letters(bag(sample).elements(), page.lang.split("+"))
    needed = max(LEAST_LISTED, LISTED_SHARE * sum(map(str.isalpha, sample)), 2 * as_it_is)
    if listed_letters((word for word in bag(as_russian(sample)).elements() if not word.isascii()), ["ru"]) < needed:
        return page
    lines = tuple(replace(line, words=tuple(map(_guessed, line.words))) for line in page.lines)
    return replace(page, lines=lines, lang="ru", warnings=(GUESSED, *page.warnings))


def _guessed(word: Word) -> Word:
    return Word(as_russian(word.text), word.box, word.confidence, word.joined, doubted=True)
