"""A page's lines, found once and read on demand. Intake and the RapidOCR engine share what has been read."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, cached_property
from statistics import median
from typing import NamedTuple

from ocr_eval_mcp.imaging.page_image import LineRegion, Pixels
from ocr_eval_mcp.model import Line
from ocr_eval_mcp.recognition import network
from ocr_eval_mcp.recognition.detector import detect_lines
from ocr_eval_mcp.recognition.recogniser import HEIGHT, LineRecognition, Recogniser
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon
from ocr_eval_mcp.text.plausibility import rescored

# Time follows width, so lines are squeezed to this many pixels a character, and read again if that left too few.
PITCH, LEAST_PITCH = 17.0, 14.5
FIRST_SQUEEZE, WIDEST_SQUEEZE = 0.8, 1.3
SAMPLE = 4
SURE, GOOD = 0.9, 0.7
NOISE, LONG_NOISE = 0.55, 0.4


@cache
def _models(int8: bool) -> tuple[network.Network, Recogniser]:
    models = {name: network.load(name) for name in ("det", "rec")}
    if int8 and network.int8_pays():
        for name, model in models.items():
            network.quantise(model, name)
    return network.Network(models["det"]), Recogniser(models["rec"])


def _pitch(region: LineRegion, line: Line) -> float:
    return region.aspect * HEIGHT / sum(1.8 if is_unspaced(char) else 1 for char in line.text)


def strength(line: Line) -> float:
    """About how many characters were really read."""
    return (line.confidence or 0) ** 2 * len(line.text)


class PrintStatistics(NamedTuple):
    """What a few lines tell of the page's print."""

    # Line heights a character, if they could be read.
    pitch: float | None
    is_cjk: bool


class PageLines:
    def __init__(
        self, pixels: Pixels, threads: int, strips: Sequence[LineRegion] | None = None, int8: bool = True
    ) -> None:
        self.pixels, self.threads = pixels, threads
        detector, self._recogniser = _models(int8)
        self.strips = list(detect_lines(detector, pixels, threads) if strips is None else strips)
        self._read: dict[LineRegion, LineRecognition] = {}

    def spread(self, count: int) -> list[LineRegion]:
        """Some of the longer level lines, from all over the page."""
        level = sorted((region for region in self.strips if region.is_level), key=lambda region: -region.aspect)
        longer = sorted(level[: max(count, len(level) // 2)], key=lambda region: region.y)
        count = min(count, len(longer))
        return [longer[(2 * n + 1) * len(longer) // (2 * count)] for n in range(count)]

    @cached_property
    def statistics(self) -> PrintStatistics:
        sample = self.spread(SAMPLE)
        scans = network.on_threads(lambda region: self._read_one(region, FIRST_SQUEEZE, False), sample, self.threads)
        self._read.update(zip(sample, scans, strict=True))
        good = {region: scan.line for region, scan in self._read.items() if len(scan.line.text) > 8 and _is_good(scan)}
        pitch = median(map(_pitch, good, good.values())) / HEIGHT if good else None
        return PrintStatistics(pitch, any(is_unspaced(line.text) for line in good.values()))

    def scan(self, strips: Sequence[LineRegion]) -> list[LineRecognition]:
        """What the recogniser alone makes of each strip."""
        pitch, expect_rare = self.statistics
        squeeze = min(WIDEST_SQUEEZE, PITCH / HEIGHT / pitch) if pitch else 1.0
        fresh = sorted({region for region in strips if region not in self._read}, key=lambda region: -region.aspect)
        scans = network.on_threads(lambda region: self._read_one(region, squeeze, expect_rare), fresh, self.threads)
        self._read.update(zip(fresh, scans, strict=True))
        return [self._read[region] for region in strips]

    def has_read(self, region: LineRegion) -> bool:
        return region in self._read

    def read(self, strips: Sequence[LineRegion]) -> list[Line]:
        return [scan.line for scan in self.scan(strips)]

    def text(self, languages: Sequence[str]) -> list[Line]:
        """Every line, with near ties settled and noise left out."""
        lexicon = Lexicon(languages)
        lines = self.read(self.strips)
        is_cjk = any(is_unspaced(line.text) and (line.confidence or 0) > SURE and len(line.words) > 1 for line in lines)
        return [rescored(line, lexicon) for line in lines if not _is_noise(line, is_cjk)]

    def _read_one(self, region: LineRegion, squeeze: float, expect_rare: bool) -> LineRecognition:
        crop = region.crop(self.pixels)
        scan = self._recogniser.read(crop, region, squeeze, expect_rare)
        pitch = _pitch(region, scan.line) if scan.line.words else math.inf
        wider = min(WIDEST_SQUEEZE, PITCH / pitch) if pitch * squeeze < LEAST_PITCH else squeeze
        if wider > 1.1 * squeeze:
            scan = self._recogniser.read(crop, region, wider, expect_rare)
        elif not _is_good(scan) and squeeze < FIRST_SQUEEZE / 1.2:
            # Print much narrower than the page's own loses letters, and so looks wide.
            scan = _stronger(scan, self._recogniser.read(crop, region, FIRST_SQUEEZE, expect_rare))
        if not region.is_level:
            # Print down a margin may run either way.
            other = self._recogniser.read(crop[::-1, ::-1], region.reversed(), squeeze, expect_rare)
            scan = _stronger(scan, other)
        return scan


def _stronger(*scans: LineRecognition) -> LineRecognition:
    return max(scans, key=lambda scan: strength(scan.line))


def _is_good(scan: LineRecognition) -> bool:
    return not scan.unread and (scan.line.confidence or 0) > GOOD


def _is_noise(line: Line, is_cjk: bool) -> bool:
    """Specks and logos come out as a few unsure characters, often Chinese ones."""
    if not is_cjk and all(map(is_unspaced, line.text)):
        return (line.confidence or 0) < SURE
    return (line.confidence or 0) < (LONG_NOISE if len(line.text) > 8 else NOISE)
