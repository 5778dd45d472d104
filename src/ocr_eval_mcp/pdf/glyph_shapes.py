"""Whether a font's glyphs look like the characters that they stand for, by templates from the standard fonts.

This is many times faster than OCR, to which it leaves whatever is in doubt.
"""

import heapq
import string
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import cv2
import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.pdf.drawing import Drawing, painted
from ocr_eval_mcp.pdf.glyphs import Key
from ocr_eval_mcp.text.lookalikes import glyph_shape

Floats = NDArray[np.float32]
STANDARD_FONTS = ("tiro", "tibo", "tiit", "tibi", "helv", "hebo", "heit", "hebi", "cour", "cobo", "symb")
ALPHANUMERIC = string.ascii_letters + string.digits
# Mathematical fonts often give these as letters, or as nothing.
SIGNS = "=+<>±×÷≤≥≠≈∈∞→←()[]{}αβγδεθλμπσφωΔΣΩ"
RIVALS, SIGN_RIVALS = ALPHANUMERIC + "=+<>(){}$£€¥%#&", "/|*!?∫√∂ζηκνξρτυχψ"
LIGATURES = {"ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ", "ffi": "ﬃ", "ffl": "ﬄ"}
# In pixels: each glyph's ink is stretched over a square, in a rim that keeps it from the next.
SIDE, RIM = 16, 2
CELL = SIDE + 2 * RIM
# What a glyph's proportions weigh beside its picture, which has length 1, and its top and foot in ems.
ASPECT_WEIGHT = 0.25
# Squared distances. A glyph must be nearer to its own templates than to any rival's, and a digit by this much.
FARTHEST, DIGIT_LEAD = 0.7, 0.05
# A glyph is named only if it is this near to a sign, and this much nearer than to anything else.
NEAREST_SIGN, SIGN_LEAD = 0.15, 0.15
_UNMOVED = mupdf.FzMatrix()


class Outline(NamedTuple):
    font: Any
    id: int
    # Of its ink, in ems, with y upwards.
    box: Box


class Shapes:
    """The outlines of a page's glyphs. Fonts may share a name, so one key may have several."""

    def __init__(self, drawing: Drawing, keys: Collection[Key]) -> None:
        self._outlines = [
            (key, outline)
            for name, font, used in (drawing.fonts() if keys else ())
            for code, glyph_id in used
            if (key := (name, glyph_id, chr(code))) in keys and (outline := _outline(font, glyph_id))
        ]

    def confirmed(self, ligatures: Mapping[Key, str]) -> set[Key]:
        """The letters and digits that look like their text. A ligature's key has only the first of its letters."""
        texts = {key: ligatures.get(key, key[2]) for key, _ in self._outlines}
        chars = {key: LIGATURES.get(text, text) for key, text in texts.items()}
        known = [(key, outline) for key, outline in self._outlines if _has_template(chars[key])]
        verdicts = _look_like([outline for _, outline in known], [chars[key] for key, _ in known]) if known else []
        wrong = {key for (key, _), is_like in zip(known, verdicts, strict=True) if not is_like}
        return {key for key, _ in known} - wrong

    def signs(self, keys: Collection[Key]) -> dict[Key, str]:
        """The signs that any of these glyphs plainly show."""
        found = defaultdict(set)
        for key, outline in self._outlines:
            if key in keys:
                found[key].add(_sign(outline, key[2]))
        return {key: signs.pop() for key, signs in found.items() if len(signs) == 1 and all(signs)}


def _sign(outline: Outline, claimed: str) -> str:
    features, chars = _features([outline]), SIGNS + ALPHANUMERIC + SIGN_RIVALS
    (least, best), (second, _) = heapq.nsmallest(2, zip(_distances(features, chars)[0], chars, strict=True))
    is_plain = best in SIGNS and least < NEAREST_SIGN and second > least + SIGN_LEAD
    # A bare l or 1 is much like a square bracket.
    may_be_true = best in "[]" and _has_template(claimed) and _distances(features, claimed).item() < FARTHEST
    return best if is_plain and not may_be_true else ""


def _look_like(outlines: Sequence[Outline], chars: Sequence[str]) -> list[bool]:
    features = _features(outlines)
    to_rivals = _distances(features, RIVALS)
    nearest_rivals = np.where([_is_unlike(char) for char in chars], to_rivals, np.inf).min(axis=1).tolist()
    verdicts = []
    for char, own, to_each, nearest in zip(chars, features, to_rivals, nearest_rivals, strict=True):
        distance = to_each[RIVALS.index(char)] if char in RIVALS else _distances(own[None], char).item()
        verdicts.append(distance < min(FARTHEST, nearest - DIGIT_LEAD * char.isdigit()))
    return verdicts


@cache
def _is_unlike(char: str) -> NDArray[np.bool_]:
    return np.array([glyph_shape(rival) != glyph_shape(char) for rival in RIVALS])


def _distances(features: Floats, chars: str) -> Floats:
    """From each glyph to the nearest template of each character."""
    templates, squares, starts = _templates(chars)
    distances = np.square(features).sum(axis=1)[:, None] + squares - 2 * features @ templates.T
    nearest: Floats = np.minimum.reduceat(distances, starts, axis=1)
    return nearest


@cache
def _templates(chars: str) -> tuple[Floats, Floats, list[int]]:
    """With their squared lengths, and where those of each character start."""
    outlines = [_standard_outlines(char) for char in chars]
    templates = _features([outline for own in outlines for outline in own])
    return templates, np.square(templates).sum(axis=1), [0, *accumulate(map(len, outlines[:-1]))]


@cache
def _has_template(text: str) -> bool:
    return len(text) == 1 and text.isalnum() and bool(_standard_outlines(text))


def _standard_outlines(char: str) -> list[Outline]:
    ids = [(font, mupdf.fz_encode_character(font, ord(char))) for font in _standard_fonts()]
    return [outline for font, glyph_id in ids if glyph_id and (outline := _outline(font, glyph_id))]


@cache
def _standard_fonts() -> list[Any]:
    return [pymupdf.Font(name).this for name in STANDARD_FONTS]


def _outline(font: Any, glyph_id: int) -> Outline | None:
    bounds = mupdf.fz_bound_glyph(font, glyph_id, _UNMOVED)
    box = Box(bounds.x0, bounds.y0, bounds.x1, bounds.y1)
    return Outline(font, glyph_id, box) if min(box.width, box.height) > 0.01 else None


def _features(outlines: Sequence[Outline]) -> Floats:
    text = mupdf.FzText()
    for at, (font, glyph_id, box) in enumerate(outlines):
        across, down = SIDE / box.width, SIDE / box.height
        place = mupdf.FzMatrix(across, 0, 0, -down, RIM - box.x0 * across, at * CELL + RIM + box.y1 * down)
        mupdf.fz_show_glyph(text, font, place, glyph_id, 0, 0, 0, mupdf.FZ_BIDI_LTR, mupdf.FZ_LANG_UNSET)

    def paint(device: Any) -> None:
        mupdf.fz_fill_text(device, text, _UNMOVED, mupdf.fz_device_gray(), [0.0], 1.0, mupdf.FzColorParams())

    strip = painted(CELL, CELL * len(outlines), paint)
    pictures = cv2.GaussianBlur(np.float32(strip), (5, 5), 1.0).reshape(len(outlines), -1)
    pictures -= pictures.mean(axis=1, keepdims=True)
    pictures /= np.linalg.norm(pictures, axis=1, keepdims=True) + 1e-6
    x0, y0, x1, y1 = np.array([outline.box for outline in outlines], np.float32).T
    return np.column_stack([pictures, y0, y1, ASPECT_WEIGHT * np.log((x1 - x0) / (y1 - y0))])
