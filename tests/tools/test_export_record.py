import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pymupdf
import pytest

from fixtures import drawing
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.tools.export.record import NAME, ExportRecord, Recipe
from tests.support import FIXTURES, numbered_pages, pages_logged, posix_only, write_profile

# Renews 'count' outputs, and dies just before or after the first takes its place if told to.
WRITER = """
import os, sys
from pathlib import Path
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.tools.export.record import ExportRecord, Recipe
folder, settings, count, death = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4]
if death == "before":
    Path.replace = lambda draft, path: os._exit(9)
if death == "after":
    Path.replace = lambda draft, path: (os.replace(draft, path), os._exit(9))
record = ExportRecord(Guard(None), folder, [], False)
sys.stdin.read()
for number in range(count):
    record.write(folder / f"{number}.txt", Recipe(folder / "a.png", "digest", settings), settings.encode())
"""


def save(path, *pages, **options):
    document = pymupdf.open()
    for text in pages:
        drawing.write(document.new_page(width=200, height=60), 20, 30, text)
    path.parent.mkdir(exist_ok=True)
    document.save(path, **options)


@pytest.fixture
def export(server, tmp_path):
    """Gives the outputs written and skipped, and the failures' messages."""

    def export(source="in", out="out", **arguments):
        result = server.call("export_ocr", paths=[tmp_path / source], output_dir=tmp_path / out, **arguments)
        assert {each["error"]["code"] for each in result["failures"]} <= {"output_exists"}
        return result["written"], result["skipped"], *(each["error"]["message"] for each in result["failures"])

    save(tmp_path / "in" / "a.pdf", "salt and timber", "rope and tar")
    return export


@pytest.fixture
def text(tmp_path):
    return tmp_path / "out" / "a.pdf.ocr.txt"


def test_a_changed_source_renews_its_outputs(export, text, tmp_path):
    assert export(formats=["txt", "png"]) == (3, 0)
    save(tmp_path / "in" / "a.pdf", "coal and straw", "rope and tar")
    assert export(formats=["txt", "png"]) == (3, 0)
    assert "coal" in text.read_text()


def test_a_trial_of_one_page_is_renewed_and_its_raster_kept(export, text):
    assert export(formats=["txt", "png"], pages="1") == (2, 0)
    assert export(formats=["txt", "png"]) == (2, 1)
    assert "rope" in text.read_text()
    assert export(pages="1-2", engine="AUTO", dpi=300) == (0, 1)
    assert export(dpi=200) == (1, 0)


def test_an_edited_output_is_skipped_until_it_is_outdated_and_never_lost(export, text):
    export()
    text.write_text("mine")
    assert export() == (0, 1)
    written, _, message = export(pages="1", formats=["txt", "json"])
    assert written == 1
    assert "was edited" in message
    assert text.read_text() == "mine"
    assert export(pages="1", overwrite=True) == (1, 0)
    assert export() == (1, 0)


def test_another_folders_file_of_the_same_name_is_a_failure(export, text, tmp_path):
    export()
    save(tmp_path / "other" / "a.pdf", "coal and straw")
    assert "another source" in export("other")[2]
    assert "salt" in text.read_text()


def test_an_output_of_unknown_origin_is_a_failure(export, text, tmp_path):
    text.parent.mkdir()
    text.write_text("mine")
    (tmp_path / "out" / "a.pdf.ocr.p0002.png").write_text("mine")
    written, skipped, *messages = export(formats=["txt", "png"])
    assert (written, skipped) == (1, 0)
    assert ["no record" in message for message in messages] == [True, True]


def test_folders_can_be_moved(export, tmp_path):
    export()
    (tmp_path / "new").mkdir()
    for name in ("in", "out"):
        shutil.move(tmp_path / name, tmp_path / "new")
    assert export("new/in", "new/out") == (0, 1)
    save(tmp_path / "new" / "in" / "a.pdf", "coal and straw")
    assert export("new/in", "new/out") == (1, 0)


def test_outputs_left_from_an_earlier_source_are_named(export, server, tmp_path):
    export(formats=["txt", "json"])
    save(tmp_path / "in" / "a.pdf", "coal and straw")
    result = server.call("export_ocr", paths=[tmp_path / "in"], output_dir=tmp_path / "out")
    assert result["warnings"][0]["warning"].endswith("earlier source: a.pdf.ocr.json.")


def test_the_record_is_one_hidden_file_that_owes_nothing_to_the_password(export, tmp_path):
    save(tmp_path / "in" / "a.pdf", "salt", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="tide", owner_pw="ebb")
    assert export(password="tide") == (1, 0)
    assert export(out="again", password="ebb") == (1, 0)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [NAME, "a.pdf.ocr.txt"]
    assert (tmp_path / "out" / NAME).read_bytes() == (tmp_path / "again" / NAME).read_bytes()


def test_a_record_that_is_newer_or_damaged_stops_the_export(export, server, tmp_path):
    export()
    job = {"paths": [tmp_path / "in"], "output_dir": tmp_path / "out"}
    with closing(sqlite3.connect(tmp_path / "out" / NAME)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer version" in server.error("export_ocr", **job).message
    (tmp_path / "out" / NAME).write_text("damaged " * 99)
    assert "Delete it" in server.error("export_ocr", **job).hint


@posix_only
def test_a_link_in_the_records_place_is_not_followed(export, server, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / NAME).symlink_to(tmp_path / "elsewhere")
    assert server.error("export_ocr", paths=[tmp_path / "in"], output_dir=tmp_path / "out").code == "path_not_allowed"
    assert not (tmp_path / "elsewhere").exists()


def test_a_skipped_source_is_not_read_and_a_changed_profile_renews(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "fake")
    server = start_server(toolsets="export", cache_mb=0)
    job = {"paths": [numbered_pages(tmp_path / "in", 1)], "output_dir": tmp_path / "out", "engine": "fake"}
    assert [server.call("export_ocr", **job)["written"] for _ in range(2)] == [1, 0]
    assert pages_logged(engines_dir, "fake") == [1]
    write_profile(engines_dir, "fake", "say", "better")
    server.call("export_ocr", **job)
    assert (tmp_path / "out" / "page1.png.ocr.txt").read_text() == "better\n"


def test_two_servers_export_one_folder_at_once(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "fake")
    servers = [start_server(toolsets="export", workers=1) for _ in range(2)]
    job = {"paths": [numbered_pages(tmp_path / "in", 12)], "output_dir": tmp_path / "out", "engine": "fake"}
    replies = [server.start("export_ocr", **job) for server in servers]
    results = [reply.result(120)["structuredContent"] for reply in replies]
    assert [result["failures"] for result in results] == [[], []]
    assert sum(result["written"] for result in results) == 12
    assert sum(result["skipped"] for result in results) == 12


@posix_only
def test_a_full_disk_fails_one_output_and_the_next_run_writes_it(start_server, server, tmp_path):
    import resource

    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))}
    cramped = start_server((), limit | {"stderr": subprocess.DEVNULL}, toolsets="export", cache_mb=0)
    job = {"paths": [FIXTURES / "letter.png"], "output_dir": tmp_path / "out", "formats": ["txt", "png"]}
    (failure,) = cramped.call("export_ocr", **job)["failures"]
    assert (failure["error"]["code"], failure["error"]["retryable"]) == ("too_large", True)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [NAME, "letter.png.ocr.txt"]
    again = server.call("export_ocr", **job)
    assert (again["written"], again["skipped"]) == (1, 1)


def test_an_output_with_a_gap_is_due_again_unless_someone_filled_it(tmp_path):
    output, recipe = tmp_path / "a.txt", Recipe(tmp_path / "a.png", "digest", "settings")
    with closing(ExportRecord(Guard(None), tmp_path, [], False)) as record:
        record.write(output, recipe, b"[not read]", has_gaps=True)
        assert record.is_due(output, recipe)
        output.write_text("mine")
        assert not record.is_due(output, recipe)


def start_writer(folder, settings, count=1, death="never"):
    return subprocess.Popen([sys.executable, "-c", WRITER, folder, settings, str(count), death], stdin=subprocess.PIPE)


def exit_codes(*writers):
    for writer in writers:
        writer.stdin.close()
    return [writer.wait(60) for writer in writers]


def assert_record_is_true(folder, count):
    with closing(ExportRecord(Guard(None), folder, [], False)) as record:
        for output in (folder / f"{number}.txt" for number in range(count)):
            for settings in ("old", "new"):
                is_due = record.is_due(output, Recipe(folder / "a.png", "digest", settings))
                assert is_due == (output.read_text() != settings)


@pytest.mark.parametrize(("death", "left"), [("before", "old"), ("after", "new")])
def test_a_kill_during_a_write_leaves_the_record_true(tmp_path, death, left):
    with closing(ExportRecord(Guard(None), tmp_path, [], False)) as record:
        record.write(tmp_path / "0.txt", Recipe(tmp_path / "a.png", "digest", "old"), b"old")
    assert exit_codes(start_writer(tmp_path, "new", death=death)) == [9]
    assert (tmp_path / "0.txt").read_text() == left
    assert_record_is_true(tmp_path, 1)


def test_two_exports_at_once_leave_the_record_true(tmp_path):
    assert exit_codes(start_writer(tmp_path, "old", 150), start_writer(tmp_path, "new", 150)) == [0, 0]
    assert_record_is_true(tmp_path, 150)
