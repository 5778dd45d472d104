"""The same jobs on Dask workers, which need no shared disk."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.files import Source
from ocr_eval_mcp.job_types import PageRef, WorkerContext
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.runtime import worker
from ocr_eval_mcp.runtime.fingerprint import fingerprint
from ocr_eval_mcp.runtime.launcher import NoWorkers
from ocr_eval_mcp.runtime.pool import crashed, too_slow

# How long the cluster may be without a worker, as while one restarts, and how often that is looked at.
CONNECT_SECONDS, WATCH_SECONDS = 10, 1
# A larger file travels only when the worker says that it does not have it yet.
SMALL_FILE = 1 << 20
KEPT_FILES = 2

_files: dict[Source, Source] = {}
# PyMuPDF is not thread-safe, and a Dask worker may have been started with several threads.
_one_at_a_time = threading.Lock()


class FileNeeded:
    """A worker's answer when it lacks the job's file."""


def _with_sources(job: Job[Any], change: Callable[[Source], Source]) -> Job[Any]:
    def changed(value: Any) -> Any:
        if isinstance(value, PageRef):
            return replace(value, source=change(value.source))
        return change(value) if isinstance(value, Source) else value

    return replace(job, arguments=tuple(map(changed, job.arguments)))


def _remembered(source: Source) -> Source:
    if source.data is None:
        return _files[source]
    if source.size > SMALL_FILE:
        _files[source] = source
        while len(_files) > KEPT_FILES:
            del _files[next(iter(_files))]
    return source


def _perform(code: str, job: Job[Any]) -> Any:
    with _one_at_a_time:
        worker.hold_to_one_thread()
        specs = [spec for value in job.arguments if isinstance(value, Route) for spec in value.specs]
        if code != fingerprint() or any(spec.engine().probe().version != spec.probe.version for spec in specs):
            message = "A cluster worker's code, libraries or engines differ from the server's."
            raise OcrError("engine_not_available", message, "Install the same versions on every machine, and restart.")
        try:
            job = _with_sources(job, _remembered)
        except KeyError:
            return FileNeeded()
        return worker.perform(job, WorkerContext(1, Path(worker.scratch_prefix())))


class ClusterPool:
    # Each worker checks that for itself.
    runs_our_code = True

    def __init__(self, address: str, seconds: float) -> None:
        self.size, self._address, self._seconds = 1, address, seconds
        self._client: Any = None
        self._looking = asyncio.Lock()
        self._last_seen = -math.inf

    async def _count_workers(self) -> int:
        try:
            from distributed import Client
        except ImportError:
            hint = 'Install the cluster extra (pip install ".[cluster]"), or unset OCR_MCP_DASK_SCHEDULER.'
            raise NoWorkers("engine_not_available", "Dask is not installed.", hint) from None
        if self._client is None or self._client.status != "running":
            self._client = await Client(self._address, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False)
        return len(await self._client.nthreads())

    async def _require_workers(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            async with asyncio.timeout(CONNECT_SECONDS), self._looking:
                while time.monotonic() - self._last_seen > WATCH_SECONDS:
                    if count := await self._count_workers():
                        self.size, self._last_seen = max(self.size, count), time.monotonic()
                    else:
                        await asyncio.sleep(WATCH_SECONDS / 4)
                return
        hint = "Start the scheduler and its workers, then repeat the call; or unset OCR_MCP_DASK_SCHEDULER."
        raise NoWorkers("engine_not_available", f"No Dask worker answers at {self._address}.", hint, retryable=True)

    async def run(self, job: Job[Any], threads: int) -> Any:
        await self._require_workers()
        result = await self._submit(job, SMALL_FILE)
        return await self._submit(job, math.inf) if isinstance(result, FileNeeded) else result

    async def _submit(self, job: Job[Any], carry_up_to: float) -> Any:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        def loaded(source: Source) -> Source:
            return replace(source, data=source.read()) if source.size <= carry_up_to else source

        carried = await asyncio.to_thread(_with_sources, job, loaded)
        # A partial keeps Dask from taking the arguments apart.
        future = self._client.submit(partial(_perform, fingerprint(), carried), key=f"page-{uuid4()}")
        try:
            return await asyncio.wait_for(self._watched(future), self._seconds)
        except KilledWorker, FutureCancelledError:
            self._last_seen = -math.inf
            await self._require_workers()
            raise crashed() from None
        except TimeoutError:
            self._last_seen = -math.inf
            await self._require_workers()
            busy = [address for address, keys in (await self._client.processing()).items() if future.key in keys]
            await future.cancel()
            with contextlib.suppress(OSError, ValueError):
                await self._client.restart_workers(busy, raise_for_error=False)
            raise too_slow(self._seconds) from None
        finally:
            future.release()

    async def _watched(self, future: Any) -> Any:
        """The job's result. Dask itself would wait for ever for a worker to run it on."""
        result = asyncio.ensure_future(future.result())
        try:
            while not (await asyncio.wait([result], timeout=WATCH_SECONDS))[0]:
                await self._require_workers()
            return result.result()
        finally:
            result.cancel()

    async def close(self) -> None:
        if self._client:
            await self._client.close()
