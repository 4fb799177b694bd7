"""Puts the guard's question to pi's user."""

from __future__ import annotations

from guard.display import printable
from guard.report import Finding
from tracker.base.events import Answer, Session
from tracker.gate import grants, messages
from tracker.hosts.pi.controls import Controls

_ONCE = "Allow once"
_DENY = "Deny"
_MAX_NAMED = 8


def user_agrees(pi: Controls, session: Session, answer: Answer) -> bool:
    """Asks pi's user whether a call may run, and tells whether they said yes.

    They may also allow its folders or rules for the whole session, which is then recorded as a grant.
    """
    targets = list(dict.fromkeys(_target(finding) for finding in answer.findings if finding.verdict == "ask"))
    for_session = f"Allow {printable(', '.join(targets))} for this session"
    # Nothing is granted that the option does not name.
    options = [_ONCE, for_session, _DENY] if len(targets) <= _MAX_NAMED else [_ONCE, _DENY]
    choice = pi.select(messages.question(answer), options)
    if choice in (_DENY, None):
        return False
    if choice == for_session:
        try:
            grants.add_for(session, targets)
        except OSError as error:
            text = printable(f"Ringfence: allowed only once, since it could not be recorded: {error}")
            pi.notify(text, "warning")
    return True


def _target(finding: Finding) -> str:
    """Returns what to grant for a finding: its path's folder, the path if it is protected, or its rule."""
    target = grants.target_for(finding)
    if target == finding.path and finding.rule not in grants.ABOUT_PLACES:
        return grants.protected(target)
    return grants.folder_of(target) if target == finding.path else target
