"""The one stage ahead of all engines: a page cleaned, upright and deskewed, with its lines and languages."""

import math
import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import PageImage, grey, ink_mask, letter_heights
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.pipeline.cleaning import clean_page
from ocr_eval_mcp.pipeline.language import Languages, page_languages
from ocr_eval_mcp.pipeline.packs import Packs
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.pipeline.trial import Script, has_strange_writing, main_script
from ocr_eval_mcp.recognition import models
from ocr_eval_mcp.recognition.lines import SAMPLE, DetectedLines, LineReader, Sample, strength

# Each line is cut out along its own slope, so a smaller tilt needs no turning of the pixels.
TILT, PREPROCESS_TILT = math.radians(1.5), math.radians(0.3)
CLEAR = 0.75
LONG = 3.0
SMALL_CROP = 160
INKED_LETTERS, INKED_SHARE = 6, 0.01


@dataclass(frozen=True)
class Preparation:
    """No engine changes it, so what one reads never depends on which read before."""

    page_image: PageImage
    found: DetectedLines
    sample: Sample
    # The outcome of the trial.
    languages: Languages
    seconds: float

    def line_reader(self, threads: int) -> LineReader:
        return LineReader(models.recogniser(), self.found, threads, self.sample)

    def packed(self) -> bytes:
        """For the way from worker to worker, through a server that need not load what it takes to open this."""
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)

    @staticmethod
    def of(packed: bytes) -> Preparation:
        preparation: Preparation = pickle.loads(packed)
        return preparation


def prepare(context: WorkerContext, given: PageInput, route: Route) -> Preparation:
    started, threads, preprocess = time.perf_counter(), context.threads, given.options.preprocess
    asked = given.options.languages
    models.start_loading()
    with_lines = partial(_with_lines, threads=threads, page_area=given.page_area)
    page_image, found = with_lines(clean_page(given, threads))
    if _is_sideways(found.strips):
        # Anticlockwise first, which is also how vertical Chinese and Japanese are read.
        page_image, found = with_lines(page_image.turned(270))
    if abs(tilt := _tilt(found.strips)) > (PREPROCESS_TILT if preprocess else TILT):
        page_image, found = with_lines(page_image.deskewed(tilt))
    reader = LineReader(models.recogniser(), found, threads)
    packs = partial(Packs, route.tesseracts, context.scratch)
    is_tried = not given.is_figures or has_strange_writing(reader)
    upside_down, script = _which_way_up(reader, packs(found.pixels), asked) if is_tried else (False, None)
    if upside_down:
        page_image, found = with_lines(page_image.turned(180))
        reader = LineReader(models.recogniser(), found, threads)
        # Greek reads well enough to tell which way is up.
        script = script or main_script(reader, packs(found.pixels), asked)
    languages = page_languages(asked, reader, packs(found.pixels), script or Script())
    return Preparation(page_image, found, reader.sample(), languages, time.perf_counter() - started)


def _with_lines(page_image: PageImage, threads: int, page_area: int) -> tuple[PageImage, DetectedLines]:
    regions = models.detector().detect(page_image.pixels, threads, page_area)
    height, width = page_image.pixels.shape
    if height <= SMALL_CROP and has_print(page_image, 1) and not any(each.height < 0.6 * height for each in regions):
        # A tight crop of one word or line leaves the detector no margin to work with.
        regions = [LineRegion.around(Box(0, 0, width, height))]
    return page_image, DetectedLines(page_image.pixels, regions)


def has_print(page_image: PageImage, letters: int = INKED_LETTERS) -> bool:
    ink = ink_mask(grey(page_image.pixels))
    return bool(np.count_nonzero(letter_heights(ink) >= 6) >= letters or np.count_nonzero(ink) > INKED_SHARE * ink.size)


def _is_sideways(regions: Sequence[LineRegion]) -> bool:
    long = [region for region in regions if region.aspect > 1.5]
    return sum(region.length for region in long if not region.is_level) > 0.6 * sum(region.length for region in long)


def _tilt(regions: Sequence[LineRegion]) -> float:
    long = sorted((each for each in regions if each.is_level and each.aspect > LONG), key=lambda each: each.angle)
    if not long:
        return 0.0
    lengths = np.cumsum([region.length for region in long])
    return long[int(np.searchsorted(lengths, lengths[-1] / 2))].angle


def _which_way_up(reader: LineReader, packs: Packs, asked: Sequence[str]) -> tuple[bool, Script | None]:
    """Reads a few lines, and only if they read badly reads more, both ways.

    Returns whether to turn the page, and its script if that had to be found first.
    """
    if _clarity(reader, reader.found.spread(SAMPLE)) > CLEAR:
        return False, main_script(reader, packs, asked)
    sample = reader.found.spread(2 * SAMPLE)
    turned = [region.reversed() for region in sample]
    other_way = LineReader(reader.recogniser, DetectedLines(reader.found.pixels, turned), reader.threads)
    upright, inverted = sum(map(strength, reader.read(sample))), sum(map(strength, other_way.read(turned)))
    if inverted > 1.5 * upright + 1 and _clarity(other_way, turned) > 0.6:
        return True, None
    script = main_script(reader, packs, asked)
    return script.upside_down or (not script.language and inverted > 2 * upright + 8), script


def _clarity(reader: LineReader, regions: Sequence[LineRegion]) -> float:
    """Confidence over the lines' length, counting what gave no letters as none."""
    read = sum(
        (line.confidence or 0) * max(0, region.aspect - unread)
        for region, (line, unread) in zip(regions, reader.recognise(regions), strict=True)
    )
    return read / sum(region.aspect for region in regions) if regions else 1.0
