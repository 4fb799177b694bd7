"""What the features that are on do, in a line or two each."""

from __future__ import annotations

from collections.abc import Iterator

from guard.settings import Settings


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
    if "parks" in settings.features:
        yield "parks: /park saves a handoff, and /resume-park takes it up. To see them: ringfence park"
        yield "  In Codex they are $park and $resume-park, and in pi /park and /get-parks."
    if "jobs" in settings.features:
        yield "jobs: with it_spawn, an agent never hangs on a command. To see them: ringfence jobs"
    if "roadmap" in settings.features:
        yield "roadmap: an agent keeps a plan that outlives the conversation. To see it: ringfence roadmap"
