"""What each format that needs no worker holds. A page comes as read and then, if any format needs them, with blocks."""

from collections.abc import Callable
from typing import Literal

from ocr_eval_mcp.documents.gather import Gathered
from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.formats import layout
from ocr_eval_mcp.formats.markdown import markdown
from ocr_eval_mcp.formats.tables import as_csv, tables_of
from ocr_eval_mcp.formats.transcript import gap_marker, page_marker
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.tools.common.results import BlockResult, PageResult, PathText, Result, page_result

WITH_BLOCKS = {"md", "csv", "json", "hocr", "alto"}
_AS_READ, _WITH_BLOCKS = 0, -1


class JsonExport(Result):
    format: Literal[1] = 1
    path: PathText
    page_count: int
    pages: list[PageResult]


def contents(file: Gathered, kind: str) -> list[bytes]:
    """One file's, or for csv those of a file for each table."""
    pages = [(number, page) for number, page in file.readings(_WITH_BLOCKS) if isinstance(page, Page)]
    if kind == "csv":
        return [as_csv(table) for _, page in pages for table in tables_of(page)]
    makers = {
        "txt": lambda: _paged(file, _AS_READ, lambda page: page.text, ""),
        "md": lambda: _paged(file, _WITH_BLOCKS, markdown, "\n"),
        "json": lambda: _json(file),
        "hocr": lambda: layout.hocr(file.path.name, pages),
        "alto": lambda: layout.alto(file.path.name, pages),
    }
    return [makers[kind]()]


def _paged(file: Gathered, version: int, text_of: Callable[[Page], str], after_marker: str) -> bytes:
    texts = (
        (page_marker(number) + after_marker if file.page_count > 1 else "")
        + (gap_marker(page) if isinstance(page, Problem) else text_of(page))
        for number, page in file.readings(version)
    )
    return ("\n\n".join(texts) + "\n").encode()


def _json(file: Gathered) -> bytes:
    pages = []
    for (number, page), (_, structured) in zip(file.readings(_AS_READ), file.readings(_WITH_BLOCKS), strict=True):
        if isinstance(page, Problem):
            pages.append(PageResult(page=number, engine="", ok=False, error=page))
        elif isinstance(structured, Page):
            pages.append(page_result(number, page, "words", page.lines, page.text))
            pages[-1].blocks = [BlockResult.of(structured, *block) for block in structured.blocks_with_lines()]
    return JsonExport(path=str(file.path), page_count=file.page_count, pages=pages).model_dump_json().encode()
