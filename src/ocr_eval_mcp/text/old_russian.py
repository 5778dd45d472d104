"""Russian as it was spelt before 1918: with ѣ, і and ѳ, and a hard sign after each last consonant."""

import re
from collections.abc import Sequence

_DROPPED_LETTERS = "ѣіїѳ"
_MODERN_LETTERS = str.maketrans(_DROPPED_LETTERS, "еииф")
_OLD_LETTER = re.compile(rf"[{_DROPPED_LETTERS}]|ъ\b")
_HARD_SIGN = re.compile(r"[бвгдзклмнпрстфхш][ъЪЬ]\W*$")
# The share of a page's words that end in a hard sign.
OLD_SPELLING = 0.06
_MODERN_SPELLING = re.compile(r"и(?=[аеийоюя])|(?<=[а-яѣії]{2})[бвгджзклмнпрстфхцчшщ]$|(?<=[а-я])i|i(?=[а-я])")


def modern_russian(word: str) -> str:
    """A word in lower case, without the letters that were dropped."""
    return word.translate(_MODERN_LETTERS).removesuffix("ъ")


def is_old_russian(words: Sequence[str]) -> bool:
    return sum(bool(_HARD_SIGN.search(word)) for word in words) > max(1, OLD_SPELLING * len(words))


class OldSpelling:
    """The spelling of a page, going by an engine's words. Language models bring it up to date."""

    def __init__(self, words: Sequence[str]) -> None:
        self._is_old = is_old_russian(words)
        # Until about 1830 the і had two dots.
        self._has_two_dots = sum("ї" in word for word in words) > sum("і" in word for word in words)

    def age(self, text: str) -> int:
        """How far a text is from today's spelling."""
        return len(_OLD_LETTER.findall(text)) + text.count("ї") if self._is_old else 0

    def forbids(self, word: str) -> bool:
        return self._is_old and (bool(_MODERN_SPELLING.search(word)) or (self._has_two_dots and "і" in word))
