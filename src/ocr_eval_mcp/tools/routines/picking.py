"""One row a file: choosing each column's value among the matches, and saying which values need a look."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations

from ocr_eval_mcp.editing.matching import LONGEST_VALUE, Hit
from ocr_eval_mcp.text.words import CURRENCY_SIGNS
from ocr_eval_mcp.tools.common.results import PathText, Result, optional
from ocr_eval_mcp.tools.routines.definitions import Step

# Only so many confirming amounts are paired with each other.
MOST_CONFIRMING = 50
_NUMBER = re.compile(
    r"""
    (?P<whole>
        \d{1,2} (?:,\d\d)+ ,\d{3}(?!\d)          # 1,23,456 in India
      | \d{1,3} (?:[.,'’ ]\d{3}(?!\d))+          # A mark before exactly three digits is one of thousands.
      | \d+
      | (?<![^\s$€£¥₹(−–-]) (?=\.\d)             # .50, but not Rs.50 or the end of a row of dots
    )
    (?: (?: [ ]?[.,:][ ]? | [ ](?=\d\d(?!\d)) ) (?P<part>\d+) )?
    """,
    re.VERBOSE,
)
_RAISED_CENTS = re.compile(r"(?<=\d)\.?([⁰¹²³⁴-⁹]{2})(?![⁰¹²³⁴-⁹])")
# What stands before and after a negative number. The dash of 120.- stands for no cents.
_MINUS_BEFORE = re.compile(rf"^\W*[-−–]\W*$|(?<![\w-])[-−–](?:[{CURRENCY_SIGNS}]|[A-Z]{{2,3}} ?)?$")
_MINUS_AFTER = re.compile(r"[^\w.,]*[-−–]\W*$")
# One dash, and not the end of a row of them.
_DASH_BEFORE = re.compile(rf"(?<![-−–\d])(?<![-−–] )[-−–] ?(?:[{CURRENCY_SIGNS}]|[A-Z]{{2,3}})? ?$")
_SIGN_AFTER = re.compile(r" ?(?:[-−–]|CR)$")


class Place(Result):
    page: int
    bbox: list[int] | None
    line: str


class FileRow(Result):
    path: PathText
    # By the steps' names. Null where nothing matched.
    values: dict[str, str | None]
    # Why a value needs a look, by its name.
    check: dict[str, str]
    # Where to look, for those in check that were found.
    places: dict[str, Place] | None = optional()


@dataclass(frozen=True)
class Candidates:
    """What one step found in a file."""

    step: Step
    hits: Sequence[Hit]
    confirming: Sequence[Hit]


def amount_in(text: str) -> Decimal | None:
    """The first number, however its thousands and decimals are marked."""
    text = _RAISED_CENTS.sub(lambda cents: "." + unicodedata.normalize("NFKC", cents[1]), text)
    number = _NUMBER.search(text)
    if number is None:
        return None
    whole = number["whole"]
    if not number["part"] and re.fullmatch(r"0[.,]\d{3}", whole):
        value = Decimal(whole.replace(",", "."))
    else:
        value = Decimal(re.sub(r"\D", "", whole) + "." + (number["part"] or ""))
    before, after = text[: number.start()], text[number.end() :]
    is_bracketed = before.startswith("(") and after.endswith(")")
    return -value if is_bracketed or _MINUS_BEFORE.search(before) or _MINUS_AFTER.match(after) else value


def file_row(path: str, found: Sequence[Candidates], is_whole: bool) -> FileRow:
    """Steps of one name are tried in turn."""
    row = FileRow(path=path, values={}, check={})
    for name in dict.fromkeys(each.step.name for each in found):
        row.values[name], hit, reasons = _column([each for each in found if each.step.name == name])
        if not is_whole:
            reasons = ["a page could not be read"]
        if reasons:
            row.check[name] = ", ".join(reasons)
        if reasons and hit:
            place = Place(page=hit.mark.page, bbox=hit.bbox, line=hit.line[:LONGEST_VALUE])
            row.places = (row.places or {}) | {name: place}
    return row


def _column(alternatives: Sequence[Candidates]) -> tuple[str | None, Hit | None, list[str]]:
    for each in alternatives:
        step = each.step
        needs_number = step.amount or step.pick == "largest"
        hits = [hit for hit in each.hits if not needs_number or amount_in(hit.value) is not None]
        if not hits:
            continue
        confirmed = [hit for hit in hits if _is_confirmed(hit, each.confirming)]
        hit = _picked(confirmed or hits, step)
        reasons = {
            "doubtful reading": hit.is_doubtful,
            "no decimal mark was read": step.amount and re.search(r"\d[ :]\d\d(?!\d)", hit.value),
            "may be negative": step.amount and _has_loose_sign(hit),
            "not confirmed": step.confirm and not confirmed,
            "from a fallback step": each is not alternatives[0],
            "other values match too": not step.pick and len({_value(other, step) for other in hits}) > 1,
        }
        return _value(hit, step), hit, [reason for reason, holds in reasons.items() if holds]
    return None, None, ["no match"]


def _has_loose_sign(hit: Hit) -> bool:
    """Whether a dash, brackets or CR stand beside the amount, but outside what the pattern took."""
    before, value, after = hit.line.rpartition(hit.value)
    if not value or (amount_in(value) or 0) <= 0:
        return False
    return bool(_DASH_BEFORE.search(before) or _SIGN_AFTER.match(after) or (before[-1:], after[:1]) == ("(", ")"))


def _picked(hits: Sequence[Hit], step: Step) -> Hit:
    if step.pick == "largest":
        return max(hits, key=lambda hit: amount_in(hit.value) or 0)
    return hits[-1] if step.pick == "last" else hits[0]


def _value(hit: Hit, step: Step) -> str:
    return str(amount_in(hit.value)) if step.amount else hit.value


def _is_confirmed(hit: Hit, confirming: Sequence[Hit]) -> bool:
    """By another amount, as a total is by a card payment, or by the difference of two, as by cash less change."""
    others = (other for other in confirming if (other.mark.page, other.span.stop) != (hit.mark.page, hit.span.stop))
    amounts = [abs(amount) for other in others if (amount := amount_in(other.value)) is not None][-MOST_CONFIRMING:]
    wanted = abs(amount_in(hit.value) or Decimal(0))
    return wanted > 0 and (wanted in amounts or any(a - b == wanted for a, b in permutations(amounts, 2)))
