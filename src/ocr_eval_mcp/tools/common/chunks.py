"""Cutting a page's result to what is left of a reply."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from ocr_eval_mcp.model import Line, Page
from ocr_eval_mcp.tools.common.results import PageResult, page_result


class Chunks:
    """A page's lines, counted in words. The texts of its portions, put end to end, are the page's text."""

    def __init__(self, number: int, page: Page, lines: Sequence[Line], detail: str) -> None:
        self._number, self._page, self._lines, self._detail = number, page, lines, detail
        self._starts = [0, *accumulate(len(line.words) for line in lines)]
        self.end = self._starts[-1]

    def result(self, start: int, stop: int) -> PageResult:
        lines, pieces = [], []
        for at in range(bisect_right(self._starts, start) - 1, len(self._lines)):
            line, first = self._lines[at], self._starts[at]
            if first >= stop:
                break
            part = Line(line.words[max(0, start - first) : stop - first])
            lines.append(part)
            pieces.append(part.text)
            if stop - first < len(line.words):
                pieces.append("" if line.words[stop - first].joined else " ")
            elif at + 1 < len(self._lines):
                pieces.append(self._lines[at + 1].separator)
        result = page_result(self._number, self._page, self._detail, lines, "".join(pieces))
        result.continues = stop < self.end or None
        return result

    def largest(self, start: int, fits: Callable[[PageResult], bool]) -> int:
        """Where to stop: at the end of a line if one fits, and after one word at the least."""
        # No reply holds more words than this, and so no more need be tried.
        stops = range(start + 1, min(self.end, start + 40_000) + 1)
        stop = start + max(1, bisect_right(stops, False, key=lambda stop: not fits(self.result(start, stop))))
        line_start = self._starts[bisect_right(self._starts, stop) - 1]
        return line_start if line_start > start else stop
