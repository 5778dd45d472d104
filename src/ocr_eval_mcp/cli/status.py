"""The engines and cache commands."""

import argparse

from ocr_eval_mcp.cli.command import Command
from ocr_eval_mcp.cli.output import note, say, table
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.results import PathText, Result
from ocr_eval_mcp.tools.engines import EngineList, ListEngines, list_engines


async def _engines(call: Call, options: argparse.Namespace) -> tuple[EngineList, bool]:
    return await list_engines(call, ListEngines()), True


def _show_engines(result: EngineList) -> None:
    def languages(codes: list[str]) -> str:
        return " ".join(codes) if len(codes) <= 16 else f"{' '.join(codes[:8])} and {len(codes) - 8} more"

    rows = (
        (each.name, each.status, each.version, languages(each.languages), each.hint or "") for each in result.engines
    )
    table(("engine", "status", "version", "languages", "hint"), rows)
    destinations = (
        (each.name, each.sends_pages_to, "yes" if each.leaves_machine else "no", each.max_pages)
        for each in result.engines
        if each.sends_pages_to
    )
    table(("engine", "sends pages to", "off this machine", "pages a job"), destinations)
    if result.hint:
        note(result.hint)


class CacheUsage(Result):
    folder: PathText
    entries: int
    megabytes: float
    limit_megabytes: float
    removed: int


def _declare_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("info", "clear"), default="info")


async def _cache(call: Call, options: argparse.Namespace) -> tuple[CacheUsage, bool]:
    cache = call.host.cache
    removed = cache.forget() if options.action == "clear" else 0
    entries, size = cache.usage()
    usage = CacheUsage(
        folder=str(cache.folder),
        entries=entries,
        megabytes=round(size / 1e6, 2),
        limit_megabytes=cache.limit / 1e6,
        removed=removed,
    )
    return usage, True


def _show_cache(usage: CacheUsage) -> None:
    removed = f" Removed {usage.removed}." if usage.removed else ""
    say(f"{usage.folder}: {usage.entries} entries, {usage.megabytes:g} of {usage.limit_megabytes:g} MB.{removed}")


ENGINES = Command(lambda parser: None, _engines, _show_engines)
CACHE = Command(_declare_cache, _cache, _show_cache)
