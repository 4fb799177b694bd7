"""What a user has told a host: in its settings files, and on its command line."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

from grammar.text import text_of
from guard.settings import SettingsError
from tracker.base.paths import relative
from tracker.git import commands as git
from tracker.git.repositories import head_of, top_of
from tracker.hosts.json_text import JsonText, dig


def settings_in(path: str) -> dict[str, Any]:
    """Return what `read_settings` does, or nothing if the file cannot be read."""
    try:
        return read_settings(path)
    except SettingsError:
        return {}


def read_settings(path: str) -> dict[str, Any]:
    """Read a TOML file, or a JSON file that may have comments and trailing commas. A missing one is empty."""
    try:
        # Not `read_content`, since a host's own state may outgrow its limit.
        content = Path(path).read_bytes() if os.path.isfile(path) else b""
        if path.endswith(".toml"):
            return tomllib.loads(text_of(content))
        return JsonText(content, comments=True, trailing_commas=True).value
    except (OSError, ValueError, RecursionError) as error:
        raise SettingsError(f"cannot be read: {error}") from error


def listed_in(path: str, *keys: str) -> list[str]:
    """The texts in a list in a JSON or TOML file.

    A file that cannot be read gives none, which frees nothing.
    """
    value = dig(settings_in(path), *keys)
    return [item for item in value if isinstance(item, str) and item] if isinstance(value, list) else []


def keys_in(paths: list[str], key: str) -> list[str]:
    """Return the names in the object that any of the files has under `key`."""
    objects = [settings_in(path).get(key) for path in paths]
    return [name for names in objects if isinstance(names, dict) for name in names]


def limit_in(paths: list[str], *keys: str) -> float | None:
    """The least positive number that any of the files has there."""
    values = [dig(settings_in(path), *keys) for path in paths]
    return min((value for value in values if type(value) in (int, float) and value > 0), default=None)


def may_be_committed(path: str) -> bool:
    """Whether the file that `path` leads to may have come with a clone. Where git cannot tell, it may."""
    real = os.path.realpath(path)
    top = top_of(os.path.dirname(real))
    if top is None:
        return False
    # Without the ceiling, git would pass over a damaged repository and answer for the one around it.
    ceiling = {"GIT_CEILING_DIRECTORIES": os.path.dirname(top)}
    try:
        # An index that has been lost lists nothing, and is no error to git.
        committed = [f"--with-tree={head}"] if (head := head_of(top)) else []
        listing = ("ls-files", *committed, "--", git.literal(relative(real, top)))
        return bool(git.run(top, "-c", "core.fsmonitor=false", *listing, seconds=2, variables=ceiling))
    except git.GitError:
        return True


def host_arguments(program: str) -> list[str] | None:
    """The arguments of the nearest process above this one that is `program`, or None if there is none."""
    import psutil

    try:
        for parent in psutil.Process().parents():
            argv = parent.cmdline()
            # The program may be a script that node runs, with node's own options before it.
            start = next((index for index, arg in enumerate(argv) if index and not arg.startswith("-")), 0)
            for index in (0, start) if argv and Path(argv[0]).stem == "node" else (0,)[: len(argv)]:
                if Path(argv[index]).stem == program or f"/{program}-c" in argv[index].replace("\\", "/"):
                    return argv[index + 1 :]
    except psutil.Error:
        pass
    return None


def option_values(program: str, option: str, *, several: bool = False) -> list[str]:
    """The values of an option on the host's command line.

    With `several`, it takes all up to the next option.
    """
    values, takes = [], False
    for arg in host_arguments(program) or ():
        if arg.startswith(f"{option}="):
            values.append(arg.partition("=")[2])
        elif takes and not arg.startswith("-"):
            values.append(arg)
        takes = arg == option or (takes and several and not arg.startswith("-"))
    return list(filter(None, values))
