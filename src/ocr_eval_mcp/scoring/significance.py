"""Whether a difference in error rates is more than the luck of the pages."""

import math
from collections.abc import Sequence

RESAMPLES = 2000
# With fewer pages, no paired test can reach 5%.
FEWEST_PAGES = 6
Z = 1.96
# Characters go wrong together, about a long word at a time.
BURST = 8


def interval(errors: Sequence[int], sizes: Sequence[int]) -> tuple[float, float]:
    """The 95% bootstrap interval of the pooled rate. A few pages show too little spread, so it is then widened
    to at least Wilson's interval over characters."""
    import numpy as np

    random, pages = np.random.default_rng(0), np.array([errors, sizes])
    sums = (pages[:, random.integers(len(errors), size=len(errors))].sum(axis=1) for _ in range(RESAMPLES))
    low, high = np.percentile([wrong / max(1, size) for wrong, size in sums], (2.5, 97.5))
    size, rate = sum(sizes), sum(errors) / sum(sizes)
    if len(errors) < FEWEST_PAGES and rate < 1:
        middle, reach = rate + Z * Z / (2 * size), Z * math.sqrt(rate * (1 - rate) / size + (Z / (2 * size)) ** 2)
        low, high = min(low, (middle - reach) / (1 + Z * Z / size)), max(high, (middle + reach) / (1 + Z * Z / size))
    return max(0.0, min(float(low), rate)), max(float(high), rate)


def p_value(differences: Sequence[float]) -> float:
    """Of a paired, two-sided permutation test: how often swapping the engines page by page gives as large a gap."""
    import numpy as np

    gaps = np.array(differences, float)
    if len(gaps) <= 12:
        signs = ((np.arange(2 ** len(gaps))[:, None] >> np.arange(len(gaps))) & 1) * 2 - 1
        return float(np.mean(np.abs(signs @ gaps) >= abs(gaps.sum()) - 1e-12))
    random = np.random.default_rng(0)
    as_large = sum(abs(random.choice((-1, 1), len(gaps)) @ gaps) >= abs(gaps.sum()) - 1e-12 for _ in range(RESAMPLES))
    return float((as_large + 1) / (RESAMPLES + 1))


def counts_p_value(first: int, second: int) -> float:
    """How often two equally good readings of a text differ so much in their character errors, two-sided.

    The errors are taken to come in independent bursts, so this needs no more than one page.
    """
    spread = math.sqrt(2 * BURST * (first + second))
    return math.erfc(abs(first - second) / spread) if spread else 1.0
