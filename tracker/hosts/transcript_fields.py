"""Reads the fields of a transcript's row or a tool's result.

A field that is missing or of another type comes back empty.
"""

from __future__ import annotations

from guard.analysis.paths import is_windows_path
from guard.lookup import value_at as value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.hosts.transcript import Row


def text_at(row: object, *keys: str) -> str:
    """Returns the text that the nested `keys` lead to, or "" if there is none."""
    value = value_at(row, *keys)
    return value if isinstance(value, str) else ""


def integer_at(row: object, *keys: str) -> int | None:
    """Returns the integer that the nested `keys` lead to, or None if there is none."""
    value = value_at(row, *keys)
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def number_after(label: str, text: str) -> int | None:
    """Returns the number after the last `label`, or None. Hosts put a command's status below its output."""
    _, found, rest = text.rpartition(label)
    digits = rest[: len(rest) - len(rest.lstrip("0123456789"))]
    # No system has an exit status of over 32 bits.
    return int(digits) if found and 0 < len(digits) <= 10 else None


def rows_at(row: object, *keys: str) -> list[Row]:
    """Returns the objects in the list that the nested `keys` lead to."""
    value = value_at(row, *keys)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def paths_at(row: object, *keys: str) -> tuple[str, ...]:
    """Returns the path that the nested `keys` lead to as a tuple of one, or () if there is none."""
    return (path,) if (path := text_at(row, *keys)) else ()


def without_scheme(path: str) -> str:
    """Returns the path that a `file://` URL names, on Windows or POSIX. Any other text stays as it is."""
    if not path.startswith("file://"):
        return path
    from urllib.parse import unquote

    server, _, rest = unquote(path.removeprefix("file://")).partition("/")
    if server not in ("", "localhost"):
        return f"\\\\{server}\\{rest}"
    return rest if is_windows_path(rest) else f"/{rest}"
