"""glibc keeps the memory of one large page for good, unless it is asked to give it back."""

import ctypes
import sys

import psutil

# Fetching memory from the system is slow, so a worker keeps this much for its next page.
SPARE_BYTES = 48 << 20
# The option of `mallopt`, and its value, by which each large block goes back as soon as it is freed.
M_MMAP_THRESHOLD, LARGE_BLOCK = -3, 2 << 20


class Heap:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if sys.platform == "linux" else None
        self._trimmed_to = 0

    def give_back(self, is_short: bool) -> None:
        """After a job. If memory `is_short`, later jobs pay a little time for a lower peak."""
        if self._libc is None or not hasattr(self._libc, "malloc_trim"):
            return
        if is_short:
            self._libc.mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK)
        if psutil.Process().memory_info().rss > self._trimmed_to + SPARE_BYTES:
            self._libc.malloc_trim(0)
            self._trimmed_to = psutil.Process().memory_info().rss
