"""Cutting a page's result to what is left of a reply."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from ocr_eval_mcp.formats.markdown import Passage
from ocr_eval_mcp.model import Line, Page
from ocr_eval_mcp.tools.common.results import BlockResult, PageResult, page_result

# No reply holds more words than this, and so no more need be tried.
MOST_WORDS = 40_000


def _starts(sizes: Iterable[int]) -> list[int]:
    return [0, *accumulate(sizes)]


class Chunks:
    """A page's lines, counted in words. The texts of its chunks, put end to end, are the page's text."""

    def __init__(self, number: int, page: Page, lines: Sequence[Line], detail: str) -> None:
        self._number, self._page, self._lines, self._detail = number, page, lines, detail
        self._starts = _starts(len(line.words) for line in lines)
        # Where a portion had best end, the best first.
        self._breaks = [self._starts]
        self.end = self._starts[-1]

    def _parts(self, start: int, stop: int) -> dict[int, Line]:
        """What lies between two words of each line, by the line's number."""
        numbers = range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, stop))
        return {
            at: Line(self._lines[at].words[max(0, start - self._starts[at]) : stop - self._starts[at]])
            for at in numbers
        }

    def _text(self, start: int, stop: int) -> str:
        pieces = []
        for at, part in self._parts(start, stop).items():
            line, first = self._lines[at], self._starts[at]
            pieces.append(part.text)
            if stop - first < len(line.words):
                pieces.append("" if line.words[stop - first].joined else " ")
            elif at + 1 < len(self._lines):
                pieces.append(self._lines[at + 1].separator)
        return "".join(pieces)

    def result(self, start: int, stop: int) -> PageResult:
        lines = list(self._parts(start, stop).values())
        result = page_result(self._number, self._page, self._detail, lines, self._text(start, stop))
        result.continues = stop < self.end or None
        return result

    def largest(self, start: int, fits: Callable[[PageResult], bool]) -> int:
        """Where to stop: at the end of a block or a line if one fits, and after one word at the least."""
        stops = range(start + 1, min(self.end, start + MOST_WORDS) + 1)
        stop = start + max(1, bisect_right(stops, False, key=lambda stop: not fits(self.result(start, stop))))
        best = (breaks[bisect_right(breaks, stop) - 1] for breaks in self._breaks)
        return next((each for each in best if each > start), stop)


class MarkdownChunks(Chunks):
    """The same, with the page's Markdown as its text."""

    def __init__(self, number: int, page: Page, passages: Sequence[Passage], detail: str) -> None:
        super().__init__(number, page, [line for passage in passages for line in passage.lines], detail)
        self._blocks = [block for passage in passages for block in passage.blocks]
        self._markdown = ""
        # Pairs of a word and the place in the Markdown where it is known to start.
        self._anchors: list[tuple[int, int]] = []
        starts = _starts(sum(len(line.words) for line in passage.lines) for passage in passages)
        for passage, word in zip(passages, starts, strict=False):
            if self._markdown and passage.markdown:
                self._markdown += passage.separator
            self._anchors += [(word + words, len(self._markdown) + place) for words, place in passage.anchors()]
            self._markdown += passage.markdown
        self._anchors.append((self.end, len(self._markdown)))
        self._breaks.insert(0, starts)

    def _place(self, word: int) -> int:
        """Between anchors, the space that is as far along in the text as the word is."""
        at = bisect_right(self._anchors, word, key=lambda anchor: anchor[0]) - 1
        first, start = self._anchors[at]
        if word == first:
            return start
        last, end = self._anchors[at + 1]
        place = start + (end - start) * (word - first) // (last - first)
        return self._markdown.rfind(" ", start, place) + 1 or place

    def _text(self, start: int, stop: int) -> str:
        return self._markdown[self._place(start) : self._place(stop)]

    def result(self, start: int, stop: int) -> PageResult:
        result = super().result(start, stop)
        if result.lines is not None:
            parts, at, result.blocks = self._parts(start, stop), 0, []
            for block, lines in self._blocks:
                if own := [parts[number] for number in range(at, at + len(lines)) if number in parts]:
                    result.blocks.append(BlockResult.of(self._page, block, own))
                at += len(lines)
        return result
