"""What a command is, and running one to its end."""

import argparse
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.runtime.call import Call, Progress
from ocr_eval_mcp.runtime.host import Host
from ocr_eval_mcp.runtime.launcher import Launcher
from ocr_eval_mcp.settings import Settings


@dataclass(frozen=True)
class Command:
    declare: Callable[[argparse.ArgumentParser], None]
    # Gives the result, and whether all went well.
    run: Callable[[Call, argparse.Namespace], Awaitable[tuple[BaseModel, bool]]]
    show: Callable[[Any], None]


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        async def advance(done: int, total: int | None) -> None:
            bar.update(task, completed=done, total=total)

        yield advance


async def execute(command: Command, options: argparse.Namespace, settings: Settings, launcher: Launcher) -> int:
    host = Host(settings, "cli", launcher)
    try:
        with _progress_bar() as progress, Call(host, Guard(None), bounded=False, progress=progress) as call:
            result, went_well = await command.run(call, options)
        if options.json:
            print(result.model_dump_json())
        else:
            command.show(result)
    finally:
        await host.close()
    return 0 if went_well else 1
