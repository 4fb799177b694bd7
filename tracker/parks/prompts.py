"""What the model is told when work is parked and resumed."""

from __future__ import annotations

from guard.display import printable
from tracker.parks import body
from tracker.parks.changes import changes_since
from tracker.parks.park import Park


def request(note: str, saving: str = "Call save_park exactly once") -> str:
    """`saving` is how this host's model saves a park."""
    steps = (
        "The user wants this work parked, so that a conversation with no memory of it can take it up.\n\n"
        "1. Take on nothing new.\n"
        "2. Bring the smallest step that is under way to a safe state.\n"
        "3. Run only the checks that you need in order to describe the state truthfully.\n"
        f"4. {saving}. Be concrete: give paths, commands and results, failures too. Leave out secrets. The"
        " project, branch, HEAD, changed files and running jobs are recorded for you.\n"
        "5. Tell the user the saved path, and stop."
    )
    return f"{steps}\n\nThe user's note, to act on before you save: {note.strip()}" if note.strip() else steps


def resumption(park: Park) -> str:
    changes = "\n".join(changes_since(park))
    return (
        f"Resume the work parked on {park.created:%Y-%m-%d at %H:%M} UTC in {printable(park.path)}\n\n"
        "The handoff below is how things stood then. Before you trust it, verify the work tree, the branch,"
        " the tests and any external state that it relies on. Where they differ from it, go by what you find,"
        " and tell the user. Then carry on with what is left to do.\n\n"
        f"What has changed since:\n{changes}\n\n"
        f"The handoff:\n\n{body.readable(park.title, park.body)}"
    )
