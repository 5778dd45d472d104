"""Finding one page in the text of a whole document that has no page breaks."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex

from ocr_eval_mcp.fusion.lookalike_pages import has_lookalike, stretch_in_order
from ocr_eval_mcp.fusion.matching import Match, match_tokens
from ocr_eval_mcp.fusion.tokens import key_of

# Of a page's words, the share that must be found together for the page to count as found.
FOUND_SHARE, FEWEST_WORDS = 0.2, 3
# Matches further apart than this many words, beyond what the page has between them, are not of one page.
LONGEST_GAP = 150
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+")


@dataclass(frozen=True)
class Extent:
    start: int
    stop: int


class LongText:
    def __init__(self, text: str) -> None:
        self._text = text
        words = [(match.start(), key) for match in _WORD.finditer(text) if (key := key_of(match[0]))]
        self._offsets, self._keys = [offset for offset, _ in words], [key for _, key in words]
        self._pairs = list(pairwise(self._keys))
        self._counts = Counter(self._pairs)

    def page(self, number: int, count: int, own: str, following: str) -> str | None:
        """The text of one of `count` pages, given our readings of it and of the next. None if it is not found.

        What stands between two pages goes with the first, so that no invented passage falls between them.
        """
        extent = self._find(own, (number - 1) / count)
        if extent is None:
            return None
        start, stop = 0 if number == 1 else extent.start, len(self._keys) if number == count else extent.stop
        after = self._find(following, number / count, extent.stop) if number < count else None
        if after and after.start > start:
            stop = after.start
        return self._text[self._offset(start) : self._offset(stop)]

    def between(self, number: int, count: int, preceding: str, following: str) -> str:
        """The text of a page that has no words to find it by: what stands between its neighbours, if both are found."""
        end = len(self._keys)
        before = self._find(preceding, (number - 2) / count) if number > 1 else Extent(0, 0)
        if before is None:
            return ""
        after = self._find(following, number / count, before.stop) if number < count else Extent(end, end)
        return self._text[self._offset(before.stop) : self._offset(after.start)] if after else ""

    def _offset(self, word: int) -> int:
        return 0 if word <= 0 else self._offsets[word] if word < len(self._offsets) else len(self._text)

    def _find(self, page: str, share: float, expected: int | None = None) -> Extent | None:
        keys = [key for word in _WORD.findall(page) if (key := key_of(word))]
        if len(keys) < FEWEST_WORDS or not self._pairs:
            return None
        place = share * len(self._keys) if expected is None else expected
        first = self._densest(keys, place)
        low = max(0, first - len(keys) // 2 - LONGEST_GAP)
        window = self._keys[low : first + 2 * len(keys) + LONGEST_GAP]
        if has_lookalike(keys, window) and (own := stretch_in_order(keys, self._keys, first, place)):
            low, window = own.start, self._keys[own.start : own.stop]
        matches = _together(match_tokens([[key] for key in window], keys))
        if len(matches) < max(FEWEST_WORDS, FOUND_SHARE * len(keys)):
            return None
        head, tail = matches[0], matches[-1]
        # The page's first and last words may be misread; they are then just outside the matches.
        before = min(each.tokens.start for each in matches)
        after = len(keys) - max(each.tokens.stop for each in matches)
        line = self._line_around
        return Extent(
            max(low + head.slots.start - before, line(low + head.slots.start).start),
            min(low + tail.slots.stop + after, line(low + tail.slots.stop - 1).stop),
        )

    def _line_around(self, word: int) -> Extent:
        """Words of other lines are not taken on trust: the text may have left the page's first or last lines out."""
        offset = self._offsets[word]
        end = self._text.find("\n", offset)
        edges = np.searchsorted(self._offsets, [self._text.rfind("\n", 0, offset), len(self._text) if end < 0 else end])
        return Extent(*edges.tolist())

    def _densest(self, keys: list[str], expected: float) -> int:
        """The start of the stretch that has most of the page's word pairs, each counting less the commoner it is."""
        wanted = Counter(pairwise(keys))
        hits = np.array([min(1, wanted[pair] / self._counts[pair]) if pair in wanted else 0 for pair in self._pairs])
        sums = np.concatenate([[0], np.cumsum(hits)])
        starts = np.arange(len(hits))
        scores = sums[np.minimum(len(hits), starts + len(keys))] - sums[starts]
        # Among pages that are alike, such as filled-in forms, the one nearest its expected place is meant.
        best = np.flatnonzero(scores >= scores.max() - 1e-6)
        return int(best[np.abs(best - expected).argmin()])


def _together(matches: list[Match]) -> list[Match]:
    """The largest cluster of those that have a neighbour, in the text's order."""
    ordered = sorted(matches, key=lambda match: match.slots.start)
    linked = {
        each
        for a, b in pairwise(ordered)
        if (a.slots.stop, a.tokens.stop) == (b.slots.start, b.tokens.start)
        for each in (a, b)
    }
    clusters: list[list[Match]] = []
    for match in filter(linked.__contains__, ordered):
        if not clusters or match.slots.start - clusters[-1][-1].slots.stop > LONGEST_GAP:
            clusters.append([])
        clusters[-1].append(match)
    return max(clusters, key=len, default=[])
