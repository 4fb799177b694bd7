"""What an install puts into one host, as a list of parts. Several may share a file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from guard.settings import SettingsError
from tracker.install import hookfile, piloader
from tracker.install.commands import hook_command
from tracker.install.hosts import Hooks, Host
from tracker.install.jsontext import JsonText
from tracker.install.parkcommands import command_files
from tracker.install.receipts import Receipt
from tracker.install.serverfile import ServerEntry


class Part(Protocol):
    """Something of ours in the file at `path`. A content of None stands for no file.

    A file that cannot be used raises a SettingsError.
    """

    path: str

    def is_wanted(self, features: Sequence[str]) -> bool: ...

    def is_in(self, content: bytes) -> bool: ...

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        """Also brings up to date what is there."""

    def removed(self, content: bytes, receipt: Receipt) -> bytes | None:
        """Called only if it `is_in` the content."""


def parts_of(host: Host, scope: str) -> list[Part]:
    scope = scope if scope in host.scopes() else "user"
    parts: list[Part] = []
    # Before the hooks: Codex's approvals are in the server's file, and look stale only while that is older.
    if host.servers:
        parts.append(ServerEntry(host, host.servers, scope))
    parts.append(_HookEntries(host, host.hooks, scope) if host.hooks else _PiLoader(host.path(scope)))
    return [*parts, *command_files(host, scope)]


class _HookEntries:
    def __init__(self, host: Host, hooks: Hooks, scope: str) -> None:
        self.path = host.path(scope)
        self._host = host.name
        self._hooks = hooks

    def is_wanted(self, features: Sequence[str]) -> bool:
        return True

    def is_in(self, content: bytes) -> bool:
        return bool(hookfile.entries_in(self._document(content), self._host))

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        document, hooks = self._document(content or b""), self._hooks
        receipt.empty.update(hookfile.empty_parts(document, hooks))
        command = hook_command(self._host, hooks.windows_shell)
        hookfile.add_entries(
            document, self._host, hooks, command, guard_only=not features, empty=receipt.empty
        )
        return document.content()

    def removed(self, content: bytes, receipt: Receipt) -> bytes:
        document = self._document(content)
        hookfile.remove_entries(document, hookfile.entries_in(document, self._host), receipt.empty)
        return document.content()

    def _document(self, content: bytes) -> JsonText:
        return JsonText(content, comments=self._hooks.comments)


class _PiLoader:
    def __init__(self, path: str) -> None:
        self.path = path

    def is_wanted(self, features: Sequence[str]) -> bool:
        return True

    def is_in(self, content: bytes) -> bool:
        return piloader.is_ours(content)

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        if content is not None and not self.is_in(content):
            raise SettingsError("was not written by Ringfence")
        return piloader.loader()

    def removed(self, content: bytes, receipt: Receipt) -> None:
        return None
