"""Cleaning pixels up: what always helps, and what `preprocess` adds."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ocr_eval_mcp.imaging.sheet import Pixels, Sheet, ground_level, resized

FAINT, BLANK = 100, 20
NOISY = 4.0


def dark_on_light(sheet: Sheet) -> Sheet:
    """Inverts light print on a dark ground, and stretches faint print to the full range."""
    pixels = sheet.pixels
    step = max(1, math.isqrt(pixels.size) // 700)
    sample = pixels[::step, ::step]
    # Print is the rare extreme, so it sets the sign of the detail's third moment.
    if ground_level(pixels) < 128 and np.mean((sample - cv2.blur(sample, (15, 15)).astype(np.float32)) ** 3) > 0:
        sheet = sheet.changed(255 - pixels, "invert")
    darkest, lightest = cv2.minMaxLoc(sheet.pixels)[:2]
    if BLANK < lightest - darkest < FAINT:
        sheet = sheet.changed(cv2.normalize(sheet.pixels, None, 0, 255, cv2.NORM_MINMAX), "contrast")
    return sheet


def cleaned(sheet: Sheet) -> Sheet:
    sheet = sheet.changed(sheet.pixels, "grey")
    sheet = sheet.changed(_denoised(sheet.pixels), "denoise")
    return sheet.changed(_evenly_lit(sheet.pixels), "even lighting")


def _denoised(pixels: Pixels) -> Pixels:
    """Removes lone specks, and smooths grain only as far as there is any."""
    middle: Pixels = cv2.medianBlur(pixels, 3)
    difference = cv2.absdiff(pixels, middle)
    if np.mean(difference[::3, ::3]) > NOISY:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.8) if np.median(difference[::3, ::3]) else middle
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
    return np.clip(pixels, cv2.erode(pixels, ring), cv2.dilate(pixels, ring))


def _evenly_lit(pixels: Pixels) -> Pixels:
    height, width = pixels.shape
    shrink = max(1, math.isqrt(pixels.size) // 400)
    small = resized(pixels, max(1, width // shrink), max(1, height // shrink))
    paper = cv2.GaussianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((15, 15))), (0, 0), 2)
    even: Pixels = cv2.divide(pixels, np.maximum(cv2.resize(paper, (width, height)), 30), scale=250)
    darkest = min(200.0, float(np.percentile(even[::2, ::2], 0.1)))
    return cv2.convertScaleAbs(np.maximum(even, int(darkest)) - int(darkest), alpha=255 / (255 - darkest))  # type: ignore[no-any-return]
