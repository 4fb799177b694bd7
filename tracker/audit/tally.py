"""Keeps the running totals of an audit: calls, verdicts, and the folders and rules behind them."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable

from guard.report import Finding, Report, strictest
from tracker.audit.groups import Example, Groups, excerpt
from tracker.audit.places import OutsideFolders
from tracker.audit.suggestion import Suggestion
from tracker.base.events import Session, ToolCall
from tracker.base.stakes import stakes_in
from tracker.gate.undoable import Surroundings
from tracker.secrets.known import Secrets
from tracker.secrets.project import secrets_of

_MAX_NAMED = 20


class Tally:
    """A tally has an audit's totals. It counts calls: one that writes ten files in a folder counts once."""

    def __init__(self) -> None:
        self.transcripts: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()
        self.commands = 0
        self.served_calls = 0
        self.verdicts: Counter[str] = Counter()
        self.outside = 0
        self.folders = Groups()
        self.rules = Groups()
        self.suggestion = Suggestion()
        # The questions that `undoable: allow` spares, and by root the work trees that those calls made.
        self.undoable = 0
        self._trees: dict[str, set[str]] = defaultdict(set)
        self._secrets: dict[str, Secrets] = {}
        self.damaged_lines = 0
        self.long_lines = 0
        self.incomplete_calls = 0
        self.unreadable_files = 0
        self.first_unreadable: list[tuple[str, str]] = []
        self.settings_problems: list[str] = []

    @property
    def edits(self) -> int:
        return self.calls.total() - self.commands - self.served_calls

    def add_call(
        self, session: Session, call: ToolCall, reports: list[Report], places: OutsideFolders, transcript: str
    ) -> None:
        """Counts one judged call: by host, kind and verdict, and under its outside folders and its rules."""

        def example(path: str | None, line: int, column: int) -> Example:
            text = excerpt(call, path, line, column, self._secrets_in(session.root))
            return Example(text, session.host, session.root, transcript)

        verdict = strictest(*(report.verdict for report in reports))
        self.calls[session.host] += 1
        if call.command is not None:
            self.commands += 1
        if call.served is not None:
            self.served_calls += 1
        self.verdicts[verdict] += 1
        self._add_outside_changes(reports, places, example)
        findings = [finding for report in reports for finding in report.findings]
        first_by_rule = {finding.rule: finding for finding in reversed(findings)}
        for rule, first in first_by_rule.items():
            self.rules.add(rule, example(first.path, first.line, first.column))
        if verdict == "ask":
            self._add_question(session.root, reports, findings, places)

    def _secrets_in(self, root: str) -> Secrets:
        """Returns the secrets of the project at `root`, which are read only once."""
        if root not in self._secrets:
            # A transcript may name a project that is gone, or was never on this machine.
            self._secrets[root] = secrets_of(root) if os.path.isdir(root) else Secrets([])
        return self._secrets[root]

    def _add_outside_changes(
        self, reports: list[Report], places: OutsideFolders, example: Callable[[str, int, int], Example]
    ) -> None:
        """Counts a call once under each folder outside the project in which it would change something.

        It goes by effects and not by findings, which a setting may have switched off. `example` makes the
        call's example from a path, a line and a column.
        """
        folders = set()
        for effect in (effect for report in reports for effect in report.effects):
            if effect.scope == "outside" and effect.path and not effect.freed_by:
                is_folder = effect.recursive or effect.action.endswith("repository")
                folder = places.harmless_folder(effect.path) or places.folder_of(
                    effect.path, is_folder=is_folder
                )
                if folder not in folders:
                    folders.add(folder)
                    self.folders.add(folder, example(effect.path, effect.line, effect.column))
        if folders:
            self.outside += 1

    def _add_question(
        self, root: str, reports: list[Report], findings: list[Finding], places: OutsideFolders
    ) -> None:
        """Counts whether `allowWrite`, or `undoable: allow`, would have spared a call's question."""
        self.suggestion.add_question((finding for finding in findings if finding.verdict == "ask"), places)
        surroundings = Surroundings(root, reports, self._trees[root])
        if all(map(surroundings.spares, stakes_in(reports))):
            self.undoable += 1
            self._trees[root].update(surroundings.new_trees)

    def add_unreadable(self, path: str, reason: str) -> None:
        self.unreadable_files += 1
        if len(self.first_unreadable) < _MAX_NAMED:
            self.first_unreadable.append((path, reason))

    def add_settings_problems(self, problems: list[str]) -> None:
        self.settings_problems = list(dict.fromkeys(self.settings_problems + problems))[:_MAX_NAMED]
