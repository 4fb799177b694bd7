"""Made-up repositories for an agent to work in."""

from __future__ import annotations

import itertools
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

_LINES = 30

# For each shape of tree, the path of the file with some number. A usual tree has 25 files to a folder, a flat
# one has them all in one folder, and a deep one has ten to a folder, eight levels down.
TREES: dict[str, Callable[[int], str]] = {
    "usual": lambda number: f"part{number // 625}/unit{number // 25 % 25}/file{number}.py",
    "flat": lambda number: f"file{number}.py",
    "deep": lambda number: "/".join(f"{number // 10:08o}") + f"/file{number}.py",
}


class Repository:
    """One packed commit of `size` files in `src`, and a fresh index."""

    def __init__(self, path: Path, size: int, tree: str = "usual") -> None:
        self.path = path
        self.names = [f"src/{TREES[tree](number)}" for number in range(size)]
        self._numbers = itertools.count()
        path.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        stream = ["commit refs/heads/main\ncommitter One <one@example.com> 0 +0000\ndata 5\nfirst\n"]
        for name in self.names:
            content = f"# {name}\n" * _LINES
            stream.append(f"M 100644 inline {name}\ndata {len(content)}\n{content}\n")
        self.git("fast-import", "--quiet", given="".join(stream))
        self.git("read-tree", "-u", "--reset", "HEAD")
        # git reads a file again for as long as it is no older than the index.
        time.sleep(1.1)
        self.git("update-index", "--refresh", "--force-write-index")

    def git(self, *arguments: str, given: str = "") -> str:
        return subprocess.check_output(["git", "-C", self.path, *arguments], input=given, text=True)

    def add_uncommitted(self, folder: str, count: int, *, ignored: bool) -> None:
        if ignored:
            (self.path / ".git" / "info").mkdir(exist_ok=True)
            (self.path / ".git" / "info" / "exclude").write_text(f"/{folder}/\n")
        for number in range(count):
            path = self.path / folder / f"part{number // 625}/unit{number // 25 % 25}/file{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{folder} {number}\n" * _LINES)

    def next_files(self) -> list[str]:
        """A small task's: two that exist, and a new one."""
        return [self.names[0], self.names[-1], f"src/added/file{next(self._numbers)}.py"]

    def edit(self, *names: str) -> None:
        for name in names:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            with (self.path / name).open("a") as file:
                file.write(f"value = {next(self._numbers)}\n")

    def require_committed(self, prompt: str, names: list[str]) -> None:
        subject, _, *files = self.git("show", "--name-only", "--format=%s").splitlines()
        if subject != prompt or not set(names) <= set(files):
            raise SystemExit(f"Error: the task `{prompt}` was not committed")
