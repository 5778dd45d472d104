"""The text of each page of an ALTO, PAGE XML or hOCR document. Every element is visited once."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ocr_eval_mcp.text.languages import is_unspaced

DEEPEST_HTML = 256
_HOCR_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat", "ocr_par"}
_HOCR_WORDS = {"ocrx_word", "ocr_word"}
_HTML_BLOCKS = {"br", "div", "p", "li", "tr", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6"}
# In hOCR, `del` holds a reading that was not chosen.
_HTML_UNREAD = {"head", "script", "style", "del"}


def implies_space(before: str, after: str) -> bool:
    """Whether two word elements with nothing between them are apart. Many programs mark no spaces at all."""
    return not is_unspaced(before[-1:] + after[:1])


def _joined(words: Iterable[str]) -> str:
    """A line from its word elements and the white space between them."""
    pieces: list[str] = []
    for word in filter(None, words):
        if pieces and implies_space(pieces[-1], word):
            pieces.append(" ")
        pieces.append(word)
    return " ".join("".join(pieces).split())


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def layout_pages(root: Any) -> tuple[list[str], int]:
    """Of ALTO or PAGE. Also counts the regions and lines whose own text is not that of their parts."""
    reader = _PageXml()
    pages = [page for page in root.iterdescendants("{*}Page") if next(page.iterancestors("{*}Page"), None) is None]
    texts = [reader.page(page) if _tag(page.getparent()) == "PcGts" else _alto_page(page) for page in pages]
    return texts, reader.inconsistent


def _alto_page(page: Any) -> str:
    return "\n".join(map(_alto_line, page.iter("{*}TextLine")))


def _alto_line(line: Any) -> str:
    words, hyphen = [], ""
    for part in line:
        content = part.get("CONTENT", "")
        if _tag(part) == "String":
            words.append(content)
        elif _tag(part) == "SP":
            words.append(" ")
        elif _tag(part) == "HYP":
            # Some programs write the hyphen's code point, or a soft hyphen, for what is printed as "-".
            hyphen = "-" if content in ("", "\xad", "173", "175") else content
    return _joined(words) + hyphen


def _number(element: Any, name: str = "index") -> int:
    value = element.get(name, "")
    return int(value) if re.fullmatch(r"-?\d{1,9}", value) else 0


def _reading_order(group: Any) -> Iterator[str]:
    pending = [group]
    while pending:
        member = pending.pop()
        if member.get("regionRef"):
            yield member.get("regionRef")
        pending += sorted(member, key=_number)[::-1]


def _cell_position(element: Any) -> tuple[int, int]:
    """Row and column, as the standard or as Transkribus writes them. The same for all that is no cell."""
    role = element.find("{*}Roles/{*}TableCellRole")
    if role is not None:
        return _number(role, "rowIndex"), _number(role, "columnIndex")
    return _number(element, "row"), _number(element, "col")


def _own_text(element: Any) -> str:
    best = min(element.findall("{*}TextEquiv"), key=_number, default=None)
    return "" if best is None else str(best.findtext("{*}Unicode") or best.findtext("{*}PlainText") or "")


class _PageXml:
    def __init__(self) -> None:
        self.inconsistent = 0

    def page(self, page: Any) -> str:
        """Regions that the reading order leaves out follow it."""
        order = [ref for group in page.findall("{*}ReadingOrder") for ref in _reading_order(group)]
        ranks = {ref: at for at, ref in reversed(list(enumerate(order)))}
        texts: list[tuple[int, str]] = []

        def add(region: Any, outer_rank: int) -> None:
            rank, before = ranks.get(region.get("id"), outer_rank), len(texts)
            if lines := "\n".join(map(self._line, sorted(region.findall("{*}TextLine"), key=_number))).strip():
                is_same = self._agrees(_own_text(region), lines)
                texts.append((rank, lines if is_same else _own_text(region)))
            inner = (child for child in region if _tag(child).endswith("Region") or _tag(child) == "TableCell")
            for child in sorted(inner, key=_cell_position):
                add(child, rank)
            # A region's text repeats that of the regions in it.
            if len(texts) == before and (own := _own_text(region)):
                texts.append((rank, own))

        add(page, len(order))
        return "\n".join(text for _, text in sorted(texts, key=lambda ranked: ranked[0]))

    def _line(self, line: Any) -> str:
        own, words = _own_text(line), _joined(map(_own_text, line.findall("{*}Word")))
        self._agrees(own, words)
        return own if own.strip() else words

    def _agrees(self, whole: str, parts: str) -> bool:
        """Whether two levels say the same, where both say anything. It counts those that do not."""
        whole, parts = "".join(whole.split()), "".join(parts.split())
        if whole and parts and whole != parts:
            self.inconsistent += 1
            return False
        return True


class HocrReader:
    """A target for lxml's HTML parser, whose own tree takes quadratic time over an element's attributes."""

    def __init__(self) -> None:
        # Of the open elements: what each one is, and whether its text is read.
        self._open: list[tuple[str, bool]] = [("", True)]
        self._pages: list[str] = []
        # Lines of words of pieces of text.
        self._lines: list[list[list[str]]] = [[[]]]
        self._is_spelt = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        # The parser looks through the open elements at each end tag.
        if len(self._open) > DEEPEST_HTML:
            raise ValueError("its elements are nested too deeply")
        classes = set(attributes.get("class", "").split())
        # Tesseract can list other candidates for each letter inside the word.
        is_choice = attributes.get("id", "").startswith(("lstm_choices", "timestep"))
        is_read = self._open[-1][1] and tag not in _HTML_UNREAD and not is_choice
        unit = _hocr_unit(tag, classes) if is_read else ""
        if unit == "page" and any(each == "page" for each, _ in self._open):
            # A page that was never closed ends where the next begins.
            self._pages.append(self._text())
            self._open = [("" if each == "page" else each, is_shown) for each, is_shown in self._open]
        self._open.append((unit, is_read))
        self._begin(unit)
        if is_read and "ocrx_cinfo" in classes and self._open[-2][0] == "word" and not self._is_spelt:
            # White space in a word that has an element for each letter is only indentation.
            self._is_spelt = True
            self._lines[-1][-1] = [piece.strip() for piece in self._lines[-1][-1]]

    def data(self, text: str) -> None:
        if self._open[-1][1]:
            self._lines[-1][-1].append(text.strip() if self._is_spelt else text)

    def end(self, tag: str) -> None:
        unit, _ = self._open.pop()
        if unit == "page":
            self._pages.append(self._text())
        self._begin(unit)

    def close(self) -> list[str]:
        return self._pages or [self._text()]

    def _begin(self, unit: str) -> None:
        if unit:
            self._is_spelt = False
        if unit == "word":
            self._lines[-1].append([])
        elif unit == "line":
            self._lines.append([[]])
        elif unit == "page":
            self._lines = [[[]]]

    def _text(self) -> str:
        return "\n".join(filter(None, (_joined(map("".join, line)) for line in self._lines)))


def _hocr_unit(tag: str, classes: set[str]) -> str:
    if "ocr_page" in classes:
        return "page"
    if classes & _HOCR_WORDS:
        return "word"
    return "line" if classes & _HOCR_LINES or tag in _HTML_BLOCKS else ""
