import random

import pytest
from apted import APTED, Config
from apted.helpers import Tree
from rapidfuzz.distance import Levenshtein

from fixtures.drawing import scan
from ocr_eval_mcp.formats.tables import as_html
from ocr_eval_mcp.model import Table, TextCell
from ocr_eval_mcp.scoring.teds import teds
from tests.layout.statements import statement

TRUTH = "Fees\n\n| Vessel | Fee |\n| --- | --- |\n| Barge | 24.00 |\n"


class PubTabNetCosts(Config):
    def rename(self, one, other):
        if isinstance(one.name, str) or isinstance(other.name, str):
            return float(one.name != other.name)
        return 1.0 if one.name[1:] != other.name[1:] else Levenshtein.normalized_distance(one.name[0], other.name[0])


def by_apted(*tables):
    trees = [Tree("table", *(Tree("tr", *map(Tree, row)) for row in table.rows)) for table in tables]
    nodes = max(sum(len(row) + 1 for row in table.rows) for table in tables)
    return max(0, 1 - APTED(*trees, PubTabNetCosts()).compute_edit_distance() / nodes)


def random_table(chance):
    def cell():
        return TextCell(chance.choice(("", "12.50", "12.80", "Barge", "Barges")), 1, chance.choice((1, 1, 1, 2)))

    return Table([[cell()], *([cell() for _ in range(chance.randint(0, 4))] for _ in range(chance.randint(0, 4)))])


def test_it_agrees_with_a_general_tree_edit_distance():
    chance = random.Random(0)
    for _ in range(200):
        tables = random_table(chance), random_table(chance)
        assert teds(*tables) == pytest.approx(by_apted(*tables), abs=1e-5), tables


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ("<table><tr><th>Vessel</th><th>Fee</th></tr><tr><td>Barge</td><td><b>24.00</b></td></tr></table>", 1),
        (TRUTH.replace("24.00", "24.80"), 1 - 0.2 / 6),
        ("| Vessel | Fee |\n| --- | --- |\n", 0.5),
        ("Fees\nVessel Fee\nBarge 24.00", 0),
    ],
)
def test_a_reading_is_scored_by_its_tables(server, reading, expected):
    result = server.call("evaluate_accuracy", ground_truth_text=TRUTH, ocr_text=reading)
    assert result["teds"] == pytest.approx(expected, abs=1e-4)


def test_a_truth_without_tables_has_no_teds(server):
    assert "teds" not in server.call("evaluate_accuracy", ground_truth_text="Fees", ocr_text=TRUTH)


def test_too_many_cells_give_a_warning_and_the_other_rates(server):
    table = "| a | b |\n| --- | --- |\n" + "| 1 | 2 |\n" * 2100
    result = server.call("evaluate_accuracy", ground_truth_text=table, ocr_text=table)
    assert result["cer"] == 0
    assert "no TEDS" in " ".join(result["warnings"])


def test_a_scan_is_scored_by_the_tables_of_its_markdown(server, tmp_path):
    page, rows = statement(3)
    scan(page).save(tmp_path / "statement.png")
    (tmp_path / "truth.html").write_text(as_html(Table([list(map(TextCell, row)) for row in rows])))
    result = server.call(
        "evaluate_accuracy", ocr_path=tmp_path / "statement.png", ground_truth_path=tmp_path / "truth.html"
    )
    assert result["teds"] > 0.99
