"""Works out what installing or uninstalling does to one host's file, and carries that out."""

from __future__ import annotations

import contextlib
import os
from typing import NamedTuple

from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.installing import hookfile, piloader, receipts
from tracker.installing.commands import command_for, hook_program
from tracker.installing.edits import Edit
from tracker.installing.hosts import Hooks, Host
from tracker.installing.jsontext import JsonText
from tracker.installing.receipts import Receipt


class Plan(NamedTuple):
    edit: Edit
    receipt: Receipt
    is_removal: bool = False

    def carry_out(self) -> None:
        if not self.edit.is_change:
            return
        self.edit.apply()
        if not self.is_removal:
            receipts.keep(self.edit.path, self.receipt)
            return
        receipts.discard(self.edit.path)
        for folder in self.receipt.made[1:]:
            # It fails for a folder that has been put to other use.
            with contextlib.suppress(OSError):
                os.rmdir(folder)


def command_of(host: str, hooks: Hooks) -> str:
    return command_for(hook_program(), host, hooks.windows_shell if os.name == "nt" else None)


def plan_install(host: Host, scope: str, *, guard_only: bool) -> Plan:
    path = host.path(scope)
    before = read_content(path)
    fresh = Receipt(receipts.missing_paths(path), None, {})
    if host.hooks is None:
        if before is not None and not piloader.is_ours(before):
            raise SettingsError("was not written by Ringfence")
        return Plan(Edit(path, before, piloader.loader()), receipts.receipt_for(path) if before else fresh)
    document = JsonText(before or b"", comments=host.hooks.comments)
    if before is not None and document.is_blank:
        fresh = fresh._replace(blank=before.decode())
    receipt = receipts.receipt_for(path) if hookfile.entries_in(document, host.name) else fresh
    receipt.empty.update(hookfile.empty_parts(document, host.hooks))
    command = command_of(host.name, host.hooks)
    hookfile.add_entries(document, host.name, host.hooks, command, guard_only=guard_only, empty=receipt.empty)
    return Plan(Edit(path, before, document.content()), receipt)


def plan_uninstall(host: Host, scope: str) -> Plan:
    path = host.path(scope)
    before, receipt = read_content(path), receipts.receipt_for(path)
    after = before
    if host.hooks is None:
        after = None if before is None or piloader.is_ours(before) else before
        receipt = receipt._replace(made=receipt.made or [path, os.path.dirname(path)])
    else:
        document = JsonText(before or b"", comments=host.hooks.comments)
        if entries := hookfile.entries_in(document, host.name):
            hookfile.remove_entries(document, entries, receipt.empty)
            after = document.content()
            is_bare = after.decode("utf-8-sig").strip() == "{}"
            if is_bare and receipt.blank is not None:
                after = receipt.blank.encode()
            elif is_bare and path in receipt.made and not os.path.islink(path):
                after = None
    return Plan(Edit(path, before, after), receipt, is_removal=True)


def installed_scopes(host: Host) -> list[str]:
    """The scopes whose file can be read and holds something of ours."""
    scopes = []
    for scope in host.scopes():
        with contextlib.suppress(SettingsError):
            scopes += [scope] * plan_uninstall(host, scope).edit.is_change
    return scopes
