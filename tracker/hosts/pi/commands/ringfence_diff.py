"""`/ringfence-diff` shows what the agent changed. The model does not see it."""

from __future__ import annotations

from tracker.hosts.chat.diffs import diff_message
from tracker.hosts.pi.commands import CommandUse


def run(invocation: CommandUse) -> None:
    """Runs `/ringfence-diff`: shows the user the diff that the command's arguments ask for."""
    with invocation.exclusive:
        message = diff_message(invocation.session, invocation.text)
    invocation.pi.notify(message)
