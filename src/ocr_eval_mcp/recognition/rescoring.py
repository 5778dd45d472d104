"""Lexicon rescoring: near ties go to the candidate that looks most like a word or a number."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.ctc import likeliest
from ocr_eval_mcp.text.lexicon import Lexicon
from ocr_eval_mcp.text.plausibility import plausibility
from ocr_eval_mcp.text.words import CURRENCY_SIGNS

# A candidate this much less likely than the best is never chosen.
LEAST_RATIO = 0.02
ALTERNATIVE_PROBABILITY = 0.02
_SPACED_MARK = re.compile(r"(?<=\d) ?[.,] ?(?=\d)")
_WORD_OR_NUMBER = re.compile(rf"(?:(?<!\w)[-.](?=\d))?[^\W_]+(?:(?<=\d)\.\d[^\W_]*)*|[{CURRENCY_SIGNS}%]")
_SIDE_CARON = re.compile("([dtlL])['’]")


def rescored(line: Line, lexicon: Lexicon) -> Line:
    return Line(tuple(part for word in line.words for part in _rescored(word, lexicon)))


def _rescored(word: Word, lexicon: Lexicon) -> Iterator[Word]:
    candidates = likeliest(word.lattice)
    if respell := _RESPELLINGS.get(lexicon.main_language):
        candidates = {respell(text): probability for text, probability in reversed(candidates.items())}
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

    def harmless_doubt(part: str) -> float:
        if len(candidates) == 1:
            return 0.0
        agreeing = [text for text in odds if _essence(part) <= _essence(text)]
        agreed = math.sqrt(sum(map(odds.__getitem__, agreeing)) / total * sum(map(candidates.__getitem__, agreeing)))
        return round(max(0.0, min(1.0, agreed) - confidence), 4)

    if " " not in best or word.box is None:
        yield replace(
            word, text=best, confidence=confidence, alternatives=alternatives, harmless_doubt=harmless_doubt(best)
        )
        return
    step = word.box.width / len(best)
    for part in re.finditer(r"\S+", best):
        box = word.box._replace(x0=word.box.x0 + step * part.start(), x1=word.box.x0 + step * part.end())
        is_first = part.start() == 0
        lattice = word.lattice if is_first else ""
        yield Word(
            part[0], box, confidence, word.joined and is_first, lattice=lattice, harmless_doubt=harmless_doubt(part[0])
        )


def _essence(text: str) -> Counter[str]:
    """Its words, and its numbers with their signs and decimal marks."""
    return Counter(_WORD_OR_NUMBER.findall(_SPACED_MARK.sub(".", text)))


def _with_carons(text: str) -> str:
    """Czech and Slovak print the caron of a tall letter beside it, where it is taken for an apostrophe."""
    return _SIDE_CARON.sub(lambda match: unicodedata.normalize("NFC", match[1] + "\u030c"), text)


def _with_commas(text: str) -> str:
    """The comma under a Romanian letter cannot be told from a cedilla."""
    return text.translate(str.maketrans("şţŞŢ", "șțȘȚ"))


_RESPELLINGS = {"cs": _with_carons, "sk": _with_carons, "ro": _with_commas}
