"""Finding a page among others that share most of its words, as forms and statements do."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The share of a page's word pairs that its neighbours have too, from which only the order of words tells them apart.
LOOKALIKE_SHARE = 0.3
# Costs, where lacking a word of this page alone costs 1: lacking one of every page, adding one, and being a page off.
SHARED, ADDED, OFF = 0.02, 0.016, 0.02
# The page's words times those of the text that is searched.
MOST_CELLS = 50_000_000
Costs = NDArray[np.floating[Any]]


def has_lookalike(page: list[str], nearby: list[str]) -> bool:
    in_page, in_text = Counter(pairwise(page)), Counter(pairwise(nearby))
    return sum(count for pair, count in in_page.items() if in_text[pair] > count) >= LOOKALIKE_SHARE * len(page)


def stretch_in_order(page: list[str], text: list[str], near: int, expected: float) -> range | None:
    """The stretch of the text that has the page's words in order, above all its own. None if no stretch has."""
    reach = MOST_CELLS // len(page) // 2
    low = max(0, near - reach)
    text = text[low : near + reach]
    in_page, in_text = Counter(pairwise(page)), Counter(pairwise(text))
    is_own = [in_text[pair] <= in_page[pair] for pair in pairwise(page)]
    # A shared word beside one of the page's own is in one such pair, and that word is in two.
    lacking = np.where(np.logical_and([True, *is_own], [*is_own, True]), 1.0, SHARED)
    ids = {key: at for at, key in enumerate(page)}
    wanted, given = (np.array([ids.get(key, -1) for key in keys]) for keys in (page, text))
    ends = _costs(wanted, lacking, given, OFF * np.abs(low + np.arange(len(text) + 1) - expected) / len(page))
    stop = int(ends.argmin())
    starts = _costs(wanted[::-1], lacking[::-1], given[:stop][::-1], ADDED * np.arange(stop + 1))
    start = stop - int(starts.argmin())
    is_found = (in_page & Counter(pairwise(text[start:stop]))).total() >= LOOKALIKE_SHARE * len(page)
    return range(low + start, low + stop) if is_found else None


def _costs(wanted: NDArray[np.int_], lacking: Costs, given: NDArray[np.int_], starts: Costs) -> Costs:
    """For each place in the text, the least cost of `wanted` ending there, given that of starting at each."""
    costs, added = starts, ADDED * np.arange(len(starts))
    for word, cost in zip(wanted, lacking, strict=True):
        row = costs + cost
        row[1:] = np.minimum(row[1:], costs[:-1] + (cost + ADDED) * (given != word))
        costs = np.minimum.accumulate(row - added) + added
    return costs
