"""Finding words on a page despite case and small OCR errors."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.languages import tokens
from ocr_eval_mcp.model import Line

_LOOK_ALIKES = str.maketrans("oil|", "0111")
_DECIMAL_MARK = re.compile(r"(?<=\d)[.,](?=\d)(?!\d{3}(?!\d))")
_COMPOUND = re.compile(r"(?<=[^\W\d]\W)|(?<=\d\W)(?!\d)")
_DIGITS = re.compile(r"\d+")


def folded(text: str) -> str:
    """Letters and digits only, without case or accents, and a point for each decimal mark."""
    pieces = _DECIMAL_MARK.split(unicodedata.normalize("NFKD", text.casefold()))
    return ".".join("".join(filter(str.isalnum, piece)) for piece in pieces)


def parts_of(text: str) -> list[str]:
    """A compound such as Quartz-Smith or Li's, cut after its punctuation, but never inside a number."""
    return [part for part in _COMPOUND.split(text) if part]


def usual_edits(wanted: str) -> int:
    letters = sum(char.isalpha() and char < "\u2e80" for char in wanted)
    return 0 if letters < 5 else 1 if letters < 10 else 2


def edits_between(wanted: str, seen: str, most: int, exact_digits: bool = True) -> int | None:
    """None if more than `most`. A digit may be read as a letter like it, but another digit is another number."""
    if wanted == seen:
        return 0
    if abs(len(wanted) - len(seen)) > most:
        return None
    a, b = wanted.translate(_LOOK_ALIKES), seen.translate(_LOOK_ALIKES)
    has_digits = _DIGITS.search(wanted)
    if not has_digits and not most:
        return None
    edits = (
        Levenshtein.distance(a, b, score_cutoff=most)
        if has_digits
        else Levenshtein.distance(wanted, seen, score_cutoff=most)
    )
    if edits > most or (has_digits and exact_digits and _touches_a_digit(wanted, seen, a, b)):
        return None
    return edits


def _touches_a_digit(wanted: str, seen: str, a: str, b: str) -> bool:
    return any(
        (edit.tag != "insert" and not wanted[edit.src_pos].isalpha())
        or (edit.tag != "delete" and not seen[edit.dest_pos].isalpha())
        for edit in Levenshtein.editops(a, b)
    )


def find_phrase(keys: Sequence[str], phrase: str, max_edits: int | None = None) -> Iterator[tuple[int, int]]:
    """The runs of folded words that spell the phrase, however OCR spaced them, as (start, end)."""
    wanted = folded(phrase)
    most = usual_edits(wanted) if max_edits is None else max_edits
    found = []
    for start in (at for at, key in enumerate(keys) if key):
        seen = ""
        for end in range(start, len(keys)):
            seen += keys[end]
            if len(seen) > len(wanted) + most:
                break
            if keys[end] and (edits := edits_between(wanted, seen, most, max_edits is None)) is not None:
                found.append((edits, end - start, start, end + 1))
    taken: set[int] = set()
    spans = []
    for _, _, start, end in sorted(found):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            spans.append((start, end))
    return iter(sorted(spans))


def matching_lines(lines: Sequence[Line], query: str) -> tuple[list[Line], int]:
    """The lines that match, each with its neighbours, and how many match."""
    keys = [folded(word.text) for line in lines for word in line.words]
    owners = [at for at, line in enumerate(lines) for _ in line.words]

    def lines_with(phrase: str) -> set[int]:
        wanted = folded(phrase)
        whole = {owners[at] for start, end in find_phrase(keys, phrase) for at in range(start, end)}
        return whole | {owners[at] for at, key in enumerate(keys) if len(wanted) > 3 and wanted in key}

    hits: set[int] = set()
    for phrase in filter(folded, query.split("|")):
        hits |= lines_with(phrase)
        if len(words := list(filter(folded, tokens(phrase)))) > 1:
            hits |= set.intersection(*map(lines_with, words))
    shown = {near for at in hits for near in (at - 1, at, at + 1) if 0 <= near < len(lines)}
    return [replace(lines[at], starts_paragraph=at - 1 not in shown) for at in sorted(shown)], len(hits)
