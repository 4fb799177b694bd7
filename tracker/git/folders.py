"""Runs git on a git folder that is named outright, so that git never takes the repository around it."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from tracker.git import commands as git

_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A partial clone would otherwise fetch what it lacks.
_LOCAL = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}


class GitFolder(NamedTuple):
    """A git folder is a repository's `.git`, or the part of it that belongs to one linked work tree.

    `top` is its work tree, where one is needed. git also reads objects from the `borrowed` folders.
    """

    path: str
    top: str = ""
    borrowed: tuple[str, ...] = ()

    @property
    def has_reftable(self) -> bool:
        """Tells whether the refs are stored in git's binary reftable format, and so cannot be read
        as files.
        """
        return os.path.isdir(os.path.join(self.path, "reftable"))

    def run(self, *arguments: str, **options: Any) -> bytes:
        """Runs a git command on this folder, and returns its output.

        It runs no hook and reaches no remote.
        """
        top = self.top or self.path
        alternates = (_quoted(folder) for folder in self.borrowed if os.path.isdir(folder))
        variables = _LOCAL | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(alternates)}
        where = f"--git-dir={self.path}", f"--work-tree={top}"
        return git.run(top, *where, *_NO_PROGRAMS, *arguments, variables=variables, **options)

    def text(self, *arguments: str, **options: Any) -> str:
        """Runs a git command on this folder, and returns its output as text, without the last line break."""
        return os.fsdecode(self.run(*arguments, **options)).removesuffix("\n")

    def reflog(self, ref: str) -> list[str]:
        """Returns the reflog of a ref, oldest first. Each line has a commit's id, a space and a message."""
        if self.has_reftable:
            shown = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")
            return list(filter(None, self.text(*shown, fine=(0, 128)).split("\n")))[::-1]
        reflog = text_of(os.path.join(self.path, "logs", ref))
        return [" ".join(found) for found in re.findall(r"(?m)^\w+ (\w+) [^\t\n]*\t?(.*)", reflog)]


def _quoted(path: str) -> str:
    """Returns a path in double quotes, as git reads it in a list of alternate object folders."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path) + '"'


def shared_by(own: str) -> str:
    """Returns the git folder that has the objects and branches, for the work tree whose HEAD is in `own`."""
    common = text_of(os.path.join(own, "commondir")).strip()
    return os.path.normpath(os.path.join(own, common))


def text_of(path: str, start: int = 0) -> str:
    """Returns the text of a file from the byte `start` on, or "" if the file cannot be read."""
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return os.fsdecode(file.read())
    except OSError:
        return ""
