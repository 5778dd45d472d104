"""Timing a call, and watching a server's memory."""

import random
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import psutil

from benchmarks.client import Client


def misread(text, rate=0.02):
    chance = random.Random(0)
    return "".join(chance.choice(("", "e", char + "l")) if chance.random() < rate else char for char in text)


def timed(work, *arguments, **keywords):
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


@contextmanager
def new_server(folder, cache_dir=None):
    """With `peak_mb`: the most memory that it and its workers have held together."""
    with Client(allowed_dirs=folder, cache_dir=cache_dir or tempfile.mkdtemp(dir=folder), toolsets="all") as server:
        root, server.peak_mb = psutil.Process(server.process.pid), 0

        def watch():
            while server.process.poll() is None:
                with suppress(psutil.Error):
                    held = sum(each.memory_info().rss for each in (root, *root.children(recursive=True)))
                    server.peak_mb = max(server.peak_mb, held // 10**6)
                time.sleep(0.2)

        threading.Thread(target=watch, daemon=True).start()
        yield server
