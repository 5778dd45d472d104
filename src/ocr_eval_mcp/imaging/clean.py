"""Cleaning pixels up: what always helps, what may help a noisy page, and what `preprocess` adds."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.imaging.page_image import PageImage, Pixels, ground_level, ink_mask

FAINT, BLANK = 100, 20
# Light is uneven where the paper behind some of the print is under this share of its brightest.
SHADED = 0.6
LIGHT_CELLS, MOST_GAIN = 24, 5
SPECK_CONTRAST, SPECKLED = 90, 0.007
GRAINY = 3
# Labelling takes many bytes a pixel.
MOST_LABELLED = 20_000_000
# Noise is looked for in nine patches of this side. A speck has at most this area, and noise so many to a pixel.
PATCH, LARGEST_SPECK, MANY_SPECKS = 128, 20, 0.0015


def _sample(pixels: Pixels, side: int) -> Pixels:
    step = max(1, math.isqrt(pixels.size) // side)
    return np.ascontiguousarray(pixels[::step, ::step])


def cleaned(page_image: PageImage, preprocess: bool) -> PageImage:
    """Dark print on evenly light paper. Each default step runs only on a page that needs it."""
    if preprocess:
        page_image = page_image.changed(page_image.pixels, "grey").changed(_denoised(page_image.pixels), "denoise")
    sample = _sample(page_image.pixels, 400)
    # Print is the rare extreme, so it sets the sign of the detail's third moment.
    if ground_level(sample) < 128 and np.mean((sample - cv2.blur(sample, (15, 15)).astype(np.float32)) ** 3) > 0:
        page_image, sample = page_image.changed(255 - page_image.pixels, "invert"), 255 - sample
    paper, is_shaded = _light(sample)
    if preprocess or is_shaded:
        page_image = page_image.changed(_evenly_lit(page_image.pixels, paper), "even lighting")
    darkest, lightest = cv2.minMaxLoc(page_image.pixels)[:2]
    if BLANK < lightest - darkest < FAINT:
        page_image = page_image.changed(cv2.normalize(page_image.pixels, None, 0, 255, cv2.NORM_MINMAX), "contrast")
    return page_image


def _light(sample: Pixels) -> tuple[Pixels, bool]:
    """The brightest grey around each place, and whether that varies much where there is print.

    The brightest, not the commonest, so that white letters on a dark banner are left as they are.
    """
    cell = np.ones((max(9, math.isqrt(sample.size) // LIGHT_CELLS),) * 2, np.uint8)
    paper = cv2.blur(cv2.dilate(sample, cell), cell.shape)
    under_print = paper[(sample < 0.8 * paper) & (cv2.medianBlur(sample, 5) > 0.85 * paper)]
    return paper, under_print.size > 50 and bool(
        np.percentile(under_print, 10) < SHADED * np.percentile(under_print, 95)
    )


def _evenly_lit(pixels: Pixels, paper: Pixels) -> Pixels:
    light = cv2.resize(np.maximum(paper, 255 // MOST_GAIN), pixels.shape[::-1])
    even: Pixels = cv2.divide(pixels, light, scale=255)
    darkest = min(180.0, float(np.percentile(_sample(even, 1000), 0.1)))
    stretched: Pixels = cv2.LUT(even, np.interp(np.arange(256), (darkest, 255), (0, 255)).astype(np.uint8))
    return stretched


def _is_all_over(pixels: Pixels, has_noise: Callable[[Pixels], bool]) -> bool:
    """A halftone picture has grain and specks too, but only in its own part of the page."""
    tops, lefts = ([max(0, side * n // 4 - PATCH // 2) for n in (1, 2, 3)] for side in pixels.shape)
    patches = [pixels[top : top + PATCH, left : left + PATCH] for top in tops for left in lefts]
    return sum(map(has_noise, patches)) > 2 * len(patches) / 3


def _is_grainy(pixels: Pixels) -> bool:
    return bool(np.median(cv2.absdiff(pixels, cv2.medianBlur(pixels, 3))) >= GRAINY)


def _blots(pixels: Pixels) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The label of each pixel's dark blot, and the area of each label."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink_mask(pixels, SPECK_CONTRAST // 2))
    return labels, stats[:, cv2.CC_STAT_AREA]


def _is_speckled(pixels: Pixels) -> bool:
    areas = _blots(pixels)[1][1:]
    specks = np.count_nonzero(areas <= LARGEST_SPECK)
    # Small print has small blots too, but of all sizes.
    is_small_print = specks < 0.6 * len(areas)
    return bool(specks > MANY_SPECKS * pixels.size and not is_small_print)


def denoisings(pixels: Pixels) -> list[Pixels]:
    """Ways to clean the page, the gentlest first, or none if it has no noise. Which is best depends on the print."""
    is_speckled = _is_all_over(pixels, _is_speckled)
    if not is_speckled and not _is_all_over(pixels, _is_grainy):
        return []
    gentle = _denoised(pixels)
    ways = [cv2.GaussianBlur(pixels, (0, 0), 0.7) if gentle is pixels else gentle]
    if is_speckled:
        ways += [cv2.GaussianBlur(gentle, (0, 0), 1.2), cv2.medianBlur(pixels, 3)]
    if is_speckled and pixels.size <= MOST_LABELLED:
        ways.append(_without_small_blots(pixels))
    return ways


def _without_small_blots(pixels: Pixels) -> Pixels:
    labels, areas = _blots(pixels)
    # Most blots are specks, so the median is theirs. Twice that takes in pairs.
    is_speck = areas <= min(LARGEST_SPECK, 2 * np.median(areas))
    is_speck[0] = False
    rims = cv2.dilate(is_speck[labels].view(np.uint8), np.ones((3, 3), np.uint8)).view(np.bool_) & (labels == 0)
    paper = cv2.blur(cv2.dilate(pixels, np.ones((7, 7), np.uint8)), (7, 7))
    return np.where(is_speck[labels] | rims, paper, pixels)


def _denoised(pixels: Pixels) -> Pixels:
    """Removes lone specks and smooths grain, each only as far as the page has any."""
    middle = cv2.medianBlur(pixels, 3)
    difference = cv2.absdiff(pixels, middle)
    if np.median(_sample(difference, 700)) >= GRAINY:
        smooth: Pixels = cv2.GaussianBlur(pixels, (0, 0), float(np.clip(math.isqrt(pixels.size) / 1800, 0.55, 1.5)))
        return smooth
    # A speck has at most one like it among its neighbours; the thinnest stroke has two.
    stands_out = (difference > SPECK_CONTRAST).view(np.uint8)
    lone = (
        stands_out
        & (cv2.boxFilter(stands_out, -1, (3, 3), normalize=False) <= 2)
        & (cv2.absdiff(middle, cv2.medianBlur(pixels, 5)) < BLANK)
    )
    return np.where(lone, middle, pixels) if lone.mean() > SPECKLED else pixels
