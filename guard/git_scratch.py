"""Tells the files in a `.git` that mean nothing to git, such as a commit's message, from its own."""

from __future__ import annotations

import re

from guard.analysis import changes
from guard.analysis.changes import PredictedChange
from guard.analysis.site import Site
from guard.analysis.state import GONE
from guard.analysis.values import ANYTHING, BELOW, has_glob, is_known
from guard.worktrees import git_folders_of

# The names in gitrepository-layout(5), those of an operation under way, and those of git's companions.
_READ_BY_GIT = (
    r"objects|refs|reftable|packed-refs.*|config.*|branches|hooks|common|commondir|gitdir|index.*|info|logs"
    r"|sharedindex\..*|remotes|shallow|modules|worktrees|description|git-daemon-export-ok|gc\..*|.*\.lock"
    r"|.*head|(?:merge|squash|bisect|notes_merge)_.*|auto_merge|rebase-.*|sequencer|rr-cache|fsmonitor.*"
    r"|lfs|annex|svn|git-crypt|filter-repo"
)
# What is already there under another name may be the only copy of some other program's data.
_SCRATCH_NAME = r"msg|message|body|tmp|temp|scratch|\.(?:md|txt|patch|diff)$"


def is_scratch_of_own_repository(site: Site, change: PredictedChange, path: str) -> bool:
    """Tells whether a path is a scratch file, which means nothing to git, in the project's own git folder.

    That folder may lie outside the root, as for a linked work tree.
    """
    top = site.disk.work_tree(site.root) if site.disk is not None else None
    if top is None or not site.paths.is_within(path, site.located(git_folders_of(top)[1])):
        return False
    return is_scratch_in_git_folder(site, change, path)


def is_scratch_in_git_folder(site: Site, change: PredictedChange, path: str) -> bool:
    """Tells whether this path, which lies in a `.git`, may change like any other file.

    That holds for `info/exclude`, and for a name that git does not read if it looks like scratch or is new.
    """
    # Each linked work tree has a git folder of its own in the main one.
    match = re.fullmatch(r"(.*/\.git(?:/worktrees/[^/]+)?)/(.+)", path, re.DOTALL)
    if not match or has_glob(path) or any(mark in path for mark in (*ANYTHING, BELOW)):
        return False
    git_folder, inner = match.groups()
    if not is_known(git_folder) or f"{git_folder}/".removeprefix(site.root).count("/.git/") > 1:
        return False
    # Letter case is ignored, as it is on the usual disks of macOS and Windows.
    if inner.lower() == "info/exclude" or (inner.lower() == "info" and change.action == changes.CREATE):
        return True
    name = inner.partition("/")[0]
    if re.fullmatch(_READ_BY_GIT, name, re.IGNORECASE):
        return False
    if re.search(_SCRATCH_NAME, name, re.IGNORECASE):
        return True
    if not is_known(name):
        return False
    if site.disk is None:
        return change.action != changes.DELETE
    return site.disk.look(f"{git_folder}/{name}")[0] is GONE
