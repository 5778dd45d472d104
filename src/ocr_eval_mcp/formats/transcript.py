"""The text of a transcript or of another system's output: plain, Markdown, HTML, ALTO, PAGE or hOCR."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.formats import markup, reduction

_DECLARATION = re.compile(r"\s*<\?xml[^>]*\?>")
_OTHER_ENCODING = re.compile(
    r"""encoding=["'](?!utf|iso-8859-1["']|latin-?1|windows-1252|cp1252|(us-)?ascii)([\w-]+)""", re.I
)
# A value ends at the next "=" at the latest, so no stretch of the text is scanned twice.
_HOCR = re.compile(r"""class\s*+=\s*+["']?[^"'>=]*\bocrx?_(page|line|word|par)\b""")
_LAYOUT_ROOT = re.compile(r"<([\w.-]+:)?(alto|PcGts)[\s>]")
_PAGE_MARKER = re.compile(r"^--- page (\d{1,6}) ---(?:\n|\Z)", re.MULTILINE)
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
    warnings: tuple[str, ...] = ()
    # The same pages with their Markdown or HTML, if any was removed.
    unreduced: Transcript | None = None

    @property
    def markup_removed(self) -> bool:
        return self.unreduced is not None

    @property
    def text(self) -> str:
        return "\n".join(self.pages.values())


def _invalid(name: str, cause: str) -> OcrError:
    return OcrError("invalid_text", f"{name} {cause}.", "Use UTF-8 text, Markdown, HTML, ALTO, PAGE XML or hOCR.")


def parse_transcript(text: str, name: str, reduce_markup: bool = False) -> Transcript:
    """With `reduce_markup`, Markdown and HTML give their text, if the name or the text shows that it is either."""
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    for start, kind in _NOT_TEXT.items():
        if text.startswith(start):
            raise _invalid(name, f"is {kind}, not text")
    if name.lower().endswith((".json", ".jsonl")) and text.lstrip().startswith(("{", "[")):
        raise _invalid(name, "is JSON, not text")
    body, language = reduction.unfenced(text) if reduce_markup else (text, "")
    layout = _markup(body, name) if body.lstrip().startswith("<") else None
    transcript = layout or _plain(body)
    size = sum(map(len, transcript.pages.values()))
    limits.require_within(size, limits.TEXT_CHARS, name, "characters", "Split it, for example by chapter.")
    if layout or not reduce_markup:
        return transcript
    try:
        reduced = Transcript(reduction.reduced(transcript.pages, language or reduction.language_of_name(name)))
    except ValueError as error:
        raise _invalid(name, f"is damaged markup ({error})") from None
    if reduced.text.split() != transcript.text.split():
        return replace(reduced, unreduced=transcript)
    return transcript if body == text else replace(transcript, unreduced=_plain(text))


def _plain(text: str) -> Transcript:
    before, *marked = _PAGE_MARKER.split(text)
    numbers = list(map(int, marked[::2]))
    if marked and not before.strip() and numbers == sorted(set(numbers)):
        return Transcript(dict(zip(numbers, marked[1::2], strict=True)))
    pages = text.split("\f")
    return Transcript(dict(enumerate(pages[:-1] if len(pages) > 1 and not pages[-1].strip() else pages, 1)))


def _markup(text: str, name: str) -> Transcript | None:
    """None if the text is ordinary HTML, or merely starts with a bracket."""
    declaration = _DECLARATION.match(text)
    body = text[declaration.end() :] if declaration else text
    is_layout = _LAYOUT_ROOT.search(body[:4000])
    is_other_xml = declaration and not re.search(r"<html[\s>]", body[:4000], re.I)
    if not (is_layout or is_other_xml or _HOCR.search(body)):
        return None
    if "<!ENTITY" in body:
        raise _invalid(name, "declares XML entities, which are never expanded")
    if declaration and (other := _OTHER_ENCODING.search(declaration[0])) and not body.isascii():
        raise _invalid(name, f"is in the encoding {other[2]}")
    pages: list[str] = []
    inconsistent = 0
    if is_layout:
        pages, inconsistent = markup.layout_pages(_parse(body, name))
    elif _HOCR.search(body):
        pages = _parse(body, name, markup.HocrReader())
    if not pages:
        raise _invalid(name, "is markup, but holds no page of ALTO, PAGE XML or hOCR")
    warning = (
        f"In {name}, the text of {inconsistent} region(s) or line(s) differs from that of their lines or words. "
        "The larger unit's text is scored: remove it if the corrections were made in the smaller ones."
    )
    return Transcript(dict(enumerate(pages, 1)), (warning,) if inconsistent else ())


def _parse(body: str, name: str, html_reader: markup.HocrReader | None = None) -> Any:
    """What the reader makes of HTML or, without one, the root of XML."""
    from lxml import etree

    common = {"no_network": True, "remove_comments": True, "remove_pis": True, "encoding": "utf-8"}
    if html_reader:
        parser = etree.HTMLParser(target=html_reader, **common)
    else:
        parser = etree.XMLParser(resolve_entities=False, **common)
    try:
        parsed = etree.fromstring(body.encode(), parser)
    except (etree.LxmlError, ValueError) as error:
        raise _invalid(name, f"is damaged markup ({error})") from None
    # At one of its limits, the HTML parser stops and gives what it has.
    if parser.error_log.filter_from_fatals():
        raise _invalid(name, "is damaged markup, which cannot be read to its end")
    return parsed
