"""Whatever goes wrong, a call ends in a right answer or a coded error, the server lives on, and nothing is left."""

import asyncio
import contextlib
import shutil
from unittest.mock import Mock

import psutil
import pytest

from benchmarks.client import COMMAND, environment, wait_until
from ocr_eval_mcp.runtime.launcher import Launcher, NoWorkers
from ocr_eval_mcp.runtime.pool import LocalPool
from tests.support import FIXTURES, NO_PAGES, numbered_pages, pages_logged, posix_only, run_cli, truth, write_profile

pytestmark = posix_only


@pytest.fixture
def start(start_server, tmp_path):
    """Starts a server with a temporary folder of its own, which has to end up empty, and no program left running."""
    (tmp_path / "tmp").mkdir()
    yield lambda **settings: start_server(TMPDIR=tmp_path / "tmp", **settings)
    wait_until(lambda: not any((tmp_path / "tmp").iterdir()) and not stand_ins(tmp_path))


def stand_ins(folder):
    return [
        each
        for each in psutil.process_iter(["cmdline"])
        if any(str(folder) in word for word in each.info["cmdline"] or ())
    ]


def outcomes(result):
    return [each["text"] if each["ok"] else each["error"]["code"] for each in result["results"]]


def test_twenty_calls_at_once(start):
    server, names = start(cache_mb=NO_PAGES), ["letter", "receipt", "columns", "absent"] * 5
    calls = [
        server.start("ocr_image", path=FIXTURES / f"{name}.png", lang=["en", "en+de"][at > 9])
        for at, name in enumerate(names)
    ]
    for name, call in zip(names, calls, strict=True):
        result = call.result(100)
        assert result.get("isError") if name == "absent" else result["structuredContent"]["text"] == truth(name)
    assert len(psutil.Process(server.process.pid).children()) <= 4


def test_a_single_image_does_not_wait_behind_a_batch(start, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.2)
    server = start()
    batch = server.start("batch_ocr", paths=[numbered_pages(tmp_path / "in", 60)], engine="slow")
    wait_until(lambda: server.progress)
    before = len(pages_logged(engines_dir, "slow"))
    assert server.call("ocr_image", path=FIXTURES / "letter.png", engine="slow")["text"] == "page 1167"
    assert pages_logged(engines_dir, "slow").index(1167) <= before + 4
    server.send(method="notifications/cancelled", params={"requestId": batch.id})


@pytest.mark.parametrize(
    ("fault", "profile", "settings", "code"),
    [
        ("hang_on", {"timeout_s": 1}, {}, "timeout"),
        ("hang_on", {}, {"page_seconds": 3}, "timeout"),
    ],
)
def test_a_hang_costs_one_page(start, engines_dir, tmp_path, fault, profile, settings, code):
    write_profile(engines_dir, "faulty", fault, 2, **profile)
    result = start(workers=1, **settings).call("batch_ocr", paths=[numbered_pages(tmp_path / "in", 4)], engine="faulty")
    assert outcomes(result) == ["page 1", code, "page 3", "page 4"]


@pytest.mark.parametrize(("fault", "outcome"), [("kill_once_on", "page 2"), ("kill_worker_on", "engine_failed")])
def test_a_page_whose_worker_died_gets_one_more_try(start, engines_dir, tmp_path, fault, outcome):
    write_profile(engines_dir, "faulty", fault, 2)
    result = start(workers=1).call("batch_ocr", paths=[numbered_pages(tmp_path / "in", 3)], engine="faulty")
    assert outcomes(result) == ["page 1", outcome, "page 3"]
    assert pages_logged(engines_dir, "faulty") == [1, 2, 2, 3]


def test_workers_killed_while_idle_cost_nothing(start, engines_dir, tmp_path):
    write_profile(engines_dir, "fake")
    server, job = start(cache_mb=0), {"paths": [numbered_pages(tmp_path / "in", 2)], "engine": "fake"}
    server.call("batch_ocr", **job)
    for child in psutil.Process(server.process.pid).children():
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    assert outcomes(server.call("batch_ocr", **job)) == ["page 1", "page 2"]


def test_cancelling_mid_page_stops_the_work(start, engines_dir, tmp_path):
    write_profile(engines_dir, "stuck", "hang_on", 1)
    server = start(workers=1)
    call = server.start("batch_ocr", paths=[numbered_pages(tmp_path / "in", 9)], engine="stuck")
    wait_until(lambda: len(stand_ins(tmp_path)) == 2)
    server.send(method="notifications/cancelled", params={"requestId": call.id})
    wait_until(lambda: not stand_ins(tmp_path), 10)
    assert server.call("ocr_image", path=tmp_path / "in" / "page7.png", engine="stuck")["text"] == "page 7"
    assert pages_logged(engines_dir, "stuck") == [1, 7]


@pytest.mark.parametrize("end", ["kill", "terminate", "close"])
def test_nothing_outlives_the_server(start, engines_dir, tmp_path, end):
    write_profile(engines_dir, "stuck", "hang_on", 1)
    server = start()
    server.start("batch_ocr", paths=[numbered_pages(tmp_path / "in", 1)], engine="stuck")
    wait_until(lambda: len(stand_ins(tmp_path)) == 2)
    family = psutil.Process(server.process.pid).children(recursive=True)
    getattr(server.process.stdin if end == "close" else server.process, end)()

    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(is_alive, family)), 10)


def test_files_that_change_or_vanish_mid_job(start, engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 0.4)
    server, folder = start(workers=1), numbered_pages(tmp_path / "in", 8)
    call = server.start("batch_ocr", paths=[folder], engine="slow")
    wait_until(lambda: pages_logged(engines_dir, "slow"))
    (folder / "page3.png").unlink()
    (folder / "page7.png").unlink()
    for name in ("page1.png", "page8.png"):
        shutil.copy(folder / "page2.png", folder / name)
    result = server.answer("batch_ocr", call.result(60))
    assert outcomes(result) == [
        "invalid_argument",
        "page 2",
        "file_not_found",
        "page 4",
        "page 5",
        "page 6",
        "file_not_found",
        "page 2",
    ]
    assert result["results"][0]["error"]["retryable"]


def test_with_no_temporary_folder_the_pool_starts_and_says_so(monkeypatch):
    monkeypatch.setattr("tempfile.gettempdir", Mock(side_effect=FileNotFoundError))
    pool = LocalPool(1, 1, None, Launcher())
    with pytest.raises(NoWorkers) as raised:
        asyncio.run(pool.run(None, 1))
    assert "Free some disk space" in raised.value.problem.hint


def test_a_command_that_ends_before_it_needs_its_worker_says_only_why(tmp_path):
    result = run_cli("ocr", tmp_path / "absent.png")
    assert result.stderr.splitlines()[1:] == ["  Check the path and its spelling."]
    assert result.returncode == 1


def test_a_killed_command_leaves_no_process(engines_dir, tmp_path):
    write_profile(engines_dir, "slow", "sleep", 60)
    arguments = ["ocr", numbered_pages(tmp_path / "in", 1), "--engine", "slow"]
    with psutil.Popen([*COMMAND, *arguments], env=environment(engines_dir=engines_dir, cache_mb=0)) as command:
        wait_until(lambda: pages_logged(engines_dir, "slow"))
        children = command.children(recursive=True)
        command.kill()
    assert len(children) >= 3
    wait_until(lambda: not any(map(is_alive, children)))


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
