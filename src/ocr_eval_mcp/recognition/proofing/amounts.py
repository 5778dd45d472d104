"""Amounts whose decimal mark has worn away or whose digits look like letters, mended by the habits of their page."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.proofing.proof import (
    FLAGGED,
    box_of,
    inferred,
    least_confidence,
    settled,
)
from ocr_eval_mcp.text.words import CURRENCY_SIGNS, has_digit

_UNIT = rf"(?P<unit>[-−(@]?(?:RM|R[ps]\.?|[A-Z]{{0,2}}[{CURRENCY_SIGNS}])?-?)"
_AMOUNT = re.compile(_UNIT + r"\d+(?:[.,]\d{3})*(?P<mark>[.,])\d\d[-)A-Z*]?")
_BROKEN = re.compile(_UNIT + r"(?P<whole>\d{1,3}(?:[.,]\d{3})+|\d{1,5})(?P<gap> ?[.,] ?| )(?P<cents>\d ?\d[-)]?)")
_BARE = re.compile(_UNIT + r"(?P<whole>\d{1,5})[:'·-]?(?P<cents>\d\d)")
_LETTERED = re.compile(_UNIT + r"(?P<number>[\dOoIlgSB|]+(?:[.,][\dOoIlgSB|]+)*)")
_DIGITS = str.maketrans("OoIl|gSB", "00111958")
LEAST_AMOUNTS = 3
# A reading that is this much less likely than the recogniser's is never taken: the print is clear.
LEAST_LOG_RATIO = -5.0


@dataclass(frozen=True)
class Habits:
    """The page's clearly read amounts."""

    mark: str
    boxes: list[Box]
    numbers: list[Box]

    def has_column(self, box: Box) -> bool:
        return _in_column(box, self.boxes) > _in_column(box, self.numbers)


def _in_column(box: Box, others: list[Box]) -> int:
    return sum(
        abs(other.x1 - box.x1) < 0.6 * box.height and other.y_overlap(box) < 0.5 * box.height for other in others
    )


def with_amounts(lines: list[Line]) -> list[Line]:
    words = [word for line in lines for word in line.words]
    amounts = [(match["mark"], box_of(word)) for word in words if (match := _AMOUNT.fullmatch(word.text))]
    marks = Counter(mark for mark, _ in amounts)
    numbers = [box_of(word) for word in words if len(word.text) > 2 and word.text.isdecimal()]
    habits = Habits(max(marks, key=marks.__getitem__, default="."), [box for _, box in amounts], numbers)
    return [_mended(Line(tuple(_with_digits(word, habits) for word in line.words)), habits) for line in lines]


def _with_digits(word: Word, habits: Habits) -> Word:
    """O for 0 and l for 1, where the word can only be a number and the recogniser saw the digit too."""
    match = _LETTERED.fullmatch(word.text)
    if not match or (number := match["number"].translate(_DIGITS)) == match["number"]:
        return word
    text, box = match["unit"] + number, box_of(word)
    digits = sum(map(str.isdigit, match["number"]))
    is_amount = _AMOUNT.fullmatch(text) and digits and (match["unit"] or habits.has_column(box))
    is_number = digits >= 2 and not re.search("[SB]", word.text) and _in_column(box, habits.numbers + habits.boxes) >= 2
    is_year = digits >= 2 and re.fullmatch(r"[1lI][5-9][\dgo]{2}|l\d\d+", word.text)
    if not (is_amount or is_number or is_year) or not _is_near_tie(word, text):
        return word
    return inferred(text, word, box, word.confidence or 0, word.text)


def _is_near_tie(word: Word, text: str) -> bool:
    if not word.lattice:
        return False
    return ctc.log_likelihood(word.lattice, text) - ctc.log_likelihood(word.lattice, word.text) > LEAST_LOG_RATIO


def _mended(line: Line, habits: Habits) -> Line:
    if len(habits.boxes) < LEAST_AMOUNTS or not has_digit(line.text):
        return line
    words = list(line.words)
    mended: list[Word] = []
    while words:
        for count in (3, 2, 1):
            if len(words) >= count and (amount := _amount(words[:count], mended, words[count:], habits)):
                break
        else:
            count, amount = 1, words[0]
        mended.append(amount)
        del words[:count]
    return Line(tuple(mended))


def _amount(parts: list[Word], before: list[Word], after: list[Word], habits: Habits) -> Word | None:
    if not parts[0].text[-1].isdigit() and parts[0].text[-1] not in ".,":
        return None
    read, box = " ".join(part.text for part in parts), enclosing(part.box for part in parts)
    assert box
    if len(parts) == 1:
        return _with_mark(parts[0], habits)
    match = _BROKEN.fullmatch(read)
    gaps = [box_of(right).x0 - box_of(left).x1 for left, right in pairwise(parts)]
    if not match or max(gaps) > 0.6 * box.height:
        return None
    # A telephone number, a date or a list has more groups of digits.
    for neighbour in (*before[-1:], *after[:1]):
        if re.fullmatch(r"[\d()+,/:-]{2,}", neighbour.text) and -box_of(neighbour).x_overlap(box) < 0.6 * box.height:
            return None
    mark = match["gap"].strip()
    has_unit = match["unit"].strip("-−(")
    if mark == habits.mark == ".":
        is_amount = bool(has_unit) or _in_column(box, habits.boxes) or not after
    else:
        is_amount = mark in ("", habits.mark) and (bool(has_unit) or habits.has_column(box))
    if not mark and not has_unit and after and len(after[0].text) > 2 and after[0].text.isalpha():
        return None
    if not is_amount or (not mark and " " in match["cents"]):
        return None
    text = match["unit"] + match["whole"] + habits.mark + match["cents"].replace(" ", "")
    if mark:
        return settled(text, box, least_confidence(parts), parts[0].joined)
    return inferred(text, parts[0], box, least_confidence(parts), read)


def _with_mark(word: Word, habits: Habits) -> Word | None:
    """287 among amounts is 2.87 only if the recogniser saw something between the digits."""
    match, box = _BARE.fullmatch(word.text), box_of(word)
    if not match or _in_column(box, habits.boxes) < max(2, 2 * _in_column(box, habits.numbers)):
        return None
    head, cents = match["unit"] + match["whole"], match["cents"]
    text = head + habits.mark + cents
    if not word.text[-3].isdigit() and (word.confidence or 0) > 0.9:
        return None
    if (word.confidence or 0) < 0.99 and any(_is_near_tie(word, head + gap + cents) for gap in (habits.mark, " ")):
        return inferred(text, word, box, FLAGGED, word.text)
    return None
