"""How networks are kept, in a run and between runs. Light to import, since each worker sets it as it starts."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from ocr_eval_mcp.fs.cache import Cache


@dataclass
class NetworkStore:
    cache: Cache | None = None
    # Of the code and the libraries.
    fingerprint: str = ""
    # Whether the detector gives back its 100 MB after each page, and the heap its large blocks. That costs time.
    spares_memory: bool = False

    def get(self, name: str, processor: str, make: Callable[[], bytes]) -> bytes:
        if self.cache is None:
            return make()
        key = f"{name}-{hashlib.sha256(f'{self.fingerprint} {processor}'.encode()).hexdigest()[:32]}"
        if data := self.cache.get(key):
            return data
        # Workers start together, and one can compile for all.
        with self.cache.turn_at(name):
            if not (data := self.cache.get(key)):
                data = make()
                self.cache.put(key, data)
        return data


STORE = NetworkStore()
