"""The list of hosts. Each part of a host is imported when it is first asked for."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tracker.hosts.protocols import Adapter, Reader
    from tracker.hosts.setup.host import Host


class Home:
    """A host's package. One that never runs `ringfence-hook` has no `ADAPTER`."""

    __slots__ = ("package", "runs_hook")

    def __init__(self, package: str, *, runs_hook: bool = True) -> None:
        self.package = package
        self.runs_hook = runs_hook


# In the order in which `install` and `doctor` take them.
HOMES = {
    "pi": Home("tracker.hosts.pi", runs_hook=False),
    "claude": Home("tracker.hosts.claude"),
    "codex": Home("tracker.hosts.codex"),
    "gemini": Home("tracker.hosts.gemini"),
}


def hook_names() -> list[str]:
    return [name for name, home in HOMES.items() if home.runs_hook]


def adapter(name: str) -> Adapter:
    found: Adapter = _module(name, "adapter").ADAPTER
    return found


def hosts() -> dict[str, Host]:
    return {name: _module(name, "setup").HOST for name in HOMES}


def readers() -> dict[str, Reader]:
    return {name: _module(name, "reader").READER for name in sorted(HOMES)}


def _module(name: str, part: str) -> Any:
    return __import__(f"{HOMES[name].package}.{part}", fromlist=["__name__"])
