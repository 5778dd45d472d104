import random
import shutil

import pymupdf
import pytest

from benchmarks.client import wait_until
from ocr_eval_mcp.fs.cache import Cache
from tests.support import FIXTURES, numbered_pages, pages_logged, posix_only, run_cli, write_profile

KEY = "group-0123456789abcdef"


@pytest.fixture
def job(engines_dir, tmp_path):
    write_profile(engines_dir, "fake")
    return {"paths": [numbered_pages(tmp_path / "in", 3)], "engine": "fake"}


def test_pages_are_keyed_by_content_options_and_engine(start_server, engines_dir, tmp_path, job):
    def newly_read(**changes):
        before = len(pages_logged(engines_dir, "fake"))
        assert server.call("batch_ocr", **job | changes)["summary"]["failed"] == 0
        return len(pages_logged(engines_dir, "fake")) - before

    server = start_server()
    assert (newly_read(), newly_read(detail="words"), newly_read(lang="de")) == (3, 0, 3)
    server = start_server()
    shutil.copy(tmp_path / "in" / "page1.png", tmp_path / "in" / "copy.png")
    assert newly_read() == 0
    shutil.copy(FIXTURES / "letter.png", tmp_path / "in" / "page1.png")
    assert newly_read() == 1
    write_profile(engines_dir, "fake", "say", "changed")
    assert newly_read() == 4


def test_comparing_and_scoring_reuse_it(server, engines_dir, tmp_path, job):
    first = server.call("batch_ocr", **job)
    server.call("compare_engines", path=tmp_path / "in", engines=["fake"])
    server.call("evaluate_accuracy", ocr_path=tmp_path / "in" / "page1.png", ground_truth_text="page", engine="fake")
    assert server.call("batch_ocr", **job) == first
    assert len(pages_logged(engines_dir, "fake")) == 3


def test_a_failure_is_not_stored(server, engines_dir, job):
    write_profile(engines_dir, "fake", "fail_on", 2)
    for _ in range(2):
        assert "out of toner" in server.call("batch_ocr", **job)["results"][1]["error"]["message"]
    assert sorted(pages_logged(engines_dir, "fake")) == [1, 2, 2, 3]


def test_a_killed_batch_reads_no_finished_page_again(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.1)
    job, server = {"paths": [numbered_pages(tmp_path / "in", 16)], "engine": "slow"}, start_server()
    server.start("batch_ocr", **job)
    wait_until(lambda: len(server.progress) >= 8)
    server.process.kill()
    assert start_server().call("batch_ocr", **job)["summary"]["done"] == 16
    assert [pages_logged(engines_dir, "slow").count(number) for number in range(1, 9)] == [1] * 8


def test_a_damaged_or_unusable_cache_fails_no_call(start_server, tmp_path, job):
    server = start_server()
    expected = [each["text"] for each in server.call("batch_ocr", **job)["results"]]
    for entry in (tmp_path / "cache" / "pages").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    (tmp_path / "file").write_text("not a folder")
    for client in (server, start_server(cache_dir=tmp_path / "file" / "cache")):
        assert [each["text"] for each in client.call("batch_ocr", **job)["results"]] == expected


def test_nothing_is_stored_of_a_locked_pdf_or_with_no_room(start_server, tmp_path, job):
    pymupdf.open(FIXTURES / "scanned.pdf").save(
        tmp_path / "locked.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="tide"
    )
    locked = {"path": tmp_path / "locked.pdf", "password": "tide", "engines": ["fake"]}
    assert start_server(cache_dir=tmp_path / "new").call("compare_engines", **locked)["sampled"] == 2
    assert start_server(cache_dir=tmp_path / "new", cache_mb=0).call("batch_ocr", **job)["summary"]["done"] == 3
    assert not (tmp_path / "new").exists()


def test_two_writers_stay_within_the_limit_and_keep_what_is_used(tmp_path):
    caches, chance = [Cache(tmp_path, 0.2), Cache(tmp_path, 0.2)], random.Random(0)
    caches[0].put(KEY, b"kept")
    for number in range(300):
        caches[number % 2].put(f"other-{number:016x}", chance.randbytes(3000))
        assert caches[0].get(KEY) == b"kept"
        assert caches[0].usage()[1] <= 200_000
    assert caches[0].usage()[1] > 150_000


@posix_only
def test_it_is_private_and_clearing_it_touches_nothing_else(tmp_path):
    cache = Cache(tmp_path / "pages", 1)
    cache.put(KEY, b"text")
    assert [path.stat().st_mode & 0o077 for path in (cache.folder, cache.folder / KEY)] == [0, 0]
    (cache.folder / "mine.txt").write_text("mine")
    assert "Removed 1" in run_cli("cache", "clear", cache_dir=tmp_path).stdout
    assert [path.name for path in cache.folder.iterdir()] == ["mine.txt"]
