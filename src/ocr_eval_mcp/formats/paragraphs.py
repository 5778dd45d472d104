"""Printed lines as running text."""

import re
from collections.abc import Sequence
from functools import cached_property

from ocr_eval_mcp.model import Page
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon, rank_languages

_BEFORE_HYPHEN = re.compile(r"([^\W\d_]+)([-‐¬⸗\u00ad])$")
_LETTERS = re.compile(r"[^\W\d_]+")
# Two words at least this common, which make no listed word, are a compound.
COMMON = 3.6
# After these, a hyphen stands for a part that is left out, as in "pre- and post-war".
_CONJUNCTIONS = ("and", "or", "und", "oder", "bzw", "och", "og", "eller")


class Unwrapper:
    """Joins a page's lines. A hyphen at a line's end goes, unless it belongs to the word."""

    def __init__(self, page: Page) -> None:
        self._page = page

    @cached_property
    def _text(self) -> str:
        return self._page.text.casefold()

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self._page.lang.split("+") if self._page.lang else list(rank_languages(self._text))[:1])

    def __call__(self, lines: Sequence[str]) -> str:
        text = ""
        for line in lines:
            start, end = _BEFORE_HYPHEN.search(text[-40:]), _LETTERS.match(line)
            if not text or (is_unspaced(text[-1]) and is_unspaced(line[0])):
                text += line
            elif start and end and end[0] in _CONJUNCTIONS and not self._lexicon.zipf(start[1] + end[0]):
                text += " " + line
            elif start and end and self._is_one_word(start[1], start[2], end[0]):
                text = text[:-1] + line
            elif text[-1] in "-‐" and text[-2:-1].isalnum():
                text += line
            else:
                text += " " + line
        return text

    def _is_one_word(self, start: str, hyphen: str, end: str) -> bool:
        if hyphen not in "-‐":
            return True
        if end[0].isupper() != start[-1].isupper() or f"{start}-{end}".casefold() in self._text:
            return False
        if (start + end).casefold() in self._text or self._lexicon.zipf(start + end):
            return True
        is_compound = all(len(part) > 2 and self._lexicon.zipf(part) >= COMMON for part in (start, end))
        # Languages that write compounds as one word have too many to list.
        return end[0].islower() and not (is_compound and self._is_english)

    @cached_property
    def _is_english(self) -> bool:
        return self._lexicon.zipf("the") > 7
