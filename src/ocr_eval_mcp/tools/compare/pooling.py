"""From each sampled page's estimates to those of the whole."""

import math
from collections.abc import Sequence

from ocr_eval_mcp.fusion.result import Estimate, Pair
from ocr_eval_mcp.tools.common.results import Result

# How alike the misses of a reading's estimates are from page to page. The rest averages out.
CORRELATION = 0.4
# Standard errors on each side that hold four cases in five.
Z = 1.28


class PageTally(Result):
    subfolder: str
    words: int
    # A failure counts as every word wrong. A text that could not be found for this page has no entry.
    estimates: dict[str, Estimate]
    fused_error: float
    pairs: list[Pair] = []
    legibility: float = 1.0


def _shares(pages: Sequence[PageTally], name: str) -> list[tuple[PageTally, float]]:
    sizes = [(page, max(1, page.estimates[name].size)) for page in pages if name in page.estimates]
    total = sum(size for _, size in sizes)
    return [(page, size / total) for page, size in sizes]


def _combined(parts: Sequence[float]) -> float:
    return math.sqrt(CORRELATION * sum(parts) ** 2 + (1 - CORRELATION) * sum(part**2 for part in parts))


def pooled(pages: Sequence[PageTally], name: str) -> float:
    shares = _shares(pages, name)
    return sum(share * page.estimates[name].error for page, share in shares) if shares else 1.0


def pooled_fused(pages: Sequence[PageTally]) -> float:
    return sum(page.fused_error * page.words for page in pages) / max(1, sum(page.words for page in pages))


def pooled_range(pages: Sequence[PageTally], name: str, collection_pages: int) -> list[float]:
    """For the whole collection, so it allows for the pages that were not sampled."""
    error = pooled(pages, name)
    shares = [(page.estimates[name], share) for page, share in _shares(pages, name)]
    unsampled = max(0.0, 1 - len(shares) / max(1, collection_pages))
    sampling = Z * math.sqrt(unsampled * sum((share * (each.error - error)) ** 2 for each, share in shares))
    below = _combined([share * (each.error - each.low) for each, share in shares])
    above = _combined([share * (each.high - each.error) for each, share in shares])
    return [max(0.0, error - math.hypot(below, sampling)), min(1.0, error + math.hypot(above, sampling))]


def pooled_margin(pages: Sequence[PageTally], a: str, b: str) -> float:
    """The lead in two pooled estimates that is seldom false."""
    shares = _shares(pages, a)
    return _combined(
        [share * pair.margin for page, share in shares for pair in page.pairs if {pair.a, pair.b} == {a, b}]
    )


def ranking(pages: Sequence[PageTally], names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: pooled(pages, name))
