"""Tells which remote a git command means when it names none."""

from __future__ import annotations

from tracker.git import commands as git


def push_remote_of(folder: str) -> str:
    """Returns the remote to which a bare `git push` in that folder goes, by the order in git-config(1)."""
    try:
        branch = git.run(folder, "symbolic-ref", "--quiet", "--short", "HEAD", fine=(0, 1)).decode().strip()
        for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
            remote = git.run(folder, "config", "--get", key, fine=(0, 1)).decode(errors="replace").strip()
            if remote:
                # The setting may be an address, with a password before the host's name.
                return remote.rpartition("@")[2]
    except (git.GitError, UnicodeError):
        return ""
    return "origin"
