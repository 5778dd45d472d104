import shutil
from pathlib import Path

import pytest

from fixtures import make
from tests.support import FIXTURES

ERASE = [{"anchor": "Account", "operation": "erase"}]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    for name in ("receipt.png", "letter.png"):
        shutil.copy(FIXTURES / name, tmp_path / "in")
    make.receipt()[0].parent.save(tmp_path / "in" / "sub" / "digital.pdf")
    return tmp_path / "in"


def test_a_saved_routine_is_listed_and_extracts_rows(server, routines_dir, folder):
    steps = (
        '[[steps]]\nname = "total"\nanchor = "Total"\ntake_words = 1\n[[steps]]\nname = "cents"\nregex = "[.]\\\\d5"\n'
    )
    (routines_dir / "totals.toml").write_text('description = "Sums"\n' + steps, "utf-8-sig")
    (routines_dir / "broken.toml").write_text('[[steps]]\nrun = "rm"')
    broken, totals = server.call("list_routines")["routines"]
    assert (broken["ok"], totals["steps"][0]) == (False, {"name": "total", "anchor": "Total", "take_words": 1})
    result = server.call("run_routine", name="totals", paths=[folder])
    rows = [
        (Path(row["path"]).name, row["text"], row["line"], bool(row["confidence"]))
        for row in result["rows"]
        if row["step"] == "total"
    ]
    assert rows == [("receipt.png", "36.78", "TOTAL: 36.78", True), ("digital.pdf", "36.78", "TOTAL: 36.78", False)]
    assert [(Path(each["path"]).name, each["step"]) for each in result["no_match"]] == [
        ("letter.png", "total"),
        ("letter.png", "cents"),
    ]
    assert ([each["count"] for each in result["many_matches"]], result["preview_token"]) == ([2, 2], None)
    assert server.error("run_routine", name="../totals", paths=[folder]).code == "invalid_argument"


def test_edits_are_previewed_before_they_are_written(server, folder, tmp_path):
    job = {"steps": ERASE, "paths": [folder], "output_dir": tmp_path / "out"}
    preview = server.call("run_routine", **job)
    assert (preview["files_to_edit"], preview["written"], (tmp_path / "out").exists()) == (2, 0, False)
    token = preview["preview_token"]
    assert (
        server.error(
            "run_routine", **job | {"steps": [{"text": "Tax", "operation": "erase"}]}, preview_token=token
        ).code
        == "invalid_argument"
    )
    assert server.call("run_routine", **job, preview_token=token)["written"] == 2
    copies = server.call("batch_ocr", paths=[tmp_path / "out"])["results"]
    assert [(Path(each["path"]).relative_to(tmp_path).as_posix(), each["text"].split()[-1]) for each in copies] == [
        ("out/receipt.png", "Account:"),
        ("out/sub/digital.pdf", "Account:"),
    ]
    in_place = server.call("run_routine", **job | {"output_dir": folder}, preview_token=token, overwrite=True)
    assert [each["error"]["code"] for each in in_place["failures"]] == ["output_exists"] * 2


def test_many_rows_come_in_parts(server, tmp_path):
    for number in range(20):
        make.receipt()[0].parent.save(tmp_path / f"{number}.pdf")
    replies = server.replies("run_routine", steps=[{"regex": r"\S+"}], paths=[tmp_path])
    assert len(replies) > 2
    assert [row["text"] for reply in replies for row in reply["rows"]] == make.receipt()[1].split() * 20


def test_editing_steps_need_the_edit_toolset(start_server, folder):
    assert "edit" in start_server(toolsets="routines").error("run_routine", steps=ERASE, paths=[folder]).hint
