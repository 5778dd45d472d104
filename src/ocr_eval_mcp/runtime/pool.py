"""Warm worker processes under one CPU budget."""

from __future__ import annotations

import asyncio
import itertools
import multiprocessing
from concurrent.futures import BrokenExecutor
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Protocol

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.orders import Bench
from ocr_eval_mcp.runtime import worker

# One page gains little from more.
MOST_THREADS = 8


class Pool(Protocol):
    size: int

    async def run(self, target: str, arguments: tuple[Any, ...], threads: int) -> Any:
        """Runs one job. Never more than `size` are under way."""

    async def start(self) -> None: ...

    async def close(self) -> None: ...


def too_slow(seconds: float) -> OcrError:
    hint = "Lower dpi, split the input, or raise OCR_MCP_PAGE_SECONDS."
    return OcrError("timeout", f"The work on this item was stopped after {seconds:g} s.", hint, retryable=True)


def crashed() -> OcrError:
    hint = "Call again. If it happens each time, the file may be damaged or memory short; try another engine."
    return OcrError("engine_failed", "The worker died during this page, and was replaced.", hint, retryable=True)


class LocalPool:
    """Each worker is a pool of one, so that it starts only when needed, and the warmest is used first."""

    def __init__(self, size: int, seconds: float) -> None:
        self.size, self._seconds = size, seconds
        self._context = multiprocessing.get_context("spawn")
        self._idle: list[Any] = []
        self._all: list[Any] = []
        self._janitor: BaseProcess | None = None
        self._numbers = itertools.count()

    async def start(self) -> None:
        if self._janitor is None:
            self._prefix = worker.scratch_prefix()
            news, self._to_janitor = self._context.Pipe(duplex=False)
            self._janitor = self._context.Process(target=worker.janitor, args=(news, self._prefix), daemon=True)
            self._janitor.start()

    def _take(self) -> Any:
        import pebble

        while self._idle:
            if (pool := self._idle.pop()).active:
                return pool
        pool = pebble.ProcessPool(1, initializer=worker.start, initargs=(self._to_janitor,), context=self._context)
        self._all.append(pool)
        return pool

    async def run(self, target: str, arguments: tuple[Any, ...], threads: int) -> Any:
        import pebble

        pool, scratch = self._take(), f"{self._prefix}-{next(self._numbers)}-job"
        try:
            bench = Bench(min(threads, MOST_THREADS), Path(scratch))
            return await asyncio.wrap_future(
                pool.schedule(worker.perform, (target, bench, arguments), timeout=self._seconds)
            )
        except (asyncio.CancelledError, TimeoutError, pebble.ProcessExpired, BrokenExecutor) as error:
            # The worker is gone or about to be; what it started must go too, and only after it.
            pool.stop()
            self._all.remove(pool)
            asyncio.get_running_loop().run_in_executor(None, _retire, pool, scratch)
            if isinstance(error, asyncio.CancelledError):
                raise
            raise too_slow(self._seconds) if isinstance(error, TimeoutError) else crashed() from None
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
