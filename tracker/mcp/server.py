"""Serves the tools on standard input and output, until the input ends."""

from __future__ import annotations

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tracker.base import sessions
from tracker.base.tools import Tool
from tracker.features import tools_for
from tracker.hosts.payloads import SERVER_NAME
from tracker.mcp.callers import Callers
from tracker.mcp.calls import McpToolCall


def serve(host: str | None, limit: float | None) -> None:
    """Runs the MCP server until its input ends. `host` and the call `limit` are worked out if None."""
    sessions.stop_beating()
    asyncio.run(_serve(Callers(host, limit)))


async def _serve(callers: Callers) -> None:
    """Answers the client's requests to list and to call tools. Each call runs in a thread of its own."""
    # With any bound, calls that wait for their jobs would hold up the one that is to kill them.
    threads = ThreadPoolExecutor(max_workers=sys.maxsize)

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        tools = tools_for(callers.of(context.meta or {}).session)
        return types.ListToolsResult(tools=list(map(_offered, tools)))

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call = McpToolCall(context, request, callers.of(context.meta or {}))
        try:
            return await asyncio.wrap_future(threads.submit(call.run))
        finally:
            call.cancelled.set()

    version = metadata.version("ringfence")
    server = Server(SERVER_NAME, version=version, on_list_tools=list_tools, on_call_tool=call_tool)
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        # The calls have been cancelled by now. One that is starting a job gets to record it.
        await asyncio.to_thread(threads.shutdown)


def _offered(tool: Tool) -> types.Tool:
    """Returns one of our tools as the MCP protocol describes it to a client."""
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=dict(tool.parameters),
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )
