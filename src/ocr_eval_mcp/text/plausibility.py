"""How much a text looks like a word or a number."""

import re

from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon
from ocr_eval_mcp.text.words import ALPHANUMERIC_RUN

# Bonuses in nats. They are small, so that print which the recogniser sees clearly is never overruled.
LISTED, PER_ZIPF = 2.5, 0.5
NUMBER = 2.5
MIXED = -1.0
ODD_CASE = -1.0
# The recogniser drops more spaces than it adds. One between digits gets no help: it would change a number.
SPACE = 1.2
_WORD_GAP = re.compile(r"(?<![\d.,]) | (?![\d.,])")
# A code, or an amount after what is left of its currency sign. Letters that look like digits are left out.
_LETTER_AND_NUMBER = re.compile(r"[KMNPRW]\d+|\d+[KMNPRW]")


def plausibility(text: str, lexicon: Lexicon) -> float:
    """That of the text's least plausible part."""
    parts = ALPHANUMERIC_RUN.findall(text)
    if not parts:
        return NUMBER
    return min(_of_part(part, lexicon) for part in parts) + SPACE * len(_WORD_GAP.findall(text))


def _of_part(part: str, lexicon: Lexicon) -> float:
    if part.isdigit() or is_unspaced(part):
        return NUMBER
    if _LETTER_AND_NUMBER.fullmatch(part):
        return NUMBER + MIXED
    if not part.isalpha():
        return MIXED
    zipf = lexicon.zipf(part)
    # Nearly any one or two letters are in a word list.
    score = 0.0 if not zipf else LISTED + PER_ZIPF * (zipf - 3) if len(part) > 2 else min(NUMBER, max(0, zipf - 4))
    return score + (0 if part.isupper() or part[1:].islower() or part.islower() else ODD_CASE)
