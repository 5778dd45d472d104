"""Which words of a reading are worth a second look. Light to import."""

import re

from ocr_eval_mcp.model import Page, Word
from ocr_eval_mcp.text.words import has_digit

# A word is doubtful under the first confidence in its letters, and a number under the second.
DOUBT_BELOW = {"consensus": (0.9, 0.95), "tesseract": (0.7, 0.85)}
USUAL_DOUBT_BELOW = (0.8, 0.99)
# Under this, even a doubt about spaces counts for a number, since they tell where it ends.
UNSURE_OF_ENDS = 0.5
# One digit or a row of zeros has little room for a mistake. A number that the page clearly has elsewhere has less.
PLAIN_BELOW, REPEATED_BELOW = 0.9, 0.7
_PLAIN = re.compile(r"\W*(?:\d|[0.,]+)\W*")
SHORTEST_REPEAT = 4


def doubtful_words(page: Page) -> list[Word]:
    """The words likeliest to be wrong, numbers first."""
    word_limit, number_limit = DOUBT_BELOW.get(page.family, USUAL_DOUBT_BELOW)
    clear = {word.text for word in page.words if (word.letters_confidence or 0) >= number_limit}

    def is_doubtful(word: Word) -> bool:
        if not any(map(str.isalnum, word.text)):
            # Only where the engine that rated it also doubted it, as it may a lone minus or a tick.
            return word.doubted and word.confidence is not None
        if word.doubted or word.confidence is None or word.letters_confidence is None:
            return word.doubted
        if not has_digit(word.text):
            return word.letters_confidence < word_limit
        limit = number_limit
        if word.text in clear and len(word.text) >= SHORTEST_REPEAT:
            limit = REPEATED_BELOW
        elif _PLAIN.fullmatch(word.text):
            limit = min(limit, PLAIN_BELOW)
        return word.letters_confidence < limit or word.confidence < UNSURE_OF_ENDS

    return sorted(filter(is_doubtful, page.words), key=lambda word: (not has_digit(word.text), -risk_of(word)))


def risk_of(word: Word) -> float:
    """By which doubts are put in order."""
    return 1 - (word.letters_confidence or 0)
