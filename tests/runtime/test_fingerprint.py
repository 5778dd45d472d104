"""The cache and the cluster go by the code that runs, not by its version number."""

from ocr_eval_mcp.runtime.fingerprint import PACKAGE
from tests.support import copy_of_package, numbered_pages, pages_logged, run_cli, write_profile


def append(path, text):
    path.write_text(path.read_text("utf-8") + text, "utf-8")


def test_a_change_of_code_or_weights_empties_the_cache_and_a_move_does_not(engines_dir, tmp_path):
    write_profile(engines_dir, "fake")
    page, copy = numbered_pages(tmp_path / "in", 1) / "page1.png", copy_of_package(tmp_path)
    settings = {"engines_dir": engines_dir, "cache_dir": tmp_path / "cache", "cache_mb": 5}

    def readings_after_run(package):
        assert run_cli("ocr", page, "--engine", "fake", PYTHONPATH=package.parent, **settings).stdout == "page 1\n"
        return len(pages_logged(engines_dir, "fake"))

    assert readings_after_run(PACKAGE) == 1
    assert readings_after_run(copy) == 1
    append(next(copy.rglob("weights.json")), " ")
    assert readings_after_run(copy) == 2
    append(copy / "model.py", "# changed")
    assert readings_after_run(copy) == 3


def test_a_worker_with_newer_code_than_its_server_stores_nothing(start_server, engines_dir, tmp_path):
    write_profile(engines_dir, "fake")
    page, copy = numbered_pages(tmp_path / "in", 1) / "page1.png", copy_of_package(tmp_path)
    server = start_server(cache_dir=tmp_path / "new", PYTHONPATH=copy.parent)
    append(copy / "model.py", "# changed")
    assert server.call("ocr_image", path=page, engine="fake")["text"] == "page 1"
    assert not (tmp_path / "new").exists()
