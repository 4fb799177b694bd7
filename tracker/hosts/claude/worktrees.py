"""Spells Claude Code's `ExitWorktree` as the git commands that do the same, for the guard to judge."""

from __future__ import annotations

import os
import re
import shlex
from typing import TYPE_CHECKING

from guard.worktrees import linked_trees, lock_reason_of, top_of
from tracker.base.paths import is_within
from tracker.base.processes import own_host
from tracker.git import commands as git
from tracker.hosts.payloads import in_response, optional, tool_input
from tracker.hosts.transcript_fields import text_at, value_at
from tracker.hosts.transcript_tail import latest_rows

if TYPE_CHECKING:
    from tracker.base.events import Session
    from tracker.hosts.payloads import Payload

# The type of the transcript's rows that say which work tree the session has entered.
STATE_ROW = "worktree-state"
_GIT_SECONDS = 5


def command_in_event(payload: Payload, session: Session) -> str | None:
    """Returns the git commands for an event of `ExitWorktree`, or None if it removes nothing."""
    arguments = tool_input(payload)
    if arguments.get("action") != "remove":
        return None
    discards = arguments.get("discard_changes") is True
    return "; ".join(_removal_of(tree, discards) for tree in _trees_meant(payload, session)) or None


def _removal_of(tree: str, discards: bool) -> str:
    """Returns the git commands that do what removing the work tree would do now.

    They force the removal, or delete the branch, only if the tool `discards` and work would be lost by that.
    """
    # Unless it is told to discard, the tool refuses a work tree that holds any work.
    if not discards or not os.path.isdir(tree):
        return _command(tree)
    try:
        branch = _git(tree, "branch", "--show-current")
        has_changes = bool(_git(tree, "status", "--porcelain"))
        elsewhere = ("--not", f"--exclude={branch}", "--branches", "--remotes", "--tags")
        has_own_commits = bool(_git(tree, "rev-list", "--max-count=1", "HEAD", *elsewhere))
    except git.GitError:
        return _command(tree, is_forced=True)
    is_detached_work = has_own_commits and not branch
    return _command(tree, is_forced=has_changes or is_detached_work, branch=branch if has_own_commits else "")


def command_in_transcript(arguments: object, state_row: object) -> str | None:
    """Returns the git command for a past call of `ExitWorktree`, or None if it removed nothing.

    What its work tree held can no longer be seen.
    """
    tree = text_at(state_row, "worktreeSession", "worktreePath")
    if text_at(arguments, "action") != "remove" or not tree:
        return None
    return _command(tree, is_forced=value_at(arguments, "discard_changes") is True)


def _command(tree: str, *, is_forced: bool = False, branch: str = "") -> str:
    """Returns the shell text that removes a work tree and, if one is named, deletes the `branch`."""
    options = ["--force"] if is_forced else []
    removal = shlex.join(["git", "worktree", "remove", *options, tree])
    return f"{removal}; git branch -D {shlex.quote(branch)}" if branch else removal


def _trees_meant(payload: Payload, session: Session) -> list[str]:
    """Returns the work tree that the session has entered or, if that is not known, each that it may be.

    The transcript would tell, but it is written late at times, and not at all with
    `--no-session-persistence`.
    """
    if named := in_response(payload, "worktreePath") or _tree_in_transcript(payload):
        return [named]
    top = top_of(session.root)
    linked = [os.path.realpath(tree) for tree in linked_trees(top) if os.path.isdir(tree)] if top else []
    if locked := _locked_by_host(linked):
        return locked
    # Claude Code puts its shell back when that leaves the work tree, unless it has gone to an added folder.
    folder = os.path.realpath(optional(payload, "cwd") or session.root)
    added = (os.path.join(session.root, os.path.expanduser(path)) for path in session.added_folders())
    has_strayed = any(is_within(folder, os.path.realpath(path)) for path in added)
    current = top_of(folder)
    if current and os.path.isfile(os.path.join(current, ".git")) and not has_strayed:
        return [current]
    return linked


def _tree_in_transcript(payload: Payload) -> str:
    """Returns the work tree that the session's transcript last names as entered, or ""."""
    rows = latest_rows(optional(payload, "transcript_path"), [f'"{STATE_ROW}"'])
    state = next((row for row in rows if row.get("type") == STATE_ROW), None)
    return text_at(state, "worktreeSession", "worktreePath")


def _locked_by_host(trees: list[str]) -> list[str]:
    """Returns those of the work trees that this Claude Code process has locked.

    Claude Code locks the work tree that it enters, and names its own process in the reason.
    """

    host = own_host()
    if not (trees and host):
        return []
    reason = re.compile(rf"claude session .* \(pid {int(host[0])}\b")
    return [tree for tree in trees if reason.match(lock_reason_of(tree))]


def _git(tree: str, *arguments: str) -> str:
    printed = git.run(tree, "-c", "core.fsmonitor=false", *arguments, seconds=_GIT_SECONDS)
    return os.fsdecode(printed).strip()
