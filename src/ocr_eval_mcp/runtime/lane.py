"""Work that waits on a network. It runs in the server beside the pool, so it holds no worker."""

import asyncio
from collections.abc import Awaitable, Callable

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.runtime.call import Call


class Lane:
    """One job's use of one engine's endpoint. All calls share its `width` requests at a time."""

    def __init__(self, call: Call, name: str, width: int, limit: int | None) -> None:
        self._call, self._name, self._limit = call, name, limit
        self._slots = call.host.lanes.setdefault((name, width), asyncio.Semaphore(width))
        self._sent_before = call.pages_sent[name]
        self._admitted: set[str] = set()
        self._failure: OcrError | None = None
        call.look_further(width)

    def close(self, failure: OcrError) -> None:
        """The rest of this call's requests fail in the same way, unsent."""
        self._failure = failure

    def admit(self, key: str) -> None:
        """Counts a request against the limit, before any work is spent on it. One that is under way costs nothing."""
        if key in self._admitted or self._call.joinable(key):
            return
        if self._failure:
            raise OcrError.of(self._failure.problem)
        if self._limit is not None and self._sent_before + len(self._admitted) >= self._limit:
            message = f"Not sent: the job has reached max_pages, the {self._limit} that {self._name} may be sent."
            hint = "If more pages are to be sent, raise max_pages in its profile. Those already answered are cached."
            raise OcrError("too_large", message, hint, retryable=True)
        self._admitted.add(key)

    async def send[Result](self, key: str, request: Callable[[], Awaitable[Result]]) -> Result:
        """Makes the request, or joins the one with this key. Like a worker's job, it outlasts a call that ends."""
        running = self._call.joinable(key)
        if running is None:
            self.admit(key)
            await self._slots.acquire()
            running = self._call.joinable(key)
            if running or self._failure:
                self._slots.release()
            if running is None:
                if self._failure:
                    raise OcrError.of(self._failure.problem)
                self._call.pages_sent[self._name] += 1
                running = self._call.host.start(key, request())
                running.task.add_done_callback(lambda _: self._slots.release())
        result: Result = await self._call.result_of(key, running)
        return result
