"""The printed text of HTML, as models and converters write it: often a fragment, unclosed or looping."""

import re
from collections import Counter
from collections.abc import Mapping

# Only these attributes may lack a value, so that "a <b and c> d" is no tag.
_FLAGS = r"async|border|checked|crossorigin|data-[\w-]++|defer|disabled|hidden|noshade|nowrap|open|readonly|selected"
_ATTRIBUTE = rf"""\s++(?:[\w:.-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++)|{_FLAGS})"""
TAG = re.compile(rf"<(?P<end>/?)(?P<name>[a-z][\w:-]*+)(?:{_ATTRIBUTE}){{0,50}}+\s*+(?P<empty>/?)>", re.I)
_END_TAG = re.compile(r"</([a-z][\w:-]*+)\s*+>", re.I)
_BRACKET = re.compile(
    rf"(?P<unseen><!--(?:(?!<!--).)*?-->|<!doctype[^<>]*+>|<\?xml[^<>]*+>|<!\[[^<>]*+>)|{TAG.pattern}|<", re.I | re.S
)
_CELLS = {"td", "th"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "br", "caption", "center", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr"),
    *("legend", "li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "tr", "ul"),
}
_UNPRINTED = {"head", "title", "script", "style", "template", "svg"}
_INLINE = {
    *("a", "abbr", "b", "big", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "math", "q", "s"),
    *("small", "span", "strike", "strong", "sub", "tt", "u", "var", "wbr"),
}
_PARSED = {*_CELLS, *_BLOCKS, *_UNPRINTED, "sup", "input"}
# These are tags even where nothing closes them.
_UNPAIRED = {
    *("br", "hr", "img", "input", "meta", "link", "col", "wbr", "html", "head", "body", "div", "p", "li", "ol", "ul"),
    *("table", "thead", "tbody", "tfoot", "tr", "td", "th"),
}
_NEVER_NESTED = {"br", "hr", "input", "p", "li", "tr", "td", "th"}
# Of elements of one name. The parser looks through all open elements at each end tag.
DEEPEST = 30
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


class Tags:
    """Tells the tags of a text from what only looks like one, such as <illegible> or <ann@example.org>."""

    def __init__(self, text: str) -> None:
        self.closed = {name.lower() for name in _END_TAG.findall(text)}

    def is_real(self, tag: re.Match[str]) -> bool:
        name = tag["name"].lower()
        return name in self.closed or name in _UNPAIRED or bool(tag["empty"]) or "=" in tag[0]


def has_tags(text: str) -> bool:
    closed = Tags(text).closed
    names = (tag["name"].lower() for tag in TAG.finditer(text) if not tag["end"])
    return any(name in closed or name in ("br", "td", "html") for name in names)


def html_text(html: str) -> str:
    """A line for each block, table row and line of the source."""
    from lxml import etree

    parser = etree.HTMLParser(target=_Reader(), no_network=True, huge_tree=True, encoding="utf-8")
    text: str = etree.fromstring(f"<body>{_simplified(html)}".encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():
        raise ValueError("it cannot be read to its end")
    return text


def _simplified(html: str) -> str:
    """With only the tags that bear on the text, and every other bracket escaped."""
    tags = Tags(html)
    depths: Counter[str] = Counter()

    def simplify(found: re.Match[str]) -> str:
        if found["unseen"]:
            return ""
        if not found["name"] or not tags.is_real(found):
            return found[0].replace("<", "&lt;")
        name, tag = found["name"].lower(), found[0]
        if name == "img" and name in tags.closed and "=" not in tag:
            # Some models describe a picture between <img> and </img>.
            name, tag = "template", f"<{found['end']}template>"
        if name not in _PARSED or (name in _UNPRINTED and (found["empty"] or found["name"].lower() not in tags.closed)):
            return "" if name in _INLINE else " "
        if name in ("head", "body"):
            return "<br>"
        if name not in _NEVER_NESTED:
            depths[name] = max(0, depths[name] + (-1 if found["end"] else 1))
        return tag if depths[name] <= DEEPEST else "<br>"

    return _BRACKET.sub(simplify, html)


class _Reader:
    """A target for lxml's parser."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._open = ["body"]
        self._unprinted = 0
        # Of each open list: its next number, or None for bullets.
        self._numbers: list[int | None] = [None]
        # An item's number waits for its text, which may be in a block of its own.
        self._label = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._open.append(tag)
        self._separate(tag)
        if tag in _UNPRINTED:
            self._unprinted += 1
        elif tag in ("ol", "ul"):
            self._numbers.append(_number(attributes.get("start", ""), 1) if tag == "ol" else None)
        elif tag == "li" and self._numbers[-1] is not None:
            number = _number(attributes.get("value", ""), self._numbers[-1])
            self._label, self._numbers[-1] = f"{number}. ", number + 1
        elif tag == "input" and attributes.get("type") in ("checkbox", "radio"):
            self.data("☒ " if "checked" in attributes else "☐ ")
        elif tag == "input" and attributes.get("type") != "hidden":
            self.data(f" {attributes.get('value', '')} ")

    def data(self, text: str) -> None:
        if self._unprinted or (text.isspace() and self._open[-1] == "tr"):
            return
        if self._open[-1] == "sup" and not text.strip("0123456789+-−"):
            text = text.translate(_RAISED)
        if self._label and text.strip():
            text, self._label = self._label + text.lstrip(), ""
        self._pieces.append(text)

    def end(self, tag: str) -> None:
        self._open.pop()
        self._separate(tag)
        if tag in _UNPRINTED:
            self._unprinted -= 1
        elif tag in ("ol", "ul"):
            self._numbers.pop()

    def close(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        return "\n".join(filter(None, lines))

    def _separate(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._pieces.append("\n")
        elif tag in _CELLS:
            self._pieces.append(" ")


def _number(value: str, default: int) -> int:
    return int(value) if re.fullmatch(r"\d{1,9}", value) else default
