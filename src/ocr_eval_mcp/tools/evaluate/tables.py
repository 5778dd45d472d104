"""TEDS for one file, where its transcript has tables."""

from ocr_eval_mcp import jobs
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.formats.transcript import parse_transcript
from ocr_eval_mcp.model import Table
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.scoring.normalise import Mode
from ocr_eval_mcp.tools.evaluate.summary import FileScore

PagedTables = dict[int, list[Table]]


def tables_by_page(text: str, name: str) -> PagedTables:
    """Those of Markdown or HTML, for every page of the text. Empty if it has none at all."""
    from ocr_eval_mcp.formats.markup_tables import tables_in

    if "|" not in text and "<table" not in text.lower():
        return {}
    transcript = parse_transcript(text, name)
    tables = {number: list(tables_in(page)) for number, page in transcript.pages.items()}
    return tables if any(tables.values()) else {}


async def add_teds(call: Call, file: FileScore, truth: PagedTables, reading: PagedTables, mode: Mode) -> None:
    """Tables pair within a page if both sides have the same pages."""
    count = len(_all(truth))
    if not count:
        return
    groups = [(_all(truth), _all(reading))]
    if len(truth) > 1 and reading.keys() <= truth.keys():
        groups = [(tables, reading.get(number, [])) for number, tables in truth.items()]
    try:
        scores = await call.work(key_of("teds", groups, mode), jobs.score_tables(groups, mode)) if _all(reading) else []
    except OcrError as error:
        if error.problem.code != "too_large":
            raise
        file.warnings = [*(file.warnings or ()), f"There is no TEDS. {error.problem.message} {error.problem.hint}"]
        return
    file.teds, file.table_count = sum(scores) / count, count


def _all(tables: PagedTables) -> list[Table]:
    return [table for page in tables.values() for table in page]
