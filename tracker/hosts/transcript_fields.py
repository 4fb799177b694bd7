"""The fields of a transcript's row, each empty if it is missing or of another type."""

from __future__ import annotations

from urllib.parse import unquote

from guard.analysis.paths import is_windows_path
from tracker.hosts.transcript import Row


def value_at(row: object, *keys: str) -> object:
    for key in keys:
        row = row.get(key) if isinstance(row, dict) else None
    return row


def text_at(row: object, *keys: str) -> str:
    value = value_at(row, *keys)
    return value if isinstance(value, str) else ""


def rows_at(row: object, *keys: str) -> list[Row]:
    value = value_at(row, *keys)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def paths_at(row: object, *keys: str) -> tuple[str, ...]:
    """The one path of a file tool, or none."""
    return (path,) if (path := text_at(row, *keys)) else ()


def without_scheme(path: str) -> str:
    """The path that a `file://` URL names, on a system of either kind. Any other text stays."""
    if not path.startswith("file://"):
        return path
    server, _, rest = unquote(path.removeprefix("file://")).partition("/")
    if server not in ("", "localhost"):
        return f"\\\\{server}\\{rest}"
    return rest if is_windows_path(rest) else f"/{rest}"
