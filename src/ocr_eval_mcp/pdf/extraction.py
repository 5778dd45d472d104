"""A page's glyphs from MuPDF, on the page turned so that most of them stand upright."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.pdf import loading
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.glyphs import LEVEL, Glyph, Run
from ocr_eval_mcp.pdf.spacing import mend_spaces
from ocr_eval_mcp.pdf.symbols import MISNAMED_DINGBATS, named_glyphs, symbols_of
from ocr_eval_mcp.pdf.type3 import with_true_sizes

_TURNS = {(1, 0): Affine(), (0, -1): Affine(0, -1, 0, 1, 0, 0), (-1, 0): Affine(-1, 0, 0, 0, -1, 0)}
_TURNS[0, 1] = _TURNS[0, -1].inverse()
_MIRROR = Affine(yy=-1)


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
    runs = with_true_sizes(runs)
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
    guessed = []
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
                    guessed.append(len(glyphs))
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
    if line["dir"][0] > LEVEL:
        mend_spaces(glyphs, guessed)
    return Run(glyphs, line["dir"], vertical=bool(line["wmode"]))


def _is_mirrored(run: Run) -> bool:
    """Whether the letters hang under the baseline, as seen along the line."""
    across, down = run.direction
    letters = [glyph for glyph in run.glyphs[:12] if glyph.text.isalnum()]
    rise = sum((glyph.box.mid_x - glyph.x) * down - (glyph.box.mid_y - glyph.y) * across for glyph in letters)
    return len(letters) > 2 and rise < -0.15 * run.size * len(letters)
