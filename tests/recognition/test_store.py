"""Workers that start together compile each network once, and none waits for ever on another."""

import time
from concurrent.futures import ThreadPoolExecutor

from ocr_eval_mcp.fs import cache
from ocr_eval_mcp.recognition.store import NetworkStore


def store_in(folder):
    return NetworkStore(cache.Cache(folder / "networks", 1))


def test_one_compiles_for_all(tmp_path):
    made = []

    def make():
        made.append(b"network")
        time.sleep(0.3)
        return made[-1]

    with ThreadPoolExecutor(3) as threads:
        networks = list(threads.map(lambda _: store_in(tmp_path).get("det", "cpu", make), range(3)))
    assert networks == [b"network"] * 3
    assert len(made) == 1


def test_one_that_is_stuck_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "TURN_SECONDS", 0.1)
    with store_in(tmp_path).cache.turn_at("det"), ThreadPoolExecutor(1) as thread:
        assert thread.submit(store_in(tmp_path).get, "det", "cpu", lambda: b"own").result(10) == b"own"


def test_a_folder_that_cannot_be_made_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert store_in(tmp_path / "file").get("det", "cpu", lambda: b"own") == b"own"
