import json
import shutil
from pathlib import Path

import pytest

from fixtures import drawing, make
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
    broken, totals, _shipped = server.call("list_routines")["routines"]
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


def test_overwrite_replaces_an_earlier_copy_but_no_scan_of_the_same_name(server, folder, tmp_path):
    job = {"steps": [{"anchor": "Account", "operation": "circle"}], "paths": [folder], "output_dir": tmp_path / "out"}
    job["preview_token"] = server.call("run_routine", **job)["preview_token"]
    assert server.call("run_routine", **job)["written"] == 2
    scan = shutil.copy(FIXTURES / "letter.png", tmp_path / "out" / "receipt.png")
    again = server.call("run_routine", **job, overwrite=True)
    assert (again["written"], [each["error"]["code"] for each in again["failures"]]) == (1, ["output_exists"])
    assert scan.read_bytes() == (FIXTURES / "letter.png").read_bytes()


def test_many_rows_come_in_parts(server, tmp_path):
    for number in range(20):
        make.receipt()[0].parent.save(tmp_path / f"{number}.pdf")
    replies = server.replies("run_routine", steps=[{"regex": r"\S+"}], paths=[tmp_path])
    assert len(replies) > 2
    assert [row["text"] for reply in replies for row in reply["rows"]] == make.receipt()[1].split() * 20


def test_editing_steps_need_the_edit_toolset(start_server, folder):
    assert "edit" in start_server(toolsets="routines").error("run_routine", steps=ERASE, paths=[folder]).hint


def test_an_export_is_passed_over_with_a_warning_unless_it_is_named_or_alone(server, tmp_path):
    export = tmp_path / "a.pdf.ocr.pdf"
    for path in (tmp_path / "a.pdf", export):
        make.receipt()[0].parent.save(path)

    def run(**sources):
        result = server.call("run_routine", steps=[{"anchor": "Total"}], **sources)
        return [[Path(each["path"]).name for each in result[name]] for name in ("rows", "warnings")]

    assert run(paths=[tmp_path]) == [["a.pdf"], [export.name]]
    assert run(paths=[tmp_path, export]) == [["a.pdf", export.name], []]
    assert run(glob=str(tmp_path / "*.ocr.pdf")) == [[export.name], []]


def test_a_routine_ends_on_a_page_of_ten_thousand_words(start_server, tmp_path):
    document = drawing.new_pdf(1500, 1500)
    document[0].insert_text((20, 20), ["Item rope " * 50] * 100, fontsize=6, lineheight=2)
    document.save(tmp_path / "a.pdf")
    steps = [{"anchor": "Item", "direction": "below", "text": f"absent{number}"} for number in range(3)]
    server = start_server(toolsets="routines", call_seconds=0.3)
    replies = server.replies("run_routine", steps=steps, paths=[tmp_path / "a.pdf"], dpi=72)
    assert [each["count"] for reply in replies for each in reply["no_match"]] == [0, 0, 0]


@pytest.mark.parametrize(("tool", "rows"), [("find_text", "matches"), ("run_routine", "rows")])
def test_russian_replies_keep_the_limit_in_bytes(server, tmp_path, tool, rows):
    document = drawing.new_pdf()
    drawing.write_lines(document[0], 30, 40, ["Вечером паром привёз двенадцать пассажиров и пианино"] * 30)
    document.save(path := tmp_path / "a.pdf")
    query = {"regex": r"\S+"}
    replies = server.replies(
        tool, **{"path": path, **query} if tool == "find_text" else {"paths": [path], "steps": [query]}
    )
    assert (
        max(len(json.dumps(reply, ensure_ascii=False, separators=(",", ":")).encode()) for reply in replies) <= 40_000
    )
    assert sum(len(reply[rows]) for reply in replies) == 7 * 30
