"""Lining several engines' readings of a page up with one of them, the anchor."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.model import Line, Page, Word, join_words
from ocr_eval_mcp.text.languages import split_words
from ocr_eval_mcp.text.words import plain, split_word

Words = tuple[Word, ...]
# In line heights: how far beside the anchor's words another engine's word still belongs to their line.
REACH = 2.5
LEAST_LIKENESS, SHORT_LINE = 55, 10
STEPS = ((1, 1), (1, 0), (0, 1), (1, 2), (2, 1), (1, 3), (3, 1))
LARGEST_BLOCK = 900


@dataclass(eq=False)
class Row:
    """One line as each engine read it. An engine is missing where its reading could not be found."""

    readings: dict[str, Words]
    starts_paragraph: bool = False


@dataclass
class Pairing:
    rows: list[Row]
    # Text of engines without boxes that matches no line.
    leftovers: dict[str, str] = field(default_factory=dict)

    def text(self, engine: str) -> str:
        """The engine's words in the anchor's order."""
        parts = (join_words(row.readings.get(engine, ())) for row in self.rows)
        return " ".join(" ".join([*parts, self.leftovers.get(engine, "")]).split())


def _lines(page: Page, anchor: Page) -> list[Line]:
    """In the anchor's frame, with each Chinese character as a word."""
    move = page.to_shown.then(anchor.to_shown.inverse())

    def parts(word: Word) -> Iterator[Word]:
        moved = word if page.to_shown == anchor.to_shown or not word.box else replace(word, box=move.box(word.box))
        return iter([moved]) if word.text.isascii() else split_word(moved, split_words(word.text))

    return [replace(line, words=tuple(part for word in line.words for part in parts(word))) for line in page.lines]


def pair(anchor: Page, others: Sequence[Page]) -> Pairing:
    pairing = Pairing([Row({anchor.engine: line.words}, line.starts_paragraph) for line in _lines(anchor, anchor)])
    boxed = {page.engine: all(word.box for word in page.words) for page in (anchor, *others)}
    by_place = [page for page in others if boxed[page.engine] and boxed[anchor.engine]]
    for page in by_place:
        _pair_by_place(pairing.rows, page.engine, _lines(page, anchor))
    for row, page in product(pairing.rows, (anchor, *by_place)):
        row.readings.setdefault(page.engine, ())
    for page in others:
        if page not in by_place:
            words = [word for line in _lines(page, anchor) for word in line.words]
            pairing.leftovers[page.engine] = _pair_by_text(pairing.rows, page.engine, words)
    return pairing


def _guide(row: Row) -> Words:
    return next((words for words in row.readings.values() if words), ())


def _pair_by_place(rows: list[Row], engine: str, lines: list[Line]) -> None:
    """Each word joins the row of the nearest word on its level. Those near none make rows of their own."""
    owners = [row for row in rows for _ in _guide(row)]
    x0, y0, x1, y1 = np.array([word.box for row in rows for word in _guide(row)]).reshape(-1, 4).T
    found: dict[int, list[Word]] = defaultdict(list)
    for line in lines:
        strays = []
        for word, box in ((word, word.box) for word in line.words if word.box):
            shared = np.minimum(y1, box.y1) - np.maximum(y0, box.y0)
            level = np.flatnonzero(shared > 0.5 * np.minimum(y1 - y0, box.height))
            apart = np.maximum(0, np.maximum(x0[level] - box.mid_x, box.mid_x - x1[level]) - box.width / 4)
            cost = apart + np.abs((y0[level] + y1[level]) / 2 - box.mid_y)
            if len(level) and cost.min() < REACH * box.height + box.width / 4:
                found[id(owners[level[cost.argmin()]])].append(word)
            else:
                strays.append(word)
        if strays and (first := strays[0].box):
            above = np.flatnonzero((y0 + y1) / 2 < first.y1)
            distances = np.abs(x1[above] - first.x0) / 8 + first.y1 - y1[above]
            at = 1 + rows.index(owners[above[distances.argmin()]]) if len(above) else 0
            rows.insert(at, Row({engine: tuple(strays)}))
    for row in rows:
        if id(row) in found:
            row.readings[engine] = tuple(found[id(row)])


def _pair_by_text(rows: list[Row], engine: str, words: list[Word]) -> str:
    """Finds each line anywhere in the engine's text, so that its order does not matter. Returns what is left."""
    keys = [plain(word.text) for word in words]
    owners = [at for at, key in enumerate(keys) for _ in key]
    text = "".join(keys)
    needles = ["".join(plain(word.text) for word in _guide(row)) for row in rows]
    starts = np.cumsum([0, *map(len, keys)]).tolist()
    ends: dict[int, int] = {-1: 0}
    # Long lines first; a short one could be anywhere, so it is looked for right after the line before it.
    for at in sorted(range(len(rows)), key=lambda at: (-len(needles[at]) if len(needles[at]) >= SHORT_LINE else 0, at)):
        needle = needles[at]
        low, high = 0, len(text)
        if len(needle) < SHORT_LINE:
            low = ends.get(at - 1, 0) if needle in text[ends.get(at - 1, 0) :] or at - 1 in ends else 0
            high = len(text) if needle in text[low:] else low + len(needle) + 2
        match = fuzz.partial_ratio_alignment(needle, text[low:high], score_cutoff=LEAST_LIKENESS)
        if not match or match.dest_end <= match.dest_start:
            continue
        start, end = low + match.dest_start, low + match.dest_end
        taken = [
            n
            for n in range(owners[start], owners[end - 1] + 1)
            if start <= (starts[n] + starts[n + 1]) / 2 <= end and text[starts[n]] != "\0"
        ]
        if taken:
            rows[at].readings[engine] = tuple(words[n] for n in taken)
            start, ends[at] = starts[taken[0]], starts[taken[-1] + 1]
            text = text[:start] + "\0" * (ends[at] - start) + text[ends[at] :]
    return join_words(word for n, word in enumerate(words) if text[starts[n]] != "\0")


def segments(row: Row, anchor: str, voters: Sequence[str]) -> Iterator[dict[str, Words]]:
    """The row cut into the smallest stretches that every voter has whole words for, with each engine's words."""
    base = row.readings[anchor]
    # Slot 2n + 1 is the anchor's word n; the even slots are the gaps around its words.
    groups = {engine: list(_groups(base, words)) for engine, words in row.readings.items()}
    inside = {
        slot for engine in voters for first, last, _ in groups.get(engine, ()) for slot in range(first + 1, last + 1)
    }
    cuts = [slot for slot in range(2 * len(base) + 1) if slot not in inside]
    stretches: list[dict[str, Words]] = [dict.fromkeys(groups, ()) for _ in cuts]
    for engine, found in groups.items():
        for first, _, words in found:
            stretches[bisect_right(cuts, first) - 1][engine] += words
    return (stretch for stretch in stretches if any(stretch.get(engine) for engine in voters))


def _groups(base: Words, other: Words) -> Iterator[tuple[int, int, Words]]:
    """The other's words, with the first and last slot that they stand for."""
    ours, theirs = ([plain(word.text) for word in words] for words in (base, other))
    for tag, i, i_end, j, j_end in _blocks(ours, theirs):
        steps = [(1, 1)] * (i_end - i) if tag == "equal" else _best_steps(ours[i:i_end], theirs[j:j_end])
        for across, down in steps:
            first, last = (2 * i + 1, 2 * (i + across) - 1) if across else (2 * i, 2 * i)
            yield first, last, other[j : j + down]
            i, j = i + across, j + down


def _blocks(ours: list[str], theirs: list[str]) -> list[tuple[str, int, int, int, int]]:
    blocks: list[tuple[str, int, int, int, int]] = []
    for tag, i, i_end, j, j_end in Levenshtein.opcodes(ours, theirs).as_list():
        if tag != "equal" and blocks and blocks[-1][0] != "equal":
            _, i, _, j, _ = blocks.pop()
        blocks.append((tag, i, i_end, j, j_end))
    return blocks


def _best_steps(ours: list[str], theirs: list[str]) -> list[tuple[int, int]]:
    """How many words of each side go together, by least edit distance; engines split and join words."""
    if len(ours) * len(theirs) > LARGEST_BLOCK:
        return [(len(ours), len(theirs))]
    best: dict[tuple[int, int], tuple[float, list[tuple[int, int]]]] = {(0, 0): (0.0, [])}
    for i, j in product(range(len(ours) + 1), range(len(theirs) + 1)):
        cost, path = best[i, j]
        for across, down in STEPS:
            if i + across <= len(ours) and j + down <= len(theirs):
                distance = Levenshtein.distance("".join(ours[i : i + across]), "".join(theirs[j : j + down]))
                total = cost + distance + 0.3 * abs(across - down)
                if total < best.get((i + across, j + down), (total + 1, []))[0]:
                    best[i + across, j + down] = (total, [*path, (across, down)])
    return best[len(ours), len(theirs)][1]
