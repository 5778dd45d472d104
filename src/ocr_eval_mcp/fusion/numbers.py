"""Numbers that a text gives otherwise than the page prints them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.fusion.ensemble import Ensemble
from ocr_eval_mcp.fusion.readings import Reading
from ocr_eval_mcp.fusion.result import Finding
from ocr_eval_mcp.fusion.tokens import Token, confidence_of, one_line
from ocr_eval_mcp.recognition.verification import lattice_support
from ocr_eval_mcp.text.words import plain

# A wrong number ranks as high as a passage of this many letters.
NUMBER_WEIGHT = 100
# In nats: how strongly the recogniser's scores must reject the text's digits, with and without a second witness.
CONFIRMED_REJECTION, LONE_REJECTION = -4.0, -8.0
# For a witness without such scores.
SURE = 0.9
LONGEST = 40
_NUMBER = re.compile(r"(?:(?<![\w.,-])-(?=\d))?\d+(?:[.,]\d+)*")
_AS_DIGITS = str.maketrans("Ool|I", "00111")
_AMOUNT = re.compile(r"\d[.,]\d\d\b")


@dataclass(frozen=True, eq=False)
class _Number:
    text: str
    token: Token
    slot: int

    @property
    def digits(self) -> str:
        return "".join(filter(str.isdigit, self.text))

    @property
    def value(self) -> str:
        """Whatever its thousands and decimal marks look like."""
        return re.sub(r"[.,](?=\d{3}(?!\d))", "", self.text).replace(",", ".")


def has_amount(text: str) -> bool:
    return _AMOUNT.search(text) is not None


def _numbers(ensemble: Ensemble, reading: Reading) -> list[_Number]:
    placed = (token for token in reading.tokens if token in ensemble.slot_of)
    return [
        _Number(text, token, ensemble.slot_of[token])
        for token in placed
        for text in _NUMBER.findall(plain(one_line([token])))
        if len(text) <= LONGEST
    ]


def changed_numbers(ensemble: Ensemble, text: Reading) -> list[Finding]:
    """A number that the text has more often than the page, against one that the page has more often than the text."""
    witness = ensemble.witnesses[0]
    written, printed = _numbers(ensemble, text), _numbers(ensemble, witness)
    counts = Counter(each.value for each in written)
    counts.subtract(each.value for each in printed)
    lacking = [each for each in printed if counts[each.value] < 0 and not _is_in_slot(ensemble, each, text)]
    findings = []
    for number in written:
        if not lacking or counts[number.value] <= 0:
            continue
        if any(_is_in_slot(ensemble, number, each) for each in ensemble.witnesses):
            continue
        original = _original(number, lacking, witness.name in ensemble.slots[number.slot])
        if not original or _is_misreading(ensemble, original, number, text):
            continue
        if _is_plainly_printed(ensemble, original, number):
            lacking.remove(original)
            theirs, ours = (one_line([each.token])[: 2 * LONGEST] for each in (number, original))
            findings.append(Finding(text.name, "changed_number", theirs, ours, original.token.box, NUMBER_WEIGHT))
    return findings


def _is_in_slot(ensemble: Ensemble, number: _Number, reading: Reading) -> bool:
    """Whether the reading has the same there, however it is spaced."""
    theirs = plain(one_line(ensemble.slots[number.slot].get(reading.name, ())))
    forms = (form for text in (theirs, theirs.replace(" ", "")) for form in _NUMBER.findall(text))
    values = {_Number(form, number.token, number.slot).value for form in forms}
    # Engines lose minus signs, and a hyphen between numbers can pass for one.
    return number.value in values or (reading.is_witness and number.value.lstrip("-") in values)


def _original(number: _Number, lacking: list[_Number], is_placed: bool) -> _Number | None:
    """The number at the same place; or, where the order of the text hides that, the only one that is a digit away."""
    if is_placed and (here := [each for each in lacking if each.slot == number.slot]):
        return min(here, key=lambda each: Levenshtein.distance(each.text, number.text))
    near = [each for each in lacking if len(each.digits) > 2 and Levenshtein.distance(each.value, number.value) == 1]
    return near[0] if len(near) == 1 else None


def _digits_in_slot(ensemble: Ensemble, number: _Number, reading: Reading) -> str:
    text = one_line(ensemble.slots[number.slot][reading.name])
    return "".join(filter(str.isdigit, plain(text).translate(_AS_DIGITS)))


def _is_misreading(ensemble: Ensemble, original: _Number, claimed: _Number, text: Reading) -> bool:
    """Whether the difference is one that engines make themselves: they lose marks and digits, and space numbers out."""
    ours, theirs = _digits_in_slot(ensemble, original, ensemble.witnesses[0]), _digits_in_slot(ensemble, claimed, text)
    if original.digits == claimed.digits:
        return len(claimed.value) > len(original.value)
    if ours in theirs or theirs in ours:
        return True
    is_confirmed = any(_is_in_slot(ensemble, original, each) for each in ensemble.witnesses[1:])
    return len(claimed.digits) != len(original.digits) and not (is_confirmed and len(claimed.digits) > 2)


def _is_plainly_printed(ensemble: Ensemble, original: _Number, claimed: _Number) -> bool:
    box = original.token.box
    if box and box.height > box.width and len(original.digits) != len(claimed.digits):
        # Print down a margin is cut out less exactly, and loses or doubles digits.
        return False
    as_claimed = plain(one_line([original.token])).replace(original.text, claimed.text)
    support = lattice_support(original.token.words, as_claimed)
    if support is None:
        return (confidence_of([original.token]) or 0) >= SURE
    is_confirmed = any(_is_in_slot(ensemble, original, each) for each in ensemble.witnesses[1:])
    return support <= (CONFIRMED_REJECTION if is_confirmed else LONE_REJECTION)
