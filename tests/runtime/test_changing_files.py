"""Files that are replaced, added or removed between the calls of a job."""

from pathlib import Path

import pytest
from PIL import Image

from tests.support import numbered_pages, write_profile


def save_book(path, first_width):
    first, *rest = (Image.new("L", (width, 8)) for width in range(first_width, first_width + 12))
    first.save(path, save_all=True, append_images=rest)


def part_way(server, tool, **job):
    """The replies up to the first that has done a page."""
    replies = [server.call(tool, **job)]
    while not replies[-1]["pages_done"]:
        replies.append(server.call(tool, **job, cursor=replies[-1]["next_cursor"]))
    assert replies[-1]["next_cursor"]
    return replies


def test_no_tool_goes_on_into_a_replaced_or_removed_file(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.2)
    server, book = start_server(call_seconds=0.3, cache_mb=0, toolsets="all", workers=1), tmp_path / "book.tif"
    slow = {"engine": "slow"}
    jobs = {
        "ocr_pdf": slow | {"path": book},
        "batch_ocr": slow | {"paths": [book]},
        "compare_engines": {"path": book, "engines": ["slow"]},
        "evaluate_accuracy": slow | {"ocr_path": book, "ground_truth_text": "page"},
        "export_ocr": slow | {"paths": [book], "output_dir": tmp_path / "out"},
        "find_text": slow | {"path": book, "text": "page"},
        "run_routine": slow | {"paths": [book], "steps": [{"text": "page"}]},
    }
    save_book(book, 1)
    cursors = {tool: part_way(server, tool, **job)[-1]["next_cursor"] for tool, job in jobs.items()}
    save_book(book, 21)
    for tool, job in jobs.items():
        assert server.error(tool, **job, cursor=cursors[tool]).code == "expired", tool

    folder = numbered_pages(tmp_path / "in", 1)
    book = book.rename(folder / "book.tif")
    cursor = part_way(server, "batch_ocr", paths=[folder], **slow)[-1]["next_cursor"]
    book.unlink()
    assert server.error("batch_ocr", paths=[folder], **slow, cursor=cursor).code == "expired"


@pytest.mark.parametrize(
    ("tool", "job"),
    [
        ("ocr_image", {"engine": "wordy"}),
        ("find_text", {"engine": "wordy", "text": "word"}),
        ("compare_engines", {"engines": ["wordy"]}),
    ],
)
def test_the_rest_of_a_replaced_page_is_not_sent(server, engines_dir, tmp_path, tool, job):
    write_profile(engines_dir, "wordy", "say", f"word {'x' * 99}\n" * 500)
    page = numbered_pages(tmp_path, 2) / "page1.png"
    cursor = server.call(tool, path=page, **job)["next_cursor"]
    (tmp_path / "page2.png").replace(page)
    assert server.error(tool, path=page, **job, cursor=cursor).code == "expired"


def test_a_file_added_mid_batch_is_read_once_wherever_it_sorts(server, engines_dir, tmp_path):
    write_profile(engines_dir, "wordy", "say", "word " * 3000)
    folder = numbered_pages(tmp_path / "in", 6)
    job = {"paths": [folder], "engine": "wordy"}
    replies = [server.call("batch_ocr", **job)]
    for name in ("a.png", "z.png"):
        Image.new("L", (20, 8)).save(folder / name)
    for name in ("page1.png", "page3.png"):
        (folder / name).unlink()
    replies += server.replies("batch_ocr", **job, cursor=replies[0]["next_cursor"])
    results = [each for reply in replies for each in reply["results"]]
    read = [Path(each["path"]).stem for each in results if each["ok"]]
    assert read == ["page1", "page2", "a", "page4", "page5", "page6", "z"]
    assert [Path(each["path"]).stem for each in results if not each["ok"]] == ["page3"]
    assert replies[-1]["count"] == replies[-1]["pages_done"] == 8


def test_a_file_added_mid_job_is_exported_and_scored(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.2)
    server = start_server(call_seconds=0.3, cache_mb=0, toolsets="export", workers=1)
    folder = numbered_pages(tmp_path / "in", 5)
    for name in ("a", *(f"page{number}" for number in range(1, 6))):
        (folder / f"{name}.gt.txt").write_text("page")
    export = {"paths": [folder], "output_dir": tmp_path / "out", "engine": "slow"}
    score = {"ocr_path": folder, "ground_truth_path": folder, "engine": "slow"}
    export["cursor"] = part_way(server, "export_ocr", **export)[-1]["next_cursor"]
    score["cursor"] = part_way(server, "evaluate_accuracy", **score)[-1]["next_cursor"]
    Image.new("L", (20, 8)).save(folder / "a.png")
    assert server.replies("export_ocr", **export)[-1]["written"] == 6
    assert (tmp_path / "out" / "a.png.ocr.txt").read_text() == "page 20\n"
    assert server.replies("evaluate_accuracy", **score)[-1]["file_count"] == 6
