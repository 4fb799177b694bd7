"""Locates the user's state folder, and reads and writes the small records in it."""

from __future__ import annotations

import os

from tracker.base.removals import patiently, remove_file, replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType, UnionType
    from typing import Any, BinaryIO

VERSION = 1
_HOME = "USERPROFILE" if os.name == "nt" else "HOME"
_state_folders: dict[tuple[str, str | None], str] = {}


def state_folder(*names: str) -> str:
    """Returns the path of Ringfence's state folder, or with `names`, of a place in it.

    An undo asks for this several times for each of its files, so the folder is worked out once.
    """
    state_home = os.environ.get("XDG_STATE_HOME", "")
    variables = state_home, os.environ.get(_HOME)
    if variables not in _state_folders:
        # A relative value would let whichever project is open supply the records.
        if not os.path.isabs(state_home):
            state_home = os.path.join(os.path.expanduser("~"), ".local", "state")
        _state_folders[variables] = os.path.join(state_home, "ringfence")
    return os.sep.join((_state_folders[variables], *names))


def key_of(host: str, session_id: str) -> str:
    """Returns a name for a host's session that is safe to use as a file's name."""
    return f"{host}-" + "".join(
        char if char.isascii() and char.isalnum() else "-" for char in session_id[:100]
    )


def make_state_folder(*names: str) -> str:
    """Makes a folder in the state folder, with those above it, for the user alone. Returns its path."""
    path = state_folder(*names)
    if not os.path.isdir(path):
        for depth in range(len(names) + 1):
            os.makedirs(state_folder(*names[:depth]), mode=0o700, exist_ok=True)
    return path


def parse_json(text: str) -> Any:
    """Returns the JSON value at the start of the text. It raises a ValueError if there is none."""
    # To import the standard json module takes as long as Python's own start, in each hook.
    from jiter import from_json

    try:
        return from_json(text.encode())
    except ValueError:
        import json

        # Only json takes text after the value, and the lone surrogates of a name that is not UTF-8.
        return json.JSONDecoder().raw_decode(text.lstrip())[0]


def read_record(
    path: str, defaults: dict[str, Any] | None = None, /, **kinds: type | UnionType
) -> dict[str, Any] | None:
    """Reads a JSON record. Returns None if it is missing, damaged or of another version.

    `kinds` gives the type that each required key must have, and `defaults` the values of keys that it may
    lack.
    """
    try:
        # Windows refuses for a moment while another process replaces it.
        with patiently(lambda: open(path, "rb")) as file:
            record = parse_json(file.read().decode("utf-8-sig"))
    except (OSError, ValueError):
        return None
    if not isinstance(record, dict) or record.get("version") != VERSION:
        return None
    record = (defaults or {}) | record
    is_valid = all(key in record and isinstance(record[key], kind) for key, kind in kinds.items())
    return record if is_valid else None


def known_keys(kind: Any, record: dict[str, Any]) -> dict[str, Any]:
    """Returns the part of a record that the named tuple `kind` has fields for.

    A later release may add more.
    """
    return {name: record[name] for name in kind._fields if name in record}


def write_record(path: str, record: dict[str, Any], *, durable: bool = True) -> None:
    """Writes a record atomically as JSON, with the version of the format. `durable` waits for the disk."""
    if not os.path.isdir(os.path.dirname(path)):
        make_state_folder()
    import json

    write_atomically(
        path,
        json.dumps({"version": VERSION} | record, check_circular=False).encode() + b"\n",
        durable=durable,
    )


def records_in(
    folder: str, defaults: dict[str, Any] | None = None, /, **kinds: type | UnionType
) -> list[tuple[str, dict[str, Any]]]:
    """Returns the path and the content of each valid record in a folder of the state, in the order of their
    names.

    `defaults` and `kinds` are as for `read_record`.
    """
    try:
        paths = [
            state_folder(folder, name) for name in os.listdir(state_folder(folder)) if name.endswith(".json")
        ]
    except OSError:
        return []
    return [(path, record) for path in sorted(paths) if (record := read_record(path, defaults, **kinds))]


def create_private(path: str, buffering: int = -1) -> BinaryIO:
    """Opens a new file for writing, which only the user may read. It fails if the path is taken."""
    return open(path, "xb", buffering, opener=lambda name, flags: os.open(name, flags, 0o600))


class DraftFile:
    """A draft file is written under a name of its own, and then replaces its target in one step.

    So no reader sees a file that is half written. As a context manager, it removes the draft if the block
    fails. `path` must be on the target's file system. If `shown_as` is given, an error about the draft names
    that path instead, since the user does not know the draft.
    """

    def __init__(self, path: str, *, shown_as: str = "") -> None:
        self.path = path
        self._shown_as = shown_as

    def __enter__(self) -> DraftFile:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            return
        if self._shown_as and isinstance(error, OSError) and error.filename == self.path:
            error.filename = self._shown_as
            del error.filename2
        self.discard()

    def write(self, content: bytes, *, durable: bool) -> None:
        """Creates the draft with that content. If `durable`, it waits until the disk has the content."""
        with create_private(self.path) as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def move_to(self, target: str) -> None:
        """Puts the draft in the place of whatever is at `target`."""
        replace(self.path, target)

    def discard(self) -> None:
        """Removes the draft, if it exists."""
        try:
            if os.path.lexists(self.path):
                remove_file(self.path)
        except FileNotFoundError:
            pass  # Another process has just cleared it away as a leftover.


def write_atomically(path: str | os.PathLike[str], content: bytes, *, durable: bool = True) -> None:
    """Writes a file so that a crash of the process leaves either the old content or the new.

    If `durable`, that holds for a crash of the machine too. A link is followed, and the file keeps its mode.
    A new file is private to the user.
    """
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o600
    with DraftFile(f"{path}.{os.urandom(4).hex()}.tmp", shown_as=path) as draft:
        draft.write(content, durable=durable)
        os.chmod(draft.path, mode)
        draft.move_to(path)
