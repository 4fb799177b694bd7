"""This module gives an entry of the log as lines of text and as JSON, for `log`, `show` and `diff`."""

from __future__ import annotations

import math
import os
from datetime import datetime
from typing import Any

from tracker.base.files import FOLDER
from tracker.base.paths import ancestors, parent_of, shown
from tracker.checkpoints import (
    FileChange,
    LineCount,
    LogEntry,
    Project,
    authors,
    database_documents,
    database_lines,
    file_table_lines,
    log,
    lost_among,
    main_folder_of,
    overwritten_lines,
    repository_documents,
    repository_lines,
    total_of,
    whereabouts,
)
from tracker.gate.messages import first_few

Counts = dict[str, LineCount]


def heading(entry: LogEntry, counts: Counts) -> str:
    """Returns an entry's first line: its number, time, kind, any unusual state, its commit and its line
    counts.
    """
    what = f"{entry.host} task" if entry.kind == log.TASK else entry.kind
    state = "" if entry.state in (log.SETTLED, log.DONE) else f" ({entry.state})"
    commit = f"  commit {entry.commit[:7]}" if entry.commit and entry.kind == log.TASK else ""
    when = f"{datetime.fromtimestamp(entry.time):%Y-%m-%d %H:%M}"
    return f"{entry.id}  {when}  {what}{state}{commit}  {total_of(counts.values())}"


def change_lines(
    entry: LogEntry, counts: Counts, root: str, limit: int | None, *, with_tables: bool = False
) -> list[str]:
    """Returns a line for each of the entry's files, up to `limit`, and those on what it did to git and to
    databases.

    Lost files come first, and those in a git folder last. `with_tables` adds what changed in each SQLite
    file.
    """
    lines = []
    lost = set(lost_among(entry.changes))
    implied = _implied_by_renames(entry.changes, counts) - lost
    paths = [path for path in entry.changes if path not in implied]
    paths.sort(key=lambda path: (path not in lost, ".git" in path.split(os.sep)[:-1]))
    for path in paths[:limit]:
        change = entry.changes[path]
        remark = "  (lost: not saved)" if path in lost else _remark_on(change, root)
        count = counts.get(path)
        action = change.action
        name = f"{shown(path, root)}{'/' if _is_folder(change) else ''}"
        if count and count.renamed_from:
            action, name = "renamed", f"{shown(count.renamed_from, root)} -> {name}"
        figures = f"  {count}" if count and not count.fault else ""
        lines.append(f"  {action:<9}{name}{remark}{figures}")
        if with_tables and count and count.fault:
            lines += [f"    {line}" for line in file_table_lines(path, change, limit)]
    if limit and len(paths) > limit:
        lines.append(f"  and {len(paths) - limit} more")
    lines += repository_lines(entry.repositories, root)
    lines += database_lines(entry.databases, limit)
    if entry.remade:
        names = first_few([shown(path, root) for path in entry.remade], 5)
        lines.append(f"Not saved, since a build remakes it: {names}")
    return lines


def _implied_by_renames(changes: dict[str, FileChange], counts: Counts) -> set[str]:
    """Returns the paths that a rename's line speaks for: its old one, and the folders that went or came."""
    implied = {path for path, count in counts.items() if count.renamed_to}
    parents = {parent_of(path) for path, count in counts.items() if count.renamed_to or count.renamed_from}
    for folder in {above for parent in parents for above in (parent, *ancestors(parent))} & changes.keys():
        change = changes[folder]
        if _is_folder(change) and change.action != "modified" and not change.moved_to:
            implied.add(folder)
    return implied


def _remark_on(change: FileChange, root: str) -> str:
    """Returns the remark that follows a file's name: where it was moved, or why it is in doubt.

    It may be empty.
    """
    if change.moved_to:
        return f"  (moved to {shown(change.moved_to, root)}{'/' if _is_folder(change) else ''})"
    if change.author == authors.UNKNOWN_AUTHOR:
        return "  (author unknown)"
    return "  (unforeseen)" if change.unforeseen else ""


def closing_lines(entry: LogEntry, root: str) -> list[str]:
    """Returns the lines that end an entry: the hand edits made during it, and why it has no commit."""
    return [*overwritten_lines(entry, root), *(f"Not committed: {reason}" for reason in entry.not_committed)]


def project_document(project: Project) -> dict[str, Any]:
    """Returns the JSON fields that name an entry's project and, for a linked worktree, its main one."""
    return {"project": project.folder, "worktree_of": main_folder_of(project)}


def entry_document(entry: LogEntry, counts: Counts) -> dict[str, Any]:
    """Returns the entry as `--json` prints it, without its steps."""
    return {
        "id": entry.id,
        "kind": entry.kind,
        "state": entry.state,
        "time": time_stamp(entry.time),
        "root": entry.root,
        "host": entry.host or None,
        "session": entry.session or None,
        "prompt": entry.prompt,
        "commit": entry.commit,
        "not_committed": entry.not_committed,
        "overwritten": [
            {"path": shown(path, entry.root), "kept": whereabouts(state)} for path, state in entry.overwritten
        ],
        **change_document(entry, counts),
    }


def change_document(entry: LogEntry, counts: Counts) -> dict[str, Any]:
    """Returns the JSON fields on what an entry or a step changed: files, line counts, repositories and
    databases.
    """
    total = total_of(counts.values())
    return {
        "repositories": repository_documents(entry.repositories, entry.root),
        "databases": database_documents(entry.databases),
        "remade": [shown(path, entry.root) for path in entry.remade],
        "added": total.added,
        "removed": total.removed,
        "files": file_documents(entry.changes, counts, entry.root),
    }


def file_documents(changes: dict[str, FileChange], counts: Counts, root: str) -> list[dict[str, Any]]:
    """Returns each changed path as `--json` prints it. A file that is no text has null line counts."""
    lost = set(lost_among(changes))
    texts = {path: count for path, count in counts.items() if not count.fault}
    old_names = {
        path: shown(count.renamed_from, root) for path, count in counts.items() if count.renamed_from
    }
    new_names = {path: shown(count.renamed_to, root) for path, count in counts.items() if count.renamed_to}
    return [
        {
            "path": shown(path, root),
            "action": change.action,
            "renamed_from": old_names.get(path),
            "renamed_to": new_names.get(path),
            "folder": _is_folder(change),
            "saved": change.before.is_saved,
            "lost": path in lost,
            "unforeseen": change.unforeseen,
            "author": change.author,
            "added": texts[path].added if path in texts else None,
            "removed": texts[path].removed if path in texts else None,
        }
        for path, change in changes.items()
    ]


def time_stamp(seconds: float) -> str:
    """Returns the time in ISO 8601, in the local zone and to the second."""
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def size_in_words(size: int) -> str:
    """Returns a number of bytes in GiB or MiB with one decimal, or else in whole KiB, rounded up."""
    for unit, name in ((2**30, "GiB"), (2**20, "MiB")):
        if size >= unit:
            return f"{size / unit:,.1f} {name}"
    return f"{math.ceil(size / 1024)} KiB"


def _is_folder(change: FileChange) -> bool:
    """Tells whether the path is a folder after the change or, if it was deleted, was one before."""
    return (change.before if change.action == "deleted" else change.after).kind == FOLDER
