"""An error rate from a random sample of lines.

Errors come in bursts and most lines have none, so a small sample often shows too little spread for a normal or a
bootstrap interval. This is Fay and Feuer's gamma interval, whose upper end allows for one more bad line than was seen.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from ocr_eval_mcp.scoring.significance import Z

# The bad line that is allowed for has at least this share of a usual line wrong.
BAD_LINE = 0.5


@dataclass(frozen=True)
class SampledRate:
    # Each line's errors, and the length of its truth.
    errors: Sequence[int]
    sizes: Sequence[int]
    # The lines that the sample was drawn from.
    population: int

    @property
    def rate(self) -> float:
        return sum(self.errors) / max(1, sum(self.sizes))

    def interval(self, lines: int = 0) -> tuple[float, float]:
        """At 95%. With `lines`, what a sample of that size would give if it were like this one."""
        lines = lines or len(self.errors)
        times = lines / len(self.errors)
        total, size = times * sum(self.errors), times * max(1, sum(self.sizes))
        variance = times * sum(count**2 for count in self.errors)
        bad_line = max(*self.errors, 1, BAD_LINE * size / lines)
        low = _gamma_quantile(total, variance, -Z) / size
        high = _gamma_quantile(total + bad_line, variance + bad_line**2, Z) / size
        # Nothing is uncertain about the lines that were seen.
        unseen = math.sqrt(max(0.0, 1 - lines / self.population))
        rate = self.rate
        return rate - (rate - low) * unseen, min(max(1.0, rate), rate + (high - rate) * unseen)

    def lines_to_halve(self) -> int:
        """How many more lines would make the interval half as wide."""
        low, high = self.interval()

        def is_enough(lines: int) -> bool:
            new_low, new_high = self.interval(lines)
            return new_high - new_low <= (high - low) / 2

        return bisect_left(range(len(self.errors), self.population), True, key=is_enough)


def _gamma_quantile(mean: float, variance: float, z: float) -> float:
    """By Wilson and Hilferty's cube."""
    if not mean:
        return 0.0
    ninth = variance / mean**2 / 9
    return mean * max(0.0, 1 - ninth + z * math.sqrt(ninth)) ** 3
