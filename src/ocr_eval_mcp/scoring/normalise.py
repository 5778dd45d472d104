"""The three normalisations."""

from __future__ import annotations

import re
import unicodedata
from typing import Literal

from ocr_eval_mcp.analysis.words import LINE_END_HYPHEN, TYPOGRAPHY

Mode = Literal["standard", "strict", "lenient"]
_LIGATURES = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st", "ĳ": "ij", "œ": "oe", "æ": "ae"}
)
_NOT_WORD = re.compile(r"[^\w\s]|_")


def _unless_punctuation(match: re.Match[str]) -> str:
    return "" if unicodedata.category(match[0]).startswith("P") else match[0]


def normalise(text: str, mode: Mode) -> str:
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    if mode == "strict":
        return text
    if mode == "lenient":
        text = LINE_END_HYPHEN.sub("", text.casefold().translate(_LIGATURES).translate(TYPOGRAPHY))
        text = unicodedata.normalize("NFC", _NOT_WORD.sub(_unless_punctuation, text))
    return " ".join(text.split())
