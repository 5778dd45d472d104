"""A PDF that looks like its source, with invisible words over the printed ones."""

from collections.abc import Iterator, Sequence
from typing import Any

import pymupdf

from ocr_eval_mcp.geometry import Affine, Box, enclosing
from ocr_eval_mcp.imaging.embedding import embedded, of_pixels
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Page, Word, join_words
from ocr_eval_mcp.pdf import loading, writing
from ocr_eval_mcp.search.labels import runs_down
from ocr_eval_mcp.text.languages import is_right_to_left
from ocr_eval_mcp.text.words import bag

USUAL_DPI = 300
# Every glyph of the invisible font is half an em wide, and reaches this far below the baseline.
GLYPH_WIDTH, DESCENT = 0.5, 0.2
INSET = 0.08
FONT = "OcrText"
SOUND_TEXT = 0.6
# The share of a page that a scan covers, at least.
SCAN = 0.25


def searchable_pdf(ref: PageRef, options: Options, pages: Sequence[tuple[int, Page]]) -> tuple[bytes, list[str]]:
    """The file, and warnings. A PDF keeps all its pages, and its password; only those with any OCR are touched."""
    with loading.open_fresh(ref.source, options.password) if ref.is_pdf else pymupdf.open() as document:
        warnings = writing.signature_warnings(document)
        font = InvisibleFont(document)
        for number, reading in pages:
            if reading.engines_used:
                page = document[number - 1] if ref.is_pdf else _add_picture(document, ref, number)
                words = placed_words(reading)
                font.write(page, reading, _not_yet_there(page, reading, words) if ref.is_pdf else words)
        font.finish()
        return writing.to_bytes(document), warnings


def _add_picture(document: Any, ref: PageRef, number: int) -> Any:
    picture = embedded(ref.source, number)
    # PNG stores pixels a metre, so 300 dpi comes back as 299.9994.
    across, down = (round(value, 1) for value in picture.dpi or (USUAL_DPI, USUAL_DPI))
    page = document.new_page(width=max(3, picture.width * 72 / across), height=max(3, picture.height * 72 / down))
    writing.replace_with_picture(page, picture)
    page.set_rotation(picture.turn)
    return page


def placed_words(reading: Page) -> list[Word]:
    """Every word with a box. Those of an engine without boxes are spread over the page, to be searchable."""
    words = []
    frame = reading.to_shown.inverse().box(Box(0, 0, reading.width, reading.height))
    height = frame.height / max(40, len(reading.lines))
    for row, line in enumerate(reading.lines):
        step, at = min(height / 2, frame.width / len(line.text)), 0
        for word in line.words:
            at = line.text.index(word.text, at) + len(word.text)
            x, y = frame.x0 + at * step, frame.y0 + row * height
            words.append(
                Word(
                    word.text,
                    word.box or Box(x - len(word.text) * step, y, x, y + height),
                    word.confidence,
                    word.joined,
                )
            )
    return words


def to_points(page: Any, reading: Page) -> Affine:
    return reading.to_shown.then(Affine(xx=page.rect.width / reading.width, yy=page.rect.height / reading.height))


def _not_yet_there(page: Any, reading: Page, words: list[Word]) -> list[Word]:
    """Clears old OCR away, and returns the words that the page's own sound text does not already give."""
    if not page.get_text("words"):
        return words
    writing.remove_invisible_text(page)
    covered = _with_own_text(page, reading, words)
    claimed, seen = bag(page.get_text()), bag(join_words(word for word in words if word in covered))
    is_sound = (claimed & seen).total() >= SOUND_TEXT * max(claimed.total(), seen.total())
    # Where a page's own text was used, what was OCRed on top of it is in a font with a wrong map.
    misprinted = bag(join_words(word for word in words if word in covered and word.confidence is not None)) - claimed
    if not is_sound or (reading.source == "text_layer" and misprinted) or _is_mostly_under_pictures(page):
        # Visible text with a broken font map cannot be removed without changing the page's look.
        dpi = loading.fitting_dpi(page, reading.dpi or USUAL_DPI)[0]
        # Fields and notes go on drawing themselves, and giving their own text.
        content = page.get_pixmap(matrix=loading.zoom(dpi), annots=False)
        writing.replace_with_picture(page, of_pixels(content.pil_image()))
        covered = _with_own_text(page, reading, words)
    return [word for word in words if word not in covered]


def _with_own_text(page: Any, reading: Page, words: list[Word]) -> set[Word]:
    """Those of the words at whose place the page has text."""
    boxes = [loading.affine(page.rotation_matrix).box(Box(*word[:4])).grown(1) for word in page.get_text("words")]
    in_points = to_points(page, reading)
    placed = ((word, in_points.box(word.box)) for word in words if word.box)
    return {word for word, place in placed if any(box.holds_middle_of(place) for box in boxes)}


def _is_mostly_under_pictures(page: Any) -> bool:
    """Some programs hide their OCR by painting the scan over it. A signature or a stamp covers only a few words."""
    showing: list[Box] = []
    count = 0
    for kind, edges in page.get_bboxlog():
        if kind.endswith("-text"):
            showing.append(Box(*edges))
            count += 1
        elif kind == "fill-image" and abs(pymupdf.Rect(edges)) > SCAN * abs(page.rect):
            showing = [box for box in showing if not Box(*edges).holds_middle_of(box)]
    return len(showing) < count / 2


def _runs(words: list[Word]) -> list[list[Word]]:
    """Words with no space between them, which are written as one."""
    runs: list[list[Word]] = []
    for word in words:
        if word.joined and runs and runs[-1][-1].box and word.box and runs[-1][-1].box.y_overlap(word.box) > 0:
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


class InvisibleFont:
    """One font for every script. Nothing is drawn, so only its map from codes to characters matters."""

    def __init__(self, document: Any) -> None:
        self._document, self._xref = document, 0
        self._codes: dict[str, int] = {}

    def write(self, page: Any, reading: Page, words: list[Word]) -> None:
        if words:
            self._xref = page.insert_font(FONT, fontbuffer=pymupdf.Font("cour").buffer)
            to_pdf = to_points(page, reading).then(writing.shown_to_pdf(page))
            writing.append_content(page, "\n".join([f"q BT 3 Tr /{FONT} 1 Tf", *self._shown(words, to_pdf), "ET Q"]))

    def _shown(self, words: list[Word], to_pdf: Affine) -> Iterator[str]:
        for run in _runs(words):
            box, text = enclosing(word.box for word in run), join_words(run)
            assert box
            turn = Affine(0, -1, 0, 1, 0, 0) if runs_down(text, box) else Affine()
            box = turn.inverse().box(box)
            # Boxes have a margin, and readers join words that stand too close.
            box = box._replace(
                x0=box.x0 + min(INSET * box.height, box.width / 4), x1=box.x1 - min(INSET * box.height, box.width / 4)
            )
            size, width = 0.7 * box.height, max(box.width, 0.5) / len(text) / GLYPH_WIDTH
            at = Affine(width, 0, box.x0, 0, -size, box.mid_y + (0.5 - DESCENT) * size).then(turn).then(to_pdf)
            shown = text[::-1] if is_right_to_left(text) else text + " "
            codes = "".join(f"{self._codes.setdefault(char, len(self._codes) + 1):04x}" for char in shown)
            yield f"{at.xx:.3f} {at.yx:.3f} {at.xy:.3f} {at.yy:.3f} {at.dx:.2f} {at.dy:.2f} Tm <{codes}> Tj"

    def finish(self) -> None:
        if not self._xref:
            return
        document = self._document

        def referred(xref: int, key: str) -> int:
            return int(document.xref_get_key(xref, key)[1].strip("[]").split()[0])

        glyphs = referred(self._xref, "DescendantFonts")
        document.xref_set_key(glyphs, "W", "[]")
        document.xref_set_key(glyphs, "DW", str(round(1000 * GLYPH_WIDTH)))
        for key, value in (("Ascent", 1 - DESCENT), ("Descent", -DESCENT)):
            document.xref_set_key(referred(glyphs, "FontDescriptor"), key, str(round(1000 * value)))
        pairs = [f"<{code:04x}> <{char.encode('utf-16-be').hex()}>" for char, code in self._codes.items()]
        # A CMap section holds at most 100 entries.
        sections = (pairs[at : at + 100] for at in range(0, len(pairs), 100))
        cmap = [
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
            "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def",
            "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
            "1 begincodespacerange <0000> <ffff> endcodespacerange",
            *(f"{len(section)} beginbfchar\n{' '.join(section)}\nendbfchar" for section in sections),
            "endcmap CMapName currentdict /CMap defineresource pop end end",
        ]
        document.update_stream(referred(self._xref, "ToUnicode"), "\n".join(cmap).encode())
