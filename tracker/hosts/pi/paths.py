"""Finds the file that pi means by a path. Its events carry the path as the model wrote it."""

from __future__ import annotations

import ntpath
import os
import posixpath
import re
from urllib.parse import unquote, urlsplit

from guard.analysis.paths import is_windows_path

_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_SHELL_DRIVE = re.compile(r"(?:/mnt|/cygdrive)?/([A-Za-z])(?:/([^\\\n]*))?")
_BLANKS = "".join(map(chr, range(0x21)))


def resolved(path: str, cwd: str) -> str:
    """Returns the absolute path that pi's file tools take `path` to mean in the folder `cwd`.

    Like pi, it drops a leading `@`, and reads `~`, file URLs and a shell's spelling of a Windows drive. `..`
    is collapsed as text, before any link is followed, because pi does so.
    """
    on_windows = is_windows_path(cwd)
    path = _ODD_SPACE.sub(" ", path).removeprefix("@")
    if on_windows and (drive := _SHELL_DRIVE.fullmatch(path)):
        path = f"{drive[1].upper()}:/{drive[2] or ''}"
    if path == "~" or path.startswith(("~/", "~\\") if on_windows else "~/"):
        path = os.path.expanduser("~") + path[1:]
    elif path.startswith("file://"):
        path = _from_url(path, on_windows)
    if on_windows:
        return ntpath.normpath(ntpath.join(cwd, path))
    return "/" + posixpath.normpath(posixpath.join(cwd, path)).lstrip("/")


def _from_url(url: str, on_windows: bool) -> str:
    """Returns the path in a `file://` URL. On Windows, the URL's host may be a drive or a server."""
    parts = urlsplit(url.rstrip(_BLANKS).replace("\\", "/"))
    path = unquote(parts.path) or "/"
    if not on_windows:
        return path
    if is_windows_path(parts.netloc):
        return parts.netloc + path
    return path[1:] if parts.netloc.lower() in ("", "localhost") else f"//{parts.netloc}{path}"
