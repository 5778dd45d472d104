"""The three normalisations."""

import unicodedata
from typing import Literal

import regex

from ocr_eval_mcp.text.words import LINE_END_HYPHEN, TYPOGRAPHY

Mode = Literal["standard", "strict", "lenient"]
_LIGATURES = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st", "ĳ": "ij", "œ": "oe", "æ": "ae"}
)
# A hyphen at a line's end that is a number's own: in a range, or as the minus after an amount.
_BROKEN_RANGE = regex.compile(r"(?<=\d-)[^\S\n]*+\n\s*+(?=\d)")
_TRAILING_MINUS = regex.compile(r"(?<=\d[.,]\d\d)-(?!\w)")
_PUNCTUATION = regex.compile(
    r"""
    (?P<of_number>
        (?<=\d) \p{P}++ (?=\d)                        # 1,234.50  12/03  10-20
      | (?<![\p{Cased}\d-]) - \p{Sc}? \.? (?=\d)      # -5  -$5  -.5
      | - (?=[ ]? \p{Sc}? [ ]? \d++ [.,] \d)          # - 5.00
      | (?<![\w\p{P}]) \. (?=\d)                      # .5
      | \( \p{Sc}? \d++ (?:[.,]\d++)++ \)             # (5.00)
      | [%‰]
    ) | \p{P}
    """,
    regex.VERBOSE,
)


def _without_punctuation(text: str) -> str:
    """Marks that give a number its value stay."""
    # The minus sign proper is neither a hyphen nor punctuation to the later steps.
    text = _BROKEN_RANGE.sub("", _TRAILING_MINUS.sub("−", text))
    text = LINE_END_HYPHEN.sub("", text)
    text = _PUNCTUATION.sub(lambda match: unicodedata.normalize("NFKC", match["of_number"] or ""), text)
    return text.replace("−", "-")


def normalise(text: str, mode: Mode) -> str:
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    if mode == "strict":
        return text
    if mode == "lenient":
        text = _without_punctuation(text.casefold().translate(_LIGATURES).translate(TYPOGRAPHY))
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.split())
