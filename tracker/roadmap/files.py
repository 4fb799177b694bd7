"""Reads and writes one JSON file."""

from __future__ import annotations

import glob
import json
import os
from typing import Any, NoReturn

from grammar.errors import RingfenceError
from tracker.base.removals import remove_file
from tracker.base.storage import write_atomically


class Damaged(RingfenceError):
    """This error says that a roadmap's file cannot be used, and why."""

    def __init__(self, path: str, fault: str) -> None:
        super().__init__(f"{path} cannot be used, and is left as it is: {fault}")


def parse(text: str | bytes) -> Any:
    """Returns the JSON value of a text.

    It raises a ValueError for anything that is not JSON, such as `NaN`.
    """
    try:
        return json.loads(text, parse_constant=_refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def read(path: str) -> Any:
    """Returns the JSON value in a file, or raises Damaged with the reason why it cannot."""
    if not os.path.isfile(path):
        raise Damaged(path, "it is not a file")
    try:
        with open(path, "rb") as file:
            return parse(file.read())
    except OSError as error:
        raise Damaged(path, error.strerror or str(error)) from error
    except ValueError as error:
        raise Damaged(path, f"it is not JSON: {error}") from error


def encode(value: object) -> bytes:
    """Returns a value as indented JSON in UTF-8, or raises an error if JSON cannot hold it."""
    try:
        text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise RingfenceError(f"The roadmap cannot be written as JSON: {error}") from error
    # Half a surrogate pair becomes the JSON escape that it was read from.
    return f"{text}\n".encode(errors="backslashreplace")


def write(path: str, content: bytes) -> None:
    """Writes a file atomically, after removing the drafts that earlier writes have left beside it.

    The caller has the store's lock, so any such draft is that of a writer that was killed.
    """
    for draft in glob.glob(f"{glob.escape(path)}.{'[0-9a-f]' * 8}.tmp"):
        remove_file(draft)
    write_atomically(path, content)


def _refuse(constant: str) -> NoReturn:
    """Raises a ValueError for `NaN` and `Infinity`, which Python's parser would otherwise accept."""
    raise ValueError(f"{constant} is not a JSON value")
