"""Lexicon rescoring: near ties go to the candidate that looks most like a word or a number."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.ctc import likeliest
from ocr_eval_mcp.text.lexicon import Lexicon
from ocr_eval_mcp.text.plausibility import plausibility

# A candidate this much less likely than the best is never chosen.
LEAST_RATIO = 0.02
ALTERNATIVE_PROBABILITY = 0.02
_SIDE_CARON = re.compile("([dtlL])['’]")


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
