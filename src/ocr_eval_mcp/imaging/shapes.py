"""Signs that are known by their shape. Alone in a cell, they give a recogniser of lines nothing to go by."""

import numpy as np

from ocr_eval_mcp.imaging.blots import Mask


def sign_of(shape: Mask, line_height: float) -> str:
    """The sign that one blot is, or nothing."""
    height, width = shape.shape
    if is_dash(width, height, line_height) and shape.mean() > 0.55:
        return "-"
    if min(height, width) < max(4, 0.15 * line_height) or max(height, width) > 1.3 * line_height:
        return ""
    if _is_disc(shape):
        # A larger one is a punched hole.
        return "•" if height < 0.8 * line_height else ""
    if min(height, width) < 0.25 * line_height:
        return ""
    if shape.mean() > 0.93 and 0.8 < width / height < 1.25:
        return "■"
    if _is_plus(shape):
        return "+"
    return "✓" if _is_tick(shape) else ""


def is_dash(width: float, height: float, line_height: float) -> bool:
    is_flat = width >= 1.5 * height and height <= 0.17 * line_height + 1
    return is_flat and max(3, 0.11 * line_height) <= width <= 1.1 * line_height


def _is_disc(shape: Mask) -> bool:
    height, width = shape.shape
    ys, xs = np.indices(shape.shape) + 0.5
    radius = np.hypot(2 * xs / width - 1, 2 * ys / height - 1)
    is_round = abs(width - height) <= 1 + 0.12 * height and shape[radius > 1.2].sum() <= 1
    return bool(is_round and shape[radius < 0.8].all())


def _is_plus(shape: Mask) -> bool:
    height, width = shape.shape
    bar, stem = np.flatnonzero(shape.mean(axis=1) > 0.7), np.flatnonzero(shape.mean(axis=0) > 0.7)
    if not (len(bar) and len(stem) and 0.75 < width / height < 1.33):
        return False
    is_centred = abs((bar.mean() + 0.5) / height - 0.5) < 0.13 and abs((stem.mean() + 0.5) / width - 0.5) < 0.13
    ys, xs = np.nonzero(shape)
    astray = (np.abs(ys - bar.mean()) > len(bar) / 2 + 1) & (np.abs(xs - stem.mean()) > len(stem) / 2 + 1)
    return bool(is_centred and np.ptp(bar) < 0.4 * height and np.ptp(stem) < 0.4 * width and astray.mean() < 0.04)


def _is_tick(shape: Mask) -> bool:
    """A short arm down to a point, and a long one that slants up to the right."""
    height, width = shape.shape
    if not 0.6 < width / height < 1.7:
        return False
    ys, xs = np.nonzero(shape)
    across, down = (xs + 0.5) / width, (ys + 0.5) / height
    point, tip = across[down > 0.85], across[down < 0.2]
    waist, short_arm = across[(down > 0.3) & (down < 0.5) & (across > 0.35)], down[across < 0.2]
    if not all(map(len, (point, tip, waist, short_arm))):
        return False
    has_point = 0.1 < point.mean() < 0.5 and point.max() < 0.62
    slants = tip.min() > 0.55 and point.mean() + 0.12 < waist.mean() < tip.mean() - 0.1
    return bool(has_point and slants and 0.25 < short_arm.min() < 0.72)
