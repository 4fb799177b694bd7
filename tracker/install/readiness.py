"""What checkpoints need, and may lack in the current folder: a host's hooks, git, and an identity."""

from __future__ import annotations

import os
import shutil
from typing import NamedTuple

from tracker.git import commands as git
from tracker.hosts.setup.host import Host


class Gap(NamedTuple):
    message: str
    next_step: str


def hook_gap(host: Host, feature: str = "checkpoints") -> Gap | None:
    """None also for a host that is not set up."""
    missing, scope = host.missing_events()
    if not missing:
        return None
    option = " --project" * (scope == "project")
    # An install goes by the user's own list, whatever a project's file has switched on.
    step = f"ringfence install {host.name}{option} --with {feature}"
    return Gap(f"{feature.capitalize()} are on, but {host.title} lacks hooks for {', '.join(missing)}.", step)


def git_gap(*, commits: bool) -> Gap | None:
    if shutil.which("git") is None:
        return Gap("git is not on PATH, and checkpoints need it.", "Install git.")
    if commits and not all(_is_known(role) for role in ("AUTHOR", "COMMITTER")):
        step = "Set user.name and user.email with `git config --global`."
        return Gap("git has no identity here, so tasks cannot be committed.", step)
    return None


def _is_known(role: str) -> bool:
    try:
        return bool(git.run(os.curdir, "var", f"GIT_{role}_IDENT"))
    except git.GitError:
        return False
