"""A PDF page's own text, used where it is what a person sees on the page."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

from ocr_eval_mcp.fs.files import Source
from ocr_eval_mcp.geometry import Affine, Box, Segment, merged
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.layout.order import lay_out
from ocr_eval_mcp.layout.rules import Picture, find_rules
from ocr_eval_mcp.model import Block, Line, Page
from ocr_eval_mcp.pdf import graphics, loading, words
from ocr_eval_mcp.pdf.bidi import in_logical_order
from ocr_eval_mcp.pdf.check_boxes import with_drawn_boxes, with_form_boxes
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.extraction import name_unmapped, upright_runs
from ocr_eval_mcp.pdf.glyphs import UNMAPPED, Glyph, Key, Run, without
from ocr_eval_mcp.pdf.visibility import Proof
from ocr_eval_mcp.pipeline.font_check import check_fonts
from ocr_eval_mcp.pipeline.layer import Layer, Region

# The share of a page's glyphs in bad fonts, and of its area under pictures of print, from which it is OCRed whole.
MOSTLY_BAD, SCANNED = 0.8, 0.7
HIDDEN = "its own text is hidden"
QUOTED_CHARS = 300
# The longer side, in pixels, at which a page is drawn to find its rules.
RULES_SIDE = 1000


@lru_cache(maxsize=1)
def _verified_glyphs(source: Source) -> set[Key]:
    return set()


def layer_of(ref: PageRef, options: Options) -> Layer:
    page = loading.shared_page(ref.source, options.password, ref.number)
    if options.text_layer == "always":
        return unchecked_layer(page, options.dpi)
    return checked_layer(page, options.dpi, _verified_glyphs(ref.source))


def unchecked_layer(page: Any, dpi: float) -> Layer:
    """All the text that the page holds, seen or not."""
    drawing, runs = upright_runs(Drawing.of(page), invisible_too=True)
    name_unmapped(page, runs)
    runs = with_form_boxes(words.printed_once(runs), page, drawing)
    notes = _notes(page, drawing, runs)
    lines, watermarks = _lines(runs)
    if not runs:
        notes.append("This page has no text of its own. text_layer=auto would OCR it.")
    reading = _page(page, dpi, drawing, tuple(lines), notes)
    return Layer(laid_out(reading, watermarks, partial(_rules, page, drawing, lines)))


def checked_layer(page: Any, dpi: float, verified: set[Key]) -> Layer:
    """`verified` holds the document's glyphs that have been confirmed."""
    drawing, runs = upright_runs(Drawing.of(page))
    if not runs:
        has_text = any(chr(char[0]).strip() for span in drawing.trace for char in span["chars"])
        return Layer(refusal=HIDDEN if has_text else "")
    with loading.interpreting(page):
        proof = Proof(drawing)
        runs = words.printed_once(without(runs, proof.hidden(runs)))
        if not runs:
            return Layer(refusal=HIDDEN)
        count = sum(len(run.glyphs) for run in runs)
        pictured = graphics.other_print(proof)
        if pictured.letters > 2 * count and _is_scan(drawing, pictured.boxes):
            return Layer(refusal="most of its print is in a picture")
        runs = with_drawn_boxes(with_form_boxes(runs, page, drawing), proof)
        name_unmapped(page, runs)
        bad = check_fonts(drawing, runs, verified)
    if len(bad) > MOSTLY_BAD * count:
        return Layer(refusal="its fonts map to other characters than they show")
    runs, bad_boxes = _without_words_of(runs, bad)
    regions = (*(Region(box) for box in pictured.boxes), *(Region(box, bad_font=True) for box in bad_boxes))
    notes = _notes(page, drawing, runs)
    lines, watermarks = _lines(runs)
    if struck := graphics.struck_out(lines, proof):
        notes.append(f"Some of this text is struck out on the page: {_quoted(struck)}")
    reading = _page(page, dpi, drawing, tuple(lines), notes)
    if regions:
        return Layer(reading, regions, tuple(watermarks), rules=_rules(page, drawing, lines))
    return Layer(laid_out(reading, watermarks, partial(_rules, page, drawing, lines)))


def laid_out(page: Page, watermarks: Sequence[Line], rules: Callable[[], Iterable[Segment]]) -> Page:
    """The page with its lines in reading order, and the watermarks after them."""
    lines, blocks = lay_out(page.lines, rules)
    lines += tuple(replace(line, starts_paragraph=True) for line in watermarks)
    return replace(page, lines=lines, blocks=(*blocks, *(Block("watermark", line.box) for line in watermarks)))


def _rules(page: Any, drawing: Drawing, lines: Sequence[Line]) -> tuple[Segment, ...]:
    frame = drawing.frame
    zoom = RULES_SIDE / max(frame.width, frame.height)
    with loading.interpreting(page):
        pixels = drawing.draw(frame, zoom, text=False)
    if not lines or pixels.min() == 255:
        return ()
    return tuple(find_rules(Picture(pixels, Affine(1 / zoom, 0, frame.x0, 0, 1 / zoom, frame.y0)), lines))


def _is_scan(drawing: Drawing, printed: Sequence[Box]) -> bool:
    pictures = [box for box in drawing.pictures if any(each.holds_middle_of(box) for each in printed)]
    return sum(box.width * box.height for box in pictures) > SCANNED * drawing.frame.width * drawing.frame.height


def _without_words_of(runs: list[Run], bad: set[Glyph]) -> tuple[list[Run], list[Box]]:
    """The runs less every word that has one of these glyphs, and boxes around those words."""
    boxes = []
    dropped: set[Glyph] = set()
    for run in runs if bad else ():
        for is_good, group in groupby(words.word_glyphs(run), bad.isdisjoint):
            if not is_good:
                glyphs = [glyph for word in group for glyph in word]
                dropped.update(glyphs)
                boxes.append(run.box_of(glyphs).grown(0.2 * glyphs[0].size))
    return without(runs, dropped), merged(boxes)


def _lines(runs: list[Run]) -> tuple[list[Line], list[Line]]:
    """The pieces of lines that are to be put in order, and the watermarks."""
    runs, watermarks = words.split_off_watermarks(runs) if runs else ([], [])
    runs = words.with_superscripts(words.with_drop_capitals(in_logical_order(words.with_accents(runs))))
    lines = [piece for run in runs for piece in words.cut_at_gutters(words.line_of(run).words)]
    return lines, [words.line_of(run) for run in watermarks]


def _notes(page: Any, drawing: Drawing, runs: Sequence[Run]) -> list[str]:
    notes = list(loading.faults(page))
    is_mirror = _is_mirror(drawing.to_shown)
    if mirrored := [words.line_of(run).text for run in runs if run.mirrored != is_mirror]:
        notes.append(f"Some of this text is mirrored on the page: {_quoted(mirrored)}")
    texts = set(filter(UNMAPPED.match, {glyph.text for run in runs for glyph in run.glyphs}))
    unmapped = [glyph for run in runs for glyph in run.glyphs if glyph.text in texts] if texts else []
    for glyph in unmapped:
        glyph.text = "\ufffd"
    if unmapped:
        notes.append(f"The PDF does not say what {len(unmapped)} of this page's symbols are. Each is given as \ufffd.")
    return notes


def _is_mirror(move: Affine) -> bool:
    return move.xx * move.yy < move.xy * move.yx


def _quoted(passages: Sequence[str]) -> str:
    text = ", ".join(f'"{passage}"' for passage in passages)
    return text if len(text) <= QUOTED_CHARS else text[:QUOTED_CHARS] + "…"


def _page(page: Any, dpi: float, drawing: Drawing, lines: tuple[Line, ...], notes: list[str]) -> Page:
    dpi, warnings = loading.fitting_dpi(page, dpi)
    # The turn that brings the top of the text to the top.
    down = round(drawing.to_shown.xy), round(drawing.to_shown.yy)
    rotation = {(0, 1): 0, (1, 0): 90, (0, -1): 180, (-1, 0): 270}[down]
    to_shown = drawing.to_shown.then(Affine(xx=dpi / 72, yy=dpi / 72))
    size = loading.size_at(page, dpi)
    return Page("text_layer", *size, lines, to_shown, rotation, "text_layer", dpi=dpi, warnings=(*warnings, *notes))
