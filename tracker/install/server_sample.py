"""Starts the MCP server as a client would, and asks for the names of its tools."""

from __future__ import annotations

import asyncio
import logging
import os

from mcp import ClientSession, StdioServerParameters, stdio_client

from tracker.hosts.setup.samples import SECONDS, SampleError

# The SDK would print a traceback for each line of a broken server's output.
logging.getLogger("mcp").addHandler(logging.NullHandler())


def tools_offered(command: list[str]) -> list[str]:
    """Starts an MCP server with `command`, and returns the names of its tools.

    Raises a SampleError if it fails.
    """
    try:
        return asyncio.run(_listed(command))
    except OSError as error:
        raise SampleError(f"{command[0]} cannot be started: {error.strerror}") from error
    # Whatever goes wrong in the exchange comes out of the SDK's task groups.
    except (ExceptionGroup, ValueError) as error:
        raise SampleError("it gave no list of tools") from error


async def _listed(command: list[str]) -> list[str]:
    """Runs the MCP server for one exchange, and returns the names of the tools that it lists."""
    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    with open(os.devnull, "w") as nowhere:
        async with (
            stdio_client(server, nowhere) as streams,
            ClientSession(*streams, read_timeout_seconds=SECONDS) as client,
        ):
            await client.initialize()
            return [tool.name for tool in (await client.list_tools()).tools]
