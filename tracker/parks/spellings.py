"""Lists the names under which a park's front matter may give each fact."""

from __future__ import annotations

import re

# Each of our keys has its accepted spellings, best first, in lower case and without separators.
SPELLINGS = {
    "schemaVersion": "schemaversion formatversion parkversion version schema",
    "status": "status lifecyclestatus lifecycle state",
    "title": "title",
    "projectPath": "projectpath projectroot projectdir projectdirectory project root cwd",
    "branch": "branch gitbranch branchname",
    "createdAt": "createdat created createddate parkedat savedat timestamp date updatedat",
    "head": "head githead",
    "changedFiles": "changedfiles",
    "changedFilesOmitted": "changedfilesomitted",
    "jobs": "jobs runningjobs",
}


def folded(key: str) -> str:
    """Returns a key in lower case, without spaces, underscores and hyphens, so that its spellings compare
    equal.
    """
    return re.sub(r"[\s_-]", "", key).lower()


def meaning_of(key: str) -> str | None:
    """Returns our own key for which this one is an accepted spelling in a park's front matter, or None."""
    return next((ours for ours, others in SPELLINGS.items() if folded(key) in others.split()), None)
