"""Settling the recogniser's near ties by how much each candidate looks like a word or a number."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.ctc import likeliest
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon

# Bonuses in nats. They are small, so that print which the recogniser sees clearly is never overruled.
LISTED, PER_ZIPF = 2.5, 0.5
NUMBER = 2.5
MIXED = -1.0
ODD_CASE = -1.0
# The recogniser drops more spaces than it adds. One between digits gets no help: it would change a number.
SPACE = 1.2
# A candidate this much less likely than the best is never chosen.
LEAST_RATIO = 0.02
ALTERNATIVE_PROBABILITY = 0.02
_WORD_GAP = re.compile(r"(?<![\d.,]) | (?![\d.,])")
_SIDE_CARON = re.compile("([dtlL])['’]")
_TOKEN = re.compile(r"[^\W_]+")


def plausibility(text: str, lexicon: Lexicon) -> float:
    """That of the text's least plausible part."""
    parts = _TOKEN.findall(text)
    if not parts:
        return NUMBER
    return min(_of_token(part, lexicon) for part in parts) + SPACE * len(_WORD_GAP.findall(text))


def _of_token(token: str, lexicon: Lexicon) -> float:
    if token.isdigit() or is_unspaced(token):
        return NUMBER
    if not token.isalpha():
        return MIXED
    zipf = lexicon.zipf(token)
    # Nearly any one or two letters are in a word list.
    score = 0.0 if not zipf else LISTED + PER_ZIPF * (zipf - 3) if len(token) > 2 else min(NUMBER, max(0, zipf - 4))
    return score + (0 if token.isupper() or token[1:].islower() or token.islower() else ODD_CASE)


def rescored(line: Line, lexicon: Lexicon) -> Line:
    return Line(tuple(part for word in line.words for part in _rescored(word, lexicon)))


def _rescored(word: Word, lexicon: Lexicon) -> Iterator[Word]:
    candidates = likeliest(word.lattice)
    if lexicon.has_side_carons:
        candidates = {_with_carons(text): probability for text, probability in reversed(candidates.items())}
    least = LEAST_RATIO * max(candidates.values())
    odds = {
        text: probability * (math.exp(plausibility(text, lexicon)) if len(candidates) > 1 else 1)
        for text, probability in candidates.items()
        if text and probability >= least
    }
    if not odds:
        yield word
        return
    best, *others = sorted(odds, key=lambda text: -odds[text])
    total = sum(odds.values())
    # A word that the list had to rescue stays as doubtful as the recogniser left it.
    confidence = min(1.0, math.sqrt(odds[best] / total * candidates[best]))
    alternatives = tuple(text for text in others[:3] if odds[text] > ALTERNATIVE_PROBABILITY * total)
    if " " not in best or word.box is None:
        yield replace(word, text=best, confidence=confidence, alternatives=alternatives)
        return
    step = word.box.width / len(best)
    for part in re.finditer(r"\S+", best):
        box = word.box._replace(x0=word.box.x0 + step * part.start(), x1=word.box.x0 + step * part.end())
        is_first = part.start() == 0
        yield Word(part[0], box, confidence, word.joined and is_first, lattice=word.lattice if is_first else "")


def _with_carons(text: str) -> str:
    """Czech and Slovak print the caron of a tall letter beside it, where it is taken for an apostrophe."""
    return _SIDE_CARON.sub(lambda match: unicodedata.normalize("NFC", match[1] + "\u030c"), text)
