"""Tells the user what the features that are on do, in a line or two each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from guard.settings import Settings
from tracker.hosts import registry
from tracker.hosts.setup.host import Host
from tracker.install.command_files import COMMANDS


def describe_features(settings: Settings, installed: Iterable[Host]) -> Iterator[str]:
    """Yields a few lines for the user about each feature that is on.

    Commands are spelled out for the hosts that are `installed`.
    """
    hosts = registry.hosts().values()
    installed = sorted(installed, key=lambda host: host.name)
    if "checkpoints" in settings.features:
        yield "checkpoints: on every host, what an agent is about to change is copied to a private store."
        if settings.auto_commit:
            yield "  Each task that changes files becomes a commit."
        elif "autoCommit" in settings.sources:
            yield "  Task commits are switched off. To have them in a project: ringfence init --auto-commit"
        else:
            titles = listed(host.title for host in hosts if host.commits_by_default)
            yield f"  Task commits are on in {titles}, and elsewhere after `ringfence init` in a project."
        yield "  To look back or go back: ringfence log, ringfence undo, ringfence rollback"
        if answering := [host for host in installed if host.answers_commands]:
            yield f"  Inside {listed(host.title for host in answering)}: /ringfence-diff and /ringfence-undo"
            yield from _other_spellings(answering, "checkpoints")
    if "restate" in settings.features:
        titles = listed(host.title for host in hosts if host.can_restate)
        yield f"restate: /restate in {titles} takes a prompt back, so that you can reword it."
    if "parks" in settings.features:
        yield "parks: /park saves a handoff, and /resume-park takes it up. To see them: ringfence park"
        yield from _other_spellings(installed, "parks")
    if "jobs" in settings.features:
        yield "jobs: with it_spawn, an agent never hangs on a command. To see them: ringfence jobs"
    if "roadmap" in settings.features:
        yield "roadmap: an agent keeps a plan that outlives the conversation. To see it: ringfence roadmap"


def listed(words: Iterable[str], joint: str = "and") -> str:
    """Joins one or more words as in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} {joint} {last}" if others else last


def _other_spellings(hosts: list[Host], feature: str) -> Iterator[str]:
    """Yields one line that names the hosts in which a feature's commands are not typed as `/name`, if any."""
    names = [command.name for command in COMMANDS if command.feature == feature]
    usual = listed(f"/{name}" for name in names)
    spelled = {host.title: listed(map(host.spelling, names)) for host in hosts}
    if others := [(title, text) for title, text in spelled.items() if text != usual]:
        first_title, first_text = others[0]
        rest = "".join(f", and in {title} {text}" for title, text in others[1:])
        yield f"  In {first_title} they are {first_text}{rest}."
