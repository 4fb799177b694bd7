"""Decides whose a change is. The decision is a pure function of the evidence that was recorded with it.

The evidence is a list of suspects: every call that was open between the two scans that found the change.
"""

from __future__ import annotations

from enum import IntEnum
from functools import cache
from typing import NamedTuple

# The four answers.
AGENT = "agent"
LIKELY = "likely"
UNKNOWN_AUTHOR = "unknown"
SOMEONE_ELSE = "someone else"

# Whose call a suspect is, as seen from the task that asks.
THIS_TASK = "task"
THIS_SESSION = "session"
OTHER_SESSION = "other"
PERSON = "person"

# How it ran. It was in the foreground, and its end was reported:
ENDED = "ended"
# It was in the foreground, and was cut short:
INTERRUPTED = "interrupted"
# It had returned, and left a program running:
BACKGROUND = "background"
# No end was reported, so it may never have run:
UNREPORTED = "unreported"
# It ran, but the file's time does not show that the change came while it did:
OUT_OF_TIME = "out of time"
# It was refused, or was over before the file changed:
NOT_RUNNING = "not running"

# A suspect's tie is what connects it to the path. The recorder saw one of its processes write there:
WROTE = "wrote"
# It is a file tool, which writes this path and no other:
EDITS = "edits"
# It is a command that names this very path:
NAMES = "names"
# It names a pattern or a folder that holds the path, or its git commands explain the change:
COVERS = "covers"
# It names this very path and has written to it, and the file has only grown since, as a server's log does:
APPENDS = "appends"
# It runs a program that may write anywhere:
OPAQUE = "opaque"
# The analysis saw all that it does, and that is elsewhere:
UNRELATED = "unrelated"
# The writer is known to be another:
CLEARED = "cleared"
NAMING = EDITS, NAMES, COVERS, APPENDS


class Suspect(NamedTuple):
    """A suspect is one call that may have made a change. Its fields take the words that are defined above."""

    # Whose call it is: THIS_TASK, THIS_SESSION, OTHER_SESSION or PERSON.
    whose: str
    # How it ran, from ENDED to NOT_RUNNING.
    run: str
    # What connects it to the path, from WROTE to CLEARED.
    tie: str


Evidence = tuple[Suspect, ...]

# What an editor's own history adds, when it shows that a person saved that version.
EDITOR = Suspect(PERSON, ENDED, NAMES)


class Claim(IntEnum):
    """A claim says how well a suspect explains a change. A stronger one beats a weaker one."""

    NONE = 0
    WAS_OPEN = 1
    RAN_MEANWHILE = 2
    NAMED_IN_BACKGROUND = 3
    NAMED = 4
    WAS_SEEN = 5


def claim_of(suspect: Suspect) -> Claim:
    """Returns how well a call explains a change, from how it ran and what connects it to the path."""
    if suspect.tie == WROTE:
        return Claim.WAS_SEEN
    if suspect.tie == CLEARED or suspect.run == NOT_RUNNING:
        return Claim.NONE
    if suspect.tie in NAMING and suspect.run in (ENDED, INTERRUPTED):
        return Claim.NAMED
    # A background call may stay open for an hour, and a person may well edit in a folder that it covers.
    if suspect.tie == NAMES and suspect.run == BACKGROUND:
        return Claim.NAMED_IN_BACKGROUND
    return Claim.RAN_MEANWHILE if suspect.run == ENDED else Claim.WAS_OPEN


def strength_of(suspect: Suspect) -> tuple[Claim, bool]:
    """Returns a key that sorts calls by how well they explain a change.

    Among calls with equal claims, one that could have written the path is the better suspect.
    """
    return claim_of(suspect), suspect.tie != UNRELATED


@cache
def author_of(evidence: Evidence) -> str:
    """Decides who made a change, from the `evidence`: the calls that were open when it happened.

    It returns AGENT, LIKELY, UNKNOWN_AUTHOR or SOMEONE_ELSE, as seen from the task whose calls are THIS_TASK.
    """
    own = own_suspect(evidence)
    if own is None or claim_of(own) == Claim.NONE:
        return SOMEONE_ELSE
    claim = claim_of(own)
    others = [
        suspect for suspect in evidence if suspect.whose != THIS_TASK and claim_of(suspect) != Claim.NONE
    ]
    best_other = max(map(claim_of, others), default=Claim.NONE)

    if claim == Claim.WAS_SEEN:
        return AGENT
    if EDITOR in others:
        return SOMEONE_ELSE
    if best_other >= Claim.NAMED_IN_BACKGROUND and best_other > claim:
        return SOMEONE_ELSE
    if claim >= Claim.NAMED_IN_BACKGROUND:
        return UNKNOWN_AUTHOR if best_other == claim else AGENT

    # No call that was waited for names the path. A server writes to its log whatever runs meanwhile.
    servers = [suspect for suspect in evidence if suspect.run == BACKGROUND and suspect.tie in NAMING]
    if servers:
        is_anothers_log = all(suspect.whose != THIS_TASK and suspect.tie == APPENDS for suspect in servers)
        return SOMEONE_ELSE if is_anothers_log else UNKNOWN_AUTHOR
    # Another session's call is no rival if only this task's could have written the path.
    rivals = [suspect for suspect in others if suspect.whose == OTHER_SESSION]
    if any(rival.tie != UNRELATED or own.tie == UNRELATED for rival in rivals):
        return UNKNOWN_AUTHOR
    return LIKELY if claim == Claim.RAN_MEANWHILE else UNKNOWN_AUTHOR


def own_suspect(evidence: Evidence) -> Suspect | None:
    """Returns the task's own call that explains the change best, or None if none of its calls was open."""
    return max((suspect for suspect in evidence if suspect.whose == THIS_TASK), key=strength_of, default=None)
