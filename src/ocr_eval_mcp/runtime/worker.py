"""The inside of a worker process, and the janitor that outlives a killed server just long enough to clean up."""

import contextlib
import gc
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from multiprocessing.connection import Connection, wait
from pathlib import Path

import psutil

from ocr_eval_mcp import jobs
from ocr_eval_mcp.engines.process import kill_tagged
from ocr_eval_mcp.errors import OcrError, problem_of
from ocr_eval_mcp.fs.cache import Cache
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.recognition.store import STORE
from ocr_eval_mcp.runtime.heap import Heap

# Room for those of a few versions.
NETWORKS_MB = 100

_heap = Heap()


def hold_to_one_thread() -> None:
    """The pool owns all parallelism. This must run before NumPy or OpenCV loads."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"


def _leave_the_protocol_streams() -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def start(janitor: Connection, is_ahead: bool) -> None:
    # Whatever killed the worker that this one replaces may have killed the janitor too.
    with contextlib.suppress(OSError):
        janitor.send(os.getpid())
    _leave_the_protocol_streams()
    hold_to_one_thread()
    # A page makes some 100,000 small objects, and at the usual threshold a tenth of its time goes on searching them.
    gc.set_threshold(200_000)
    # The pool's own handler would have to wait for native code to return.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if is_ahead:
        jobs.load_reading_code()


def perform[Result](
    job: Job[Result], context: WorkerContext, networks: Path | None = None, fingerprint: str = ""
) -> Result:
    """`networks` is the folder of compiled networks, which are kept under the `fingerprint` of the code."""
    if networks and STORE.cache is None:
        STORE.cache, STORE.fingerprint = Cache(networks, NETWORKS_MB, compression=0), fingerprint
    try:
        return job.run(context)
    except Exception as error:
        raise OcrError.of(problem_of(error)) from None
    finally:
        shutil.rmtree(context.folder, ignore_errors=True)
        gc.collect(0)
        _heap.give_back(STORE.spares_memory)


def sweep(prefix: str) -> None:
    """Removes the programs and folders of the jobs whose scratch paths start with `prefix`."""
    kill_tagged(prefix)
    for folder in Path(prefix).parent.glob(Path(prefix).name + "*"):
        shutil.rmtree(folder, ignore_errors=True)


def scratch_prefix() -> str:
    return str(Path(tempfile.gettempdir()) / f"ocr-eval-mcp-{os.urandom(8).hex()}")


def janitor(news: Connection, prefix: str) -> None:
    """A process of its own, since a worker that is stuck in native code cannot notice that the server has gone."""
    _leave_the_protocol_streams()
    if sys.platform != "win32":
        os.setsid()
    server = multiprocessing.parent_process()
    assert server
    workers: list[psutil.Process] = []
    with contextlib.suppress(EOFError):
        while news in wait([news, server.sentinel]):
            with contextlib.suppress(psutil.Error):
                workers.append(psutil.Process(news.recv()))
    for worker in workers:
        with contextlib.suppress(psutil.Error):
            worker.kill()
    sweep(prefix)
