"""A page's picture in few bytes, at its full resolution."""

import io
import zlib
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ocr_eval_mcp.imaging.embedding import Embedded

# The most faithful encoding that fits is taken; if none does, the smallest.
PAGE_BYTES = 190_000
# In grey levels: the contrast of a letter's edge, the grain of paper, and the tint of a page that counts as grey.
EDGE, GRAIN, TINT = 80, 7, 6
# How far the channels of coloured ink lie apart, at least.
COLOURED = 40
Encoded = tuple[Embedded, Image.Image]


def compact(picture: Image.Image) -> Encoded:
    """The encoding, and the picture that it decodes to."""
    pixels = np.asarray(picture)
    if pixels.ndim == 3:
        red, green, blue = cv2.split(pixels)
        if max(cv2.absdiff(red, green).max(), cv2.absdiff(blue, green).max()) <= TINT:
            picture, pixels = Image.fromarray(green), green
    ways: list[Callable[[], Encoded]] = [
        lambda: _jpeg(picture, 85),
        lambda: _indexed(_flattened(pixels, 4)),
        lambda: _indexed(_flattened(pixels, 3)),
        lambda: _jpeg(picture, 50),
    ]
    if picture.mode == "L":
        ways.insert(0, lambda: _indexed(picture))
    tried = []
    for way in ways:
        tried.append(way())
        if len(tried[-1][0].data) <= PAGE_BYTES:
            break
    embedded, shown = min(tried, key=lambda each: len(each[0].data))
    return embedded, shown.convert(picture.mode)


def _jpeg(picture: Image.Image, quality: int) -> Encoded:
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=quality, optimize=True)
    return Embedded(data.getvalue(), *picture.size, picture.mode, "JPEG"), Image.open(data)


def _flattened(pixels: Any, edge_levels: int) -> Image.Image:
    """Without what takes most bytes and shows least: the exact shades on letters' edges, and the grain of the paper."""

    def in_steps(levels: int) -> Any:
        step = 255 / (levels - 1)
        return cv2.LUT(pixels, np.round(np.round(np.arange(256) / step) * step).astype(np.uint8))

    def largest(values: Any) -> Any:
        return values if values.ndim == 2 else np.maximum.reduce(cv2.split(values))

    paper = np.median(pixels[::8, ::8], axis=(0, 1)).astype(np.uint8)
    ground = np.full_like(pixels, paper)
    is_edge = largest(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))) > EDGE
    off_paper = largest(cv2.absdiff(pixels, ground))
    is_grain = (largest(cv2.absdiff(cv2.blur(pixels, (5, 5)), ground)) <= GRAIN) & (off_paper <= 3 * GRAIN)
    flat = cv2.copyTo(in_steps(edge_levels), is_edge.view(np.uint8), in_steps(18))
    if pixels.ndim == 3:
        # So few levels would change the hue of coloured print.
        is_coloured = largest(pixels) - np.minimum.reduce(cv2.split(pixels)) > COLOURED
        flat = cv2.copyTo(in_steps(6), (is_edge & is_coloured).view(np.uint8), flat)
    is_paper = is_grain | (off_paper <= GRAIN) | (is_edge & (off_paper <= 128 // (edge_levels - 1)))
    return Image.fromarray(cv2.copyTo(ground, is_paper.view(np.uint8), flat))


def _indexed(picture: Image.Image) -> Encoded:
    """Exact for a grey picture."""
    if picture.mode == "L":
        greys = np.flatnonzero(picture.histogram())
        indices = cv2.LUT(np.asarray(picture), np.searchsorted(greys, np.arange(256)).astype(np.uint8))
        palette = np.repeat(greys, 3).astype(np.uint8).tobytes()
    else:
        reduced = picture.quantize(256, Image.Quantize.FASTOCTREE)
        indices = np.asarray(reduced)
        colours = np.array(reduced.getpalette(), np.uint8).reshape(-1, 3)[: int(indices.max()) + 1]
        # The quantiser averages, which would turn white paper slightly grey.
        paper = int(np.argmax(reduced.histogram()))
        colours[paper] = np.median(np.asarray(picture)[indices == paper][::64], axis=0)
        palette = colours.tobytes()
    shown = Image.fromarray(indices)
    shown.putpalette(palette)
    bits = next(bits for bits in (1, 2, 4, 8) if len(palette) <= 3 << bits)
    data = zlib.compress(shown.tobytes("raw", "P" if bits == 8 else f"P;{bits}"))
    return Embedded(data, *picture.size, "P", "raw", palette=palette, bits=bits), shown
