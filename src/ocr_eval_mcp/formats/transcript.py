"""The text of a transcript or of another system's output: plain, ALTO, PAGE or hOCR."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError, Problem

_DECLARATION = re.compile(r"\s*<\?xml[^>]*\?>")
_OTHER_ENCODING = re.compile(
    r"""encoding=["'](?!utf|iso-8859-1["']|latin-?1|windows-1252|cp1252|(us-)?ascii)([\w-]+)""", re.I
)
_HOCR = re.compile(r"""class=["']?[^"'>]*\bocrx?_(page|line|word|par)\b""")
_LAYOUT_ROOT = re.compile(r"<([\w.-]+:)?(alto|PcGts)[\s>]")
_PAGE_MARKER = re.compile(r"^--- page (\d{1,6}) ---(?:\n|\Z)", re.MULTILINE)
_HOCR_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_NOT_TEXT = {"{\\rtf": "an RTF document", "%PDF-": "a PDF"}


def page_marker(number: int) -> str:
    return f"--- page {number} ---\n"


def gap_marker(problem: Problem) -> str:
    """Stands where a page's text would."""
    return f"[not read: {problem.code}]"


@dataclass(frozen=True)
class Transcript:
    """Text by page number. Without page breaks, it is all page 1."""

    pages: dict[int, str]

    @property
    def text(self) -> str:
        return "\n".join(self.pages.values())


def _invalid(name: str, cause: str) -> OcrError:
    return OcrError("invalid_text", f"{name} {cause}.", "Use plain text in UTF-8, ALTO, PAGE XML or hOCR.")


def parse_transcript(text: str, name: str) -> Transcript:
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    for start, kind in _NOT_TEXT.items():
        if text.startswith(start):
            raise _invalid(name, f"is {kind}, not text")
    pages = _markup_pages(text, name) if text.lstrip().startswith("<") else None
    transcript = _plain(text) if pages is None else Transcript(dict(enumerate(pages, 1)))
    size = sum(map(len, transcript.pages.values()))
    limits.require_within(size, limits.TEXT_CHARS, name, "characters", "Split it, for example by chapter.")
    return transcript


def _plain(text: str) -> Transcript:
    before, *marked = _PAGE_MARKER.split(text)
    numbers = list(map(int, marked[::2]))
    if marked and not before.strip() and numbers == sorted(set(numbers)):
        return Transcript(dict(zip(numbers, marked[1::2], strict=True)))
    pages = text.split("\f")
    return Transcript(dict(enumerate(pages[:-1] if len(pages) > 1 and not pages[-1].strip() else pages, 1)))


def _markup_pages(text: str, name: str) -> list[str] | None:
    """None if the text merely starts with a bracket."""
    from lxml import etree, html

    declaration = _DECLARATION.match(text)
    body = text[declaration.end() :] if declaration else text
    is_layout = _LAYOUT_ROOT.search(body[:4000])
    if not (declaration or is_layout or _HOCR.search(body) or re.match(r"\s*<(!doctype html|html)", body, re.I)):
        return None
    if "<!ENTITY" in body:
        raise _invalid(name, "declares XML entities, which are never expanded")
    if declaration and (other := _OTHER_ENCODING.search(declaration[0])) and not body.isascii():
        raise _invalid(name, f"is in the encoding {other[2]}")
    try:
        if not is_layout and _HOCR.search(body):
            return list(_hocr_pages(html.document_fromstring(body.encode(), html.HTMLParser(encoding="utf-8"))))
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        root = etree.fromstring(body.encode(), parser) if is_layout else None
    except (etree.LxmlError, UnicodeError) as error:
        raise _invalid(name, f"is damaged XML ({error})") from None
    if root is None or not (pages := list(root.iter("{*}Page"))):
        raise _invalid(name, "is markup, but holds no page of ALTO, PAGE XML or hOCR")
    return list(map(_alto_text if _tag(root) == "alto" else _page_text, pages))


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _alto_text(page: Any) -> str:
    def pieces(line: Any) -> Iterator[str]:
        for part in line:
            if _tag(part) == "String":
                yield " " + part.get("CONTENT", "")
            elif _tag(part) == "HYP":
                # Some programs write the hyphen's code point, or a soft hyphen, for what is printed as "-".
                yield "-" if part.get("CONTENT", "") in ("", "\xad", "173", "175") else part.get("CONTENT")

    return "\n".join("".join(pieces(line)).strip() for line in page.iter("{*}TextLine"))


def _index(element: Any) -> int:
    index = element.get("index", "")
    return int(index) if re.fullmatch(r"-?\d{1,9}", index) else 0


def _reading_order(group: Any) -> Iterator[str]:
    for member in sorted(group, key=_index):
        if member.get("regionRef"):
            yield member.get("regionRef")
        yield from _reading_order(member)


def _page_text(page: Any) -> str:
    """Regions that the reading order leaves out follow it."""
    order = [ref for group in page.findall("{*}ReadingOrder") for ref in _reading_order(group)]
    rank = {ref: at for at, ref in reversed(list(enumerate(order)))}

    def place(region: Any) -> int:
        ids = (element.get("id") for element in (region, *region.iterancestors()))
        return next((rank[ref] for ref in ids if ref in rank), len(order))

    regions = [
        region
        for region in page.iter("{*}TextRegion")
        if region.find("{*}TextRegion") is None or region.find("{*}TextLine") is not None
    ]
    return "\n".join(filter(None, map(_region_text, sorted(regions, key=place))))


def _own_text(element: Any) -> str:
    best = min(element.findall("{*}TextEquiv"), key=_index, default=None)
    return "" if best is None else str(best.findtext("{*}Unicode") or best.findtext("{*}PlainText") or "")


def _region_text(region: Any) -> str:
    lines = [
        _own_text(line) or " ".join(map(_own_text, line.findall("{*}Word"))) for line in region.findall("{*}TextLine")
    ]
    return "\n".join(lines) if "".join(lines).strip() else _own_text(region)


def _hocr_pages(root: Any) -> Iterator[str]:
    def having(parent: Any, names: set[str]) -> list[Any]:
        return [element for element in parent.xpath(".//*[@class]") if names & set(element.get("class").split())]

    def line_text(line: Any) -> str:
        words = having(line, {"ocrx_word"})
        spelt = ("".join(word.text_content().split()) for word in words)
        return " ".join((" ".join(spelt) if words else line.text_content()).split())

    # Tesseract can list other candidates for each letter inside the word.
    for choices in root.xpath("//*[starts-with(@id, 'lstm_choices') or starts-with(@id, 'timestep')]"):
        choices.drop_tree()
    for page in having(root, {"ocr_page"}) or [root]:
        lines = [line for line in having(page, _HOCR_LINES) if not having(line, _HOCR_LINES)]
        yield "\n".join(map(line_text, lines or having(page, {"ocr_par"}) or [page]))
