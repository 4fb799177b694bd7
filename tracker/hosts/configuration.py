"""Reads what a user has told a host, in its settings files and on its command line."""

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
    """Returns the parsed content of a JSON or TOML settings file, or {} if the file cannot be read."""
    try:
        return read_settings(path)
    except SettingsError:
        return {}


def read_settings(path: str) -> dict[str, Any]:
    """Parses a TOML file, or a JSON file that may have comments and trailing commas.

    A missing file gives {}, and one that cannot be read raises a SettingsError.
    """
    try:
        # Not `read_content`, since a host's own state may outgrow its limit.
        content = Path(path).read_bytes() if os.path.isfile(path) else b""
        if path.endswith(".toml"):
            return tomllib.loads(text_of(content))
        return JsonText(content, comments=True, trailing_commas=True).value
    except (OSError, ValueError, RecursionError) as error:
        raise SettingsError(f"cannot be read: {error}") from error


def listed_in(path: str, *keys: str) -> list[str]:
    """Returns the texts in the list that the nested `keys` lead to in a JSON or TOML file.

    A file that cannot be read gives none, so no folder is allowed on its account.
    """
    value = dig(settings_in(path), *keys)
    return [item for item in value if isinstance(item, str) and item] if isinstance(value, list) else []


def keys_in(paths: list[str], key: str) -> list[str]:
    """Returns the keys of the object that each of the settings files has under `key`."""
    objects = [settings_in(path).get(key) for path in paths]
    return [name for names in objects if isinstance(names, dict) for name in names]


def limit_in(paths: list[str], *keys: str) -> float | None:
    """Returns the least positive number that the nested `keys` lead to in any of the files, or None."""
    values = [dig(settings_in(path), *keys) for path in paths]
    return min((value for value in values if type(value) in (int, float) and value > 0), default=None)


def may_be_committed(path: str) -> bool:
    """Tells whether git tracks the file that `path` leads to, so that it may have come with a clone.

    Where git cannot tell, the answer is yes.
    """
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
    """Returns the arguments of the nearest ancestor process that is `program`, or None if there is none."""
    import psutil

    try:
        for parent in psutil.Process().parents():
            argv = parent.cmdline()
            for index in _program_indexes(argv):
                # A script may be known only by its package's folder, such as claude-code or gemini-cli.
                is_in_package = f"/{program}-c" in argv[index].replace("\\", "/")
                if Path(argv[index]).stem == program or is_in_package:
                    return argv[index + 1 :]
    except psutil.Error:
        pass
    return None


def _program_indexes(argv: list[str]) -> list[int]:
    """Returns the indexes of the words that may name the program in a process's command line.

    That is the first word and, if it is node, the script that follows node's own options.
    """
    if not argv:
        return []
    if Path(argv[0]).stem == "node":
        for index in range(1, len(argv)):
            if not argv[index].startswith("-"):
                return [0, index]
    return [0]


def option_values(program: str, option: str, *, several: bool = False) -> list[str]:
    """Returns the values of an option on the command line of the host, which is the ancestor named `program`.

    With `several`, the option takes all the words up to the next option.
    """
    values = []
    expects_value = False
    for arg in host_arguments(program) or ():
        if arg.startswith(f"{option}="):
            values.append(arg.partition("=")[2])
        elif expects_value and not arg.startswith("-"):
            values.append(arg)
        expects_value = arg == option or (expects_value and several and not arg.startswith("-"))
    return list(filter(None, values))
