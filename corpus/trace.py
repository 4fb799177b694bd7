"""Reads what strace saw, and tells which paths were changed.

The kernel names the file behind each descriptor, but a path comes as the program spelled it. So the reader
keeps each process's working folder and the links that exist, and resolves the path itself. It shares no code
with the guard, whose judge it is.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

# What a call does, and its arguments: (d)escriptor of a folder, (p)ath, or a link's (t)ext.
_CALLS = {
    name: (action, arguments)
    for action, arguments, names in [
        ("open", "p", "open creat"),
        ("open", "dp", "openat openat2"),
        ("write", "p", "truncate"),
        ("create", "p", "mkdir mknod"),
        ("create", "dp", "mkdirat mknodat"),
        ("delete", "p", "unlink rmdir"),
        ("delete", "dp", "unlinkat"),
        ("rename", "pp", "rename"),
        ("rename", "dpdp", "renameat renameat2"),
        ("link", "pp", "link"),
        ("link", "dpdp", "linkat"),
        ("symlink", "tp", "symlink"),
        ("symlink", "tdp", "symlinkat"),
        ("attributes", "p", "chmod chown lchown utime utimes setxattr lsetxattr removexattr lremovexattr"),
        ("attributes", "dp", "fchmodat fchmodat2 fchownat futimesat utimensat"),
        ("attributes", "d", "fchmod fchown fsetxattr fremovexattr"),
        ("enter", "p", "chdir"),
        ("enter", "d", "fchdir"),
        ("execute", "p", "execve"),
        ("fork", "", "clone clone3 fork vfork"),
    ]
    for name in names.split()
}
_NOT_FOLLOWING = ("lchown", "lsetxattr", "lremovexattr")

# Each call on one line, with the path behind each descriptor, and all text in hexadecimal.
STRACE_OPTIONS = [
    *("--follow-forks", "--seccomp-bpf", "--decode-fds=path", "-xx", "-qq", "--string-limit=0"),
    *("--signal=none", "--status=successful,failed", "--trace=" + ",".join(f"?{name}" for name in _CALLS)),
]

_LINE = re.compile(r"^(\d+) +(\w+)\((.*)\) += (-?\d+)(?:<([^>]*)>| (E\w+))?", re.MULTILINE)
_TEXT = re.compile(r'["<]((?:\\x\w\w)*)[">]')
_WRITING = re.compile(r"O_(?:WRONLY|RDWR|CREAT|TRUNC)")
_NO_FILE = re.compile(r"(?!/)|/memfd:|/proc/|/dev/(?:null|zero|full|u?random|tty|ptmx|pts/.*|fd/.*)$")


@dataclass(frozen=True)
class Event:
    """A change to a path: `write`, `create`, `delete` or `attributes`. With an `error`, it was only tried.

    `scratch` marks a file that one process both made and took away again, as `sed -i` does.
    """

    action: str
    path: str
    program: str
    error: str | None = None
    scratch: bool = False


class Trace:
    """`files` has each path that was there at the start, with its text if it is a symbolic link."""

    def __init__(self, text: str, cwd: str, files: Mapping[str, str]) -> None:
        self.events: list[Event] = []
        self.programs: list[str] = []
        self.failed_to_enter: list[str] = []
        self._files = dict(files)
        self._same_file: list[set[str]] = []
        self._makers: dict[str, tuple[str, int]] = {}
        calls = _LINE.findall(text)
        # A child's first call may end before the fork does.
        self._parents = {result: pid for pid, name, _, result, _, _ in calls if _CALLS[name][0] == "fork"}
        self._folders = {"": cwd}
        self._names = {"": ""}
        for pid, name, arguments, _, opened, error in calls:
            self._read(pid, name, arguments, opened, error or None)

    def _read(self, pid: str, name: str, arguments: str, opened: str, error: str | None) -> None:
        action, roles = _CALLS[name]
        texts = _TEXT.findall(arguments)
        if arguments.startswith("AT_FDCWD<"):
            self._folders[pid] = _decode(texts[0])
        if action == "fork" or not texts:
            return
        if action == "open" and name != "creat" and not _WRITING.search(arguments):
            return
        paths = self._paths(pid, roles, texts)
        if not paths:
            return
        if action == "execute":
            if not error:
                self._names[pid] = os.path.basename(paths[0])
                self.programs.append(self._names[pid])
        elif action == "enter":
            if error:
                self.failed_to_enter.append(paths[0])
            else:
                self._folders[pid] = self._resolve(paths[0], follow=True)
        elif action == "open":
            is_new = "O_EXCL" in arguments
            if "O_TMPFILE" not in arguments:
                path = _decode(opened) if opened else self._resolve(paths[0], follow=not is_new)
                self._record(pid, "write" if path in self._files and not is_new else "create", path, error)
        elif action in ("write", "attributes"):
            follow = len(texts) > 1 or roles == "p"
            follow = follow and name not in _NOT_FOLLOWING and "AT_SYMLINK_NOFOLLOW" not in arguments
            self._record(pid, action, self._resolve(paths[0], follow=follow), error)
        else:
            self._change_name(pid, action, paths, texts[0], error, "AT_SYMLINK_FOLLOW" in arguments)

    def _change_name(
        self, pid: str, action: str, paths: list[str], text: str, error: str | None, follow: bool
    ) -> None:
        source, path = self._resolve(paths[0], follow=follow), self._resolve(paths[-1], follow=False)
        if action == "rename" and not error and path in self._names_of(source):
            # Two names of one file: the kernel leaves both.
            return
        if action in ("delete", "rename"):
            self._record(pid, "delete", source, error)
        replaces = action == "rename" and path in self._files
        if not error:
            # The file that had this name keeps its content under any others.
            self._forget(path)
        if action != "delete":
            self._record(pid, "write" if replaces else "create", path, error)
        if error:
            return
        if action == "symlink":
            self._files[path] = _decode(text)
        elif action == "rename":
            self._move(source, path)
        elif action == "link":
            self._files[path] = self._files.get(source, "")
            names = self._names_of(source)
            self._same_file = [other for other in self._same_file if other != names] + [names | {path}]

    def _paths(self, pid: str, roles: str, texts: list[str]) -> list[str]:
        paths = []
        folder = None
        for role, text in zip(roles, map(_decode, texts), strict=False):
            if role == "d":
                folder = text
            elif role == "p" and (text or folder is None):
                paths.append(text and os.path.join(folder or self._inherited(self._folders, pid), text))
                folder = None
        # A descriptor with no path after it is itself the file.
        return paths if folder is None else [*paths, folder]

    def _inherited(self, table: dict[str, str], pid: str) -> str:
        while pid not in table:
            pid = self._parents.get(pid, "")
        return table[pid]

    def _resolve(self, path: str, *, follow: bool) -> str:
        if not path.startswith("/"):
            return path
        follow = follow or path.endswith("/.")
        done, pending, hops = "", [name for name in reversed(path.split("/")) if name], 0
        while pending:
            name = pending.pop()
            if name == "..":
                done = done.rpartition("/")[0]
            elif self._files.get(f"{done}/{name}") and (pending or follow) and hops < 40:
                target, hops = self._files[f"{done}/{name}"], hops + 1
                pending += [name for name in reversed(target.split("/")) if name]
                done = "" if target.startswith("/") else done
            elif name != ".":
                done = f"{done}/{name}"
        return done or "/"

    def _record(self, pid: str, action: str, path: str, error: str | None) -> None:
        if _NO_FILE.match(path) and action != "delete":
            return
        program = self._inherited(self._names, pid)
        names = sorted(self._names_of(path)) if action in ("write", "attributes") else [path]
        self.events += [Event(action, name, program, error) for name in names if name]
        if action == "create" and not error:
            self._files[path] = ""
            self._makers[path] = pid, len(self.events) - 1
        elif action == "delete" and not error:
            maker, start = self._makers.pop(path, ("", 0))
            if maker == pid:
                self.events[start:] = [
                    replace(event, scratch=True) if event.path == path else event
                    for event in self.events[start:]
                ]

    def _names_of(self, path: str) -> set[str]:
        """All the hard links to a file."""
        return next((names for names in self._same_file if path in names), {path})

    def _forget(self, path: str) -> None:
        self._files.pop(path, None)
        self._names_of(path).discard(path)

    def _move(self, source: str, target: str) -> None:
        def moved(path: str) -> str:
            return target + path[len(source) :] if f"{path}/".startswith(f"{source}/") else path

        self._files |= {
            moved(path): self._files.pop(path) for path in list(self._files) if moved(path) != path
        }
        self._folders = {pid: moved(folder) for pid, folder in self._folders.items()}
        self._same_file = [set(map(moved, names)) for names in self._same_file]


def _decode(text: str) -> str:
    return os.fsdecode(bytes.fromhex(text.replace("\\x", "")))
