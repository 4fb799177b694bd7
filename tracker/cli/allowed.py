"""`ringfence allow --list` and `--revoke`: show and withdraw what the user has said yes to."""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import datetime
from typing import Any

from guard.cli.console import Failure, complain, say
from guard.display import printable
from guard.settings import SettingsError, load_settings
from guard.settings.files import user_file
from tracker.base.removals import remove_file
from tracker.gate import grants
from tracker.git.repositories import top_of
from tracker.hosts import registry
from tracker.install.preferences import plan_removal


def list_allowed() -> None:
    """Prints each yes for a call or a session, and what the user's settings allow for good."""
    settings = load_settings(None)
    for problem in settings.problems:
        complain("Warning", problem)
    rules = [rule for rule, verdict in settings.policy.rules.items() if verdict in ("allow", "off")]
    lines = [_grant_line(path, grant) for path, grant in grants.stored()]
    lines += [f"always   {grants.described(target)}" for target in (*settings.policy.allow_write, *rules)]
    if settings.undoable == "allow":
        lines.append("always   what can be undone, by the setting `undoable`")
    for line in lines:
        say(printable(line))
    say("To take one back: ringfence allow --revoke PATH|RULE" if lines else "Nothing has been allowed.")


def take_back(target: str | None, folder: str) -> None:
    """Withdraws each yes to `target`, also from the user's settings, and prints what has gone.

    With no `target`, it withdraws all the grants of the project at `folder`. The settings then stay.
    """
    taken = []
    for path, grant in grants.stored():
        is_meant = (
            is_in_project(folder, grant["folder"]) if target is None else _is_about(grant["target"], target)
        )
        if is_meant:
            with suppress(FileNotFoundError):
                taken.append(_grant_line(path, grant))
                remove_file(path)
    try:
        if target is not None and (edit := plan_removal(target)).is_change:
            edit.apply()
            taken.append(f"always   {grants.described(target)}")
    except SettingsError as error:
        raise Failure(f"{user_file()}: {error}. The file is left as it is.") from error
    finally:
        for line in taken:
            say(printable(f"Taken back: {line}"))
    if not taken and target is not None:
        raise Failure(f"{target} is not among what you have allowed.", "See: ringfence allow --list")
    if not taken:
        say("No yes for a call or a session is left in this project.")


def is_in_project(folder: str, root: str) -> bool:
    """Tells whether a person in `folder` stands in the project of a session at `root`."""
    top = top_of(folder)
    return grants.covers(root, "external-write", folder, root) or (top is not None and top == top_of(root))


def session_in_words(key: str, root: str) -> str:
    """Returns words such as "the Claude Code session in /shop" for a session's key, which starts with its
    host's name.
    """
    host = registry.hosts().get(key.partition("-")[0])
    return f"the {host.title if host else 'agent'} session in {root}"


def _is_about(granted: str, target: str) -> bool:
    """Tells whether a grant's stored target is `target`, in any of the forms in which a path is stored."""
    marked = (mark + os.path.realpath(target) for mark in (grants.FILE, grants.GIT))
    return granted in (target, grants.protected(target), *marked)


def _grant_line(path: str, grant: dict[str, Any]) -> str:
    """Returns the line that lists the grant stored at `path`: how long it lasts, what for, for whom, and its
    time.
    """
    key, folder = grant["session"], grant["folder"]
    whose = session_in_words(key, folder) if key else f"the next session in {folder}"
    used = datetime.fromtimestamp(os.path.getmtime(path)).astimezone()
    span = "once" if grant["once"] else "session"
    return f"{span:8} {grants.described(grant['target'])}, for {whose} ({used:%Y-%m-%d %H:%M})"
