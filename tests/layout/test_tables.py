import csv
import io
import json

import numpy as np
import pytest
from lxml import etree
from PIL import Image

from fixtures.drawing import new_pdf, scan, write, write_rows
from ocr_eval_mcp.formats.markup_tables import tables_in
from ocr_eval_mcp.formats.tables import as_csv
from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.layout.rules import Picture, Rules, find_rules
from ocr_eval_mcp.model import Line, Table, TextCell, Word
from tests.layout.statements import statement
from tests.support import assert_reads, needs_tesseract


def grids(result):
    return [table.grid() for table in tables_in(result["text"])]


def csv_rows(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))


@pytest.mark.parametrize("seed", range(16))
def test_a_statement_keeps_its_empty_and_wrapped_cells(read, seed):
    page, rows = statement(seed)
    assert grids(read(page.parent, "statement.pdf", format="markdown")) == [rows]


@pytest.mark.parametrize("seed", [3, 7, 30])
def test_a_wrapped_cell_stays_together_in_plain_text(read, seed):
    page, rows = statement(seed)
    assert "\n".join(" ".join(filter(None, row)) for row in rows) in read(page.parent, "statement.pdf")["text"]


@pytest.mark.parametrize(
    ("engine", "turn"),
    [
        ("auto", 1),
        ("auto", 93),
        *(pytest.param(name, 0, marks=needs_tesseract()) for name in ("tesseract", "consensus")),
    ],
)
def test_amounts_on_a_scan_stay_in_their_columns(read, engine, turn):
    page, rows = statement(3)
    picture = scan(page).rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    (grid,) = grids(read(picture, engine=engine, format="markdown"))
    assert [list(map(bool, row)) for row in grid] == [list(map(bool, row)) for row in rows]
    assert_reads(str(grid), str(rows), 4)


@pytest.mark.parametrize("ruled", [True, False])
def test_a_heading_spans_its_columns(read, ruled):
    page = new_pdf(400, 200)[0]
    write(page, 40, 50, "Vessel", 11, "hebo")
    write(page, 245, 42, "Arrivals", 11, "hebo")
    rows = [("", "Summer", "Winter"), ("Barges", "24", "11"), ("Ferries", "365", "180"), ("Yachts", "52", "3")]
    write_rows(page, (40, 250, 340), 62, rows)
    for x, y in [(30, 28), (180, 48), (30, 68), (30, 88), (30, 108), (30, 128)][: 6 if ruled else 3]:
        page.draw_line((x, y), (350, y))
    for x, y in [(30, 28), (180, 28), (265, 48), (350, 28)] if ruled else ():
        page.draw_line((x, y), (x, 128))
    (table,) = tables_in(read(page.parent, "spans.pdf", format="markdown")["text"])
    assert table.rows[0] == [TextCell("Vessel", row_span=2), TextCell("Arrivals", column_span=2)]
    assert table.grid()[1:] == list(map(list, rows))


def test_a_rule_between_blank_cells_of_a_close_grid_is_found():
    pixels = np.full((300, 600), 255, np.uint8)
    pixels[100:191:10, 50:550] = pixels[100:191, 300] = 0
    line = Line((Word("Moorings", Box(50, 20, 130, 35)),))
    rules = Rules.of(find_rules(Picture(pixels), [line]), Affine())
    assert rules.crossing(145) == [pytest.approx(300, abs=1)]


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        *((amount, amount) for amount in ("-1,234.50", "+3", "-12%", "-1.234,50", "-1 234,50 €", "(45.00)", "-")),
        ("−7.25", "-7.25"),
        ("- 7.25", "-7.25"),
        *((text, f"'{text}") for text in ("=1+1", "-1+1", "+A1", "@SUM(A1)", "-2-3", "＝1", "+44 20 7946 0958")),
        ("a;=1+1", "a;'=1+1"),
    ],
)
def test_no_cell_of_a_csv_file_is_a_formula(cell, written):
    assert csv_rows(as_csv(Table([[TextCell("x"), TextCell(cell)]]))) == [["x", written]]


@pytest.fixture
def export(server, tmp_path):
    (first, rows), (second, more) = statement(1), statement(2)
    document = first.parent
    document.insert_pdf(second.parent)
    document.save(tmp_path / "a.pdf")

    def export(*formats, **arguments):
        paths = [str(tmp_path / "a.pdf")]
        return server.call("export_ocr", paths=paths, output_dir=tmp_path / "out", formats=formats, **arguments)

    export.tables = [rows, more]
    return export


def test_each_table_gets_a_csv_file_and_a_lost_one_is_renewed(export, tmp_path):
    files = [tmp_path / "out" / f"a.pdf.ocr.t{number}.csv" for number in (1, 2)]
    assert export("csv")["written"] == 2
    assert export("csv")["skipped"] == 2
    files[1].unlink()
    assert export("csv")["written"] == 1
    assert [csv_rows(file.read_bytes()) for file in files] == export.tables
    assert "t2.csv" in export("csv", pages="2")["warnings"][0]["warning"]


def test_a_file_without_tables_says_so(server, tmp_path):
    write((document := new_pdf())[0], 72, 72, "No table stands on this page.")
    document.save(tmp_path / "a.pdf")
    result = server.call("export_ocr", paths=[str(tmp_path / "a.pdf")], output_dir=tmp_path / "out", formats=["csv"])
    assert "No table" in result["warnings"][0]["warning"]


def test_exports_have_the_blocks(export, tmp_path):
    export("md", "json", "hocr", "alto")
    out, first = tmp_path / "out", export.tables[0]
    assert grids({"text": (out / "a.pdf.ocr.md").read_text("utf-8")}) == export.tables
    assert grids({"text": (out / "a.pdf.ocr.hocr").read_text("utf-8")}) == export.tables
    kinds = [block["kind"] for block in json.loads((out / "a.pdf.ocr.json").read_bytes())["pages"][0]["blocks"]]
    assert [kind for kind in kinds if kind != "paragraph"] == ["heading", "heading", "table", "footer"]
    table = etree.parse(out / "a.pdf.ocr.xml").find(".//{*}ComposedBlock[@TYPE='table']")
    cells = [" ".join(word.get("CONTENT") for word in cell.iter("{*}String")) for cell in table]
    assert cells == [cell for row in first for cell in row if cell]
