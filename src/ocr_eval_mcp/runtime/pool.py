"""Warm worker processes under one CPU budget."""

import asyncio
import contextlib
import itertools
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, Protocol

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.runtime import worker
from ocr_eval_mcp.runtime.fingerprint import fingerprint
from ocr_eval_mcp.runtime.launcher import Launcher

# One page gains little from more.
MOST_THREADS = 8


class Pool(Protocol):
    size: int

    @property
    def runs_our_code(self) -> bool:
        """False once a worker may run other code than the server's, whose keys its results must not be stored under."""

    async def run(self, job: Job[Any], threads: int) -> Any:
        """Runs one job. Never more than `size` are under way."""

    async def close(self) -> None: ...


def too_slow(seconds: float) -> OcrError:
    hint = "Lower dpi, split the input, or raise OCR_MCP_PAGE_SECONDS."
    return OcrError("timeout", f"The work on this item was stopped after {seconds:g} s.", hint, retryable=True)


def crashed() -> OcrError:
    hint = "The file may be damaged or memory short. Call again, lower dpi or OCR_MCP_WORKERS, or try another engine."
    return OcrError("engine_failed", "The worker died during this page, on every try.", hint, retryable=True)


class LocalPool:
    def __init__(self, size: int, seconds: float, networks: Path | None, launcher: Launcher) -> None:
        """`networks` is the folder in which compiled networks are kept."""
        self.size, self._seconds, self._networks, self._launcher = size, seconds, networks, launcher
        self._numbers = itertools.count()

    @property
    def runs_our_code(self) -> bool:
        return self._launcher.runs_our_code

    async def run(self, job: Job[Any], threads: int) -> Any:
        import pebble

        # The death may have had nothing to do with this page. The idle workers may be dead too, so a new one tries.
        for take in (self._launcher.warmest_worker, self._launcher.new_worker):
            with contextlib.suppress(pebble.ProcessExpired, BrokenExecutor):
                return await self._run_on(take(), job, threads)
        raise crashed()

    async def _run_on(self, pool: Any, job: Job[Any], threads: int) -> Any:
        import pebble

        launcher = self._launcher
        scratch = f"{launcher.scratch_prefix}-{next(self._numbers)}-job"
        context = WorkerContext(min(threads, MOST_THREADS), Path(scratch))
        arguments = job, context, self._networks if self.runs_our_code else None, fingerprint()
        try:
            return await asyncio.wrap_future(pool.schedule(worker.perform, arguments, timeout=self._seconds))
        except (asyncio.CancelledError, TimeoutError, pebble.ProcessExpired, BrokenExecutor) as error:
            # The worker is gone or about to be; what it started must go too, and only after it.
            pool.stop()
            launcher.running.remove(pool)
            asyncio.get_running_loop().run_in_executor(None, _retire, pool, scratch)
            if isinstance(error, TimeoutError):
                raise too_slow(self._seconds) from None
            raise
        finally:
            if pool in launcher.running:
                launcher.idle.append(pool)

    async def close(self) -> None:
        await asyncio.to_thread(self._launcher.close)


def _retire(pool: Any, scratch: str) -> None:
    pool.join()
    worker.sweep(scratch)
