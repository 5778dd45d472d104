"""Numbers that a text gives otherwise than the page prints them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.fusion.alignment import Run
from ocr_eval_mcp.fusion.ensemble import Ensemble
from ocr_eval_mcp.fusion.readings import Reading
from ocr_eval_mcp.fusion.result import Finding
from ocr_eval_mcp.fusion.tokens import confidence_of, one_line, words_of
from ocr_eval_mcp.geometry import enclosing
from ocr_eval_mcp.recognition.verification import lattice_support
from ocr_eval_mcp.text.lookalikes import as_digits
from ocr_eval_mcp.text.words import CURRENCY_SIGNS, has_digit, plain

# A wrong number ranks as high as a passage of this many letters.
NUMBER_WEIGHT = 100
# In nats: how strongly the recogniser's scores must reject the text's digits, with and without a second witness.
CONFIRMED_REJECTION, LONE_REJECTION = -3.0, -8.0
# A witness that no other confirms accuses nobody if it is less sure than this.
SURE = 0.9
LONGEST = 80
# Digits, with the letters among them that engines mistake for digits.
_FIGURES = re.compile(r"(?<![^\W\dOolI])[OolI]*\d[\dOolI]*(?![^\W\d])|(?<=\d[.,])[OolI]+\b|\b[OolI]+(?=[.,]\d)|\d+")
_DECIMAL_MARK = re.compile(r"(?<=\d)[.,](?=\d)(?!\d{3}(?!\d))")
_MINUS = re.compile(rf"(?<![\w.,-])-[{CURRENCY_SIGNS}]?\d")
_AMOUNT = re.compile(r"\d[.,]\d\d\b")


@dataclass(frozen=True)
class _Number:
    """A reading's words in a slot where it has digits. Readings space numbers in different ways, but not slots."""

    run: Run
    slot: int

    @cached_property
    def text(self) -> str:
        return plain(one_line(self.run))

    @cached_property
    def places(self) -> list[int]:
        return [at for match in _FIGURES.finditer(self.text) for at in range(*match.span())]

    @cached_property
    def digits(self) -> str:
        return as_digits("".join(self.text[at] for at in self.places).lower())

    def with_digits_of(self, other: _Number) -> str:
        """Spelt as it is, so that the recogniser is asked about the digits alone."""
        if len(self.digits) != len(other.digits):
            return other.text
        chars = list(self.text)
        for at, own, digit in zip(self.places, self.digits, other.digits, strict=True):
            chars[at] = chars[at] if digit == own else digit
        return "".join(chars)


def has_amount(text: str) -> bool:
    return _AMOUNT.search(text) is not None


def _numbers(ensemble: Ensemble, reading: Reading) -> dict[int, _Number]:
    numbers = (_Number(slot[reading.name], at) for at, slot in enumerate(ensemble.slots) if reading.name in slot)
    return {each.slot: each for each in numbers if has_digit(each.text) and len(each.text) <= LONGEST}


def changed_numbers(ensemble: Ensemble, text: Reading) -> list[Finding]:
    written = _numbers(ensemble, text)
    printed, *seconds = (_numbers(ensemble, witness) for witness in ensemble.witnesses)
    # A number that only stands elsewhere, as when a table is read in another order, is not changed.
    surplus = Counter(each.digits for each in written.values())
    surplus.subtract(each.digits for each in printed.values())
    lacking = [each for at, each in printed.items() if surplus[each.digits] < 0 and not _holds(written, each)]
    swapped = _swapped_amounts(ensemble, text)

    def is_confirmed(number: _Number) -> bool:
        return any(_holds(second, number) for second in seconds)

    findings = []
    for at, number in written.items():
        original = printed.get(at)
        if at in swapped:
            number, original = swapped[at]
            is_changed = _has_other_digits(original, number, is_confirmed(original))
        elif original and original.digits == number.digits:
            is_changed = _loses_a_mark(original, number)
        elif surplus[number.digits] > 0 and not is_confirmed(number):
            original = original or _one_digit_away(number, lacking)
            is_changed = bool(original and _has_other_digits(original, number, is_confirmed(original)))
        else:
            continue
        if original and is_changed:
            box = enclosing(token.box for token in original.run)
            findings.append(
                Finding(text.name, "changed_number", one_line(number.run), one_line(original.run), box, NUMBER_WEIGHT)
            )
    return findings


def _holds(numbers: dict[int, _Number], number: _Number) -> bool:
    return number.slot in numbers and numbers[number.slot].digits == number.digits


def _swapped_amounts(ensemble: Ensemble, text: Reading) -> dict[int, tuple[_Number, _Number]]:
    """By slot: each amount that the text puts after the wrong label, and the one that the page has there."""
    written, printed = (_labelled_amounts(ensemble, each) for each in (text, ensemble.witnesses[0]))
    on_page = {amount.digits for amounts in printed.values() for amount in amounts}
    swapped = {}
    for label in written.keys() & printed.keys():
        own, row = written[label][0], printed[label]
        if own.digits in on_page and all(own.digits != each.digits for each in row):
            swapped[own.slot] = own, row[0]
    return swapped


def _labelled_amounts(ensemble: Ensemble, reading: Reading) -> dict[str, list[_Number]]:
    """The amounts of each line, by the words before the first. A label that several lines have is left out."""
    lines: list[tuple[list[str], list[_Number]]] = []
    for token in reading.tokens:
        if not lines or "\n" in token.gaps[0]:
            lines.append(([], []))
        words, amounts = lines[-1]
        if has_amount(one_line([token])) and token in ensemble.slot_of:
            amounts.append(_Number((token,), ensemble.slot_of[token]))
        elif not amounts:
            words.append(token.key)
    rows = [("".join(words), amounts) for words, amounts in lines if amounts]
    counts = Counter(label for label, _ in rows)
    return {label: amounts for label, amounts in rows if counts[label] == 1 and sum(map(str.isalpha, label)) > 2}


def _one_digit_away(number: _Number, lacking: list[_Number]) -> _Number | None:
    """Where the text's order hides which number it means: the only one of the page that it lacks and nearly has."""
    near = [each for each in lacking if len(each.digits) > 2 and Levenshtein.distance(each.digits, number.digits) == 1]
    return near[0] if len(near) == 1 else None


def _loses_a_mark(original: _Number, claimed: _Number) -> bool:
    """A decimal mark that is gone or moved, or a minus that is gone. Engines lose marks, but seldom add them."""
    ours, theirs = (
        [sum(map(str.isdigit, each.text[: mark.start()])) for mark in _DECIMAL_MARK.finditer(each.text)]
        for each in (original, claimed)
    )
    is_shifted = bool(ours) and ours != theirs and re.fullmatch(r"\D*\d[\d.,]*\D*", claimed.text) is not None
    is_unsigned = _MINUS.search(original.text) and has_amount(original.text) and not re.search(r"[-(]", claimed.text)
    if is_unsigned:
        # The recogniser's scores are not asked about a word's outer marks.
        return (confidence_of(original.run) or 0) >= SURE
    return is_shifted and _is_rejected(original, claimed.text, False)


def _has_other_digits(original: _Number, claimed: _Number, is_confirmed: bool) -> bool:
    ours, theirs = original.digits, claimed.digits
    if len(ours) != len(theirs):
        # Engines lose digits themselves, above all at the ends of a number and in print down a margin.
        box = enclosing(token.box for token in original.run)
        is_cut = ours in theirs or theirs in ours or bool(box and box.height > box.width)
        if is_cut or not is_confirmed or len(theirs) < 3:
            return False
    return _is_rejected(original, original.with_digits_of(claimed), is_confirmed)


def _is_rejected(original: _Number, text: str, is_confirmed: bool) -> bool:
    if not is_confirmed and (confidence_of(original.run) or 0) < SURE:
        return False
    support = lattice_support(words_of(original.run), text)
    return support is None or support <= (CONFIRMED_REJECTION if is_confirmed else LONE_REJECTION)
