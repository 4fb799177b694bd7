"""`/park [NOTE]` has the agent wrap up and save a handoff."""

from __future__ import annotations

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.hosts.pi.calls import SAVE_TOOL
from tracker.hosts.pi.commands import CommandUse
from tracker.hosts.pi.controls import Prompt
from tracker.hosts.pi.own_tools import declaration_of
from tracker.hosts.pi.park_requests import LAPSED
from tracker.parks import prompts
from tracker.parks.tools import TOOLS

_REFUSALS = {
    "occupied": "A request to park is already pending. Wait until the agent has saved or stopped.",
    "excluded": f"pi was started without the tool {SAVE_TOOL}. Name it in --tools, and do not exclude it.",
}


def run(invocation: CommandUse) -> None:
    """Runs `/park`: asks the agent to save a handoff, and lends it the tool `save_park` for that."""
    pi, note = invocation.pi, invocation.text
    tool = next(tool for tool in TOOLS if tool.name == SAVE_TOOL)
    summary = f"[park] {printable(note) or 'Wrap up, and save a handoff'}"
    prompt = Prompt(prompts.request(note), [summary], typed=f"/park {note}".strip())
    outcome = pi.steer_with_loan(prompt, declaration_of(tool), lapsed=LAPSED)
    if outcome in _REFUSALS:
        raise RingfenceError(_REFUSALS[outcome])
    if not pi.has_ui:
        # Print mode exits as soon as the command returns.
        pi.await_idle()
    elif outcome == "queued":
        pi.notify("The agent is asked to park once its current tool calls have finished.")
