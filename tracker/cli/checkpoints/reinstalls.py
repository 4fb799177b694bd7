"""This module offers, after an undo, to make each dependency folder match the project's files again."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Callable

from guard.cli.console import complain
from guard.display import printable
from tracker.checkpoints import Plan, reinstall_command


def offer_reinstalls(plan: Plan, agrees: Callable[[str], bool]) -> Plan:
    """Offers to run the install command of each dependency folder that the undo has left, such as `npm ci`.

    It returns the plan without the folders that have been installed anew.
    """
    outcomes: dict[object, bool] = {}
    left = []
    for remainder in plan.not_undone:
        # The undo may have brought back another lock file, or removed one.
        reinstall = reinstall_command(remainder.dependencies) if remainder.dependencies else None
        if reinstall and reinstall not in outcomes:
            question = printable(f"Run `{shlex.join(reinstall.words)}` in {reinstall.folder} now?")
            outcomes[reinstall] = agrees(question) and _succeeds(reinstall.words, reinstall.folder)
        if not outcomes.get(reinstall):
            left.append(remainder)
    return plan._replace(not_undone=tuple(left))


def _succeeds(words: tuple[str, ...], folder: str) -> bool:
    """Runs the command in the folder, and tells whether it exited with 0. A failure gets a warning."""
    try:
        status = subprocess.run([shutil.which(words[0]) or words[0], *words[1:]], cwd=folder).returncode
    except OSError as error:
        complain("Warning", f"{words[0]} could not be run: {error.strerror}.")
        return False
    if status:
        complain("Warning", f"{words[0]} exited with {status}.")
    return status == 0
