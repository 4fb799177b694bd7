"""Holds the base class for setting up a host whose hooks are listed in a JSON file. See `hook_file`."""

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
from tracker.hosts.setup.host import GuardInspection, Host
from tracker.hosts.setup.parts import InstallPart
from tracker.hosts.setup.receipts import Receipt


class HookHost(Host):
    """A HookHost is a host that runs `ringfence-hook` for the events listed in one of its files."""

    hooks: Hooks
    # The environment variables in which it tells a hook the project's root.
    root_variables: tuple[str, ...] = ()

    def document(self, content: bytes) -> JsonText:
        return JsonText(content, comments=self.hooks.comments)

    def installed_hooks(self, scope: str) -> list[InstalledHook]:
        """Reads the host's file for the user or the project, and returns the entries that run our hook."""
        return self.entries_in(scope, read_content(self.path(scope)) or b"")

    def entries_in(self, scope: str, content: bytes) -> list[InstalledHook]:
        return hook_file.entries_in(self.document(content), self.name, self.hooks_in(scope))

    def hooks_in(self, scope: str) -> Hooks:
        """Returns the description of the entries for that scope.

        A host whose two files differ overrides this.
        """
        return self.hooks

    def guard_part(self, scope: str) -> InstallPart:
        return _HookEntries(self, scope)

    def inspect(self, scope: str, content: bytes) -> GuardInspection | None:
        """Returns what the content of the host's file says of our hooks, or None if it has none of them."""
        entries = self.entries_in(scope, content)
        if not entries:
            return None
        guard = self._guard_among(entries)
        flaws = self._flaws(scope, entries, guard)
        needed = [entry.program for entry in entries]
        if guard is None:
            return GuardInspection(flaws, entries[0].program, needed)
        portable = is_portable(guard.command, self.name)
        own_command = ""
        with contextlib.suppress(RingfenceError):
            own_command = self.command_at(BEFORE_TOOL, scope, portable)
        is_this_install = guard.command == own_command and (
            not portable or is_own(guard.program, "ringfence-hook")
        )
        gaps = self._event_gaps(scope, entries) + self._guard_gaps(content, guard, own_command)
        return GuardInspection(
            flaws,
            guard.program,
            needed,
            is_this_install=is_this_install,
            samples=lambda: self._try(guard),
            is_portable=portable,
            gaps=gaps,
            misses_server_tools=self.hooks.server_tools in hook_file.missed_tools(guard, self.hooks),
        )

    def command_at(self, kind: str, scope: str, portable: bool) -> str:
        """Returns the command that an install writes for a neutral event."""
        if not portable:
            return hook_file.entry_command(self.name, self.hooks, kind, self.path(scope), self.windows_shell)
        answers = {SESSION_START: {self.hooks.notice_key: NOT_INSTALLED}, BEFORE_TOOL: self.hooks.consent}
        return portable_command(self.name, answers.get(kind, {}))

    def _guard_among(self, entries: list[InstalledHook]) -> InstalledHook | None:
        """Returns the last entry that runs before a tool, which is the guard's, or None."""
        return {self.hooks.events.get(entry.event): entry for entry in entries}.get(BEFORE_TOOL)

    def _flaws(self, scope: str, entries: list[InstalledHook], guard: InstalledHook | None) -> list[str]:
        """Returns a sentence for each thing that the guard cannot do without, and that the entries lack."""
        essentials = hook_file.essentials_of(self.hooks)
        flaws = [self._no_hook_for(scope, event) for event in self._missing_guard_events(entries, essentials)]
        if guard and (missed := hook_file.missed_tools(guard, essentials)):
            flaws.append(_leaves_out(missed))
        return flaws

    def _event_gaps(self, scope: str, entries: list[InstalledHook]) -> list[str]:
        """Returns a sentence for each event that has no entry, where the install only does less for that."""
        essential = self._missing_guard_events(entries, hook_file.essentials_of(self.hooks))
        missing = [
            event for event in self._missing_guard_events(entries, self.hooks) if event not in essential
        ]
        installed = {entry.event for entry in entries}
        # An install with no entry after a tool is for the guard alone, and needs no optional events.
        if any(self.hooks.events.get(event) == AFTER_TOOL for event in installed):
            optional = [event for event in self.hooks.events if event in self.hooks.optional]
            missing += [event for event in optional if event not in installed]
        return [self._no_hook_for(scope, event) for event in missing]

    def _guard_gaps(self, content: bytes, guard: InstalledHook, own_command: str) -> list[str]:
        """Returns a sentence for each thing that the guard's entry lacks, and still works without.

        `own_command` is the command that this install would write into it.
        """
        gaps = []
        missed = [tool for tool in hook_file.missed_tools(guard, self.hooks) if tool in self.hooks.tools]
        if any(tool in self.hooks.optional for tool in missed):
            gaps.append(_leaves_out(missed))
        keys = self.document(content).get(guard.route) if self.hooks.fail_closed else {}
        if lacking := [key for key in self.hooks.fail_closed if key not in keys]:
            gaps.append(f"The hook's entry lacks {', '.join(lacking)}, so a call runs if the hook fails.")
        if has_fallback(own_command, self.name) and not has_fallback(guard.command, self.name):
            gaps.append("Its entries would fail, and may stop the agent, if the package were removed.")
        return gaps

    def _missing_guard_events(self, entries: list[InstalledHook], hooks: Hooks) -> list[str]:
        """Returns the host's events that `hooks` says the guard needs, and that no entry stands for."""
        kinds = {self.hooks.events.get(entry.event) for entry in entries}
        return [
            event for event, kind in hooks.events.items() if kind in hooks.guard_events and kind not in kinds
        ]

    def _no_hook_for(self, scope: str, event: str) -> str:
        return f"{self.path(scope)} has no hook of ours for {event}."

    def missing_events(self) -> tuple[list[str], str]:
        """Returns the events that checkpoints need and no entry covers, and the scope in which to add them.

        The user's and the project's hooks both fire, so their entries count together. The scope is the widest
        one that has an entry. A host with no entry at all lacks nothing.
        """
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
        """Sends two sample calls through the installed command.

        Returns the outcomes of the write and the read.
        """
        arguments = samples.in_shell(self.windows_shell, guard.command)
        roots = dict.fromkeys(self.root_variables, os.getcwd())
        return samples.of_hook(self.hooks, arguments, roots)


def _leaves_out(tools: list[str]) -> str:
    return f"The hook's matcher leaves out {', '.join(tools)}."


class _HookEntries:
    """This is the `InstallPart` of an install that consists of our entries in a host's JSON file of hooks."""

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
        """Returns the file's content with our entries in it, and notes in the receipt what was empty."""
        document = self._host.document(content or b"")
        hooks = self._hooks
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
