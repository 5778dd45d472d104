"""Spreading one page's work over the cores that its job was given."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def on_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    if threads == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
