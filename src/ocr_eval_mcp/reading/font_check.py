"""OCR of small parts of a PDF page, to see whether its text layer tells the truth."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import pymupdf
from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.engines.rapid.lines import PageLines
from ocr_eval_mcp.imaging import pdf
from ocr_eval_mcp.imaging.sheet import Pixels, Strip, ground_level
from ocr_eval_mcp.languages import is_unspaced
from ocr_eval_mcp.model import Affine, Box, spell

if TYPE_CHECKING:
    from ocr_eval_mcp.reading.text_layer import Run

LINES_PER_FONT = 3
LINE_PIXELS = 48
# The share of a line's letters that OCR may read otherwise.
TOLERANCE = 0.1
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd\ue000-\uf8ff]")
# Letters and digits that OCR cannot tell apart in every font.
_LOOK_ALIKES = str.maketrans("o1i|", "0lll")


def fonts_agree(page: Any, runs: Sequence[Run], to_shown: Affine, verified: set[tuple[str, str]]) -> bool:
    """Reads, for each font, the few lines that hold most of its letters and digits not yet confirmed."""
    by_font: dict[str, list[tuple[Run, str]]] = defaultdict(list)
    for run in runs:
        by_font[run.font].append((run, spell(run.words)))
    for font, texts in by_font.items():
        # Symbol fonts map their bullets to private use, and a bullet stands alone.
        if any(_UNMAPPED.search(text) and (len(text) > 1 or text == "\ufffd") for _, text in texts):
            return False
        glyphs = {
            run: {(font, _kind(char)) for char in set(text) if char.isalnum()} for run, text in texts if run.level
        }
        for checked in count():
            # Letters are sampled, but every digit has to be seen.
            wanted = {
                glyph
                for found in glyphs.values()
                for glyph in found - verified
                if checked < LINES_PER_FONT or glyph[1].isdigit()
            }
            if not wanted:
                break
            richest = max(glyphs, key=lambda run: len(glyphs[run] & wanted))
            if not _agrees(page, richest, to_shown):
                return False
            verified |= glyphs[richest]
    return True


def _kind(char: str) -> str:
    """Each ASCII letter is confirmed on its own; of the others, one in each block of 256 and one for Chinese."""
    return char if char.isascii() else "han" if is_unspaced(char) else str(ord(char) >> 8) + "xx"


def _folded(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.lower())
    return "".join(char for char in plain.translate(_LOOK_ALIKES) if char.isalnum())


def _agrees(page: Any, run: Run, to_shown: Affine) -> bool:
    box = run.box._replace(x0=run.box.x0 - 1, x1=run.box.x1 + 1)
    if not 2 < box.height < 500 or box.width > 300 * box.height:
        return True
    pixels = pdf.draw(page, 72 * LINE_PIXELS / box.height, clip=pymupdf.Rect(to_shown.box(box)))
    if not pixels.size:
        return True
    turns = {(1, 0): 0, (0, 1): 1, (-1, 0): 2, (0, -1): 3}[round(to_shown.xx), round(to_shown.yx)]
    pixels = np.ascontiguousarray(np.rot90(pixels, turns))
    strip = Strip.around(Box(0, 0, pixels.shape[1], pixels.shape[0]))
    seen, unread = PageLines(pixels, 1, [strip]).scan([strip])[0]
    claimed, read = _folded(spell(run.words)), _folded(seen.text)
    if any(not char.isascii() and char >= "\u0370" and not is_unspaced(char) for char in claimed):
        # RapidOCR lacks this script, so the layer is wrong only if the print is plainly something else.
        latin = sum(map(str.isascii, read)) - sum(map(str.isascii, claimed))
        return bool(unread) or (seen.confidence or 0) < 0.9 or latin < 0.5 * len(claimed) or len(claimed) < 8
    slips = Levenshtein.editops(claimed, read)
    # A wrong digit is never put down to OCR.
    digits = any(
        slip.tag == "replace" and claimed[slip.src_pos].isdigit() and read[slip.dest_pos].isdigit() for slip in slips
    )
    return not digits and len(slips) <= max(len(claimed) < 3, TOLERANCE * len(claimed))


def reads_as_text(page: Any, pixels: Pixels, covered: Pixels) -> bool:
    """Whether a word can be read, or foreign print is seen, outside the covered parts of the page."""
    sharper = pdf.draw(page, pdf.fitting_dpi(page, 150)[0]).copy()
    sharper[cv2.resize(covered, sharper.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0] = ground_level(pixels)
    found = PageLines(sharper, 1)
    strips = sorted(found.strips, key=lambda strip: -strip.aspect)[:6]
    scans = found.scan([*strips, *(strip.reversed() for strip in strips)])
    return any(
        unread >= 5 or ((line.confidence or 0) > 0.7 and sum(map(str.isalnum, line.text)) >= 3)
        for line, unread in scans
    )
