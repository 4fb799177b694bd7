"""Handles the spelling of paths under a Windows root, on whatever machine the check runs.

A path starts with `C:/`, with `//server/share`, or, like Git Bash's `/tmp`, with one slash and no known
drive.
"""

from __future__ import annotations

import re

from guard.analysis.paths import PosixPaths, climb, has_drive
from guard.analysis.values import ANYTHING, shown

_DEVICE_PREFIX = re.compile(r"//[?.]/(?:(?=[A-Za-z]:)|(?i:unc)(/))")
_MOUNTED_DRIVE = re.compile(r"(?:/cygdrive|/mnt)?/([A-Za-z])(?=/|$)")
_DEVICES = frozenset(("nul", "nul:", "con", "con:", "conout$"))


class WindowsPaths(PosixPaths):
    """These are the rules for the paths of Windows: drives, shares, devices, either slash, and any letter
    case.
    """

    __slots__ = ()
    windows = True

    def slashed(self, path: str) -> str:
        """Returns the path with slashes for its backslashes, except for a lone one at the start."""
        # A lone backslash at the start is the current drive's root, which a slash is not to Git Bash.
        if path.startswith("\\") and path[1:2] not in ("\\", "/"):
            return "\\" + path[1:].replace("\\", "/")
        return path.replace("\\", "/")

    def absolute(self, path: str, cwd: str) -> str:
        """Returns the absolute, normal form of any Windows spelling of a path, Git Bash's `/c/name`
        included.
        """
        path = self.slashed(path)
        if prefix := _DEVICE_PREFIX.match(path):
            is_share = prefix[1] is not None
            rest = path[prefix.end() :]
            path = f"//{rest}" if is_share else rest
        if mounted := _MOUNTED_DRIVE.match(path):
            path = f"{mounted[1]}:/{path[mounted.end() :]}"
        if path.startswith("\\"):
            path = f"{cwd[0] if cwd.startswith(ANYTHING) else self.split(cwd)[0]}/{path[1:]}"
        elif has_drive(path) and path[2:3] != "/":
            # `C:foo` is relative to the current folder of that drive. A bare `C:` is taken for the drive.
            is_current = path[2:] and cwd[:2].upper() == path[:2].upper()
            path = f"{cwd if is_current else path[:2]}/{path[2:]}"
        elif not has_drive(path) and not path.startswith(("/", *ANYTHING)):
            path = f"{cwd.rstrip('/')}/{path}"
        # Unlike a POSIX kernel, Windows applies `..` to the text, before it looks at any link.
        return self.normalise(path).rstrip("/") + "/" if path.endswith("/") else self.normalise(path)

    def split(self, path: str) -> tuple[str, list[str]]:
        """Returns an absolute path's anchor (`C:`, `//server/share` or nothing), and the names after it."""
        names = path.split("/")
        if path.startswith("//"):
            return "/".join(names[:4]), names[4:]
        return (path[:2].upper(), names[1:]) if has_drive(path) else ("", names)

    def fold(self, path: str) -> str:
        return path.lower()

    def show(self, path: str) -> str:
        return shown(path).replace("/", "\\") if has_drive(path) or path.startswith("//") else shown(path)

    def is_stream(self, path: str) -> bool:
        """Tells whether a path is a device such as NUL, or a pipe, so that writing to it changes no file."""
        path = path.lower().rstrip("/")
        return path.rpartition("/")[2] in _DEVICES or path.startswith("//./pipe/") or super().is_stream(path)

    def normalise(self, path: str) -> str:
        """Returns an absolute path without `.` and `..`, and with its names as Windows reads them."""
        if path.startswith(ANYTHING):
            return path
        anchor, names = self.split(path)
        kept: list[str] = []
        for name in names:
            if name == "..":
                climb(kept)
            # Windows drops the dots and blanks at the end of a name.
            elif name := name.rstrip(". "):
                kept.append(name)
        return f"{anchor}/{'/'.join(kept)}"


def environment(home: str, temp: str) -> dict[str, str]:
    """Returns Windows's own environment variables, with the values that they usually have."""
    folders = {
        "USERPROFILE": home,
        "APPDATA": f"{home}/AppData/Roaming",
        "LOCALAPPDATA": f"{home}/AppData/Local",
        "TEMP": temp,
        "TMP": temp,
        "SYSTEMDRIVE": "C:",
        "SYSTEMROOT": "C:/Windows",
        "WINDIR": "C:/Windows",
        "COMSPEC": "C:/Windows/System32/cmd.exe",
        "PROGRAMFILES": "C:/Program Files",
        "PROGRAMFILES(X86)": "C:/Program Files (x86)",
        "PROGRAMDATA": "C:/ProgramData",
        "PUBLIC": "C:/Users/Public",
    }
    known = {name: WINDOWS.show(folder) for name, folder in folders.items()}
    return known | ({"HOMEDRIVE": home[:2], "HOMEPATH": known["USERPROFILE"][2:]} if has_drive(home) else {})


WINDOWS = WindowsPaths()
