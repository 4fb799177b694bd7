"""`ringfence mcp`: starts the MCP server."""

from __future__ import annotations

import click

from tracker.cli.current_folder import require_current_folder
from tracker.hosts import registry


@click.command()
@click.option(
    "--host",
    type=click.Choice(registry.hook_names()),
    help="The agent that starts it, if it is one of these.",
)
@click.option(
    "--call-limit",
    type=click.IntRange(min=1, max=10**9),
    metavar="SECONDS",
    help="How long the client waits for a call. Default: the host's limit, or 60.",
)
def mcp(host: str | None, call_limit: int | None) -> int:
    """Serve the tools of the features that are on to an MCP client.

    The client starts this in the project's folder, and speaks to it on standard input and output.
    """
    require_current_folder()
    # The SDK takes a second to load, which no other command should wait for.
    from tracker.mcp.server import serve

    serve(host, call_limit)
    return 0
