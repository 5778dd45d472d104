"""The tables in a text of Markdown or HTML."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import html

from ocr_eval_mcp.formats.html_text import html_text
from ocr_eval_mcp.formats.markdown_text import pipe_tables
from ocr_eval_mcp.model import Table, TextCell

_HTML_TABLE = re.compile(r"(<table\b.*?(?:</table>|\Z))", re.I | re.S)
# A span is a number in the text, and the grid grows with it.
LONGEST_SPAN = 100


def tables_in(markup: str) -> Iterator[Table]:
    for at, part in enumerate(_HTML_TABLE.split(markup)):
        if at % 2 == 0:
            yield from (Table([[TextCell(text) for text in row] for row in rows]) for rows in pipe_tables(part))
        elif any(rows := [list(map(_cell, row.xpath("td|th"))) for row in html.fromstring(part).iter("tr")]):
            yield Table(rows)


def _cell(element: Any) -> TextCell:
    spans = (element.get(name, "") for name in ("rowspan", "colspan"))
    down, across = (min(LONGEST_SPAN, int(span)) if re.fullmatch(r"[1-9]\d{0,8}", span) else 1 for span in spans)
    text = html_text(html.tostring(element, encoding="unicode", with_tail=False))
    return TextCell(" ".join(text.split()), down, across)
