"""Describes pi's files: the loader of our extension, and the settings that pi adds to Ringfence's."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from guard.settings import Settings, SettingsError
from tracker.hosts.pi import loader
from tracker.hosts.pi.settings import folder, session_of
from tracker.hosts.setup import samples
from tracker.hosts.setup.commands import is_own
from tracker.hosts.setup.host import Approval, GuardInspection, Host
from tracker.hosts.setup.parts import InstallPart
from tracker.hosts.setup.receipts import Receipt

_HOOK = "ringfence-hook"


class PiHost(Host):
    """This is the `Host` for pi. Our extension brings the tools and commands, so no MCP server is needed."""

    name = title = "pi"
    project_folder = ".pi"
    file = "extensions/ringfence/index.js"
    commits_by_default = can_restate = True

    def folder(self) -> str:
        return folder()

    def guard_part(self, scope: str) -> InstallPart:
        return _Loader(self.path(scope))

    def inspect(self, scope: str, content: bytes) -> GuardInspection | None:
        """Returns what the extension's loader says of the guard, or None if it is not ours."""
        if not loader.is_ours(content):
            return None
        if loader.is_portable(content):
            return GuardInspection(
                flaws=[],
                program=_HOOK,
                needed=[_HOOK],
                is_this_install=is_own(_HOOK, _HOOK),
                samples=lambda: (_sample_write(sys.executable), None),
                is_portable=True,
            )
        paths = loader.paths_in(content)
        if paths is None:
            return GuardInspection(
                [f"{self.path(scope)} has been edited, and no longer loads the extension."]
            )
        _, python = paths
        return GuardInspection(
            flaws=[],
            program=python,
            needed=paths,
            is_this_install=python == sys.executable,
            samples=lambda: (_sample_write(python), None),
        )

    def approval(self, scope: str) -> Approval:
        if scope == "user":
            return Approval("yes", "pi loads the user's extensions without asking")
        step = "Trust this project when pi asks, or start pi with -a."
        return Approval("unknown", "pi loads a project's extensions only once the project is trusted", step)

    def spelling(self, command: str) -> str:
        return "/get-parks" if command == "resume-park" else f"/{command}"

    def settings(self, root: str) -> Settings:
        return session_of({"cwd": root})[0].settings

    def settings_files(self) -> list[str]:
        return [os.path.join(folder(), "settings.json")]


class _Loader:
    """This is the `InstallPart` of an install that is the whole file which loads our extension into pi."""

    portable = False

    def __init__(self, path: str) -> None:
        self.path = path

    def is_wanted(self, features: Sequence[str]) -> bool:
        return True

    def is_in(self, content: bytes) -> bool:
        return loader.is_ours(content)

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        if content is not None and not self.is_in(content):
            raise SettingsError("was not written by Ringfence")
        return loader.content(self.path, self.portable)

    def removed(self, content: bytes, receipt: Receipt) -> None:
        return None


def _sample_write(python: str) -> str:
    """Starts the extension's Python process on its built-in outside write, and returns the outcome.

    That is "allowed", "warned" or "stopped". Any other answer raises a SampleError.
    """
    answer = samples.answer_of([python, "-I", "-m", "tracker.hosts.pi", "--sample"], "", {})
    verdict = str(answer.get("verdict"))
    if verdict not in samples.OUTCOMES:
        raise samples.SampleError("its answer has no verdict")
    return samples.OUTCOMES[verdict]


HOST: Host = PiHost()
