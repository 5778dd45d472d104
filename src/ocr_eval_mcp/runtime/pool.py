"""Warm worker processes under one CPU budget."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import multiprocessing
from concurrent.futures import BrokenExecutor
from functools import cached_property
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Protocol

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.runtime import worker
from ocr_eval_mcp.runtime.fingerprint import fingerprint, fingerprint_on_disk

# One page gains little from more.
MOST_THREADS = 8


class Pool(Protocol):
    size: int
    # False once a worker may run other code than the server's, whose keys its results must then not be stored under.
    runs_our_code: bool

    async def run(self, job: Job[Any], threads: int) -> Any:
        """Runs one job. Never more than `size` are under way."""

    async def close(self) -> None: ...


class NoWorkers(OcrError):
    """No page can be read at all, so the whole call fails."""


def too_slow(seconds: float) -> OcrError:
    hint = "Lower dpi, split the input, or raise OCR_MCP_PAGE_SECONDS."
    return OcrError("timeout", f"The work on this item was stopped after {seconds:g} s.", hint, retryable=True)


def crashed() -> OcrError:
    hint = "The file may be damaged or memory short. Call again, lower dpi or OCR_MCP_WORKERS, or try another engine."
    return OcrError("engine_failed", "The worker died during this page, on every try.", hint, retryable=True)


class LocalPool:
    """Each worker is a pool of one, so that it starts only when needed, and the warmest is used first."""

    def __init__(self, size: int, seconds: float, networks: Path | None = None) -> None:
        """`networks` is the folder in which compiled networks are kept."""
        self.size, self._seconds, self._networks = size, seconds, networks
        self._context = multiprocessing.get_context("spawn")
        self._idle: list[Any] = []
        self._all: list[Any] = []
        self._janitor: BaseProcess | None = None
        self._numbers = itertools.count()
        self.runs_our_code = True

    @cached_property
    def _prefix(self) -> str:
        """Only when needed, so that a server still starts on a full disk, and can say what is wrong."""
        try:
            return worker.scratch_prefix()
        except FileNotFoundError:
            hint = "Free some disk space, or set TMPDIR to a folder that can be written, then call again."
            raise NoWorkers("too_large", "No temporary folder can be written.", hint, retryable=True) from None

    def _new_worker(self) -> Any:
        import pebble

        if self._janitor is None or not self._janitor.is_alive():
            news, self._to_janitor = self._context.Pipe(duplex=False)
            self._janitor = self._context.Process(target=worker.janitor, args=(news, self._prefix), daemon=True)
            self._janitor.start()
        on_disk = fingerprint_on_disk()
        self.runs_our_code &= on_disk == fingerprint()
        arguments = self._to_janitor, self._networks, on_disk
        pool = pebble.ProcessPool(1, initializer=worker.start, initargs=arguments, context=self._context)
        self._all.append(pool)
        return pool

    def _warmest_worker(self) -> Any:
        while self._idle:
            if (pool := self._idle.pop()).active:
                return pool
        return self._new_worker()

    async def run(self, job: Job[Any], threads: int) -> Any:
        import pebble

        # The death may have had nothing to do with this page. The idle workers may be dead too, so a new one tries.
        for take in (self._warmest_worker, self._new_worker):
            with contextlib.suppress(pebble.ProcessExpired, BrokenExecutor):
                return await self._run_on(take(), job, threads)
        raise crashed()

    async def _run_on(self, pool: Any, job: Job[Any], threads: int) -> Any:
        import pebble

        scratch = f"{self._prefix}-{next(self._numbers)}-job"
        try:
            context = WorkerContext(min(threads, MOST_THREADS), Path(scratch))
            return await asyncio.wrap_future(pool.schedule(worker.perform, (job, context), timeout=self._seconds))
        except (asyncio.CancelledError, TimeoutError, pebble.ProcessExpired, BrokenExecutor) as error:
            # The worker is gone or about to be; what it started must go too, and only after it.
            pool.stop()
            self._all.remove(pool)
            asyncio.get_running_loop().run_in_executor(None, _retire, pool, scratch)
            if isinstance(error, TimeoutError):
                raise too_slow(self._seconds) from None
            raise
        finally:
            if pool in self._all:
                self._idle.append(pool)

    async def close(self) -> None:
        if self._janitor is None:
            return
        for pool in self._all:
            pool.stop()
        await asyncio.gather(*(asyncio.to_thread(pool.join) for pool in self._all))
        self._janitor.kill()


def _retire(pool: Any, scratch: str) -> None:
    pool.join()
    worker.sweep(scratch)
