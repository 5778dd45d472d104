"""Characters that OCR takes for each other."""

import unicodedata
from functools import cache

from ocr_eval_mcp.text.words import TYPOGRAPHY

# Each is given as the character that stands for all of its kind. Text is in lower case by then.
_AS_DIGITS = {"0": "o", "1": "il|"}
# With the Cyrillic and Greek letters that look like Latin ones in either case.
_OTHER_ALPHABETS = {
    "0": "øоο", "1": "ıłι", "a": "аα", "b": "вβ", "c": "с", "d": "đ", "e": "еε", "h": "нη", "k": "кκ", "m": "мμ",
    "n": "ν", "p": "рρ", "t": "тτ", "x": "×хχ", "y": "уυ", "z": "ζ",
}  # fmt: skip
# Letters that print so much alike that an engine can be sure of the wrong one.
_SAME_SHAPES = (("rn", "m"), ("vv", "w"), ("ii", "u"), ("i", "l"), ("1", "l"), ("0", "o"), ("5", "s"), ("8", "b"))
# Letters that a little wear turns into each other.
_WORN_SHAPES = {"o": "cea", "l": "tfj", "n": "u", "b": "h", "y": "v", "q": "g"}


def _table(*groups: dict[str, str]) -> dict[int, str]:
    return {ord(char): first for group in groups for first, others in group.items() for char in others}


_DIGIT_TABLE = _table(_AS_DIGITS)
_GLYPH_TABLE = _table(_AS_DIGITS, _OTHER_ALPHABETS)
_WORN_TABLE = _table(_WORN_SHAPES)


def as_digits(text: str) -> str:
    """With digits for the lower-case letters that look like them."""
    return text.translate(_DIGIT_TABLE)


@cache
def glyph_shape(char: str) -> str:
    """The same for all characters that OCR cannot tell apart in every font, whatever their case or accent."""
    return unicodedata.normalize("NFKD", char.translate(TYPOGRAPHY).lower())[0].translate(_GLYPH_TABLE)


def word_shape(text: str) -> str:
    for letters, shape in _SAME_SHAPES:
        text = text.replace(letters, shape)
    return text


def worn_shape(text: str) -> str:
    return word_shape(text).translate(_WORN_TABLE)
