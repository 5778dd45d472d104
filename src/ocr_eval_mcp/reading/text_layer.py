"""A PDF page's own text, used only where it is what a person sees on the page."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pymupdf

from ocr_eval_mcp.analysis.order import in_reading_order
from ocr_eval_mcp.imaging import pdf
from ocr_eval_mcp.imaging.sheet import Pixels, ink_mask, letter_heights
from ocr_eval_mcp.languages import is_right_to_left, is_unspaced
from ocr_eval_mcp.model import LONGEST_WORD, Affine, Box, Line, Page, Word, enclosing

CHECK_DPI = 100
# Blots of a letter's shape outside the layer's words. More than this, and the page is searched for further text.
STRAY_LETTERS = 2
VISIBLE_CONTRAST = 24
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE


@dataclass(frozen=True)
class Run:
    """Words of one font on one line. Boxes are in points, on the page turned so that most text runs level."""

    font: str
    words: tuple[Word, ...]
    level: bool

    @property
    def box(self) -> Box:
        box = enclosing(word.box for word in self.words)
        assert box
        return box


def read_text_layer(page: Any, dpi: float, verified: set[tuple[str, str]]) -> Page | None:
    """None where the page has to be OCRed. `verified` holds the document's glyphs that OCR has confirmed."""
    from ocr_eval_mcp.reading.font_check import fonts_agree

    blocks = page.get_text("rawdict", flags=FLAGS)["blocks"]
    pdf.require_undamaged(page)
    raw_lines = [line for block in blocks for line in block.get("lines", ())]
    spans = [span for line in raw_lines for span in line["spans"]]
    if not spans or any(map(pdf.is_hidden, spans)):
        return None
    # Producers store right-to-left text in either order, and nothing tells which.
    if any(is_right_to_left("".join([char["c"] for char in span["chars"]])) for span in spans):
        return None
    rotation, upright = _upright(page, raw_lines)
    lines = _once([list(_runs(line, upright)) for line in raw_lines])
    to_shown = upright.inverse().then(pdf.affine(page.rotation_matrix))
    if _may_hide_or_add_text(page, spans):
        if pdf.has_text_under_a_picture(page):
            return None
        pixels = pdf.draw(page, scale := pdf.fitting_dpi(page, CHECK_DPI)[0])
        to_pixels = to_shown.then(Affine(xx=scale / 72, yy=scale / 72))
        lines = [[kept for run in runs if (kept := _visible(run, pixels, to_pixels)).words] for runs in lines]
        if _has_other_text(page, pixels, [run for runs in lines for run in runs], to_pixels):
            return None
    runs = [run for line in lines for run in line]
    if not runs or not fonts_agree(page, runs, to_shown, verified):
        return None
    dpi, warnings = pdf.fitting_dpi(page, dpi)
    ordered = in_reading_order(piece for line in lines for piece in _pieces(line))
    to_shown = to_shown.then(Affine(xx=dpi / 72, yy=dpi / 72))
    size = pdf.size_at(page, dpi)
    return Page("text_layer", *size, ordered, to_shown, rotation, "text_layer", dpi=dpi, warnings=warnings)


def _upright(page: Any, lines: list[dict[str, Any]]) -> tuple[int, Affine]:
    """The turn that the shown page needs, and the map from the unrotated page to the upright one."""
    turns = {
        0: Affine(),
        90: Affine(0, -1, 0, 1, 0, 0),
        180: Affine(-1, 0, 0, 0, -1, 0),
        270: Affine(0, 1, 0, -1, 0, 0),
    }
    best = max(
        turns,
        key=lambda turn: sum(turns[turn].point(*line["dir"])[0] * len(line["spans"][0]["chars"]) for line in lines),
    )
    return (best - page.rotation) % 360, turns[best]


def _runs(line: dict[str, Any], upright: Affine) -> Iterator[Run]:
    level = upright.point(*line["dir"])[0] > 0.99
    main = max(line["spans"], key=lambda span: span["size"])
    last = " "
    for span in line["spans"]:
        groups: list[tuple[bool, list[dict[str, Any]]]] = []
        for char in span["chars"]:
            if not char["c"].isspace():
                stands_alone = max(last, char["c"]) >= "\u2e80" and is_unspaced(last + char["c"])
                if last.isspace() or stands_alone or not groups or len(groups[-1][1]) >= LONGEST_WORD:
                    groups.append((not last.isspace(), []))
                groups[-1][1].append(char)
            last = char["c"]
        rise = upright.point(*main["origin"])[1] - upright.point(*span["origin"])[1]
        is_raised = level and span["size"] < 0.9 * main["size"] and rise > 0.2 * main["size"]
        if words := tuple(_word(chars, joined, upright, is_raised) for joined, chars in groups):
            yield Run(span["font"], words, level)


def _word(chars: list[dict[str, Any]], joined: bool, upright: Affine, is_raised: bool) -> Word:
    first, last = chars[0]["bbox"], chars[-1]["bbox"]
    box = Box(min(first[0], last[0]), min(first[1], last[1]), max(first[2], last[2]), max(first[3], last[3]))
    text = unicodedata.normalize("NFC", "".join([char["c"] for char in chars])).replace("\xad", "-")
    # An exponent or a footnote mark would otherwise become part of the number before it.
    return Word(text.translate(_RAISED) if is_raised and joined else text, upright.box(box), joined=joined)


def _once(lines: list[list[Run]]) -> list[list[Run]]:
    """Without the second printing of words that are shadowed or made bold that way."""
    seen: dict[str, list[Box]] = defaultdict(list)

    def is_new(word: Word) -> bool:
        box = word.box
        assert box
        across, down = min(box.width / 3, box.height / 4), box.height / 4
        is_again = any(
            abs(box.x0 - other.x0) < across and abs(box.y0 - other.y0) < down for other in seen[word.text][-50:]
        )
        seen[word.text].append(box)
        return not is_again

    return [
        [Run(run.font, words, run.level) for run in runs if (words := tuple(filter(is_new, run.words)))]
        for runs in lines
    ]


def _pieces(runs: list[Run]) -> Iterator[Line]:
    """A line's words, whole across changes of font, and cut where a wide gap may be a gutter."""
    words: list[Word] = []
    for word in (word for run in runs for word in run.words):
        last = words[-1] if words else None
        assert word.box
        if last and last.box and word.box.x0 - last.box.x1 > 1.2 * word.box.height:
            yield Line(tuple(words))
            words = []
        elif last and word.joined and len(last.text) < LONGEST_WORD and not is_unspaced(last.text[-1] + word.text[0]):
            word = Word(words.pop().text + word.text, enclosing([last.box, word.box]), joined=last.joined)
        words.append(word)
    yield Line(tuple(words))


def _may_hide_or_add_text(page: Any, spans: list[dict[str, Any]]) -> bool:
    """A page of nothing but dark text needs no look at its pixels."""
    is_faint = any(span["color"] & 0x8000 or span["alpha"] < 128 for span in spans)
    return is_faint or any(not kind.endswith("-text") for kind, _ in page.get_bboxlog())


def _window(box: Box, margin: int = 0) -> tuple[slice, slice]:
    x0, y0, x1, y1 = (max(0, round(edge)) for edge in box.grown(margin))
    return slice(y0, y1), slice(x0, x1)


def _visible(run: Run, pixels: Pixels, to_pixels: Affine) -> Run:
    """Without the words that are white on white, or under a black box."""

    def shows(word: Word) -> bool:
        assert word.box
        x0, y0, x1, y1 = box = word.box
        if run.level and any(map(str.isalnum, word.text)):
            # The middle only, since the edge of a box that covers the word has contrast too.
            box = Box(x0 + 0.15 * box.width, y0 + 0.35 * box.height, x1 - 0.15 * box.width, y1 - 0.3 * box.height)
        patch = pixels[_window(to_pixels.box(box))]
        return patch.size < 4 or bool(np.ptp(patch) > VISIBLE_CONTRAST)

    return Run(run.font, tuple(filter(shows, run.words)), run.level)


def _has_other_text(page: Any, pixels: Pixels, runs: list[Run], to_pixels: Affine) -> bool:
    """Whether pictures or outlines hold text that the layer lacks."""
    from ocr_eval_mcp.reading.font_check import reads_as_text

    covered = np.zeros_like(pixels)
    for run in runs:
        covered[_window(to_pixels.box(run.box), 1)] = 255
    stray = 0
    for way in (pixels, 255 - pixels) if page.get_images() or pixels.mean() < 128 else (pixels,):
        ink = ink_mask(way) & ~covered
        for rule in ((1, 45), (45, 1)):
            ink &= ~cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(rule, np.uint8))
        stray += len(letter_heights(ink))
    return stray > STRAY_LETTERS and reads_as_text(page, pixels, covered)
