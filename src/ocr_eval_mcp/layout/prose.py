"""What the words themselves say of layout: whether a sentence runs on, and what marks a list."""

import re

from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.words import CURRENCY_SIGNS

BULLETS = "•●○◦▪▫■□◆◇♦❖►▸▶➢➤‣⁃∙·*–—\\-✓✔\ue000-\uf8ff"
_MARKER = re.compile(rf"[{BULLETS}]|\(?(\d{{1,3}}|[a-zA-Z]|[ivx]{{2,4}}|[IVX]{{2,4}})[.)]|\[\d{{1,3}}\]")
_SENTENCE_END = re.compile(r"[.!?:。！？：…؟।][\s\"'”’“»«)\]」』）]*[\d⁰¹²³⁴-⁹]{0,2}$")
_CAPTION = re.compile(r"(fig|tab|abb|plate|photo|chart|exhibit|рис|табл|图|圖|図|表)\w*\.?\s*[\dIVX]", re.IGNORECASE)
_AMOUNT = re.compile(rf"[{CURRENCY_SIGNS}]\s?\d|(?<![\w./,:])\d+(?:[,.']\d{{3}})*[.,]\d\d(?![\d./,:])")
_NUMBER = re.compile(r"[\W\d_]*\d[\W\d_]*(?:[^\W\d_]{1,3}\W*)?|[A-Z]{1,3}\W*\d[\W\d]*")


def is_list_marker(text: str) -> bool:
    return _MARKER.fullmatch(text) is not None


def item_number(text: str) -> int | None:
    """Of a marker such as "12." or "[12]"."""
    digits = text.strip("[]().")
    return int(digits) if digits.isdecimal() and is_list_marker(text) else None


def starts_caption(text: str) -> bool:
    return not text[0].islower() and _CAPTION.match(text) is not None


def is_number(text: str) -> bool:
    """Also with a sign, a currency or a short unit."""
    return len(text) < 40 and _NUMBER.fullmatch(text) is not None


def has_amount(text: str) -> bool:
    """A number with a currency or two decimals."""
    return _AMOUNT.search(text) is not None


def is_amount(text: str) -> bool:
    return is_number(text) and has_amount(text)


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-12:]) is not None


def runs_on(before: str, after: str) -> bool:
    """Whether one line plainly goes on with the sentence of another."""
    if after[0].islower():
        return True
    if before[-1] in "-¬,，、" and len(before) > 1:
        return after[0].isalpha()
    has_no_case = after[0].isalpha() and not after[0].isupper()
    return has_no_case and not ends_sentence(before) and len(before) >= (10 if is_unspaced(before) else 24)


def continuity(before: str, after: str) -> float:
    """From 1, if `after` must follow on from an open sentence, to -1 if it cannot follow `before`."""
    if ends_sentence(before):
        return -1.0 if after[0].islower() else 0.0
    if after[0].islower():
        return 1.0
    return 0.3 if runs_on(before, after) and not after[0].isupper() else -0.5
