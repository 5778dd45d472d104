"""Specks, logos and signs that the recogniser takes for Chinese, or for a few unsure letters."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.proofing.proof import box_of, settled
from ocr_eval_mcp.text.languages import is_unspaced

SURE = 0.9
NOISE, LONG_NOISE = 0.55, 0.4
_STARS = "大太木本米水未末朱东来家★☆＊"
_SIGNS = str.maketrans("一ー二三十" + _STARS, "--==+" + "*" * len(_STARS))
_ROW_OF_SIGNS = re.compile(r"[-=+*#~]{3}|\*\*")


def has_cjk(lines: Iterable[Line]) -> bool:
    """Whether some line is clearly Chinese or Japanese, by more than what looks like signs."""
    return any(
        (
            is_unspaced(line.text)
            and len(line.words) > 1
            and (line.confidence or 0) > SURE
            and is_unspaced(_as_signs(line.text))
        )
        or _is_word_of_look_alikes(line)
        for line in lines
    )


def _is_word_of_look_alikes(line: Line) -> bool:
    """Such as 大米 or 二十: different characters, each read without doubt."""
    sure = {word.text for word in line.words if (word.confidence or 0) > 0.98 and is_unspaced(word.text)}
    return sum(map(str.isalpha, sure)) > 1 and "*" not in line.text


def _as_signs(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", char) if is_unspaced(char) else char for char in text).translate(
        _SIGNS
    )


def without_cjk(line: Line, has_stars: bool) -> Line:
    """For a page that has none: full-width signs become plain ones, and look-alikes the signs that they are."""
    if not is_unspaced(line.text):
        return line
    has_row = bool(_ROW_OF_SIGNS.search(_as_signs(line.text).replace(" ", "")))
    has_row = has_row or (has_stars and line.text in _STARS)
    return Line(tuple(_without_cjk(word, has_row) for word in line.words))


def _without_cjk(word: Word, has_row: bool) -> Word:
    text = _as_signs(word.text)
    # One clear character may well be printed, as in a name or a unit.
    is_clear = word.text.isalpha() and word.text not in "一ー" and (word.confidence or 0) > SURE
    if has_row and is_unspaced(text) and not is_clear:
        return settled("*", box_of(word), word.confidence or 0, word.joined)
    if text == word.text or (is_clear and not has_row):
        return word
    if word.text in _STARS and not has_row and "*" not in ctc.peaks(word.lattice):
        return word
    return replace(settled(text, box_of(word), word.confidence or 0), joined=word.joined)


def is_noise(line: Line, is_cjk: bool) -> bool:
    if not is_cjk and all(map(is_unspaced, line.text.replace(" ", ""))):
        if len(line.text) > 3 and len(set(line.text) - {" "}) == 1:
            return True
        return (line.confidence or 0) < SURE
    return (line.confidence or 0) < (LONG_NOISE if len(line.text) > 8 else NOISE)
