"""The printed text of Markdown. The parser's rules are narrowed wherever the standard's would lose print."""

import re
from collections.abc import Iterator
from functools import cache
from html import escape

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ocr_eval_mcp.formats.html_text import TAG, Tags, html_text
from ocr_eval_mcp.text.words import CURRENCY_SIGNS

# The parser drops whatever is nested more than 20 deep.
DEEPEST = 16
# The inline parser's time grows faster than its input, so it gets a long paragraph in parts.
_PART = re.compile(r".{1,4000}\Z|.{1,4000}\n|.{1,4000} |.{4000}", re.S)
_RAW = {"html", "table", "tr", "td", "th", "p", "pre", "script", "style"}
_DELIMITER_ROW = re.compile(r"(?=.*\|)(?=.*-)[|: \t-]++")
_AMOUNT = re.compile(rf"[{CURRENCY_SIGNS}]?\s?\d[\d,.]*[.,]\d\d\s?[{CURRENCY_SIGNS}%]?")
_CHECK_BOX = re.compile(r"\[([ xX])\](?=\s|$)")
_FOOTNOTE = re.compile(r"\[\^(\w{1,9})\]:?")
_TIMES = re.compile(r"(?<=[0-9A-Za-z])\*(?=[0-9])")
# Text that is copied from a web page has no-break spaces, after which the standard sees no bullet or heading.
_MARK_AND_NO_BREAK = re.compile(r"^([ \t]*+(?:[-+*]|#{1,6}))\xa0", re.M)


def markdown_text(markdown: str) -> str:
    markdown = _MARK_AND_NO_BREAK.sub(r"\1 ", markdown)
    return html_text("".join(_blocks(markdown, Tags(markdown))))


def pipe_tables(markdown: str) -> list[list[list[str]]]:
    """The text of each table's cells, row by row."""
    tables: dict[int, list[list[str]]] = {}
    for token in _parser().parse(markdown, {"tags": Tags(markdown)}):
        if token.type == "row" and (row := re.sub(r"^\||(?<!\\)\|$", "", token.content.strip())):
            cells = [" ".join(html_text("".join(_inline(cell.strip()))).split()) for cell in escapedSplit(row)]
            tables.setdefault(token.meta["table"], []).append(cells)
    return list(tables.values())


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("strikethrough")
    # Indented lines, "[1]: Smith" and <ann@example.org> are print. Inline text is parsed in `_inline`.
    parser.disable(["code", "reference", "autolink"])
    parser.core.ruler.disable("inline")
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.block.ruler.before("fence", "rows", _rows, {"alt": ["paragraph"]})
    parser.block.ruler.at("html_block", _html_block, {"alt": ["paragraph", "blockquote"]})
    parser.inline.ruler.before("emphasis", "beyond_standard", _beyond_standard)
    return parser


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= DEEPEST and rules_block.paragraph(state, start, end, silent)


def _rows(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A pipe table. The standard's rule drops a row's cells beyond the header's, and needs a header."""
    first = getLine(state, start).strip()
    has_header = "|" in first and start + 1 < end and _DELIMITER_ROW.fullmatch(getLine(state, start + 1))
    if not (has_header or (first.startswith("|") and first.endswith("|") and first.count("|") > 2)):
        return False
    if silent:
        return True
    state.line = start
    while state.line < end and "|" in (row := getLine(state, state.line)):
        if not (_DELIMITER_ROW.fullmatch(row) and (state.line == start + 1 or "---" in row)):
            token = state.push("row", "", 0)
            token.content, token.meta = row, {"table": start}
        state.line += 1
    return True


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Few tags suspend Markdown: models write it inside <div> and the like, with no blank line."""
    line = getLine(state, start)
    tag = TAG.match(line)
    is_html = tag["name"].lower() in _RAW and state.env["tags"].is_real(tag) if tag else line.startswith("<!--")
    if is_html and line.lower().startswith(("<table", "<tr", "<td", "<th")) and not silent:
        end = _end_of_table(state, start, end)
    return is_html and rules_block.html_block(state, start, end, silent)


def _end_of_table(state: StateBlock, start: int, end: int) -> int:
    """Markdown goes on after it, even with no blank line."""
    for line in range(start, end):
        if state.isEmpty(line) or getLine(state, line).rstrip().lower().endswith("</table>"):
            return line + 1
    return end


def _beyond_standard(state: StateInline, silent: bool) -> bool:
    """The star of 2*3, a footnote's mark, and tags such as <page_number>."""
    for pattern, html in ((_TIMES, "*"), (_FOOTNOTE, r"<sup>\1</sup>"), (TAG, r"\g<0>")):
        if found := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                state.push("html_inline", "", 0).content = found.expand(html)
            state.pos = found.end()
            return True
    return False


def _blocks(markdown: str, tags: Tags) -> Iterator[str]:
    """As HTML, since Markdown may hold HTML whose elements span its blocks."""
    item: Token | None = None
    for token in _parser().parse(markdown, {"tags": tags}):
        if token.type == "list_item_open":
            item = token
            if token.info:
                yield f"{token.info}{token.markup} "
        elif token.type == "inline":
            yield from _inline(_item_text(item, token.content) if item else token.content)
            yield "\n"
            item = None
        elif token.type == "row":
            for cell in escapedSplit(token.content):
                yield from _inline(cell.strip())
                yield " "
            yield "\n"
        elif token.type == "fence" and token.info.strip().lower() in ("markdown", "md"):
            # Without its inner fences, so that this recurs only once.
            yield from _blocks(re.sub(r"(?m)(```|~~~).*", "", token.content), tags)
        elif token.type == "html_block" or (token.type == "fence" and token.info.strip().lower() == "html"):
            yield token.content
        elif token.type == "fence":
            yield escape(token.content)
        elif token.type == "list_item_close":
            item = None


def _item_text(item: Token, text: str) -> str:
    if box := _CHECK_BOX.match(text):
        return ("☐" if box[1] == " " else "☒") + text[box.end() :]
    if item.markup in ("-", "+") and _AMOUNT.fullmatch(text.partition("\n")[0]):
        # The sign of an amount, not a bullet.
        return f"{item.markup} {text}"
    return text


def _inline(text: str) -> Iterator[str]:
    parser = _parser()
    for part in _PART.findall(text):
        for token in parser.inline.parse(part, parser, {}, []):
            if token.type in ("text", "text_special", "code_inline"):
                yield escape(token.content)
            elif token.type == "html_inline":
                yield token.content
            elif token.type in ("softbreak", "hardbreak"):
                yield "\n"
            elif token.type == "image":
                yield " "
