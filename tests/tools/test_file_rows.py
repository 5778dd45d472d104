import csv
import shutil
from decimal import Decimal

import pytest

from ocr_eval_mcp.editing.matching import match_pages
from ocr_eval_mcp.model import Page, lines_of
from ocr_eval_mcp.tools.routines.definitions import SHIPPED, Step, read_routine
from ocr_eval_mcp.tools.routines.picking import Candidates, amount_in, file_row
from tests.support import FIXTURES, run_cli


def row_of(text, steps):
    page, found = Page("engine", 1, 1, lines_of(text.replace("|", "\n"))), []
    for step in steps:
        hits, *confirming = match_pages([(1, page)], step.queries())
        found.append(Candidates(step, hits, confirming[0] if confirming else []))
    return file_row("a.png", found, is_whole=True)


@pytest.mark.parametrize(
    ("text", "total", "check"),
    [
        ("Subtotal 9.00|Total (incl. GST 6%) 9.54|Rounding 0.01|TOTAL RM 9. 55|Cash 10.00|Change 0.45", "9.55", None),
        ("Total 7.20|VISA 7.20|GST Summary|Total 6.81 0.41", "7.20", None),
        ("Total $1,234.50|Total Qty 12.00|Total Tax 70.00|Total Savings 3.00|Card $1,234.50", "1234.50", None),
        ("SUMME EUR 1.234,50|Bar 1.300,00|Rückgeld 65,50", "1234.50", None),
        ("Amount due|18.40|Debit 18.40", "18.40", None),
        ("Total 11.98|Cash 20.00|Change 8.00", "11.98", "not confirmed"),
        ("Total 47 80|Cash 47.80", "47.80", "no decimal mark was read"),
        ("Tea 2.50|Cake 4.00|6.50|Cash 10.00", "6.50", "from a fallback step"),
        *((f"TOTAL {refund}|VISA 96.12", "-96.12", None) for refund in ("-96.12", "96.12-", "(96.12)", "-$96.12")),
        ("TOTAL $-96.12|VISA 96.12", "-96.12", None),
        ("Total due|-RM 96.12|VISA 96.12", "-96.12", None),
        *((f"TOTAL{rest}|VISA 96.12", "96.12", "may be negative") for rest in (" - 96.12", "-96.12", " 96.12 CR")),
        *((f"TOTAL{rest}|VISA 96.12", "96.12", None) for rest in (" ------96.12", " (incl. tax) 96.12", " 96.12--")),
        ("Thank you", None, "no match"),
    ],
)
def test_the_receipt_routine_takes_the_total_or_marks_it(text, total, check):
    row = row_of(text, read_routine(SHIPPED / "receipt.toml").steps)
    assert row.values["total"] == total
    assert row.check.get("total") == check
    assert ("total" in (row.places or {})) == bool(total and check)


def test_a_marked_value_says_where_it_stands():
    row = row_of("Total 9.00|Total 11.98|Cash 20.00", read_routine(SHIPPED / "receipt.toml").steps)
    assert row.model_dump()["places"] == {"total": {"page": 1, "bbox": None, "line": "Total 11.98"}}


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("Tel 03-8079-0255|23/03/20183:13:19", "23/03/2018"),
        ("2026-03-12 14:30", "2026-03-12"),
        ("Fri 2 Mar 2018", "2 Mar 2018"),
        ("March 12, 2026", "March 12, 2026"),
    ],
)
def test_the_receipt_routine_takes_the_date_as_printed(text, date):
    assert row_of(text, read_routine(SHIPPED / "receipt.toml").steps).values["date"] == date


@pytest.mark.parametrize(("pick", "value"), [("first", "9.50"), ("last", "20.00"), ("largest", "1,100.00")])
def test_pick(pick, value):
    row = row_of("Sum 9.50|Sum 1,100.00|Sum 20.00", [Step(name="sum", anchor="Sum", pick=pick)])
    assert row.values == {"sum": value}


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("€1.234", "1234"),
        ("0.125", "0.125"),
        ("1 234,5", "1234.5"),
        ("(5.00)", "-5"),
        ("3.00-", "-3"),
        ("CHF 120.–", "120"),
        ("12,-", "12"),
        ("EUR -12.50", "-12.5"),
        ("-RM 5.00", "-5"),
        ("- $5.00", "-5"),
        ("INV-500", "500"),
        ("1,23,456.50", "123456.5"),
        ("$.50", "0.5"),
        ("Rs.50", "50"),
        ("$12⁹⁹", "12.99"),
        ("120¹", "120"),
    ],
)
def test_amounts_are_read_in_either_notation(text, amount):
    assert amount_in(text) == Decimal(amount)


def test_every_file_has_a_row_in_the_table(tmp_path):
    for name in ("letter.png", "receipt.png"):
        shutil.copy(FIXTURES / name, tmp_path)
    (tmp_path / "torn.png").write_bytes(b"not a picture")
    run_cli("routine", tmp_path, "--name=receipt", "--csv", tmp_path / "out.csv", routines_dir=tmp_path)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        letter, receipt, torn = csv.DictReader(file)
    assert letter["check"] == "date: no match; total: no match"
    assert (receipt["date"], receipt["total"]) == ("12/03/2026", "36.78")
    assert "could not be read" in torn["check"]
