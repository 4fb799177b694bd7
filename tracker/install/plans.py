"""Works out what installing or uninstalling does to each of a host's files, and carries that out."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import NamedTuple

from grammar.text import text_of
from guard.settings import SettingsError
from tracker.hosts.setup import receipts
from tracker.hosts.setup.host import Host
from tracker.hosts.setup.parts import InstallPart
from tracker.hosts.setup.receipts import Receipt
from tracker.hosts.setup.server_file import NameTaken
from tracker.install.command_files import UsersOwn, command_files
from tracker.install.edits import Edit, read_host_file


class FilePlan(NamedTuple):
    """A plan is what an install or an uninstall does to one file.

    After a removal nothing of ours is left in it.

    `faults` are of parts that had to be left out, and `warnings` of those that an install can do without.
    """

    edit: Edit
    receipt: Receipt
    is_removal: bool = False
    faults: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def carry_out(self) -> None:
        """Changes the file, and stores its receipt.

        A removal deletes the receipt and the folders made for it.
        """
        if not self.edit.is_change:
            return
        self.edit.apply()
        if not self.is_removal:
            receipts.keep(self.edit.path, self.receipt)
            return
        receipts.discard(self.edit.path)
        made_folders = self.receipt.made[1:]  # The first item is the file itself.
        for folder in made_folders:
            # It fails for a folder that has been put to other use.
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        receipts.hand_on(made_folders)


class HostFile(NamedTuple):
    """A HostFile is one of a host's files, with all the parts that an install may put into it."""

    path: str
    parts: list[InstallPart]

    def plan_install(self, features: Sequence[str]) -> FilePlan:
        return self._plan([part for part in self.parts if part.is_wanted(features)], features)

    def plan_uninstall(self) -> FilePlan:
        return self._plan([], ())

    def _plan(self, wanted: list[InstallPart], features: Sequence[str]) -> FilePlan:
        """Returns the plan that leaves the `wanted` parts in the file, and takes out our other parts."""
        before = after = read_host_file(self.path)
        present = [part for part in self.parts if before and part.is_in(before)]
        receipt = receipts.receipt_for(self.path) if present else self._fresh_receipt(before)
        faults, warnings = [], []
        for part in wanted:
            try:
                after = part.added(after, features, receipt)
            except NameTaken as error:
                faults.append(str(error))
            except UsersOwn as error:
                warnings.append(str(error))
        for part in reversed(present):
            if after is not None and part not in wanted:
                after = part.removed(after, receipt)
        if present and not wanted:
            if after is None:
                receipt = receipt._replace(made=receipt.made or [self.path, os.path.dirname(self.path)])
            elif text_of(after).strip() in ("{}", ""):
                after = self._emptied(after, receipt)
        return FilePlan(Edit(self.path, before, after), receipt, not wanted, faults, warnings)

    def _emptied(self, left: bytes, receipt: Receipt) -> bytes | None:
        """Returns the content for a file in which an uninstall has `left` only `{}` or white space.

        A file that was blank gets its old text back. One that the install has made gets None, and so is
        deleted.
        """
        if receipt.blank is not None:
            return receipt.blank.encode()
        if self.path in receipt.made and not os.path.islink(self.path):
            return None
        return left

    def _fresh_receipt(self, content: bytes | None) -> Receipt:
        """Returns the receipt that notes how the file is now, before anything of ours is in it."""
        blank = None
        if content is not None and not text_of(content, "replace").strip():
            blank = content.decode()
        return Receipt(receipts.missing_paths(self.path), blank, {})


def parts_of(host: Host, scope: str) -> list[InstallPart]:
    """Returns all the parts that an install may put into the host. Several parts may share a file."""
    scope = scope if scope in host.scopes() else "user"
    # The server comes first. A host may keep its approvals of hooks in the same file as its servers, and they
    # would seem up to date if that file were written after the hooks.
    parts = host.server_entry(scope), host.guard_part(scope), *command_files(host, scope)
    return [part for part in parts if part is not None]


def files_of(host: Host, scope: str, *, portable: bool = False) -> list[HostFile]:
    """Returns the host's files that an install may change, each with the parts that go into it.

    An install that is portable stays so, or one teammate's upgrade would break it for the others.
    """
    parts = parts_of(host, scope)
    portable = portable or is_portable(host, scope)
    for part in parts:
        part.portable = portable
    paths = dict.fromkeys(part.path for part in parts)
    return [HostFile(path, [part for part in parts if part.path == path]) for path in paths]


def is_portable(host: Host, scope: str) -> bool:
    """Tells whether the guard is installed in that scope with none of this machine's paths."""
    try:
        found = host.inspect(scope, read_host_file(host.path(scope)) or b"")
    except SettingsError:
        return False
    return found is not None and found.is_portable


def installed_scopes(host: Host) -> list[str]:
    """Returns the scopes with a file that can be read and holds something of ours."""
    return [scope for scope in host.scopes() if any(map(_is_there, parts_of(host, scope)))]


def guarded_scopes(host: Host) -> list[str]:
    """Returns the scopes in which the guard is installed in the host."""
    return [scope for scope in host.scopes() if _is_there(host.guard_part(scope))]


def _is_there(part: InstallPart) -> bool:
    """Tells whether the part is in its file on the disk. A file that cannot be read does not have it."""
    try:
        return part.is_in(read_host_file(part.path) or b"")
    except SettingsError:
        return False
