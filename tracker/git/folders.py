"""A git folder that is named outright, so that git never takes the repository around it in its place."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from tracker.git import commands as git

_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A partial clone would otherwise fetch what it lacks.
_LOCAL = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}


class GitFolder(NamedTuple):
    """`top` is its work tree, where one is needed. git also reads objects from the `borrowed` folders."""

    path: str
    top: str = ""
    borrowed: tuple[str, ...] = ()

    @property
    def has_reftable(self) -> bool:
        return os.path.isdir(os.path.join(self.path, "reftable"))

    def run(self, *arguments: str, **options: Any) -> bytes:
        """Runs none of the repository's hooks, and reaches no remote."""
        top = self.top or self.path
        quoted = (
            '"' + re.sub(r'["\\]', r"\\\g<0>", each) + '"' for each in self.borrowed if os.path.isdir(each)
        )
        variables = _LOCAL | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(quoted)}
        where = f"--git-dir={self.path}", f"--work-tree={top}"
        return git.run(top, *where, *_NO_PROGRAMS, *arguments, variables=variables, **options)

    def text(self, *arguments: str, **options: Any) -> str:
        return os.fsdecode(self.run(*arguments, **options)).removesuffix("\n")

    def reflog(self, ref: str) -> list[str]:
        """Oldest first. Each line has an id, a space and a message."""
        if self.has_reftable:
            shown = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")
            return list(filter(None, self.text(*shown, fine=(0, 128)).split("\n")))[::-1]
        reflog = text_of(os.path.join(self.path, "logs", ref))
        return [" ".join(found) for found in re.findall(r"(?m)^\w+ (\w+) [^\t\n]*\t?(.*)", reflog)]


def shared_by(own: str) -> str:
    """Where the objects and branches are, for the work tree whose HEAD is in `own`."""
    common = text_of(os.path.join(own, "commondir")).strip()
    return os.path.normpath(os.path.join(own, common))


def text_of(path: str, start: int = 0) -> str:
    """Empty if the file cannot be read."""
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return os.fsdecode(file.read())
    except OSError:
        return ""
