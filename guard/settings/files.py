"""Finds the settings files, and reads one."""

from __future__ import annotations

import os
import stat

from guard.settings.errors import SettingsError
from guard.settings.schema import KEYS, SECTION, did_you_mean, validate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_BYTES = 1024 * 1024


def config_folder() -> str:
    base = os.environ.get("XDG_CONFIG_HOME", "")
    # A relative value would let whichever project is open supply the user's own settings.
    if not os.path.isabs(base):
        base = os.path.join(os.path.expanduser("~"), ".config")
    return os.path.join(base, "ringfence")


def user_file() -> str:
    return os.path.join(config_folder(), "settings.json")


def project_file(root: str) -> str:
    return os.path.join(root, ".ringfence.json")


def read_content(path: str) -> bytes | None:
    """Returns the bytes of a settings file, or None if there is no such file.

    Raises `SettingsError` if it cannot be read, is too large, or is not a regular file.
    """
    if not os.path.lexists(path):
        return None
    try:
        # A clone can put a link to a device or a pipe here, and reading that would never end.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise SettingsError("not a regular file")
        with open(path, "rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"cannot be read: {error.strerror}") from error
    if len(content) > _MAX_BYTES:
        raise SettingsError("larger than 1 MiB")
    return content


def parse_object(content: bytes) -> dict[str, Any]:
    """Returns the JSON object in a file, which may have comments and trailing commas.

    Raises `SettingsError`, with the fault in plain words, if the content is no such object.
    """
    import json

    try:
        try:
            document = json.loads(content)
        except json.JSONDecodeError as error:
            # This is imported only now, or every hook would pay for compiling its patterns.
            from guard.settings.comments import without_comments, without_trailing_commas

            document = json.loads(without_trailing_commas(without_comments(error.doc)))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise SettingsError(f"not valid JSON at {place}: {error.msg.removesuffix(' at')}") from error
    except UnicodeDecodeError as error:
        raise SettingsError("not UTF-8 text") from error
    except (RecursionError, ValueError) as error:
        raise SettingsError("holds JSON that is nested too deeply or a number that is too long") from error
    if not isinstance(document, dict):
        raise SettingsError(f'expected an object, as in {{"{SECTION}": {{}}}}')
    return document


def parse_settings(content: bytes, *, shared: bool = False) -> tuple[dict[str, Any], list[str]]:
    """Returns the valid entries of a settings file, and a line for each of its faults.

    A `shared` file holds another program's keys too, so those outside `taskTracker` are no fault.
    """
    document = parse_object(content)
    values, faults = validate(document.pop(SECTION, {}))
    if not shared:
        for key in document:
            if key in KEYS:
                faults.append(f'{key}: has no effect here; move it into the "{SECTION}" object')
            else:
                faults.append(f"{key}: unknown key{did_you_mean(key, [SECTION])}")
    return values, faults
