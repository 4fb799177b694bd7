"""What a user has told a host: in its settings files, and on its command line."""

from __future__ import annotations

import json
import re
import subprocess
import tomllib
from pathlib import Path
from typing import Any

_COMMENTS = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def listed_in(path: str, *keys: str) -> list[str]:
    """The texts in a list in a JSON or TOML file.

    A file that cannot be read gives none, which frees nothing.
    """
    value = _value_in(path, keys)
    return [item for item in value if isinstance(item, str) and item] if isinstance(value, list) else []


def limit_in(paths: list[str], *keys: str) -> float | None:
    """The least positive number that any of the files has there."""
    values = [_value_in(path, keys) for path in paths]
    return min((value for value in values if type(value) in (int, float) and value > 0), default=None)


def _value_in(path: str, keys: tuple[str, ...]) -> Any:
    try:
        text = Path(path).read_text(encoding="utf-8-sig") if Path(path).is_file() else "{}"
        value: Any = tomllib.loads(text) if path.endswith(".toml") else json.loads(_COMMENTS.sub(r"\1", text))
    except (OSError, ValueError):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_committed(path: str) -> bool:
    """Whether git tracks the file that `path` leads to. If git cannot be run, it may."""
    real = Path(path).resolve()
    command = [
        "git",
        "-c",
        "core.fsmonitor=false",
        "-C",
        str(real.parent),
        "ls-files",
        "--",
        f":(literal){real.name}",
    ]
    try:
        return bool(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2).stdout)
    except (OSError, subprocess.TimeoutExpired):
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
