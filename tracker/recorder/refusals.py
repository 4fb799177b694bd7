"""Decides whether a change has to fail, and tells the program, the agent and the user why."""

from __future__ import annotations

import os
from contextlib import suppress

from guard.report import Finding
from guard.rules import RULES
from tracker.base import sessions
from tracker.base.events import Answer, Session, ToolCall
from tracker.base.paths import is_within
from tracker.base.processes import own_identity
from tracker.gate import messages
from tracker.gate.grants import not_granted
from tracker.gate.verdicts import reports_for
from tracker.git.repositories import git_folder_of, top_of
from tracker.recorder.callers import Caller
from tracker.recorder.steps import RunSteps
from tracker.recorder.touches import LINKS, Touch

OUTSIDE, PROTECTED, UNSAVED = "external-write", "protected-path", "unsaved-change"
_MAX_TOLD = 1000
_MAX_UNHEARD = 10


class Refusals:
    """Decides whether a change that breaks a rule has to fail, and tells of it.

    `stream` is the user's standard error. `unheard` collects the messages that went elsewhere, to be shown at
    the end.
    """

    def __init__(self, steps: RunSteps, stream: os.stat_result | None) -> None:
        self._steps = steps
        self._stream = stream
        self._told: set[tuple[int, str]] = set()
        self.unheard: list[str] = []
        # The host's own folders, and those that it has been given.
        self.free_folders: list[str] = []

    def is_forbidden(self, touch: Touch, caller: Caller, root: str) -> bool:
        """Tells whether the touch is outside the project, and the settings block that.

        git may write anywhere in the project's work tree and git folder.
        """
        verdict, _ = self._steps.session.settings.policy.verdict_for(OUTSIDE)
        path = touch.path
        if verdict != "block" or touch.how == LINKS or is_within(path, root):
            return False
        top = top_of(root) if caller.name.startswith("git") else None
        if top and any(is_within(path, folder) for folder in (top, git_folder_of(top))):
            return False
        # It is checked as a deletion, since the path's own link is not to be followed.
        [report] = reports_for(self._session(), ToolCall("", root, deletes=[path]))
        return any(finding.rule == OUTSIDE and finding.verdict == "block" for finding in report.findings)

    def refuses(self, rule: str, path: str | None, message: str, caller: Caller) -> bool:
        """Tells whether a change that breaks the rule has to fail, and explains it once for each process and
        rule.

        It need not fail if the settings allow it or only warn, or if the user has said yes.
        """
        session = self._session()
        call = self._steps.call_of(caller)
        verdict, setting = session.settings.policy.verdict_for(rule)
        agreed = call.agreed if call else []
        is_agreed = any(
            agreed_rule == rule and is_within(path or "/", place) for agreed_rule, place in agreed
        )
        if verdict == "allow" or (verdict != "block" and is_agreed):
            return False
        finding = Finding(rule, verdict, message, path=path, remedy=RULES[rule].remedy, setting=setting)
        # A yes for one call holds for all that this process does.
        process = f"process {caller.process}"
        if not not_granted(session, ToolCall("", session.root, id=process, parent=process), [finding], []):
            return False
        if (caller.process, rule) not in self._told:
            if len(self._told) > _MAX_TOLD:
                self._told = set()
            self._told.add((caller.process, rule))
            self._tell(session, finding, caller)
        return verdict != "warn"

    def _tell(self, session: Session, finding: Finding, caller: Caller) -> None:
        """Writes the finding to the caller's standard error, and to its call's journal for the agent.

        If that stream is not the user's, the text is also kept in `unheard`. A question is noted for the user
        to grant.
        """

        text = messages.notice(Answer([finding])) or messages.failed_change(finding)
        if finding.verdict == "ask":
            sessions.note_refusal(session, [finding], own_identity())
        stream = caller.tell(text)
        if call := self._steps.call_of(caller):
            with suppress(OSError):
                if len(call.recording.journal.refused) < _MAX_UNHEARD:
                    call.recording.note_refusal(text)
        is_heard = stream and self._stream and os.path.samestat(stream, self._stream)
        if not is_heard and text not in self.unheard and len(self.unheard) < _MAX_UNHEARD:
            self.unheard.append(text)

    def _session(self) -> Session:
        """Returns the current session with its settings read anew, since the user may have changed them."""
        old = self._steps.session
        return Session(
            old.host,
            old.id,
            old.root,
            host_files=old.host_files,
            tracking=old.tracking,
            added_folders=lambda: self.free_folders,
        )
