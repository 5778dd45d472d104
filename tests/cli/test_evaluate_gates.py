import csv
import json

import pytest

from ocr_eval_mcp.cli.app import parse_command_line
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.tools.evaluate.baseline import Baseline
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore
from tests.support import run_cli


def write_pages(folder, spoilt=()):
    folder.mkdir(exist_ok=True)
    for number in range(8):
        ending = " and so on" if number in spoilt else ""
        (folder / f"{number}.txt").write_text(f"page {number} of the ledger{ending}")


def test_a_reading_is_never_split_at_commas():
    assert parse_command_line(["evaluate", "--reading", "a,b", "--reading", "c"]).readings == ["a,b", "c"]


def test_one_bad_file_fails_max_file_cer(tmp_path):
    write_pages(tmp_path / "gt")
    write_pages(tmp_path / "out", [3])
    job = ["evaluate", "gt", "--reading", "out", "--max-cer", 0.1, "--csv", "out.csv", "--overwrite", "--max-file-cer"]
    assert run_cli(*job, 0.5, cwd=tmp_path).returncode == 0
    done = run_cli(*job, 0.49, cwd=tmp_path)
    assert done.returncode == 1
    assert "3.txt, 50.00%, is over --max-file-cer" in done.stderr
    assert "and so on" in done.stdout
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert {(row["engine"], row["number_error"]) for row in rows} == {("out", "0.0")}


def test_a_baseline_fails_a_real_regression_wherever_the_files_now_lie(tmp_path):
    write_pages(tmp_path / "gt")
    write_pages(tmp_path / "out")
    stored = run_cli("evaluate", "out", "gt", "--json", cwd=tmp_path).stdout
    # As PowerShell redirects it.
    (tmp_path / "old.json").write_text(stored, "utf-16")
    (tmp_path / "gt").rename(tmp_path / "moved")
    job = ["evaluate", "out", "moved", "--baseline", "old.json"]
    write_pages(tmp_path / "out", [1, 2])
    assert run_cli(*job, cwd=tmp_path).returncode == 0
    write_pages(tmp_path / "out", range(8))
    done = run_cli(*job, cwd=tmp_path)
    assert done.returncode == 1
    assert "rose from 0 in the baseline to 80" in done.stderr


def scored(errors, digest="a"):
    return FileScore(path="", ground_truth_path="a.txt", truth_digest=digest, page_errors=[errors] * 8)


def baseline(tmp_path, **changes):
    stored = Evaluation(normalize="standard", truth_digest="a", page_errors=[5] * 8).model_dump() | changes
    (tmp_path / "old.json").write_text(json.dumps(stored))
    return Baseline.load(Guard(None), str(tmp_path / "old.json"), "standard")


@pytest.mark.parametrize(("errors", "has_regressed"), [(4, False), (5, False), (6, True)])
def test_only_more_errors_are_a_regression(tmp_path, errors, has_regressed):
    assert baseline(tmp_path).compare([scored(errors)])[0] == has_regressed


@pytest.mark.parametrize(
    ("before", "after", "has_regressed"),
    [
        ([10], [400], True),
        ([2], [80], True),
        ([10, 12, 8], [400, 380, 410], True),
        ([20] * 50, [20] * 49 + [800], True),
        ([400], [10], False),
        ([0], [9], False),
        ([10, 12, 8], [19, 20, 14], False),
        ([3000, 2500], [3400, 2700], False),
        ([10, 400], [400, 12], False),
    ],
)
def test_a_steep_rise_is_a_regression_on_however_few_pages(tmp_path, before, after, has_regressed):
    now = FileScore(path="", ground_truth_path="a.txt", truth_digest="a", page_errors=after)
    assert baseline(tmp_path, page_errors=before).compare([now])[0] == has_regressed


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"normalize": "lenient"}, "lenient normalisation"),
        ({"normalize": None}, "no result of evaluate"),
        ({"page_errors": None}, "no page_errors"),
        ({"files": [], "file_count": 3}, "only some of its files"),
        ({"truth_digest": "b"}, "other transcripts"),
    ],
)
def test_an_unfit_baseline_names_its_cause(tmp_path, changes, cause):
    with pytest.raises(OcrError, match=cause):
        baseline(tmp_path, **changes).compare([scored(5)])
