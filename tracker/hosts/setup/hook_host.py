"""The base class for setting up a host whose hooks are listed in a JSON file. See `hook_file`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence

from grammar.errors import RingfenceError
from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.base.events import AFTER_TOOL, BEFORE_TOOL, SESSION_START
from tracker.hosts.json_text import JsonText
from tracker.hosts.setup import hook_file, samples
from tracker.hosts.setup.commands import NOT_INSTALLED, has_fallback, is_own, is_portable, portable_command
from tracker.hosts.setup.hook_file import Hooks, InstalledHook
from tracker.hosts.setup.host import Host, Inspection
from tracker.hosts.setup.parts import Part
from tracker.hosts.setup.receipts import Receipt


class HookHost(Host):
    hooks: Hooks
    # The environment variables in which it tells a hook the project's root.
    root_variables: tuple[str, ...] = ()

    def document(self, content: bytes) -> JsonText:
        return JsonText(content, comments=self.hooks.comments)

    def installed_hooks(self, scope: str) -> list[InstalledHook]:
        return self.entries_in(scope, read_content(self.path(scope)) or b"")

    def entries_in(self, scope: str, content: bytes) -> list[InstalledHook]:
        return hook_file.entries_in(self.document(content), self.name, self.hooks_in(scope))

    def hooks_in(self, scope: str) -> Hooks:
        return self.hooks

    def guard_part(self, scope: str) -> Part:
        return _HookEntries(self, scope)

    def inspect(self, scope: str, content: bytes) -> Inspection | None:
        entries = self.entries_in(scope, content)
        if not entries:
            return None
        flaws = self._lacks(scope, content, entries, hook_file.essentials_of(self.hooks))
        needed = [entry.program for entry in entries]
        guard = self._guard_among(entries)
        if guard is None:
            return Inspection(flaws, entries[0].program, needed)
        portable = is_portable(guard.command, self.name)
        own = ""
        with contextlib.suppress(RingfenceError):
            own = self.command_at(BEFORE_TOOL, scope, portable)
        is_this_install = guard.command == own and (not portable or is_own(guard.program, "ringfence-hook"))
        lacks = self._lacks(scope, content, entries, self.hooks._replace(server_tools=""))
        gaps = [lack for lack in lacks if lack not in flaws]
        if has_fallback(own, self.name) and not has_fallback(guard.command, self.name):
            gaps.append("Its entries would fail, and may stop the agent, if the package were removed.")
        is_blind = self.hooks.server_tools in hook_file.missed_tools(guard, self.hooks)
        return Inspection(
            flaws, guard.program, needed, is_this_install, lambda: self._try(guard), portable, gaps, is_blind
        )

    def command_at(self, kind: str, scope: str, portable: bool) -> str:
        """Returns the command that an install writes for a neutral event."""
        if not portable:
            return hook_file.entry_command(self.name, self.hooks, kind, self.path(scope), self.windows_shell)
        answers = {SESSION_START: {self.hooks.notice_key: NOT_INSTALLED}, BEFORE_TOOL: self.hooks.consent}
        return portable_command(self.name, answers.get(kind, {}))

    def _guard_among(self, entries: list[InstalledHook]) -> InstalledHook | None:
        return {self.hooks.events.get(entry.event): entry for entry in entries}.get(BEFORE_TOOL)

    def _lacks(self, scope: str, content: bytes, entries: list[InstalledHook], hooks: Hooks) -> list[str]:
        """Says in a sentence each what the guard's entries lack of those hooks."""
        installed = {entry.event for entry in entries}
        kinds = {self.hooks.events.get(event) for event in installed}
        missing = [
            event for event, kind in hooks.events.items() if kind in hooks.guard_events and kind not in kinds
        ]
        if AFTER_TOOL in kinds:
            missing += [event for event in hooks.events if event in hooks.optional and event not in installed]
        lacks = [f"{self.path(scope)} has no hook of ours for {event}." for event in missing]
        guard = self._guard_among(entries)
        if guard is None:
            return lacks
        if missed := hook_file.missed_tools(guard, hooks):
            lacks.append(f"The hook's matcher leaves out {', '.join(missed)}.")
        guard_keys = self.document(content).get(guard.route) if hooks.fail_closed else {}
        if lacking := [key for key in hooks.fail_closed if key not in guard_keys]:
            lacks.append(f"The hook's entry lacks {', '.join(lacking)}, so a call runs if the hook fails.")
        return lacks

    def missing_events(self) -> tuple[list[str], str]:
        """The user's and the project's hooks both fire."""
        entries: list[InstalledHook] = []
        widest = "user"
        for scope in reversed(self.scopes()):
            with contextlib.suppress(SettingsError):
                if found := self.installed_hooks(scope):
                    entries += found
                    widest = scope
        if not entries:
            return [], widest
        return hook_file.checkpoint_gaps(entries, hook_file.essentials_of(self.hooks)), widest

    def _try(self, guard: InstalledHook) -> tuple[str, str]:
        arguments = samples.in_shell(self.windows_shell, guard.command)
        roots = dict.fromkeys(self.root_variables, os.getcwd())
        return samples.of_hook(self.hooks, arguments, roots)


class _HookEntries:
    portable = False

    def __init__(self, host: HookHost, scope: str) -> None:
        self.path = host.path(scope)
        self._host = host
        self._scope = scope
        self._hooks = host.hooks_in(scope)

    def is_wanted(self, features: Sequence[str]) -> bool:
        return True

    def is_in(self, content: bytes) -> bool:
        return bool(hook_file.entries_in(self._host.document(content), self._host.name, self._hooks))

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        document, hooks = self._host.document(content or b""), self._hooks
        receipt.empty.update(hook_file.empty_parts(document, hooks))
        hook_file.add_entries(
            document, self._host.name, hooks, self._command_at, guard_only=not features, empty=receipt.empty
        )
        return document.content()

    def _command_at(self, kind: str) -> str:
        return self._host.command_at(kind, self._scope, self.portable)

    def removed(self, content: bytes, receipt: Receipt) -> bytes:
        document = self._host.document(content)
        hook_file.remove_entries(document, self._host.name, self._hooks, receipt.empty)
        return document.content()
