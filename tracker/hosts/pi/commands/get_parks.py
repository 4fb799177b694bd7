"""`/get-parks` resumes parked work, or marks it obsolete."""

from __future__ import annotations

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.hosts.pi.commands import CommandUse
from tracker.hosts.pi.controls import Controls, Prompt
from tracker.parks import prompts
from tracker.parks.park import Park
from tracker.parks.store import Shelf

_RESUME, _OBSOLETE = "Resume this park", "Mark obsolete"


def run(invocation: CommandUse) -> None:
    """Runs `/get-parks`: lets the user pick one of the project's saved handoffs, and what to do with it.

    Where pi cannot ask, it only lists them.
    """
    pi = invocation.pi
    shelf = Shelf(invocation.session.root)
    if invocation.text:
        raise RingfenceError("/get-parks takes no arguments.")
    parks, damaged = shelf.active()
    if damaged:
        pi.notify("\n".join(map(printable, damaged)), "warning")
    labelled = {park.label: park for park in parks}
    if not parks:
        pi.notify("This project has no active parks.")
    elif not pi.has_ui:
        pi.notify("\n".join([*labelled, "Print and JSON mode cannot ask. See `ringfence park --help`."]))
    elif label := pi.select("Which park?", list(labelled)):
        _act_on(pi, shelf, labelled[label])


def _act_on(pi: Controls, shelf: Shelf, park: Park) -> None:
    """Asks the user whether to resume a park or to mark it obsolete, and does that."""
    title = printable(park.title)
    action = pi.select(title, [_RESUME, _OBSOLETE])
    if action == _RESUME:
        _resume(pi, _read_again(shelf, park))
    elif action == _OBSOLETE and pi.confirm(
        "Mark obsolete?", f"{title}\nIt leaves the list. Its file stays."
    ):
        shelf.mark_obsolete(_read_again(shelf, park))
        pi.notify(f"Marked obsolete: {title}")


def _read_again(shelf: Shelf, chosen: Park) -> Park:
    """Returns the chosen park as it is on the disk now, or raises a RingfenceError if it is not active.

    The user may have taken long, and another session may have changed the file.
    """
    parks, _ = shelf.active()
    park = next((park for park in parks if park.path == chosen.path), None)
    if park is None:
        raise RingfenceError("That park is no longer active.")
    return park


def _resume(pi: Controls, park: Park) -> None:
    """Starts a run of the agent with the park's handoff. Raises a RingfenceError if the agent is busy."""
    summary = [f"[park] Resuming: {printable(park.title)}"]
    if not pi.wake(Prompt(prompts.resumption(park), summary, typed="/get-parks", task=park.title)):
        raise RingfenceError("The agent is working. Wait for it or stop it, then run /get-parks again.")
