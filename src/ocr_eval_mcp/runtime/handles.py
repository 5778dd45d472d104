"""What match ids and preview tokens stand for. They quote documents and hold passwords, so they live in memory only."""

import threading
import time
from collections import OrderedDict

LIFE_SECONDS = 1800
MOST_TOKENS = 100_000


class Handles:
    def __init__(self) -> None:
        self._held: OrderedDict[str, tuple[float, object]] = OrderedDict()
        self._lock = threading.Lock()

    def put(self, token: str, meaning: object) -> None:
        with self._lock:
            self._held[token] = (time.monotonic() + LIFE_SECONDS, meaning)
            self._held.move_to_end(token)
            while len(self._held) > MOST_TOKENS or next(iter(self._held.values()))[0] < time.monotonic():
                self._held.popitem(last=False)

    def get(self, token: str) -> object:
        deadline, meaning = self._held.get(token, (0.0, None))
        return meaning if time.monotonic() < deadline else None
