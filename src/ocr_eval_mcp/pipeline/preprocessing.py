"""The one stage ahead of all engines: a page stood upright and level, with its lines found."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ocr_eval_mcp.imaging.clean import prepared
from ocr_eval_mcp.imaging.page_image import LineRegion, PageImage, grey, ink_mask, letter_heights
from ocr_eval_mcp.model import Box
from ocr_eval_mcp.pipeline.script import Script, ScriptFinder, doubtful_regions
from ocr_eval_mcp.recognition.lines import SAMPLE, PageLines, strength

# Each line is cut out along its own slope, so a smaller tilt needs no turning of the pixels.
TILT, PREPROCESS_TILT = math.radians(1.5), math.radians(0.3)
CLEAR = 0.75
LONG = 3.0
SMALL_CROP = 160
INKED_LETTERS, INKED_SHARE = 6, 0.01


@dataclass
class Intake:
    page_image: PageImage
    found: PageLines
    # What was learnt of a script that RapidOCR lacks, if the first few lines showed one.
    script: Script = field(default_factory=Script)


def take_in(page_image: PageImage, preprocess: bool, threads: int, scripts: ScriptFinder) -> Intake:
    page_image = prepared(page_image, preprocess)
    found = _find(page_image, threads)
    if _is_sideways(found.strips):
        # Anticlockwise first, which is also how vertical Chinese and Japanese are read.
        page_image = page_image.turned(270)
        found = _find(page_image, threads)
    if abs(tilt := _tilt(found.strips)) > (PREPROCESS_TILT if preprocess else TILT):
        page_image = page_image.deskewed(tilt)
        found = _find(page_image, threads)
    upside_down, script = _which_way_up(found, scripts)
    if upside_down:
        page_image = page_image.turned(180)
        found = _find(page_image, threads)
    return Intake(page_image, found, script)


def _find(page_image: PageImage, threads: int) -> PageLines:
    found = PageLines(page_image.pixels, threads)
    height, width = page_image.pixels.shape
    if (
        height <= SMALL_CROP
        and has_print(page_image, 1)
        and not any(region.height < 0.6 * height for region in found.strips)
    ):
        # A tight crop of one word or line leaves the detector no margin to work with.
        return PageLines(page_image.pixels, threads, [LineRegion.around(Box(0, 0, width, height))])
    return found


def has_print(page_image: PageImage, letters: int = INKED_LETTERS) -> bool:
    ink = ink_mask(grey(page_image.pixels))
    return bool(np.count_nonzero(letter_heights(ink) >= 6) >= letters or np.count_nonzero(ink) > INKED_SHARE * ink.size)


def _is_sideways(strips: Sequence[LineRegion]) -> bool:
    long = [region for region in strips if region.aspect > 1.5]
    return sum(region.length for region in long if not region.is_level) > 0.6 * sum(region.length for region in long)


def _tilt(strips: Sequence[LineRegion]) -> float:
    long = sorted(
        (region for region in strips if region.is_level and region.aspect > LONG), key=lambda region: region.angle
    )
    if not long:
        return 0.0
    lengths = np.cumsum([region.length for region in long])
    return long[int(np.searchsorted(lengths, lengths[-1] / 2))].angle


def _which_way_up(found: PageLines, scripts: ScriptFinder) -> tuple[bool, Script]:
    """Reads a few lines, and only if they read badly reads more, both ways. Returns whether to turn the page."""
    if _clarity(found, found.spread(SAMPLE)) > CLEAR:
        return False, Script()
    sample = found.spread(2 * SAMPLE)
    turned = [region.reversed() for region in sample]
    other_way = PageLines(found.pixels, found.threads, turned)
    upright, inverted = sum(map(strength, found.read(sample))), sum(map(strength, other_way.read(turned)))
    if inverted > 1.5 * upright + 1 and _clarity(other_way, turned) > 0.6:
        return True, Script()
    doubtful = doubtful_regions(found, sample)
    script = scripts.identify(found, doubtful, either_way=len(doubtful) > len(sample) / 2) if doubtful else Script()
    return script.upside_down or (not script.name and inverted > 2 * upright + 8), script


def _clarity(found: PageLines, strips: Sequence[LineRegion]) -> float:
    """Confidence over the lines' length, counting what gave no letters as none."""
    scans = found.scan(strips)
    read = sum(
        (scan.line.confidence or 0) * max(0, region.aspect - scan.unread)
        for region, scan in zip(strips, scans, strict=True)
    )
    return read / sum(region.aspect for region in strips) if strips else 1.0
