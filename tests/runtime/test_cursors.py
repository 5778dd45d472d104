import shutil
import time
from pathlib import Path

import pytest
from PIL import Image

from tests.support import numbered_pages, pages_logged, write_profile


def texts(replies):
    return [result["text"] for reply in replies for result in reply["results"]]


@pytest.mark.parametrize("cache_mb", [0, 50])
def test_a_slow_job_comes_in_parts_with_no_page_read_or_sent_twice(start_server, engines_dir, tmp_path, cache_mb):
    write_profile(engines_dir, "slow", "sleep", 0.25)
    server = start_server(call_seconds=0.6, cache_mb=cache_mb)
    *partial, last = replies = server.replies("batch_ocr", paths=[numbered_pages(tmp_path / "in", 12)], engine="slow")
    assert texts(replies) == [f"page {n}" for n in range(1, 13)]
    assert sorted(pages_logged(engines_dir, "slow")) == list(range(1, 13))
    assert len(partial) > 1
    assert all(reply["pages_total"] == 12 and reply["pages_done"] < 12 for reply in partial)
    assert partial[-1]["eta_s"] > 0
    assert (last["pages_done"], last["summary"]["done"]) == (12, 12)
    assert [note["progress"] for note in server.progress] == list(range(1, 13))


def test_between_calls_only_started_pages_go_on(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.3)
    server, arguments = (
        start_server(call_seconds=1),
        {"paths": [numbered_pages(tmp_path / "in", 200)], "engine": "slow"},
    )
    reply = server.call("batch_ocr", **arguments)
    while not reply["pages_done"]:
        reply = server.call("batch_ocr", **arguments, cursor=reply["next_cursor"])
    time.sleep(1.5)
    assert len(pages_logged(engines_dir, "slow")) <= reply["pages_done"] + 4
    assert "ocr-eval-mcp ocr" in reply["hint"]
    assert "export" in reply["hint"]


def test_a_page_slower_than_the_budget_is_collected_later(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 1)
    path = numbered_pages(tmp_path, 1) / "page1.png"
    *pending, last = start_server(call_seconds=0.3, cache_mb=0).replies("ocr_image", path=path, engine="slow")
    assert ({reply["text"] for reply in pending}, last["text"], pages_logged(engines_dir, "slow")) == (
        {""},
        "page 1",
        [1],
    )


def test_a_cursor_names_a_place_and_survives_a_restart(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "wordy", "say", "word " * 3000)
    folder = numbered_pages(tmp_path / "in", 6)
    arguments = {"paths": [folder], "engine": "wordy"}
    with start_server() as server:
        first = server.call("batch_ocr", **arguments)
    (folder / "page1.png").unlink()
    server, cursor = start_server(), first["next_cursor"]
    rest = server.replies("batch_ocr", **arguments, cursor=cursor)
    assert [Path(each["path"]).stem for reply in (first, *rest) for each in reply["results"]] == [
        f"page{n}" for n in range(1, 7)
    ]
    assert server.error("batch_ocr", **arguments, detail="lines", cursor=cursor).code == "invalid_argument"
    shutil.rmtree(tmp_path / "cache")
    assert server.error("batch_ocr", **arguments, cursor=cursor).code == "expired"


@pytest.mark.parametrize(
    "text",
    ["\n".join(f'line "{n}" of many' for n in range(2200)), " ".join(map(str, range(10_000))), "港" * 15_000],
    ids=["many lines", "one line", "one Chinese word"],
)
def test_one_huge_page_is_sent_whole_and_once(start_server, engines_dir, tmp_path, text):
    (tmp_path / "text").write_text(text, "utf-8")
    write_profile(engines_dir, "wordy", "say_file", tmp_path / "text")
    server, path = start_server(cache_mb=0), numbered_pages(tmp_path, 1) / "page1.png"
    replies = server.replies("ocr_image", path=path, engine="wordy")
    assert (len(replies) > 1, "".join(reply["text"] for reply in replies)) == (True, text)
    assert pages_logged(engines_dir, "wordy") == [1]
    assert (
        "".join(reply["full_text"] for reply in server.replies("ocr_pdf", path=path, engine="wordy"))
        == f"--- page 1 ---\n{text}\n\n"
    )
    *partial, last = replies = server.replies("compare_engines", path=path, engines=["wordy"])
    assert (
        "".join(reply["engines"][0]["text"] for reply in replies)
        == "".join(reply["consensus_text"] for reply in replies)
        == text
    )
    assert ({reply["recommendation"] for reply in partial}, last["consensus_engine"]) == ({None}, "wordy")


def test_rates_wait_for_the_last_reply_and_cover_the_whole_job(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.25)
    folder = numbered_pages(tmp_path / "in", 8)
    for number in range(1, 9):
        (folder / f"page{number}.gt.txt").write_text("page 1")
    server = start_server(call_seconds=0.5, cache_mb=0)
    *partial, last = server.replies("evaluate_accuracy", ocr_path=folder, ground_truth_path=folder, engine="slow")
    assert ({reply["cer"] for reply in partial}, last["wer"], last["file_count"]) == ({None}, 0.4375, 8)
    *partial, last = server.replies("compare_engines", path=folder, engines=["slow"])
    assert ({reply["engines"][0]["estimated_wer"] for reply in partial}, last["engines"][0]["pages_won"]) == ({None}, 8)


def test_a_long_document_is_exported_and_scored_across_calls(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.2)
    first, *rest = (Image.new("L", (width, 8)) for width in range(1, 11))
    first.save(tmp_path / "book.tif", save_all=True, append_images=rest)
    server, job = start_server(call_seconds=0.5, cache_mb=0, toolsets="export"), {"engine": "slow"}
    assert len(server.replies("export_ocr", paths=[tmp_path / "book.tif"], output_dir=tmp_path / "out", **job)) > 1
    exported = tmp_path / "out" / "book.tif.ocr.txt"
    assert exported.read_text() == "\n".join(f"--- page {n} ---\npage {n}\n" for n in range(1, 11))
    last = server.replies("evaluate_accuracy", ocr_path=tmp_path / "book.tif", ground_truth_path=exported, **job)[-1]
    assert (last["cer"], last["hits"]) == (0, 20)
