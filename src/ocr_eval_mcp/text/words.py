"""Ways to compare words that ignore how they were typeset."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ocr_eval_mcp.model import Word
from ocr_eval_mcp.text.languages import split_words

TYPOGRAPHY = str.maketrans("‘’‚‛′`´“”„‟″‐‑‒–—―−¬\xad", "'''''''\"\"\"\"\"---------")
LINE_END_HYPHEN = re.compile(r"(?<=\w)[-⸗][^\S\n]*\n\s*(?=\w)")
ALPHANUMERIC_RUN = re.compile(r"[^\W_]+")
CURRENCIES = frozenset("$£€¥₹")
# The same, for a class of characters in a pattern.
CURRENCY_SIGNS = "".join(sorted(CURRENCIES))


def plain(text: str) -> str:
    """With one kind of quote and dash, and no ligatures."""
    return text if text.isascii() and "`" not in text else unicodedata.normalize("NFKC", text.translate(TYPOGRAPHY))


def bag(text: str) -> Counter[str]:
    """The text's words and numbers, without order, punctuation or line-end hyphens."""
    return Counter(split_words(" ".join(ALPHANUMERIC_RUN.findall(LINE_END_HYPHEN.sub("", plain(text))))))


def bag_distance(a: Counter[str], b: Counter[str]) -> int:
    return (a - b).total() + (b - a).total()


def bag_error(distance: int, word_count: int) -> float:
    """The bag-of-words error, from 0 to 1. `word_count` is that of both texts together."""
    return distance / max(1, word_count)


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def split_word(word: Word, parts: list[str]) -> Iterator[Word]:
    """The word as the given pieces of its text, each with its share of the box."""
    end = 0
    for part in parts:
        start = word.text.index(part, end)
        joined, end = start == end if start else word.joined, start + len(part)
        box = word.box
        if box and len(parts) > 1:
            box = box._replace(
                x0=box.x0 + box.width * start / len(word.text), x1=box.x0 + box.width * end / len(word.text)
            )
        alternatives = word.alternatives if len(parts) == 1 else ()
        yield replace(
            word, text=part, box=box, joined=joined, alternatives=alternatives, lattice="" if start else word.lattice
        )
