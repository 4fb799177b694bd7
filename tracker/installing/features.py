"""What the features that are on do, in a line or two each."""

from __future__ import annotations

from collections.abc import Iterator

from guard.settings import Settings

_RELEASED = ("checkpoints", "restate", "jobs")


def describe_features(settings: Settings) -> Iterator[str]:
    if "checkpoints" in settings.features:
        yield "checkpoints: on every host, what an agent is about to change is copied to a private store."
        if settings.auto_commit:
            yield "  Each task that changes files becomes a commit."
        elif "autoCommit" in settings.sources:
            yield "  Task commits are switched off. To have them in a project: ringfence init --auto-commit"
        else:
            yield "  Task commits are on in pi, and elsewhere after `ringfence init` in a project."
        yield "  To look back or go back: ringfence log, ringfence undo, ringfence rollback"
    if "restate" in settings.features:
        yield "restate: /restate in pi takes a prompt back, so that you can reword it."
    if "jobs" in settings.features:
        yield "jobs: with it_spawn, an agent never hangs on a command. To see them: ringfence jobs"
    if later := [name for name in settings.features if name not in _RELEASED]:
        yield f"Not in this release: {', '.join(later)}."
