import subprocess
import sys

import psutil
import pytest
from PIL import Image

from benchmarks.client import ToolError, free_port, wait_until
from fixtures import drawing
from tests.support import FIXTURES, copy_of_package, needs_tesseract, numbered_pages, picture, write_profile


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback."""
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path), *local]
    processes = [
        psutil.Popen(command, **quiet)
        for command in ([*dask, "scheduler", "--port", str(port), *local], worker, worker)
    ]
    wait_until(
        lambda: all(any(each.raddr[1:] == (port,) for each in process.net_connections()) for process in processes[1:])
    )
    yield address, processes[1:]
    for process in processes:
        if process.poll() is None:
            process.kill()


@needs_tesseract()
def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(server, start_server, cluster, tmp_path):
    address, workers = cluster
    folder = tmp_path / "in"
    folder.mkdir()
    for angle in range(4):
        picture("receipt").rotate(angle, Image.Resampling.BICUBIC, fillcolor=255).save(folder / f"{angle}.png")
    # Uncompressed, so that it is too large to travel with every page.
    drawing.scanned_pdf(map(picture, ("letter", "receipt", "columns"))).save(folder / "large.pdf", expand=255)
    job, remote = {"paths": [folder, FIXTURES / "scanned.pdf"], "detail": "lines"}, start_server(dask_scheduler=address)
    call = remote.start("batch_ocr", **job)
    wait_until(lambda: len(remote.progress) >= 2, 60)
    workers[0].kill()
    ours, theirs = server.call("batch_ocr", **job), remote.answer("batch_ocr", call.result(100))
    assert ours["summary"]["done"] == 9
    assert [each | {"elapsed_s": 0} for each in theirs["results"]] == [
        each | {"elapsed_s": 0} for each in ours["results"]
    ]
    assert psutil.Process(remote.process.pid).children() == []

    job = {"path": FIXTURES / "receipt.png", "engine": "consensus", "detail": "words"}
    fused = remote.replies("ocr_image", **job)[-1]
    assert sorted(fused["engines_used"]) == ["rapidocr", "tesseract"]
    assert fused | {"elapsed_s": 0} == server.call("ocr_image", **job) | {"elapsed_s": 0}


def test_other_code_is_refused_and_a_job_ends_when_every_worker_has_gone(start_server, cluster, engines_dir, tmp_path):
    address, workers = cluster
    write_profile(engines_dir, "slow", "sleep", 0.2)
    folder, copy = numbered_pages(tmp_path / "in", 200), copy_of_package(tmp_path)
    (copy / "added.py").touch()
    stranger = start_server(dask_scheduler=address, PYTHONPATH=copy.parent)
    assert "differ" in stranger.error("ocr_image", path=folder / "page1.png", engine="slow").message

    # Each call is shorter than the wait for a worker to come back.
    server, job = start_server(dask_scheduler=address, call_seconds=2), {"paths": [folder], "engine": "slow"}
    reply = server.call("batch_ocr", **job)
    while not reply["pages_done"]:
        reply = server.call("batch_ocr", **job, cursor=reply["next_cursor"])
    for worker in workers:
        worker.kill()
    with pytest.raises(ToolError) as caught:
        server.replies("batch_ocr", **job, cursor=reply["next_cursor"])
    assert caught.value.code == "engine_not_available"
    assert address in caught.value.message
