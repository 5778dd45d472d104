"""A reading cut into the units that are aligned: words, whole across a line-end hyphen, with their lone punctuation."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ocr_eval_mcp.geometry import Affine, Box, enclosing
from ocr_eval_mcp.model import Line, Page, Word, mean_confidence
from ocr_eval_mcp.text.languages import split_words
from ocr_eval_mcp.text.words import CURRENCY_SIGNS, plain, split_word

# Keeps a row of dashes, or a loop of them, from becoming one endless token.
MOST_WORDS = 6
# These belong to the number after them.
SIGNS = f"-+{CURRENCY_SIGNS}#("
_NUMBER_GAP = re.compile(r"\d[-./)] \d.?|.?\d /\d")


@dataclass(frozen=True, slots=True, eq=False)
class Token:
    words: tuple[Word, ...]
    # What stands before each word: nothing, a space, or one or two newlines.
    gaps: tuple[str, ...]
    # Its letters and digits, without case or accents; or, if it has none, its marks.
    key: str
    # How many words its line has.
    line_length: int = 1

    @property
    def box(self) -> Box | None:
        return enclosing(word.box for word in self.words)


def words_of(run: Sequence[Token]) -> list[Word]:
    return [word for token in run for word in token.words]


def spelling(run: Sequence[Token]) -> str:
    """The tokens' text, with its line breaks."""
    return "".join(gap + word.text for token in run for gap, word in zip(token.gaps, token.words, strict=True)).strip()


def one_line(run: Sequence[Token]) -> str:
    return " ".join(spelling(run).split())


def confidence_of(run: Sequence[Token]) -> float | None:
    """That of its words with letters or digits, if it has any."""
    words = words_of(run)
    return mean_confidence([word for word in words if any(map(str.isalnum, word.text))] or words)


def key_of(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def tokenise(page: Page, frame: Affine) -> list[Token]:
    """With boxes moved into the frame, which is a page's `to_shown`."""
    move = None if page.to_shown == frame else page.to_shown.then(frame.inverse())
    found: list[Token] = []
    for line in page.lines:
        length = len(line.words)
        for gap, word in _spaced_words(line, move):
            token = Token((word,), (gap,), key_of(word.text), length)
            if found and _belong_together(found[-1], token):
                last = found.pop()
                token = Token(last.words + token.words, last.gaps + token.gaps, last.key + token.key, length)
            elif found and (sign := _sign_before(found[-1], token)):
                last = found.pop()
                found.append(Token(last.words[:-1], last.gaps[:-1], last.key, length))
                token = Token((sign, word), (last.gaps[-1], gap), token.key, length)
            found.append(token)
    return [token if token.key else replace(token, key=plain(one_line([token]))) for token in found]


def _spaced_words(line: Line, move: Affine | None) -> Iterator[tuple[str, Word]]:
    """Each Chinese or Japanese character is a word."""
    gap = line.separator
    for word in line.words:
        moved = replace(word, box=move.box(word.box)) if move and word.box else word
        for part in [moved] if word.text.isascii() else split_word(moved, split_words(word.text)):
            yield gap or ("" if part.joined else " "), part
            gap = ""


def _belong_together(before: Token, after: Token) -> bool:
    if len(before.words) >= MOST_WORDS:
        return False
    if "\n" not in after.gaps[0]:
        return not (before.key and after.key) or _is_one_number(before.words[-1].text, after.words[0].text)
    end = plain(before.words[-1].text)
    return len(end) > 1 and end[-1] in "-⸗" and end[-2].isalpha() and after.words[0].text[0].isalpha()


def _is_one_number(before: str, after: str) -> bool:
    """Readings put spaces into amounts, dates and telephone numbers at will."""
    return bool(_NUMBER_GAP.fullmatch(plain(f"{before[-2:]} {after[:2]}")))


def _sign_before(before: Token, after: Token) -> Word | None:
    last = before.words[-1]
    is_sign = len(before.words) > 1 and len(last.text) == 1 and plain(last.text) in SIGNS
    return last if is_sign and after.key[:1].isdigit() and "\n" not in after.gaps[0] else None
