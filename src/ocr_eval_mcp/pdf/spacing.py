"""Where the spaces of a level run are. MuPDF goes by one width of gap, and only after some scripts' letters."""

import re
import unicodedata
from itertools import pairwise
from statistics import median

from ocr_eval_mcp.pdf.glyphs import SPACE, Glyph
from ocr_eval_mcp.text.languages import is_unspaced

# In font sizes. Letters that stand further apart may be the cells of a table.
WIDEST_TRACKING = 0.5
# In font sizes: no kern is wider than the first, and a squeezed line has no space as wide as the second.
WIDEST_KERN, USUAL_SPACE = 0.09, 0.2
# The shares of a run's glyphs that follow a gap: at most in words, and at least in spaced letters.
WORDED, TRACKED = 0.35, 0.6
# Thai, Lao, Tibetan, Burmese and Khmer.
_SPACED_BY_PHRASE = re.compile("[\u0e00-\u109f\u1780-\u17ff]+")


def mend_spaces(glyphs: list[Glyph], guessed: list[int]) -> None:
    """`guessed` are the glyphs before which MuPDF put a space for a gap, where the PDF has none."""
    gaps = {}
    for at, (last, glyph) in enumerate(pairwise(glyphs), 1):
        if (gap := glyph.box.x0 - last.box.x1) > WIDEST_KERN * glyph.size > 0:
            gaps[at] = gap / glyph.size
        elif glyph.spaced and last.id < 0 and last.text in "fil" and glyph.text.islower() and at > 1:
            # Layout programs put a space that takes no room after a ligature.
            glyph.spaced = glyphs[at - 2].text != "f" or last.spaced
    is_squeezed = 2 < len(gaps) < WORDED * len(glyphs) and max(gaps.values()) < USUAL_SPACE
    missed = [
        at
        for at, gap in gaps.items()
        if not glyphs[at].spaced and (is_squeezed or gap > SPACE) and _may_part(glyphs[at - 1], glyphs[at])
    ]
    for at in missed:
        glyphs[at].spaced = True
    guessed = guessed + missed
    if len(guessed) > max(2, TRACKED * len(glyphs)):
        _close_letter_spacing(glyphs, [at for at in guessed if 0 < at < len(glyphs)])


def _may_part(last: Glyph, glyph: Glyph) -> bool:
    """A mark is set by moving back over its letter and on again, and some scripts are stretched without spaces."""
    pair = last.text + glyph.text
    is_mark = last.box.x0 == last.box.x1 or any(unicodedata.category(char) in ("Mn", "Mc", "Sk") for char in pair)
    return not is_mark and not is_unspaced(pair) and not _SPACED_BY_PHRASE.fullmatch(pair)


def _close_letter_spacing(glyphs: list[Glyph], gapped: list[int]) -> None:
    """Where nearly all letters stand a little apart, only a wider gap is a space."""
    gaps = {at: (glyphs[at].box.x0 - glyphs[at - 1].box.x1) / glyphs[at].size for at in gapped}
    usual = median(gaps.values())
    is_worded = sum(glyph.text.isalpha() and glyph.text < "\u0590" for glyph in glyphs) > TRACKED * len(glyphs)
    if is_worded and usual < WIDEST_TRACKING:
        for at, gap in gaps.items():
            glyphs[at].spaced = gap > usual + SPACE
