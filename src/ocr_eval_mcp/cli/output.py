"""Printing and saving for people. A document's text stays text: never markup, an escape code or a formula."""

import io
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from ocr_eval_mcp.documents.naming import is_text
from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.formats import tables
from ocr_eval_mcp.fs.folders import is_scan
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fs.outputs import Writer
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.results import Failure, PageWarning

# The comment that tells a picture which a command wrote from a scan.
PICTURE_MARK = "Drawn by ocr-eval-mcp"
_OWN_TABLE = re.compile(rb'\xef\xbb\xbf("\w+",)*"path"(,"\w+")+\r\n')
_OWN_REPORT = re.compile(rb"<!DOCTYPE html>.*<title>OCR (accuracy|engines compared|review)</title>", re.DOTALL)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def say(text: str) -> None:
    print(harmless(text))


def note(text: str) -> None:
    print(harmless(text), file=sys.stderr)


def complain(problem: Problem, where: str = "") -> None:
    lead = f"{where}: " if where else ""
    note(f"{lead}error ({problem.code}): {problem.message}\n  {problem.hint}")


def list_trouble(failures: Iterable[Failure], warnings: Iterable[PageWarning | str] = ()) -> None:
    def place(item: Failure | PageWarning) -> str:
        return f"{item.path} page {item.page}" if item.page else item.path

    for each in warnings:
        note(f"warning: {each}" if isinstance(each, str) else f"{place(each)}: warning: {each.warning}")
    for failure in failures:
        complain(failure.error, f"{place(failure)} {failure.engine or ''}".strip())


def note_corrections(count: int | None, where: str = "") -> None:
    if count:
        said = f"{count} stored correction(s) applied."
        note(f"{where}: {said}" if where else said)


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.2%}"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(Text(harmless(name)), overflow="fold") for name in head), box=box.SIMPLE_HEAD)
    for row in rows:
        grid.add_row(*(Text(harmless("-" if cell is None else str(cell))) for cell in row))
    if grid.row_count:
        Console(width=None if sys.stdout.isatty() else 240).print(grid)


def csv_bytes(head: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    return tables.csv_bytes([head, *rows])


def _is_earlier_output(guard: Guard, path: Path) -> bool:
    """Whether a command wrote this file, or it is a table, or an empty file that is no blank page's transcript."""
    with path.open("rb") as file:
        start = file.read(4096)
    if not start and not is_text(path):
        return True
    if _OWN_TABLE.match(start) or _OWN_REPORT.match(start):
        return True
    if is_scan(guard, path):
        return PICTURE_MARK.encode() in start
    return path.suffix.lower() in (".csv", ".tsv")


class Output:
    """A file that an option names. It is checked before the work, so that a bad path wastes none.

    What it may replace is told from the file itself, so a scan or a transcript is safe whether or not it is a source.
    """

    def __init__(self, call: Call, given: str, overwrite: bool, sources: Iterable[str] = ()) -> None:
        self.path: Path = call.guard.destination(given)
        paths = [call.guard.locate(source) for source in sources if source]
        self._writer = Writer(call.guard, paths, overwrite, _is_earlier_output)
        self._writer.check(self.path)

    def write(self, data: bytes) -> None:
        self._writer.write(self.path, data)
        note(f"Wrote {self.path}")

    def write_picture(self, data: bytes) -> None:
        """As a JPEG if the name says so, and otherwise as a PNG."""
        from PIL import Image, PngImagePlugin

        picture, saved = Image.open(io.BytesIO(data)), io.BytesIO()
        if self.path.suffix.lower() in (".jpg", ".jpeg"):
            picture.save(saved, "JPEG", quality="keep" if picture.format == "JPEG" else 90, comment=PICTURE_MARK)
        else:
            notes = PngImagePlugin.PngInfo()
            notes.add_text("Comment", PICTURE_MARK)
            picture.save(saved, "PNG", pnginfo=notes, icc_profile=None)
        self.write(saved.getvalue())
