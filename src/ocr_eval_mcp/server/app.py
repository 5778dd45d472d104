"""The MCP server: tools listed, called, and answered in one form."""

import base64
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel

from ocr_eval_mcp import __version__
from ocr_eval_mcp.engines.registry import Registry
from ocr_eval_mcp.errors import clipped, error_json, problem_of
from ocr_eval_mcp.fs.guard import Guard, default_roots
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import Host
from ocr_eval_mcp.server.arguments import as_meant
from ocr_eval_mcp.server.tools import INSTRUCTIONS, OPT_IN, Tool, tools_for
from ocr_eval_mcp.settings import Settings
from ocr_eval_mcp.tools.common.pictures import Illustrated
from ocr_eval_mcp.tools.common.reply import reply_text
from ocr_eval_mcp.tools.common.schema import input_schema, output_schema, parse_arguments

log = logging.getLogger(__name__)


@cache
def describe(tool: Tool, open_world: bool = False) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=input_schema(tool.request),
        # Some clients drop pictures that come with structured content.
        output_schema=None if issubclass(tool.result, Illustrated) else output_schema(tool.result),
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.writes,
            destructive_hint=tool.writes,
            idempotent_hint=True,
            open_world_hint=open_world,
        ),
    )


def _answer(result: BaseModel) -> types.CallToolResult:
    text = reply_text(result)
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    if not isinstance(result, Illustrated):
        return types.CallToolResult(content=content, structured_content=json.loads(text))
    for picture in result.pictures:
        kind = "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg"
        content.append(types.ImageContent(data=base64.b64encode(picture).decode(), mime_type=kind))
    return types.CallToolResult(content=content)


def build_server(settings: Settings, transport: str) -> Server[Host]:
    tools = tools_for(settings.toolsets)
    guard = Guard(settings.allowed_dirs or default_roots())

    @asynccontextmanager
    async def lifespan(_: Server[Host]) -> AsyncIterator[Host]:
        host = Host(settings, transport)
        try:
            yield host
        finally:
            await host.close()

    async def list_tools(context: ServerRequestContext[Host], params: Any) -> types.ListToolsResult:
        open_world = Registry(settings).reaches_off_machine()
        return types.ListToolsResult(tools=[describe(tool, open_world) for tool in tools.values()])

    async def call_tool(
        context: ServerRequestContext[Host], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = tools.get(params.name)
        if tool is None:
            message = f"There is no tool named '{clipped(params.name, 100)}'. The tools are {', '.join(tools)}."
            raise MCPError(types.INVALID_PARAMS, f"{message} {OPT_IN}")
        started, outcome = time.monotonic(), "cancelled"
        try:
            request = parse_arguments(tool.request, as_meant(params.arguments or {}, describe(tool).input_schema))
            with Call(context.lifespan_context, guard, progress=context.session.report_progress) as call:
                answer = _answer(await tool.run(call, request))
            outcome = "ok"
            return answer
        except Exception as error:
            problem = problem_of(error)
            outcome = problem.code
            text = error_json(problem)
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
        finally:
            log.info("%s: %s in %.2f s", params.name, outcome, time.monotonic() - started)

    return Server(
        "ocr-eval-mcp",
        version=__version__,
        instructions=INSTRUCTIONS,
        lifespan=lifespan,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(settings: Settings) -> None:
    server = build_server(settings, "stdio")
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
