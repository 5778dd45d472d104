"""Rare currency signs, which the recogniser drops or takes for the letters that they are made of."""

import re
import unicodedata
from dataclasses import replace

from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.proofing.proof import FLAGGED, box_of, doubted, inferred

# What each reading may stand for. Only the first kind is never printed beside an amount.
MISREAD = {"も": "₺", "Ł": "₺", "ł": "₺"}
LOOK_ALIKES = {"W": "₩", "N": "₦", "P": "₽₱", "₤": "₺"}
# The probability from which a sign that lost to the blank is taken to be there.
SEEN = 0.05
_NUMBER = r"\d{1,3}(?:[.,]\d{3})+(?:[.,]\d\d)?|\d+[.,]\d\d"
_AMOUNT = re.compile(rf"(?P<before>\D?)(?:{_NUMBER})(?P<after>\D?)|(?P<sign>\D)\d{{2,4}}")


def with_currency_signs(line: Line) -> Line:
    words = list(line.words)
    for at, word in enumerate(words):
        if not (match := _AMOUNT.fullmatch(word.text)):
            continue
        before = words[at - 1] if at else None
        if sign := match["before"] or match["after"] or match["sign"]:
            words[at] = _checked(word, sign)
        elif (
            before
            and before.text in MISREAD | LOOK_ALIKES
            and -box_of(before).x_overlap(box_of(word)) < box_of(word).height
        ):
            words[at - 1], words[at] = _checked(before, before.text), doubted(word)
        else:
            words[at] = _with_lost_sign(word)
    return Line(tuple(words))


def _checked(word: Word, sign: str) -> Word:
    if sign in MISREAD:
        return inferred(word.text.replace(sign, MISREAD[sign]), word, box_of(word), FLAGGED, word.text)
    if sign in LOOK_ALIKES:
        return replace(doubted(word), alternatives=tuple(word.text.replace(sign, each) for each in LOOK_ALIKES[sign]))
    return word


def _with_lost_sign(word: Word) -> Word:
    if (word.confidence or 0) > 0.99:
        return word
    seen = {
        char: peak
        for char, peak in ctc.peaks(word.lattice).items()
        if not char.isdigit() and char not in "., " + ctc.BLANK
    }
    sign = max(seen, key=seen.__getitem__, default="")
    if not sign or seen[sign] < SEEN:
        return word
    sign = "₫" if sign == "đ" else sign
    if unicodedata.category(sign) != "Sc":
        return word
    seen_as = "đ" if sign == "₫" else sign
    is_first = ctc.log_likelihood(word.lattice, seen_as + word.text) > ctc.log_likelihood(
        word.lattice, word.text + seen_as
    )
    text = sign + word.text if is_first else word.text + sign
    return inferred(text, word, box_of(word), FLAGGED, word.text)
