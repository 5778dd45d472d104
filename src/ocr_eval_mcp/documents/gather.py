"""For work that needs all of a file's pages: holding them, across calls, until the last one is in."""

import os
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from ocr_eval_mcp.documents.pages import PageIterator, PageTask
from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import QUOTING, State, expired

Outcome = list[Page | Problem] | Problem


@dataclass(frozen=True)
class Gathered:
    path: Path
    # Of the file when its pages were read; empty if it could not be opened.
    digest: str
    page_count: int
    pages: list[tuple[int, Outcome]]

    def readings(self, engine: int = 0) -> list[tuple[int, Page | Problem]]:
        return [(number, each if isinstance(each, Problem) else each[engine]) for number, each in self.pages if each]


class GatherState(State):
    group = QUOTING

    digest: str = ""
    page_count: int = 0
    # The pages of earlier calls, packed.
    held: list[bytes] = []


@cache
def _codec() -> TypeAdapter[list[tuple[int, Outcome]]]:
    return TypeAdapter(list[tuple[int, Outcome]])


def _lean(reading: Page | Problem) -> Page | Problem:
    if isinstance(reading, Problem):
        return reading
    lines = (replace(line, words=tuple(replace(word, lattice="") for word in line.words)) for line in reading.lines)
    return replace(reading, lines=tuple(lines))


async def gather_files(
    call: Call,
    page_iterator: PageIterator,
    state: GatherState,
    read: Callable[[PageTask], Awaitable[list[Page | Problem]]],
    finish: Callable[[Gathered], Awaitable[bool]],
) -> bool:
    """Calls `finish` for each file, until it returns False. Returns whether every file is done before the deadline."""
    fresh: list[tuple[int, Outcome]] = []

    async def finish_file() -> bool:
        earlier = [page for packed in state.held for page in _codec().validate_json(zlib.decompress(packed))]
        file = Gathered(Path(os.fsdecode(state.path)), state.digest, state.page_count, earlier + fresh)
        go_on = await call.in_time(finish(file))
        state.held.clear()
        fresh.clear()
        return go_on

    async def go_through() -> bool:
        if state.held and not state.page and not await finish_file():
            return False
        async with call.in_order(page_iterator, read) as outcomes:
            async for task, outcome in outcomes:
                document = None if isinstance(task.document, Problem) else task.document
                digest = document.digest if document else ""
                if state.held and (os.fsencode(task.entry.path), digest) != (state.path, state.digest):
                    raise expired(f"{os.fsdecode(state.path)} changed while it was being read.")
                state.digest, state.page_count = digest, document.page_count if document else 1
                fresh.append((task.number, outcome))
                await page_iterator.passed(task)
                if not task.pages_after and not await finish_file():
                    return not task.files_after
        return True

    is_done = False
    with call.until_deadline():
        is_done = await go_through()
    if fresh:
        lean = [(number, each if isinstance(each, Problem) else list(map(_lean, each))) for number, each in fresh]
        state.held.append(zlib.compress(_codec().dump_json(lean, exclude_defaults=True), 1))
    return is_done
