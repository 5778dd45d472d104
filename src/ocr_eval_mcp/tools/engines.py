"""list_engines: what can be used, and the server's health."""

import asyncio
import time

from ocr_eval_mcp import __version__
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.requests import Request
from ocr_eval_mcp.tools.common.results import PathText, Result, Seconds, optional


class ListEngines(Request):
    pass


class EngineEntry(Result):
    name: str
    available: bool
    status: str
    version: str | None
    languages: list[str]
    # Whether consensus, engines=[] and engine=all use it.
    everyday: bool
    hint: str | None
    # Of a vision model: where its pages go, whether that is off this machine, and how many one job may send.
    sends_pages_to: str | None = optional()
    leaves_machine: bool | None = optional()
    max_pages: int | None = optional()


class ServerEntry(Result):
    version: str
    uptime_s: Seconds
    transport: str
    workers: int
    toolsets: list[str]


class EngineList(Result):
    engines: list[EngineEntry]
    default: str
    allowed_dirs: list[PathText]
    server: ServerEntry
    hint: str | None = optional()


def _entry(spec: Spec) -> EngineEntry:
    entry = EngineEntry(
        name=spec.name,
        available=spec.probe.available,
        status=spec.probe.status,
        version=spec.probe.version or None,
        languages=list(spec.probe.languages or ()),
        everyday=spec.everyday,
        hint=spec.probe.hint or None,
    )
    if model := spec.vision:
        entry.sends_pages_to, entry.leaves_machine = model.base_url, model.leaves_machine
        entry.max_pages = model.page_limit
        if model.only_when_doubtful and not spec.everyday:
            entry.hint = entry.hint or "only_when_doubtful has no effect until the profile also says everyday = true."
    return entry


async def list_engines(call: Call, request: ListEngines) -> EngineList:
    host, folder, hints = call.host, call.settings.engines_dir, []
    if call.guard.roots == []:
        hints.append("No folder is allowed yet. Set OCR_MCP_ALLOWED_DIRS, or start the server with --allow DIR.")
    hints += [f"The allowed folder {root} does not exist." for root in call.guard.roots or () if not root.is_dir()]
    if folder and not folder.is_dir():
        hints.append(f"OCR_MCP_ENGINES_DIR names {folder}, which is not a folder.")
    result = EngineList(
        engines=[_entry(spec) for spec in await asyncio.to_thread(call.registry.all)],
        default="rapidocr",
        allowed_dirs=list(map(str, call.guard.roots or ())),
        server=ServerEntry(
            version=__version__,
            uptime_s=time.monotonic() - host.started,
            transport=host.transport,
            workers=host.pool.size,
            toolsets=call.settings.toolsets,
        ),
        hint=" ".join(hints) or None,
    )
    cut = fit(call, result, "engines", "allowed_dirs")
    if cut["engines"]:
        hints.append(f"{len(cut['engines'])} more engine(s) did not fit here; ocr-eval-mcp engines lists them all.")
    if cut["allowed_dirs"]:
        hints.append(f"{len(cut['allowed_dirs'])} more allowed folder(s) did not fit here.")
    result.hint = " ".join(hints) or None
    return result
