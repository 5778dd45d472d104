"""Pages as hOCR and as ALTO 4. Each block has its kind, and a table its cells."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from ocr_eval_mcp import __version__
from ocr_eval_mcp.formats.markup import implies_space
from ocr_eval_mcp.formats.tables import cell_lines, slots_of
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Block, BlockKind, Line, Page, Word, join_words, mean_confidence

ALTO = "http://www.loc.gov/standards/alto/ns-v4#"
XHTML = "http://www.w3.org/1999/xhtml"
Numbered = Sequence[tuple[int, Page]]
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _add(parent: Any, tag: str, text: str | None = None, attributes: dict[str, object] | None = None) -> Any:
    child = parent.makeelement(f"{{{parent.nsmap[None]}}}{tag}")
    parent.append(child)
    for name, value in (attributes or {}).items():
        child.set(name, _NOT_XML.sub("\ufffd", str(value)))
    child.text = text and _NOT_XML.sub("\ufffd", text)
    return child


def _words(line: Sequence[Word]) -> list[Word]:
    """With the pieces of a word as one, where a reader would take two elements for two words."""
    groups: list[list[Word]] = []
    for word in line:
        if groups and word.joined and implies_space(groups[-1][-1].text, word.text):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [
        Word(join_words(group), enclosing(word.box for word in group), mean_confidence(group), group[0].joined)
        for group in groups
    ]


def _marked(kind: str, page: Page, box: Box | None, *more: str) -> dict[str, object]:
    edges = page.shown(box)
    facts = [*([f"bbox {' '.join(map(str, edges))}"] if edges else []), *more]
    return {"class": kind} | ({"title": "; ".join(facts)} if facts else {})


def _hocr_paragraph(parent: Any, page: Page, box: Box | None, lines: Iterable[Sequence[Word]], *facts: str) -> None:
    paragraph = _add(parent, "p", "\n", _marked("ocr_par", page, box, *facts))
    for line in lines:
        row = _add(paragraph, "span", None, _marked("ocr_line", page, enclosing(word.box for word in line)))
        row.tail = "\n"
        for word in _words(line):
            if len(row) and not word.joined:
                row[-1].tail = " "
            sure = [] if word.confidence is None else [f"x_wconf {round(100 * word.confidence)}"]
            _add(row, "span", word.text, _marked("ocrx_word", page, word.box, *sure))


def _hocr_table(parent: Any, page: Page, block: Block, lines: Sequence[Line]) -> None:
    table = _add(parent, "table", "\n", _marked("ocr_table", page, block.box, "x_kind table"))
    texts = dict(cell_lines(block, lines))
    for cells in slots_of(block):
        row = _add(table, "tr", "\n")
        for cell in cells:
            spans = {"rowspan": cell.row_span, "colspan": cell.column_span} if cell else {}
            element = _add(row, "td", "\n", {name: span for name, span in spans.items() if span > 1})
            if cell:
                _hocr_paragraph(element, page, cell.box, texts[cell])


def hocr(name: str, pages: Numbered) -> bytes:
    from lxml import etree

    root = etree.Element(f"{{{XHTML}}}html", nsmap={None: XHTML})
    head = _add(root, "head")
    _add(head, "title", name)
    _add(head, "meta", None, {"http-equiv": "Content-Type", "content": "text/html; charset=utf-8"})
    _add(head, "meta", None, {"name": "ocr-system", "content": f"ocr-eval-mcp {__version__}"})
    _add(
        head,
        "meta",
        None,
        {"name": "ocr-capabilities", "content": "ocr_page ocr_table ocr_par ocr_line ocrx_word ocrp_wconf"},
    )
    body = _add(root, "body", "\n")
    for number, page in pages:
        title = f"bbox 0 0 {page.width} {page.height}; ppageno {number - 1}"
        sheet = _add(body, "div", "\n", {"class": "ocr_page", "id": f"page_{number}", "title": title})
        for block, lines in page.blocks_with_lines():
            if block.cells:
                _hocr_table(sheet, page, block, lines)
            else:
                facts = [f"x_kind {block.kind}", *([f"x_level {block.level}"] if block.level else [])]
                _hocr_paragraph(sheet, page, block.box, [line.words for line in lines], *facts)
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, doctype="<!DOCTYPE html>"))


def _position(page: Page, box: Box | None) -> dict[str, object]:
    edges = page.shown(box)
    return (
        {"HPOS": edges[0], "VPOS": edges[1], "WIDTH": edges[2] - edges[0], "HEIGHT": edges[3] - edges[1]}
        if edges
        else {}
    )


def _alto_block(parent: Any, page: Page, lines: Sequence[Sequence[Word]], attributes: dict[str, object]) -> None:
    where = _position(page, enclosing(word.box for line in lines for word in line))
    block = _add(parent, "TextBlock", None, attributes | where)
    for line in lines:
        row = _add(block, "TextLine", None, _position(page, enclosing(word.box for word in line)))
        for word in _words(line):
            if len(row) and not word.joined:
                _add(row, "SP")
            sure = {} if word.confidence is None else {"WC": f"{word.confidence:.4f}"}
            _add(row, "String", None, {"CONTENT": word.text} | _position(page, word.box) | sure)


def alto(name: str, pages: Numbered) -> bytes:
    from lxml import etree

    root = etree.Element(f"{{{ALTO}}}alto", nsmap={None: ALTO})
    description = _add(root, "Description")
    _add(description, "MeasurementUnit", "pixel")
    _add(_add(description, "sourceImageInformation"), "fileName", name)
    software = _add(_add(description, "Processing", None, {"ID": "ocr"}), "processingSoftware")
    _add(software, "softwareName", "ocr-eval-mcp")
    _add(software, "softwareVersion", __version__)
    tags = _add(root, "Tags")
    for kind in get_args(BlockKind):
        _add(tags, "LayoutTag", None, {"ID": kind, "LABEL": kind})
    layout = _add(root, "Layout")
    for number, page in pages:
        size: dict[str, object] = {"WIDTH": page.width, "HEIGHT": page.height}
        sheet = _add(layout, "Page", None, {"ID": f"page_{number}", "PHYSICAL_IMG_NR": number} | size)
        space = _add(sheet, "PrintSpace", None, {"HPOS": 0, "VPOS": 0} | size)
        for at, (block, lines) in enumerate(page.blocks_with_lines(), 1):
            name = f"block_{number}_{at}"
            named: dict[str, object] = {"ID": name, "TAGREFS": block.kind}
            if block.cells:
                table = _add(space, "ComposedBlock", None, named | {"TYPE": "table"} | _position(page, block.box))
                for cell, own in cell_lines(block, lines):
                    _alto_block(table, page, own, {"ID": f"{name}_r{cell.row + 1}_c{cell.column + 1}"})
            else:
                _alto_block(space, page, [line.words for line in lines], named)
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))
