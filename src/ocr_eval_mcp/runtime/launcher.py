"""Starting and stopping worker processes. It needs no settings, so a command can use it before it has read any."""

import contextlib
import multiprocessing
from concurrent.futures import BrokenExecutor
from functools import cached_property
from multiprocessing.process import BaseProcess
from typing import Any

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.runtime import worker
from ocr_eval_mcp.runtime.fingerprint import fingerprint, fingerprint_on_disk

# Pebble's threads sleep this long at a time, and a command cannot end until they wake.
COMMAND_POLL_SECONDS = 0.02


class NoWorkers(OcrError):
    """No page can be read at all, so the whole call fails."""


class Launcher:
    """Each worker is a Pebble pool of one, so that it starts only when needed, and the warmest is used first."""

    def __init__(self) -> None:
        self.idle: list[Any] = []
        self.running: list[Any] = []
        self.runs_our_code = True
        self._context = multiprocessing.get_context("spawn")
        self._janitor: BaseProcess | None = None

    @cached_property
    def scratch_prefix(self) -> str:
        """Only when needed, so that a server still starts on a full disk, and can say what is wrong."""
        try:
            return worker.scratch_prefix()
        except FileNotFoundError:
            hint = "Free some disk space, or set TMPDIR to a folder that can be written, then call again."
            raise NoWorkers("too_large", "No temporary folder can be written.", hint, retryable=True) from None

    def start_ahead(self) -> None:
        """One worker loads the code that reads pages, while the command loads its own."""
        import pebble

        pebble.CONSTS.sleep_unit = COMMAND_POLL_SECONDS
        # The command may need no worker. If it does, it meets the failure again.
        with contextlib.suppress(NoWorkers, OSError, BrokenExecutor):
            pool = self._new_pool(is_ahead=True)
            # Asking is what starts its process.
            if pool.active:
                self.idle.append(pool)

    def new_worker(self) -> Any:
        self.runs_our_code &= fingerprint_on_disk() == fingerprint()
        return self._new_pool(is_ahead=False)

    def _new_pool(self, is_ahead: bool) -> Any:
        import pebble

        if self._janitor is None or not self._janitor.is_alive():
            news, self._to_janitor = self._context.Pipe(duplex=False)
            janitor = self._context.Process(target=worker.janitor, args=(news, self.scratch_prefix), daemon=True)
            janitor.start()
            self._janitor = janitor
        arguments = self._to_janitor, is_ahead
        pool = pebble.ProcessPool(1, initializer=worker.start, initargs=arguments, context=self._context)
        self.running.append(pool)
        return pool

    def warmest_worker(self) -> Any:
        while self.idle:
            if (pool := self.idle.pop()).active:
                return pool
        return self.new_worker()

    def close(self) -> None:
        pools, self.running = self.running, []
        for pool in pools:
            pool.stop()
        for pool in pools:
            pool.join()
        if self._janitor:
            self._janitor.kill()
