"""Finds what checkpoints need, and may lack in the current folder: a host's hooks, git, and an identity."""

from __future__ import annotations

import os
import shutil
from typing import NamedTuple

from tracker.git import commands as git
from tracker.hosts.setup.host import Host


class Gap(NamedTuple):
    """A gap is something that is missing, as a sentence for the user and the step that mends it."""

    message: str
    next_step: str


def install_line(host: Host, scope: str, feature: str = "") -> str:
    """Returns the `ringfence install` command for a host and a scope, which also switches a `feature` on."""
    line = f"ringfence install {host.name}"
    if scope == "project":
        line += " --project"
    if feature:
        line += f" --with {feature}"
    return line


def hook_gap(host: Host, feature: str = "checkpoints") -> Gap | None:
    """Returns a gap if the host lacks hooks that the feature needs. It is None for a host that has none."""
    missing, scope = host.missing_events()
    if not missing:
        return None
    # The step names the feature, since an install goes by the user's own list and not by a project's.
    step = install_line(host, scope, feature)
    return Gap(f"{feature.capitalize()} are on, but {host.title} lacks hooks for {', '.join(missing)}.", step)


def git_gap(*, commits: bool) -> Gap | None:
    """Returns a gap if git is missing or, where tasks are to become `commits`, has no identity."""
    if shutil.which("git") is None:
        return Gap("git is not on PATH, and checkpoints need it.", "Install git.")
    if commits and not all(_is_known(role) for role in ("AUTHOR", "COMMITTER")):
        step = "Set user.name and user.email with `git config --global`."
        return Gap("git has no identity here, so tasks cannot be committed.", step)
    return None


def _is_known(role: str) -> bool:
    """Tells whether git has a name and an address for the AUTHOR or the COMMITTER in the current folder."""
    try:
        return bool(git.run(os.curdir, "var", f"GIT_{role}_IDENT"))
    except git.GitError:
        return False
