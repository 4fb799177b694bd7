"""Tells each agent once which files the user has put back, or it would build on work that is gone.

Each undo, restore and rollback leaves a record. An empty file beside it says that a session has heard.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from guard.display import printable
from guard.spellings import real_path
from tracker.base.events import Session
from tracker.base.paths import is_within, shown
from tracker.base.removals import remove_file
from tracker.base.storage import key_of, make_state_folder, read_record, state_folder, write_record
from tracker.gate.messages import first_few

_MAX_RECORDS = 30
_MAX_NAMED = 10


def leave_news(
    root: str,
    paths: list[str],
    *,
    moved_git: bool,
    databases: Sequence[str] = (),
    known_to: Session | None = None,
) -> None:
    """Records which files and databases below `root` were put back, so that agents can be told.

    The session that it is `known_to` will not be told. Only the latest records are kept.
    """
    folder = make_state_folder("checkpoints", "restores")
    record = {
        "root": root,
        "paths": paths[:_MAX_NAMED],
        "count": len(paths),
        "git": moved_git,
        "databases": databases,
    }
    start = os.path.join(folder, str(time.time_ns()))
    if known_to:
        open(f"{start}.heard-{key_of(known_to.host, known_to.id)}", "wb").close()
    write_record(f"{start}.json", record, durable=False)
    _drop(sorted(name for name in os.listdir(folder) if name.endswith(".json"))[:-_MAX_RECORDS])


def take_news(session: Session, *, is_new: bool) -> str:
    """Returns a message on what the user has put back since the session last heard, or empty text.

    It marks that news as heard. A session that `is_new` hears only what no other has heard.
    """
    folder = state_folder("checkpoints", "restores")
    files = os.listdir(folder)
    root, key = real_path(session.root), key_of(session.host, session.id)
    names: dict[str, None] = {}
    unnamed = 0
    for number in sorted(file.removesuffix(".json") for file in files if file.endswith(".json")):
        if f"{number}.heard-{key}" in files:
            continue
        record = read_record(os.path.join(folder, f"{number}.json"), root=str, paths=list, count=int)
        if record and (is_within(root, record["root"]) or is_within(record["root"], root)):
            open(os.path.join(folder, f"{number}.heard-{key}"), "wb").close()
            if not (is_new and any(file.startswith(f"{number}.heard-") for file in files)):
                names |= dict.fromkeys(f"the database {label}" for label in record.get("databases", ()))
                names |= dict.fromkeys(shown(path, root) for path in record["paths"])
                if record.get("git"):
                    names["git's branches and index"] = None
                unnamed += record["count"] - len(record["paths"])
    if not names:
        return ""
    # A record names only its first paths. Blanks stand for the rest, so that they are counted.
    blanks = [""] * unnamed
    listed = printable(first_few([*names, *blanks], min(len(names), _MAX_NAMED)))
    return (
        f"[Ringfence] The user has put these back to another version: {listed}.\n"
        "Read them again before you build on them, and do not redo that work unless you are asked."
    )


def drop_news_of(folder: str) -> None:
    """Removes the news of all undos and restores within that folder."""
    news = state_folder("checkpoints", "restores")
    records = {name: read_record(os.path.join(news, name), root=str) for name in _listed()}
    _drop([name for name, record in records.items() if record and is_within(record["root"], folder)])


def _drop(records: list[str]) -> None:
    """Removes those records of news, given by file name, and the files that say who has heard them."""
    starts = tuple(name.removesuffix("json") for name in records)
    for name in _listed():
        if name.startswith(starts):
            try:
                remove_file(state_folder("checkpoints", "restores", name))
            except FileNotFoundError:
                pass


def _listed() -> list[str]:
    """Returns the names of all files in the folder of news."""
    folder = state_folder("checkpoints", "restores")
    return os.listdir(folder) if os.path.isdir(folder) else []
