"""Turns what an analysis found into a report. This is the only place that knows both changes and verdicts."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.origins import file_of, way_to
from guard.analysis.values import ANYTHING, is_known, shown
from guard.report import Effect, Finding, Outward, Report, ScriptLine
from guard.rules import RULES, RULES_WITH_TARGETS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.errors import ParseError
    from grammar.node import Span
    from guard.analysis.changes import Analysis, PredictedChange
    from guard.policy import Policy

_RULE_OF_ACTION = {
    changes.HISTORY: "git-history",
    changes.SYSTEM: "system-write",
    changes.SETTINGS: "protected-path",
    changes.HIDDEN_CODE: "hidden-code",
    changes.UNREADABLE: "unparsed",
    changes.DESTROY: "data-loss",
    changes.IRREVERSIBLE: "irreversible",
    changes.KILL: "foreign-process",
    changes.LEAK: "secret-leak",
}
_VERBS = {
    changes.WRITE: "writes",
    changes.CREATE: "creates",
    changes.DELETE: "deletes",
    changes.ATTRIBUTES: "changes the attributes of",
    changes.REPOSITORY: "changes the repository at",
    changes.NEW_REPOSITORY: "makes a repository at",
}


class Judge:
    """A judge turns each predicted change of one analysis into an effect, and into a finding if a
    rule fires.
    """

    __slots__ = ("analysis", "policy", "effects", "findings", "_allowed")

    def __init__(self, analysis: Analysis, policy: Policy) -> None:
        self.analysis = analysis
        self.policy = policy
        self.effects: dict[object, Effect] = {}
        self.findings: dict[object, Finding] = {}
        self._allowed: list[str] | None = None

    def report(self, failure: ParseError | None = None) -> Report:
        """Judges all that the analysis found, and returns the report.

        `failure` is what stopped it, if anything.
        """
        analysis = self.analysis
        for change in analysis.changes.values():
            self._judge_change(change)
        only_reads = all(change.action == changes.READ for change in analysis.changes.values())
        if only_reads and not analysis.opaque:
            analysis.opaque.update(analysis.doubts)
        if analysis.opaque and self.policy.verdict_for("opaque")[0] != "allow":
            for name, span in analysis.opaque.items():
                self._add_finding_at("opaque", f"{name} runs, and cannot be seen into", span)
        if failure is not None:
            start = failure.line, failure.column
            self._add_finding("unparsed", failure.message, None, start, (failure.line, failure.column + 1))
        read_only = failure is None and only_reads and not analysis.opaque
        # A file can change between the check and the run, so nothing is proven of it.
        read_only = read_only and not analysis.has_read_files
        findings = sorted(self.findings.values(), key=lambda finding: (finding.line, finding.column))
        effects = list(self.effects.values())
        unread = (change for change in analysis.changes.values() if change.action == changes.UNREADABLE)
        has_unread_code = any(file_of(change.span) is None for change in unread)
        detaches = analysis.detaches or has_unread_code
        outward = tuple([Outward(*act) for act in analysis.outward])
        traits = frozenset(analysis.traits).union(*[effect.traits for effect in effects])
        report = Report(
            failure is None, read_only, list(analysis.opaque), effects, findings, detaches, traits, outward
        )
        if analysis.connections:
            from guard.databases.connections import uses_in

            report.databases = uses_in(analysis)
        return report

    def _judge_change(self, change: PredictedChange) -> None:
        """Adds the effect and the findings of one predicted change, according to its kind."""
        if self.analysis.has_read_files and self._is_only_opaque(change):
            return
        if isinstance(change, changes.Loss):
            self._judge_loss(change)
        elif change.reason or change.path is None:
            self._judge_reason(change)
        elif change.action in (changes.READ, changes.PASS):
            self._judge_read(change, change.path)
        else:
            self._judge_path(change, change.path)

    def _is_only_opaque(self, change: PredictedChange) -> bool:
        """Tells whether a change is left unjudged, since a script file makes it and too little is known of
        it.

        A script's reads are simply left out. For an unknown path or unreadable code, the script is marked
        opaque.
        """
        if (file := file_of(change.span)) is None or change.action in (changes.READ, changes.PASS):
            return file is not None
        from guard.script_findings import deletes_from_nowhere

        path = "" if change.reason else change.path or ""
        is_vague = path.startswith(ANYTHING) and not deletes_from_nowhere(self.analysis, change, path)
        if is_vague or change.action == changes.UNREADABLE:
            self.analysis.opaque.setdefault(self.analysis.site.name_of(file.path), file.caller)
            return True
        return False

    def _judge_reason(self, change: PredictedChange) -> None:
        """Adds the finding for a change that has a reason in place of a path, such as a rewrite of git's
        history.

        It adds an effect too, except for unreadable code. History in a folder fresh from mktemp counts for
        nothing.
        """
        if change.action == changes.UNREADABLE:
            self._add_finding_at("unparsed", change.reason, change.span)
            return
        site = self.analysis.site
        folder = change.path if change.action == changes.HISTORY else None
        if folder and site.is_fresh(folder):
            return
        target = site.paths.show(folder) if folder and not folder.startswith(ANYTHING) else None
        self._add_effect(
            change, None, "outside" if change.action == changes.SYSTEM else "unknown", None, target
        )
        self._add_finding_at(_RULE_OF_ACTION[change.action], f"{change.program} {change.reason}", change.span)

    def _judge_loss(self, loss: changes.Loss) -> None:
        """Adds the effect and the finding for harm that no checkpoint can take back.

        A bounded loss only warns.
        """
        named = shown(loss.target)
        target = named if named.strip("*/:") else None
        self._add_effect(loss, None, "outside", None, target)
        message = f"{loss.program} {shown(loss.reason)}"
        if target:
            message += f" (target: {target})"
        if loss.advice:
            message += f". {loss.advice}"
        self._add_finding_at(
            _RULE_OF_ACTION[loss.action],
            message,
            loss.span,
            target=target,
            only_warns=loss.bounded,
            advice=loss.advice,
        )

    def _judge_read(self, change: PredictedChange, path: str) -> None:
        """Adds a finding if inline code opens a known path outside the project, or hands one to
        other code.
        """
        site = self.analysis.site
        if path.startswith(ANYTHING) or site.paths.is_stream(path) or site.paths.is_within(path, site.root):
            return
        if self._freed_by(path) is None:
            spelled = site.paths.show(path)
            doing = f"opens {spelled}" if change.action == changes.READ else f"hands {spelled} to other code"
            self._add_finding_at(
                "payload-path", f"{change.program} {doing}, outside the project", change.span, spelled
            )
            if change.action == changes.PASS:
                self._add_effect(change, spelled, "outside", None)

    def _judge_path(self, change: PredictedChange, path: str) -> None:
        """Adds the effect of a change to a path, and a finding if that is unknown, outside the project or
        protected.
        """
        site = self.analysis.site
        doing = f"{change.program or 'a redirect'} {'moves' if change.moved else _VERBS[change.action]}"
        if path.startswith(ANYTHING):
            self._add_effect(change, None, "unknown", None)
            is_in_file = file_of(change.span) is not None
            which = "whose start nothing sets" if is_in_file else "that the command does not tell"
            self._add_finding_at("unresolved-write", f"{doing} a path {which}", change.span)
            return
        spelled = site.paths.show(path)
        is_inside = site.paths.is_within(path, site.root) or self._is_own_repository(change, path)
        freed_by = None if is_inside else self._freed_by(path)
        if not is_inside and freed_by is None and self.analysis.has_read_files and file_of(change.span):
            from guard.script_findings import is_temp_or_cache

            freed_by = "script" if is_temp_or_cache(site, change, path) else None
        self._add_effect(change, spelled, "inside" if is_inside else "outside", freed_by)
        if not is_inside and freed_by is None:
            rule = "external-repo" if change.action == changes.NEW_REPOSITORY else "external-write"
            self._add_finding_at(rule, f"{doing} {spelled}, outside the project", change.span, spelled)
        if freed_by != "mktemp":
            from guard.protection import protection_of

            reason = protection_of(site, change, path)
            if reason:
                self._add_finding_at("protected-path", f"{doing} {spelled}, {reason}", change.span, spelled)

    def _is_own_repository(self, change: PredictedChange, path: str) -> bool:
        """Tells whether a change outside the root is to the project's own repository, or to a scratch file in
        it.
        """
        site = self.analysis.site
        if change.action in changes.ON_FILES and "/.git/" in path:
            from guard.git_scratch import is_scratch_of_own_repository

            return is_scratch_of_own_repository(site, change, path)
        if change.action != changes.REPOSITORY or site.disk is None or not is_known(path):
            return False
        top = site.disk.work_tree(path)
        return top is not None and top == site.disk.work_tree(site.root)

    def _freed_by(self, path: str) -> str | None:
        """Returns why a path outside the project needs no question, `mktemp` or `allowWrite`, or
        else None.
        """
        site = self.analysis.site
        if site.is_fresh(path):
            return "mktemp"
        if self._allowed is None:
            self._allowed = [site.located(folder) for folder in self.policy.allow_write]
        return "allowWrite" if any(site.paths.is_within(path, folder) for folder in self._allowed) else None

    def _add_effect(
        self,
        change: PredictedChange,
        path: str | None,
        scope: str,
        freed_by: str | None,
        target: str | None = None,
    ) -> None:
        """Adds a change to the report's effects, at its position in the command, merged with any that is the
        same.
        """
        source, start, _ = way_to(change.span)[0]
        position = source.locate(start)
        keeps, traits = change.keeps_content, change.traits
        if change.action in (changes.REPOSITORY, changes.HISTORY):
            from guard.traits import on_repository

            traits = on_repository(traits)
        effect = Effect(
            change.action,
            path,
            scope,
            change.recursive,
            change.program,
            freed_by,
            position,
            keeps,
            target,
            traits,
        )
        # A script or a loop can run several programs from one position.
        key = change.action, path or target, change.recursive, position, change.program
        known = self.effects.setdefault(key, effect)
        known.keeps_content &= keeps
        # Where a script pushes several times, no single lease tells all.
        known.lease = change.lease if known is effect else None

    def _add_finding_at(
        self,
        rule: str,
        message: str,
        span: Span,
        path: str | None = None,
        *,
        target: str | None = None,
        only_warns: bool = False,
        advice: str = "",
    ) -> None:
        """Adds a finding about the text at `span`.

        If that is in a script file, the finding points at the part of the command that runs it, and names the
        way there.
        """
        command, *way = way_to(span)
        via: tuple[ScriptLine, ...] = ()
        if way:
            from guard.script_findings import script_lines, way_in_words

            via = script_lines(self.analysis.site, way)
            message += f" ({way_in_words(command, via)})"
        source, start, end = command
        self._add_finding(
            rule, message, path, source.locate(start), source.locate(end), via, target, only_warns, advice
        )

    def _add_finding(
        self,
        rule: str,
        message: str,
        path: str | None,
        start: tuple[int, int],
        end: tuple[int, int],
        via: tuple[ScriptLine, ...] = (),
        target: str | None = None,
        only_warns: bool = False,
        advice: str = "",
    ) -> None:
        """Adds a finding with the verdict that the policy gives its rule, unless that is `allow` or it is a
        repeat.
        """
        verdict, setting = self.policy.verdict_for(rule)
        if verdict != "allow":
            remedy = RULES[rule].remedy
            finding = Finding(
                rule,
                "warn" if only_warns else verdict,
                message,
                path=path,
                start=start,
                end=end,
                remedy=remedy,
                setting=setting,
                via=via,
                target=target,
                advice=advice,
            )
            line = (via[-1].file, via[-1].line) if via else None
            # One command can lose many things, and none of them has a path.
            about = message if rule in (*RULES_WITH_TARGETS, "git-history") else path
            self.findings.setdefault((rule, about, start, line), finding)
