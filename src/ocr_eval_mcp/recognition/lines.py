"""A page's detected lines, and reading them on demand, each once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.blots import Patch
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Line
from ocr_eval_mcp.recognition.leaders import between_leaders, may_have_leader
from ocr_eval_mcp.recognition.protocol import Crop, LineRecogniser, LineRecognition
from ocr_eval_mcp.text.languages import is_unspaced

# Time follows width, so lines are squeezed to this many line heights a character, and read again if that left too few.
PITCH, LEAST_PITCH = 17.0 / 48, 14.5 / 48
FIRST_SQUEEZE, WIDEST_SQUEEZE = 0.8, 1.3
SAMPLE = 4
# The confidence of a line that was read, and of one in clear print.
GOOD, CLEAR = 0.7, 0.85
# The share of digits on a receipt or in a table.
FIGURES = 0.12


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
    is_hard: bool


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
        # One line goes first, so that narrow print does not have them all read twice.
        known = self._read_all(regions[:1], FIRST_SQUEEZE, False, False)
        squeeze = max(FIRST_SQUEEZE, _squeeze(_statistics(known).pitch or math.inf))
        known |= self._read_all(regions[1:], squeeze, False, False)
        if _statistics(known).is_hard:
            known = self._read_all(regions, squeeze, False, True)
            return Sample(_statistics(known)._replace(is_hard=True), known)
        return Sample(_statistics(known), known)

    def sample(self) -> Sample:
        return Sample(self.statistics, dict(self._known))

    def recognise(self, regions: Sequence[LineRegion]) -> list[LineRecognition]:
        pitch, expect_rare, is_hard = self.statistics
        squeeze = _squeeze(pitch) if pitch else 1.0
        fresh = [region for region in dict.fromkeys(regions) if region not in self._known]
        self._known |= self._read_all(fresh, squeeze, expect_rare, is_hard)
        return [self._known[region] for region in regions]

    def read(self, regions: Sequence[LineRegion]) -> list[Line]:
        return [each.line for each in self.recognise(regions)]

    def _read_all(
        self, regions: list[LineRegion], squeeze: float, expect_rare: bool, is_hard: bool
    ) -> dict[LineRegion, LineRecognition]:
        pixels = self.found.pixels
        whole = LineRegion.around(Box(0, 0, pixels.shape[1], pixels.shape[0]))
        crops = [
            _with_margin(pixels, region, squeeze)
            if region == whole
            else Crop(region.crop(pixels), region, squeeze, is_hard)
            for region in regions
        ]
        results = dict(zip(regions, self._read_crops(crops, expect_rare), strict=True))
        for region, result in results.items():
            has_trace = region != whole and region.is_level and may_have_leader(pixels, region, result.line)
            parts = between_leaders(pixels, region) if has_trace else None
            if parts is not None:
                read = self._read_crops([_with_margin(part.crop(pixels), part, squeeze) for part in parts], expect_rare)
                words = tuple(word for each in read for word in each.line.words)
                results[region] = LineRecognition(Line(words), sum(each.unread for each in read))
        return results

    def _read_crops(self, crops: list[Crop], expect_rare: bool) -> list[LineRecognition]:
        """Each is read once, and some again: wider, or the other way round."""
        results = self.recogniser.recognise(crops, expect_rare, self.threads)
        retries: list[tuple[int, Crop, bool]] = []
        for at, (crop, result) in enumerate(zip(crops, results, strict=True)):
            pixels, region, squeeze, _ = crop
            pitch = _pitch(region, result.line) if result.line.words else math.inf
            wider = _squeeze(pitch) if pitch * squeeze < LEAST_PITCH else squeeze
            if wider > 1.1 * squeeze:
                retries.append((at, crop._replace(squeeze=wider), True))
            elif not _is_good(result) and squeeze < FIRST_SQUEEZE / 1.2:
                # Print much narrower than the page's own loses letters, and so looks wide.
                retries.append((at, crop._replace(squeeze=FIRST_SQUEEZE), False))
            if not region.is_level:
                # Print down a margin may run either way.
                retries.append((at, crop._replace(pixels=pixels[::-1, ::-1], region=region.reversed()), False))
        again = self.recogniser.recognise([crop for _, crop, _ in retries], expect_rare, self.threads)
        for (at, _, replaces), result in zip(retries, again, strict=True):
            results[at] = result if replaces else _stronger(results[at], result)
        return results


def _statistics(known: dict[LineRegion, LineRecognition]) -> PrintStatistics:
    good = {region: each.line for region, each in known.items() if len(each.line.text) > 8 and _is_good(each)}
    pitch = median(map(_pitch, good, good.values(), strict=True)) if good else None
    is_hard = 2 * sum((each.line.confidence or 0) < CLEAR for each in known.values()) >= max(1, len(known))
    text = "".join(each.line.text for each in known.values())
    # No word list makes good a misread figure.
    is_hard = is_hard or sum(map(str.isdigit, text)) > FIGURES * len(text)
    return PrintStatistics(pitch, any(is_unspaced(line.text) for line in good.values()), is_hard)


def _squeeze(pitch: float) -> float:
    return min(WIDEST_SQUEEZE, PITCH / pitch)


def _with_margin(crop: Pixels, region: LineRegion, squeeze: float) -> Crop:
    """The recogniser misreads print that touches the edges of its picture."""
    height, width = crop.shape
    patch = Patch(crop, Box(0, 0, width, height))
    down = height // 5 if patch.ink[:2].any() and patch.ink[-2:].any() else 0
    across = height // 4 if patch.ink[:, : height // 8].any() or patch.ink[:, -1 - height // 8 :].any() else 0
    padded = np.pad(crop, ((down, down), (across, across)), constant_values=patch.paper)
    return Crop(padded, replace(region, length=region.length + 2 * across, height=region.height + 2 * down), squeeze)


def strength(line: Line) -> float:
    """About how many characters were really read."""
    return (line.confidence or 0) ** 2 * len(line.text)


def _pitch(region: LineRegion, line: Line) -> float:
    return region.aspect / sum(1.8 if is_unspaced(char) else 1 for char in line.text)


def _stronger(*recognitions: LineRecognition) -> LineRecognition:
    return max(recognitions, key=lambda each: strength(each.line))


def _is_good(recognition: LineRecognition) -> bool:
    return not recognition.unread and (recognition.line.confidence or 0) > GOOD
