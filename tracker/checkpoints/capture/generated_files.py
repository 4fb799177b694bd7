"""Knows the files that a generator of migrations writes, by their names."""

from __future__ import annotations

import os
import re

from tracker.base.files import ABSENT, FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.store.changes import FileChange

_NEW_FOLDERS = r"/(?:migrations|db/migrate|drizzle)(?:/(?:\d{14}\w*|meta))?$"
_NEW_FILES = (
    # Django, Knex, Laravel, Rails and Drizzle start a name with a number or the time.
    r"/(?:migrations|db/\w*migrate|drizzle)/\d{4,}_[\w-]+\.(?:py|[cm]?[jt]s|php|rb|sql)$",
    r"/migrations/(?:__init__\.py|migration_lock\.toml)$",
    # Alembic starts it with the revision, or with the date.
    r"/versions/[0-9a-f]{4,}_[\w-]*\.py$",
    # Prisma makes a folder for each.
    r"/migrations/\d{14}\w*/migration\.sql$",
    r"/meta/\d{4,}_snapshot\.json$",
)
# Drizzle adds each migration to this list.
_JOURNAL = "/meta/_journal.json"


def is_generated(path: str, change: FileChange) -> bool:
    """Tells whether a generator of database migrations explains the change, going by the path.

    It explains a new migration or folder for them, and Drizzle's journal. It edits no migration that was
    there.
    """
    path = path.replace(os.sep, "/")
    if change.after == ABSENT:
        return False
    if path.endswith(_JOURNAL):
        return True
    if change.before != ABSENT:
        return False
    patterns = (_NEW_FOLDERS,) if change.after.kind == FOLDER else _NEW_FILES
    return any(re.search(pattern, path) for pattern in patterns)
