"""A page's glyphs, in runs along one baseline, on the page turned so that most of them stand upright."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Any

from ocr_eval_mcp.model import Affine, Box
from ocr_eval_mcp.pdf import loading
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.symbols import MISNAMED_DINGBATS, named_glyphs, symbols_of

# A glyph's font, id and text.
Key = tuple[str, int, str]
UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd-\uffff\ud800-\uf8ff\U000f0000-\U0010ffff]")
# The cosine of the steepest slope, 8 degrees, at which text still counts as level.
LEVEL = 0.99
# In font sizes. Letters that stand further apart may be the cells of a table.
WIDEST_TRACKING = 0.5
# In font sizes: the narrowest gap between words, and the widest within a line.
SPACE, WIDEST_SPACE = 0.15, 0.8
_TURNS = {(1, 0): Affine(), (0, -1): Affine(0, -1, 0, 1, 0, 0), (-1, 0): Affine(-1, 0, 0, 0, -1, 0)}
_TURNS[0, 1] = _TURNS[0, -1].inverse()
# TeX's mathematical font has its point and comma at these codes, and as a bitmap font does not say so.
_TEX_MARKS = {":": ".", ";": ","}
_MIRROR = Affine(yy=-1)


@dataclass(slots=True, eq=False)
class Glyph:
    text: str
    # As wide as the advance and as high as the ink.
    box: Box
    # The origin, on the baseline.
    x: float
    y: float
    size: float
    font: str
    # The id in its font, and the operation that paints it. -1 where the text has no glyph of its own.
    id: int = -1
    operation: int = -1
    # Whether a space stands before it.
    spaced: bool = False

    @property
    def key(self) -> Key:
        return self.font, self.id, self.text


@dataclass(eq=False)
class Run:
    glyphs: list[Glyph]
    direction: tuple[float, float] = (1, 0)
    mirrored: bool = False
    # Chinese or Japanese that is set from top to bottom.
    vertical: bool = False

    @property
    def level(self) -> bool:
        return self.direction[0] > LEVEL

    @property
    def slanted(self) -> bool:
        return max(map(abs, self.direction)) <= LEVEL

    @property
    def size(self) -> float:
        return self.glyphs[len(self.glyphs) // 2].size

    def box_of(self, glyphs: Iterable[Glyph]) -> Box:
        """Level text is as high as its font size, whatever its ink, and so stays clear of the lines around it."""
        glyphs = list(glyphs)
        x0, y0, x1, y1 = zip(*[glyph.box for glyph in glyphs], strict=True)
        if not self.level:
            return Box(min(x0), min(y0), max(x1), max(y1))
        top = min([glyph.y - 0.8 * glyph.size for glyph in glyphs])
        return Box(min(x0), top, max(x1), max([glyph.y + 0.2 * glyph.size for glyph in glyphs]))

    def only(self, glyphs: list[Glyph]) -> Run:
        return replace(self, glyphs=glyphs)


def without(runs: Iterable[Run], unwanted: set[Glyph]) -> list[Run]:
    """The runs less some glyphs, each of which leaves a space."""
    kept = []
    for run in runs:
        if not unwanted.isdisjoint(run.glyphs):
            for before, glyph in zip(run.glyphs, run.glyphs[1:], strict=False):
                glyph.spaced = glyph.spaced or before in unwanted
            run = run.only([glyph for glyph in run.glyphs if glyph not in unwanted])
        if run.glyphs:
            kept.append(run)
    return kept


def upright_runs(drawing: Drawing, invisible_too: bool = False) -> tuple[Drawing, list[Run]]:
    """The drawing as it has to be turned, and on it the text that is filled or stroked."""
    runs = _runs(drawing, invisible_too)
    ways: Counter[tuple[tuple[int, int], bool]] = Counter()
    for run in runs:
        if not run.slanted:
            ways[(round(run.direction[0]), round(run.direction[1])), run.mirrored] += len(run.glyphs)
    direction, mirrored = max(ways, key=ways.__getitem__, default=((1, 0), False))
    if direction == (1, 0) and not mirrored:
        return drawing, runs
    drawing = drawing.turned(_TURNS[direction].then(_MIRROR) if mirrored else _TURNS[direction])
    return drawing, _runs(drawing, invisible_too)


def name_unmapped(page: Any, runs: Iterable[Run]) -> None:
    """Gives glyphs without a character the one that their font names them after."""
    unmapped = defaultdict(list)
    for glyph in (glyph for run in runs for glyph in run.glyphs if glyph.text == "\ufffd" and glyph.id > 0):
        unmapped[glyph.font].append(glyph)
    for font, glyphs in unmapped.items():
        named = named_glyphs(page, font, {glyph.id for glyph in glyphs})
        for glyph in glyphs:
            glyph.text = named.get(glyph.id, glyph.text)


def _runs(drawing: Drawing, invisible_too: bool) -> list[Run]:
    painted = _painted(drawing)
    runs = [run for line in drawing.text_lines() if (run := _run(line, painted, invisible_too)).glyphs]
    if enlarged := _mend_sizes(runs):
        runs = _respaced(runs, enlarged)
        _mend_marks(runs, enlarged)
    for run in runs:
        run.mirrored = not run.vertical and _is_mirrored(run)
    return runs


def _painted(drawing: Drawing) -> dict[tuple[float, float], list[tuple[int, int]]]:
    """The id and operation of each glyph that is painted at an origin, last first."""
    painted = defaultdict(list)
    for span in reversed(drawing.trace):
        if span["type"] <= 1:
            operation = span["seqno"]
            for code, glyph_id, origin, _ in reversed(span["chars"]):
                if glyph_id >= 0 and code != 32:
                    painted[origin].append((glyph_id, operation))
    return painted


def _run(line: dict[str, Any], painted: dict[tuple[float, float], list[tuple[int, int]]], invisible_too: bool) -> Run:
    glyphs: list[Glyph] = []
    spaced = False
    # Glyphs before which MuPDF put a space for a gap, where the PDF has none.
    gapped = []
    for span in line["spans"]:
        if loading.is_hidden(span) and not invisible_too:
            spaced = True
            continue
        font, size = span["font"], span["size"]
        symbols = symbols_of(font)
        for char in span["chars"]:
            text, origin = char["c"], char["origin"]
            if text.isspace() and (text == " " or text > "\x85" or text in "\t\n\r"):
                spaced = True
                if char["synthetic"]:
                    gapped.append(len(glyphs))
                continue
            found = painted.get(origin)
            box = Box._make(char["bbox"])
            if text < " " and box.height < 0.01 * size:
                # A layout program's own marks, which print nothing.
                continue
            if not found or (box.x0 == box.x1 and glyphs):
                glyph_id, operation = -1, glyphs[-1].operation if glyphs else -1
            else:
                glyph_id, operation = found.pop() if len(found) > 1 else found[0]
            if font == "ZapfDingbats" and (text, glyph_id) in MISNAMED_DINGBATS:
                glyph_id, text = -1, MISNAMED_DINGBATS[text, glyph_id]
            elif symbols and text in symbols:
                glyph_id, text = -1, symbols[text]
            glyphs.append(Glyph(text, box, origin[0], origin[1], size, font, glyph_id, operation, spaced))
            spaced = False
    if len(gapped) > max(2, 0.6 * len(glyphs)) and line["dir"][0] > LEVEL:
        _close_letter_spacing(glyphs, [at for at in gapped if 0 < at < len(glyphs)])
    return Run(glyphs, line["dir"], vertical=bool(line["wmode"]))


def _close_letter_spacing(glyphs: list[Glyph], gapped: list[int]) -> None:
    """Where nearly all letters stand a little apart, only a wider gap is a space."""
    gaps = {at: (glyphs[at].box.x0 - glyphs[at - 1].box.x1) / glyphs[at].size for at in gapped}
    usual = median(gaps.values())
    is_worded = sum(glyph.text.isalpha() and glyph.text < "\u0590" for glyph in glyphs) > 0.6 * len(glyphs)
    if is_worded and usual < WIDEST_TRACKING:
        for at, gap in gaps.items():
            glyphs[at].spaced = gap > usual + SPACE


def _mend_sizes(runs: list[Run]) -> set[Glyph]:
    """A Type 3 font has units of its own, so its nominal size can be anything. Gives the glyphs that were larger."""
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
        # A font that has only such marks says nothing of its own size.
        size = max(glyph.size for glyph in run.glyphs)
        for glyph in bitmaps.intersection(run.glyphs) if run.level else ():
            if glyph.text in _TEX_MARKS and glyph.y - glyph.box.y0 < 0.2 * size:
                glyph.text = _TEX_MARKS[glyph.text]


def _follows(glyph: Glyph, last: Glyph, run: Run) -> bool:
    across, down = run.direction
    off_line = abs((glyph.y - last.y) * across - (glyph.x - last.x) * down)
    return not run.slanted and off_line < 0.1 * glyph.size and -0.5 < _gap(last, glyph, run) < WIDEST_SPACE


def _gap(last: Glyph, glyph: Glyph, run: Run) -> float:
    """In font sizes, along the line."""
    across, down = run.direction
    end = max(last.box.x0 * across, last.box.x1 * across) + max(last.box.y0 * down, last.box.y1 * down)
    return (glyph.x * across + glyph.y * down - end) / max(last.size, glyph.size)


def _is_mirrored(run: Run) -> bool:
    """Whether the letters hang under the baseline, as seen along the line."""
    across, down = run.direction
    letters = [glyph for glyph in run.glyphs[:12] if glyph.text.isalnum()]
    rise = sum((glyph.box.mid_x - glyph.x) * down - (glyph.box.mid_y - glyph.y) * across for glyph in letters)
    return len(letters) > 2 and rise < -0.15 * run.size * len(letters)
