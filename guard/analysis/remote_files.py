"""Says which changes to the files of a server or a container are losses, since no checkpoint covers them."""

from __future__ import annotations

import re
from collections.abc import Container

from guard.analysis import changes
from guard.analysis.changes import PredictedChange
from guard.analysis.paths import POSIX
from guard.analysis.values import BELOW, NAME, shown

OVERWRITES = "overwrites a file on another machine"
OVERWRITE_ADVICE = "Copy the old file first, or write to a temp folder there."

_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "c:/temp", "c:/windows/temp")
# Nobody's work is in a log, a lock or the like.
_PASSING_FILE = r"\.(?:log|out|err|pid|lock|sock|tmp)$"
# A copy that is made to be safe is a new file, and a question would discourage it.
_BACKUP_FILE = rf"(?:[._-](?:bak|backup|old|orig|save)(?:[._-][^/]*)?|~)$|/backups?/.*{NAME}"
# Images keep what has to outlast a container in folders such as these, and volumes are mounted there.
_DATA_FOLDER = (
    r"^/(?:var/lib/(?!apt|dpkg|apk|rpm|yum|dnf)|var/opt/|bitnami\b|prometheus\b)"
    r"|/(?:data|pgdata|uploads|storage/app)(?:/|$)|^(?:/var(?:/lib|/opt)?)?/?\*?$"
)
# Of all that `git-history` sees, these change files whose content is in no commit.
_WORK_THAT_GIT_LACKS = ("discards uncommitted changes", "deletes untracked files")
_REMADE_FOLDER = r"/(?:\.?cache|tmp|temp|logs?|tests?|fixtures|node_modules|dist|build|src)(?:/|$)"


def loss_on_a_server(
    change: PredictedChange, path: str, opaque: Container[str]
) -> tuple[str, str, str] | None:
    """Returns the action, the reason and the advice if a change on a server loses something, and else None.

    `opaque` has the programs there that cannot be seen into. What they write is taken for a build or an
    install.
    """
    if is_temporary(path):
        return None
    if is_tree_delete(change):
        return changes.DESTROY, "deletes a tree on another machine", "List or copy that folder first."
    if change.action == changes.HISTORY and change.reason in _WORK_THAT_GIT_LACKS:
        return changes.IRREVERSIBLE, f"{change.reason} on another machine", "Look at git status there first."
    if change.keeps_content or change.reason or re.search(_PASSING_FILE, path):
        return None
    if change.action == changes.DELETE and change.program != "rmdir":
        return changes.DESTROY, "deletes a file on another machine", "Copy that file first."
    if change.action == changes.WRITE and change.program not in opaque and is_worth_keeping(path):
        return changes.IRREVERSIBLE, OVERWRITES, OVERWRITE_ADVICE
    return None


def loss_in_a_container(change: PredictedChange, path: str) -> tuple[str, str, str] | None:
    """Returns the action, the reason and the advice if a change deletes a container's data, and else None.

    A container's files are remade, unless they lie in a data folder.
    """
    if change.action != changes.DELETE or change.moved or is_temporary(path):
        return None
    spelled = shown(path)
    if not spelled.startswith("/") or re.search(f"{_PASSING_FILE}|{_REMADE_FOLDER}", spelled):
        return None
    if not re.search(_DATA_FOLDER, spelled):
        return None
    return changes.DESTROY, "deletes from a container's data folder", "Copy its files out first."


def is_worth_keeping(path: str) -> bool:
    """Tells whether overwriting this path on another machine may cost somebody's work."""
    return not is_temporary(path) and not re.search(f"{_PASSING_FILE}|{_BACKUP_FILE}", path)


def is_tree_delete(change: PredictedChange) -> bool:
    """Tells whether a change deletes files at any depth below a folder. A move does not count."""
    is_deep = change.recursive or BELOW in (change.path or "")
    return change.action == changes.DELETE and is_deep and not change.moved


def is_temporary(path: str) -> bool:
    """Tells whether a path on another machine is in one of its temp folders."""
    return any(POSIX.is_within(path, folder) for folder in _TEMP_FOLDERS)
