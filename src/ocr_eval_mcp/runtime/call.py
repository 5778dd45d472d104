"""One call's share of the host: its guard, its budgets, and its turn in the pool."""

import asyncio
import contextlib
import math
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from types import TracebackType
from typing import Any, Self

from ocr_eval_mcp import limits
from ocr_eval_mcp.engines.registry import Registry
from ocr_eval_mcp.errors import Problem, problem_of
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.runtime.host import Host, RunningJob
from ocr_eval_mcp.runtime.launcher import NoWorkers

Progress = Callable[[int, int | None], Awaitable[None]]

# Items under way for each worker, so that one slow page does not leave the others idle.
LOOKAHEAD = 4
# However small the budget, each call gets this long to start its first item.
GRACE_SECONDS = 0.25
# And this long to list its files, which a cursor cannot split.
LISTING_SECONDS = 5

# The jobs that the current item has claimed. They are held until the item has been delivered.
_item_keys: ContextVar[list[str] | None] = ContextVar("item_keys", default=None)


class _OutOfTime(Exception):
    """Ends the block of `Call.until_deadline`."""


@dataclass
class Attempt:
    """If the deadline cut it short, the call has to answer now, with a cursor."""

    timed_out: bool = False


class Call:
    """Use it as a context. A bounded call has the time and size budgets of an MCP reply."""

    def __init__(self, host: Host, guard: Guard, bounded: bool = True, progress: Progress | None = None) -> None:
        self.host, self.settings = host, host.settings
        self.started, self.is_bounded = time.monotonic(), bounded
        seconds = host.settings.call_seconds
        self.deadline = self.started + seconds - min(2.0, seconds / 10) if bounded else math.inf
        self.guard = guard.for_call(max(self.deadline, self.started + LISTING_SECONDS))
        # The room in the reply, in bytes, for text and for pictures.
        self.reply_bytes = limits.REPLY_BYTES if bounded else math.inf
        self.picture_bytes = limits.PICTURE_BYTES if bounded else math.inf
        # Whether this call continues an earlier one, has one page only, or has met a password.
        self.resumed = self.single_page = self.saw_secret = False
        # By engine: the pages that this job has sent over a network, in this call and those before it.
        self.pages_sent: Counter[str] = Counter()
        self._further, self._may_feed = 0, asyncio.Event()
        self._progress, self._reported = progress, -1
        self._turn = asyncio.Lock()
        self._claimed: set[str] = set()
        self._graced = False
        self._no_workers: NoWorkers | None = None

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        for key in self._claimed:
            self.host.release(key, self, hold=kind is None)
        self.host.drop_old_jobs()

    async def report(self, done: int, total: int | None) -> None:
        if self._progress and done > self._reported:
            self._reported = done
            await self._progress(done, total)

    async def work[Result](self, key: str, job: Job[Result], keep: Callable[[Result], None] | None = None) -> Result:
        """Runs the job in a worker, or joins the one with this key. `keep` sees the result even if nobody waits."""
        self._require_workers()
        running = self.joinable(key)
        if running is None:
            # With one request of each call in the queue at a time, calls take turns.
            async with self._turn:
                await self.host.wait_for_slot()
            running = self.host.jobs.get(key)
            if running and not running.task.done():
                self.host.give_slot_back()
            else:
                running = self.host.launch(key, job, self.single_page, keep)
        result: Result = await self.result_of(key, running)
        return result

    def joinable(self, key: str) -> RunningJob | None:
        running = self.host.jobs.get(key)
        # A finished job may be a failure, which only the call that it was held for should see.
        if running and running.task.done() and not running.claims and not self.resumed:
            return None
        return running

    async def result_of(self, key: str, running: RunningJob) -> Any:
        running.claims.add(self)
        self._claimed.add(key)
        if (keys := _item_keys.get()) is not None:
            keys.append(key)
        try:
            return await asyncio.shield(running.task)
        except NoWorkers as error:
            self._no_workers = error
            raise

    def look_further(self, items: int) -> None:
        """Keeps so many more items under way, for work that waits without a worker."""
        self._further = max(self._further, items)
        self._may_feed.set()

    def _require_workers(self) -> None:
        """Tools let a page fail alone, so the call remembers a failure that every page would meet in turn."""
        if self._no_workers:
            raise self._no_workers

    @contextlib.contextmanager
    def until_deadline(self) -> Iterator[Attempt]:
        """At the deadline, the block ends in the `in_time` or `in_order` that it is waiting for, and nowhere else."""
        attempt = Attempt()
        try:
            yield attempt
        except _OutOfTime:
            attempt.timed_out = True

    async def in_time[Result](self, work: Awaitable[Result]) -> Result:
        """For use within `until_deadline`. Jobs already in a worker go on past the deadline."""
        if not self._graced:
            self._graced, self.deadline = True, max(self.deadline, time.monotonic() + GRACE_SECONDS)
        left = self.deadline - time.monotonic()
        try:
            async with asyncio.timeout(left if left < math.inf else None):
                return await work
        except TimeoutError:
            raise _OutOfTime from None

    @contextlib.asynccontextmanager
    async def in_order[Item, Result](
        self, items: AsyncIterable[Item], work: Callable[[Item], Awaitable[Result]]
    ) -> AsyncIterator[AsyncIterator[tuple[Item, Result | Problem]]]:
        """Works on several items at once and gives their results in order. For use within `until_deadline`."""
        results = self._in_order(items, work)
        try:
            yield results
        finally:
            await results.aclose()

    async def _in_order[Item, Result](
        self, items: AsyncIterable[Item], work: Callable[[Item], Awaitable[Result]]
    ) -> AsyncGenerator[tuple[Item, Result | Problem]]:
        queue: asyncio.Queue[tuple[Item, list[str], asyncio.Task[Result | Problem]] | Exception | None] = (
            asyncio.Queue()
        )
        tasks: set[asyncio.Task[Any]] = set()

        async def attempt(item: Item, keys: list[str]) -> Result | Problem:
            _item_keys.set(keys)
            try:
                return await work(item)
            except Exception as error:
                return problem_of(error)

        async def feed() -> None:
            try:
                async for item in items:
                    keys: list[str] = []
                    task = asyncio.create_task(attempt(item, keys))
                    tasks.add(task)
                    queue.put_nowait((item, keys, task))
                    while len(tasks) >= LOOKAHEAD * self.host.pool.size + self._further:
                        self._may_feed.clear()
                        await self._may_feed.wait()
                queue.put_nowait(None)
            except Exception as error:
                queue.put_nowait(error)

        feeder = asyncio.create_task(feed())
        try:
            while (entry := await self.in_time(queue.get())) is not None:
                if isinstance(entry, Exception):
                    raise entry
                item, keys, task = entry
                result = await self.in_time(task)
                self._require_workers()
                yield item, result
                tasks.discard(task)
                self._may_feed.set()
                for key in keys:
                    self._finish(key)
                if time.monotonic() > self.deadline and not (feeder.done() and not tasks):
                    raise _OutOfTime
        finally:
            for pending in (feeder, *tasks):
                pending.cancel()

    def _finish(self, key: str) -> None:
        self._claimed.discard(key)
        self.host.release(key, self)

    async def work_once[Result](
        self, key: str, job: Job[Result], keep: Callable[[Result], None] | None = None
    ) -> Result:
        """As `work`, for a job that belongs to no item and so need not be held once it has answered."""
        result = await self.work(key, job, keep)
        self._finish(key)
        return result
