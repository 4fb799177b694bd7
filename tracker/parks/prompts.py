"""Writes what the model is told when work is parked and resumed."""

from __future__ import annotations

from guard.display import printable
from tracker.parks import body
from tracker.parks.changes import changes_since
from tracker.parks.handoff import SECTIONS
from tracker.parks.park import Park


def request(note: str) -> str:
    """Returns the prompt that has the model park its work with the tool `save_park`, with the user's note if
    any.
    """
    steps = _steps("Call save_park exactly once.")
    return f"{steps}\n\nThe user's note, to act on before you save: {note.strip()}" if note.strip() else steps


def park_command(line: str, words: str) -> str:
    """Returns the prompt that has the model park its work through the command line, for a host without the
    tool.

    `line` runs `ringfence park`, and `words` is the host's placeholder for the user's note.
    """
    steps = _steps("Run the command below exactly once, from the project's folder.")
    fields = []
    for section in SECTIONS:
        kind = "list of text" if section.is_list else "text"
        optional = "" if section.is_required else ", optional"
        fields.append(f"- {section.key} ({kind}{optional}): {section.purpose}")
    return "\n".join(
        [
            f"{steps}\n\n    {line} save\n",
            "Give it one JSON object on standard input, as with a quoted here-document. If it refuses,"
            " nothing is saved: correct what it names and run it again.\n",
            "- title (text): A short name for the work.",
            *fields,
            f"\nThe user's note, if any, to act on before you save: {words}",
        ]
    )


def resume_command(line: str, words: str) -> str:
    """Returns the prompt that has the model choose and resume a park through the command line.

    `line` runs `ringfence park`, and `words` is the host's placeholder for the user's choice.
    """
    return (
        f"The user wants parked work resumed. List this project's parks:\n\n    {line} list\n\n"
        "If there is none, say so and stop. If there are several and the user has not said which, ask. Then"
        " run this with the park's file name, read all that it prints, and do as it says:\n\n"
        f"    {line} resume NAME\n\nThe user's choice, if any: {words}"
    )


def resumption(park: Park) -> str:
    """Returns the prompt that resumes a park: what has changed in the project since, and then the handoff."""
    changes = "\n".join(changes_since(park))
    return (
        f"Resume the work parked on {park.created:%Y-%m-%d at %H:%M} UTC in {printable(park.path)}\n\n"
        "The handoff below is how things stood then. Before you trust it, verify the work tree, the branch,"
        " the tests and any external state that it relies on. Where they differ from it, go by what you find,"
        " and tell the user. Then carry on with what is left to do.\n\n"
        f"What has changed since:\n{changes}\n\n"
        f"The handoff:\n\n{body.readable(park.title, park.body)}"
    )


def _steps(saving: str) -> str:
    """Returns the numbered instructions for parking work.

    `saving` is the sentence that says how to save it.
    """
    return (
        "The user wants this work parked, so that a conversation with no memory of it can take it up.\n\n"
        "1. Take on nothing new.\n"
        "2. Bring the smallest step that is under way to a safe state.\n"
        "3. Run only the checks that you need in order to describe the state truthfully.\n"
        f"4. {saving} Be concrete: give paths, commands and results, failures too. Leave out secrets. The"
        " project, branch, HEAD, changed files and running jobs are recorded for you.\n"
        "5. Tell the user the saved path, and stop."
    )
