"""Type 3 fonts, such as old TeX's bitmaps, have units of their own, so their nominal size can be anything."""

from collections import defaultdict
from itertools import pairwise
from statistics import median

from ocr_eval_mcp.pdf.glyphs import SPACE, Glyph, Run

# In font sizes.
WIDEST_SPACE = 0.8
# TeX's mathematical font has its point and comma at these codes, and as a bitmap font does not say so.
_TEX_MARKS = {":": ".", ";": ","}


def with_true_sizes(runs: list[Run]) -> list[Run]:
    if enlarged := _mend_sizes(runs):
        runs = _respaced(runs, enlarged)
        _mend_marks(runs, enlarged)
    return runs


def _mend_sizes(runs: list[Run]) -> set[Glyph]:
    """Gives the glyphs that are much larger than they were said to be."""
    styles, enlarged = defaultdict(list), set()
    for run in runs:
        for glyph in run.glyphs:
            styles[glyph.font, glyph.size].append(glyph)
    for (font, size), glyphs in styles.items():
        height = max(glyph.box.height for glyph in glyphs[:100])
        if height > 4 * size or (font.startswith("Type3") and not 0.4 * size < height < 1.5 * size):
            usual = median(glyph.box.height for glyph in glyphs[:100])
            for glyph in glyphs:
                glyph.size = min(height / 0.7, usual / 0.45) or size
            if glyphs[0].size > 2 * size:
                enlarged.update(glyphs)
    return enlarged


def _respaced(runs: list[Run], enlarged: set[Glyph]) -> list[Run]:
    """MuPDF measures gaps by the nominal size, and so has taken each kern for a space or the end of a line."""
    joined: list[Run] = []
    for run in runs:
        last, first = joined[-1].glyphs[-1] if joined else None, run.glyphs[0]
        if last and first in enlarged and run.direction == joined[-1].direction and _follows(first, last, run):
            joined[-1].glyphs += run.glyphs
        else:
            joined.append(run)
    for run in joined:
        for last, glyph in pairwise(run.glyphs):
            if glyph in enlarged:
                glyph.spaced = _gap(last, glyph, run) > SPACE
    return joined


def _mend_marks(runs: list[Run], bitmaps: set[Glyph]) -> None:
    for run in runs:
        for glyph in bitmaps.intersection(run.glyphs) if run.level else ():
            if glyph.text in _TEX_MARKS and glyph.y - glyph.box.y0 < 0.2 * _least_size(run.glyphs):
                glyph.text = _TEX_MARKS[glyph.text]


def _follows(glyph: Glyph, last: Glyph, run: Run) -> bool:
    across, down = run.direction
    off_line = abs((glyph.y - last.y) * across - (glyph.x - last.x) * down)
    return not run.slanted and off_line < 0.1 * glyph.size and -0.5 < _gap(last, glyph, run) < WIDEST_SPACE


def _gap(last: Glyph, glyph: Glyph, run: Run) -> float:
    """In font sizes, along the line."""
    across, down = run.direction
    end = max(last.box.x0 * across, last.box.x1 * across) + max(last.box.y0 * down, last.box.y1 * down)
    return (glyph.x * across + glyph.y * down - end) / _least_size([last, glyph])


def _least_size(glyphs: list[Glyph]) -> float:
    """By letters and digits if there are any, since a font that has only marks says nothing of its own size."""
    return min((glyph.size for glyph in glyphs if glyph.text.isalnum()), default=max(glyph.size for glyph in glyphs))
