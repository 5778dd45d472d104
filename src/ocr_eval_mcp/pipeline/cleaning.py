"""The trial of the pixels: a page is redrawn by its colours, or rid of noise, only if it then reads better."""

from dataclasses import replace

import cv2
import numpy as np

from ocr_eval_mcp.imaging.clean import cleaned, denoisings
from ocr_eval_mcp.imaging.colour import by_colour, hidden_areas, shows_more_letters
from ocr_eval_mcp.imaging.page_image import PageImage, Pixels, grey, sample_step
from ocr_eval_mcp.pipeline.packs import expected_error
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.recognition import models
from ocr_eval_mcp.recognition.lines import DetectedLines, LineReader, Sample, strength

SAMPLE_LINES = 6
# The expected error of a page that needs no more, and the share of it that a gain must come under not to be chance.
CLEAN, KEPT = 0.01, 0.9
# In characters read.
LEAST_GAIN = 3
# A cleaned page must give this many times the characters, if its sample reads better and if it does not.
LITTLE_LOST, MORE_READ = 0.9, 1.02


def clean_page(given: PageInput, threads: int) -> PageImage:
    page_image = _with_coloured_print(_load(given), given, threads)
    page_image = cleaned(page_image, given.options.preprocess)
    return page_image if given.options.preprocess else _denoised(page_image, threads)


def _load(given: PageInput) -> PageImage:
    """Grey, with a sample of its colours."""
    if not given.ref.is_pdf:
        return given.load()
    from ocr_eval_mcp.pdf.loading import has_only_grey_pictures

    if has_only_grey_pictures(given.pdf_page()):
        return given.load()
    page_image = given.load(grey=False)
    step = sample_step(*page_image.pixels.shape[:2])
    colours = cv2.resize(page_image.pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_NEAREST)
    return replace(page_image, pixels=grey(page_image.pixels), colours=colours)


def _lines(pixels: Pixels, threads: int, page_area: int = 0) -> DetectedLines:
    return DetectedLines(pixels, models.detector().detect(pixels, threads, page_area))


def _with_coloured_print(page_image: PageImage, given: PageInput, threads: int) -> PageImage:
    areas = [] if page_image.colours is None else hidden_areas(page_image.colours)
    page_image = replace(page_image, colours=None)
    if not areas:
        return page_image
    height, width = page_image.pixels.shape
    colours = cv2.resize(given.load(grey=False).pixels, (width, height))
    pixels, is_changed = page_image.pixels.copy(), False
    page_area = given.page_area or pixels.size
    for x0, y0, x1, y1 in areas:
        window = np.s_[round(y0 * height) : round(y1 * height), round(x0 * width) : round(x1 * width)]
        drawn = by_colour(colours[window], sample_step(height, width))
        gain = _characters_read(drawn, threads, page_area) if shows_more_letters(drawn, pixels[window]) else 0
        if gain > LEAST_GAIN and gain > 1.1 * _characters_read(pixels[window], threads, page_area) + LEAST_GAIN:
            pixels[window], is_changed = drawn, True
    return page_image.changed(pixels, "coloured print") if is_changed else page_image


def _characters_read(pixels: Pixels, threads: int, page_area: int = 0, known: Sample | None = None) -> float:
    """About how many, in its longest lines. Print in a script that the recogniser lacks counts by its length."""
    found = _lines(np.ascontiguousarray(pixels), threads, page_area)
    sample = sorted(found.strips, key=lambda region: -region.aspect)[: 2 * SAMPLE_LINES]
    read = LineReader(models.recogniser(), found, threads, known).recognise(sample)
    return sum(strength(line) + unread for line, unread in read)


def _denoised(page_image: PageImage, threads: int) -> PageImage:
    candidates = denoisings(page_image.pixels)
    if not candidates:
        return page_image
    # Noise misleads the detector too, so all are tried on the lines of the gentlest.
    sample = _lines(candidates[0], threads).spread(SAMPLE_LINES)
    gentlest = LineReader(models.recogniser(), DetectedLines(candidates[0], sample), threads)
    # The print is the same in all, so one first look serves.
    known = Sample(gentlest.statistics, {})

    def error(pixels: Pixels) -> float:
        reader = LineReader(models.recogniser(), DetectedLines(pixels, sample), threads, known)
        return expected_error(reader.read(sample))

    best, least = candidates[0], expected_error(gentlest.read(sample))
    for pixels in candidates[1:]:
        if least > CLEAN and (own := error(pixels)) < KEPT * least:
            best, least = pixels, own
    as_it_is = error(page_image.pixels)
    # Specks, which have several ways, also hide lines from the detector. That gain does not show in the sample.
    has_specks = len(candidates) > 1
    if not has_specks and least >= KEPT * as_it_is - CLEAN:
        return page_image
    # Faint print is made of specks itself, and what cleaning wipes out is in no sample either.
    needed = LITTLE_LOST if least < max(CLEAN, KEPT * as_it_is) else MORE_READ
    after, before = (_characters_read(pixels, threads, known=known) for pixels in (best, page_image.pixels))
    return page_image.changed(best, "denoise") if after > needed * before else page_image
