"""A page's detected lines, and reading them on demand, each once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from ocr_eval_mcp.imaging.blots import Patch
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Box, Line
from ocr_eval_mcp.recognition.leaders import between_leaders, may_have_leader
from ocr_eval_mcp.recognition.protocol import LineRecogniser, LineRecognition
from ocr_eval_mcp.recognition.threads import on_threads
from ocr_eval_mcp.text.languages import is_unspaced

# Time follows width, so lines are squeezed to this many line heights a character, and read again if that left too few.
PITCH, LEAST_PITCH = 17.0 / 48, 14.5 / 48
FIRST_SQUEEZE, WIDEST_SQUEEZE = 0.8, 1.3
SAMPLE = 4
GOOD = 0.7


@dataclass(frozen=True, eq=False)
class DetectedLines:
    pixels: Pixels
    strips: list[LineRegion]

    def spread(self, count: int) -> list[LineRegion]:
        """Some of the longer level lines, from all over the page."""
        level = sorted((region for region in self.strips if region.is_level), key=lambda region: -region.aspect)
        longer = sorted(level[: max(count, len(level) // 2)], key=lambda region: region.y)
        count = min(count, len(longer))
        return [longer[(2 * n + 1) * len(longer) // (2 * count)] for n in range(count)]


class PrintStatistics(NamedTuple):
    """What a few lines tell of the page's print."""

    # Line heights a character, if they could be read.
    pitch: float | None
    is_cjk: bool


class Sample(NamedTuple):
    """What has been read of a page so far. Another reader can start from it."""

    statistics: PrintStatistics
    recognitions: dict[LineRegion, LineRecognition]


class LineReader:
    def __init__(
        self, recogniser: LineRecogniser, found: DetectedLines, threads: int, sample: Sample | None = None
    ) -> None:
        self.recogniser, self.found, self.threads = recogniser, found, threads
        self.statistics, known = sample or self._first_look()
        self._known = dict(known)

    def _first_look(self) -> Sample:
        regions = self.found.spread(SAMPLE)
        known = self._read_all(regions, FIRST_SQUEEZE, False)
        good = {region: each.line for region, each in known.items() if len(each.line.text) > 8 and _is_good(each)}
        pitch = median(map(_pitch, good, good.values())) if good else None
        return Sample(PrintStatistics(pitch, any(is_unspaced(line.text) for line in good.values())), known)

    def sample(self) -> Sample:
        return Sample(self.statistics, dict(self._known))

    def has_read(self, region: LineRegion) -> bool:
        return region in self._known

    def recognise(self, regions: Sequence[LineRegion]) -> list[LineRecognition]:
        pitch, expect_rare = self.statistics
        squeeze = min(WIDEST_SQUEEZE, PITCH / pitch) if pitch else 1.0
        fresh = sorted({region for region in regions if region not in self._known}, key=lambda region: -region.aspect)
        self._known |= self._read_all(fresh, squeeze, expect_rare)
        return [self._known[region] for region in regions]

    def read(self, regions: Sequence[LineRegion]) -> list[Line]:
        return [each.line for each in self.recognise(regions)]

    def _read_all(
        self, regions: list[LineRegion], squeeze: float, expect_rare: bool
    ) -> dict[LineRegion, LineRecognition]:
        results = on_threads(lambda region: self._read_one(region, squeeze, expect_rare), regions, self.threads)
        return dict(zip(regions, results, strict=True))

    def _read_one(self, region: LineRegion, squeeze: float, expect_rare: bool) -> LineRecognition:
        pixels = self.found.pixels
        if region == LineRegion.around(Box(0, 0, pixels.shape[1], pixels.shape[0])):
            return self._read_crop(*_with_margin(pixels, region), squeeze, expect_rare)
        crop = region.crop(pixels)
        result = self._read_crop(crop, region, squeeze, expect_rare)
        has_trace = region.is_level and may_have_leader(pixels, region, result.line)
        parts = between_leaders(pixels, region) if has_trace else None
        if parts is None:
            return result
        read = [self._read_crop(*_with_margin(part.crop(pixels), part), squeeze, expect_rare) for part in parts]
        words = tuple(word for each in read for word in each.line.words)
        return LineRecognition(Line(words), sum(each.unread for each in read))

    def _read_crop(self, crop: Pixels, region: LineRegion, squeeze: float, expect_rare: bool) -> LineRecognition:
        recognise = self.recogniser.recognise
        result = recognise(crop, region, squeeze, expect_rare)
        pitch = _pitch(region, result.line) if result.line.words else math.inf
        wider = min(WIDEST_SQUEEZE, PITCH / pitch) if pitch * squeeze < LEAST_PITCH else squeeze
        if wider > 1.1 * squeeze:
            result = recognise(crop, region, wider, expect_rare)
        elif not _is_good(result) and squeeze < FIRST_SQUEEZE / 1.2:
            # Print much narrower than the page's own loses letters, and so looks wide.
            result = _stronger(result, recognise(crop, region, FIRST_SQUEEZE, expect_rare))
        if not region.is_level:
            # Print down a margin may run either way.
            result = _stronger(result, recognise(crop[::-1, ::-1], region.reversed(), squeeze, expect_rare))
        return result


def _with_margin(crop: Pixels, region: LineRegion) -> tuple[Pixels, LineRegion]:
    """The recogniser misreads print that touches the edges of its picture."""
    height, width = crop.shape
    patch = Patch(crop, Box(0, 0, width, height))
    down = height // 5 if patch.ink[:2].any() and patch.ink[-2:].any() else 0
    across = height // 4 if patch.ink[:, : height // 8].any() or patch.ink[:, -1 - height // 8 :].any() else 0
    padded = np.pad(crop, ((down, down), (across, across)), constant_values=patch.paper)
    return padded, replace(region, length=region.length + 2 * across, height=region.height + 2 * down)


def strength(line: Line) -> float:
    """About how many characters were really read."""
    return (line.confidence or 0) ** 2 * len(line.text)


def _pitch(region: LineRegion, line: Line) -> float:
    return region.aspect / sum(1.8 if is_unspaced(char) else 1 for char in line.text)


def _stronger(*recognitions: LineRecognition) -> LineRecognition:
    return max(recognitions, key=lambda each: strength(each.line))


def _is_good(recognition: LineRecognition) -> bool:
    return not recognition.unread and (recognition.line.confidence or 0) > GOOD
