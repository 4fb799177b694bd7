"""Names the folder that an outside path is counted under, and says whether it is harmless to allow."""

from __future__ import annotations

import re

from guard.analysis.site import Site

_TEMP_FOLDERS = ("/tmp", "/private/tmp", "/var/tmp", "/private/var/tmp", "/dev/shm")
_WINDOWS_TEMP_FOLDERS = ("/tmp", "~/AppData/Local/Temp", "C:/Windows/Temp", "C:/Temp", "C:/tmp")
_MACOS_TEMP_FOLDER = re.compile(r"(/private)?/var/folders/[\w+-]+/[\w+-]+/T(?=/)")
_CACHE_FOLDER = re.compile(r"~/(\.cache|Library/Caches)/(?P<owner>\w[\w.-]{0,80})(?=/|$)")
# The guard loads its own tables from the first, and the others hold logins.
_CACHES_THAT_MATTER = ("ringfence", "huggingface", "keyring", "snowflake")


class OutsideFolders:
    """OutsideFolders names the folders around one project's root.

    Paths come as a report shows them, and leave with `~` and forward slashes.
    """

    def __init__(self, root: str) -> None:
        site = Site(root, None, None)
        self._paths = site.paths
        self._home = site.real(site.home)
        self._root_names = self._short(site.root).split("/")
        names = _WINDOWS_TEMP_FOLDERS if site.paths.windows else _TEMP_FOLDERS
        self._temp_folders = [(name, self._short(site.located(name))) for name in names]

    def harmless_folder(self, path: str) -> str | None:
        """Returns the temp or cache folder that holds `path`, as an entry for `allowWrite`, or None."""
        path = self._short(path)
        for name, folder in self._temp_folders:
            # A container's home folder may be /tmp itself.
            if folder != "~" and self._paths.is_within(path, folder):
                return name
        if temp := _MACOS_TEMP_FOLDER.match(path):
            return temp[0]
        cache = _CACHE_FOLDER.match(path)
        return cache[0] if cache and cache["owner"].lower() not in _CACHES_THAT_MATTER else None

    def folder_of(self, path: str, *, is_folder: bool) -> str:
        """Returns the folder under which the audit counts an outside path.

        That is two levels below `/` or the home folder, or as deep as it takes to tell the path from the
        root.
        """
        names = self._short(path).split("/")
        # A file right in the home folder says more than `~` does.
        if not is_folder and len(names) > 2:
            names.pop()
        depth = 3
        while depth < len(names) and names[:depth] == self._root_names[:depth]:
            depth += 1
        return "/".join(names[:depth])

    def _short(self, path: str) -> str:
        """Returns the path with forward slashes, and with `~` for the home folder."""
        path = self._paths.slashed(path)
        is_in_home = self._home != "/" and self._paths.is_within(path, self._home)
        return "~" + path[len(self._home) :] if is_in_home else path
