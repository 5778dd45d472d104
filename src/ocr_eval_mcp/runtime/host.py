"""What lives as long as the server: the pool, the cache, and the jobs that outlast a call."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from ocr_eval_mcp.fs.cache import Cache
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.runtime.fingerprint import fingerprint
from ocr_eval_mcp.runtime.handles import Handles
from ocr_eval_mcp.runtime.launcher import Launcher
from ocr_eval_mcp.runtime.pool import LocalPool, Pool
from ocr_eval_mcp.settings import Settings

UNCLAIMED_JOBS = 128
KEPT_NOTES, NOTE_BYTES = 256, 64 << 20


def key_of(group: str, *parts: object) -> str:
    return f"{group}-{hashlib.sha256(ascii((fingerprint(), *parts)).encode()).hexdigest()[:32]}"


@dataclass(eq=False)
class RunningJob:
    task: asyncio.Future[Any]
    claims: set[object] = field(default_factory=set)


class Host:
    def __init__(self, settings: Settings, transport: str = "stdio", launcher: Launcher | None = None) -> None:
        self.settings, self.transport = settings, transport
        self.started = time.monotonic()
        # Now, before the files can change under a server that has loaded them.
        fingerprint()
        self.cache = Cache(settings.cache_dir / "pages", settings.cache_mb)
        networks = settings.cache_dir / "networks" if settings.cache_mb else None
        self.pool: Pool = LocalPool(settings.workers, settings.page_seconds, networks, launcher or Launcher())
        if settings.dask_scheduler:
            from ocr_eval_mcp.runtime.cluster import ClusterPool

            self.pool = ClusterPool(settings.dask_scheduler, settings.page_seconds)
        self.handles = Handles()
        self.jobs: dict[str, RunningJob] = {}
        # By engine and width: the turns at each endpoint on a network.
        self.lanes: dict[tuple[str, int], asyncio.Semaphore] = {}
        self._notes: dict[str, bytes] = {}
        self._slots = asyncio.Semaphore(0)
        self._slot_count = self._running = 0

    async def wait_for_slot(self) -> None:
        """First come, first served."""
        while self._slot_count < self.pool.size:
            self._slot_count += 1
            self._slots.release()
        await self._slots.acquire()

    def give_slot_back(self) -> None:
        self._slots.release()

    def launch(self, key: str, job: Job[Any], wide: bool, keep: Callable[[Any], None] | None) -> RunningJob:
        """Starts a job in a slot that the caller holds. A wide one may use every idle core."""
        threads = self.pool.size - self._running if wide else 1
        self._running += 1
        freed = False

        def free(_: object = None) -> None:
            nonlocal freed
            if not freed:
                freed = True
                self._running -= 1
                self._slots.release()

        async def run() -> Any:
            result = await self.pool.run(job, threads)
            free()
            if keep and self.pool.runs_our_code:
                await asyncio.to_thread(keep, result)
            return result

        running = self.start(key, run())
        running.task.add_done_callback(free)
        return running

    def start(self, key: str, work: Awaitable[Any]) -> RunningJob:
        running = self.jobs[key] = RunningJob(asyncio.ensure_future(work))
        # A failure that nobody collects is no news.
        running.task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return running

    def release(self, key: str, claim: object, hold: bool = False) -> None:
        """Ends a claim. A job that nobody else wants is stopped and dropped, unless it is held for a later call."""
        if running := self.jobs.get(key):
            running.claims.discard(claim)
            if not running.claims and not hold:
                del self.jobs[key]
                running.task.cancel()

    def drop_old_jobs(self) -> None:
        unclaimed = [key for key, running in self.jobs.items() if not running.claims and running.task.done()]
        for key in unclaimed[: -max(UNCLAIMED_JOBS, 16 * self.pool.size)]:
            del self.jobs[key]

    def note(self, key: str, data: bytes, on_disk: bool) -> None:
        """Keeps what a later call will need: in memory, and on disk so that it survives a restart."""
        self._notes[key] = data
        while len(self._notes) > KEPT_NOTES or sum(map(len, self._notes.values())) > NOTE_BYTES + len(data):
            del self._notes[next(iter(self._notes))]
        if on_disk:
            self.cache.put(key, data)

    def recall(self, key: str) -> bytes | None:
        return self._notes.get(key) or self.cache.get(key)

    def forget(self, group: str) -> None:
        self._notes = {key: data for key, data in self._notes.items() if not key.startswith(group)}
        # One that is left running would store its result afterwards.
        for key in [key for key, running in self.jobs.items() if key.startswith(group) and not running.claims]:
            self.jobs.pop(key).task.cancel()
        self.cache.forget(group)

    async def close(self) -> None:
        tasks = [running.task for running in self.jobs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.pool.close()
