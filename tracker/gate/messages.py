"""Writes what the user and the model are told of findings. Every line is printable."""

from __future__ import annotations

from guard.display import printable, shortened
from tracker.base.sessions import has_secret_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.report import Finding
    from tracker.base.events import Answer

_MAX_LISTED = 8
_MAX_LINE = 400
# With these, the guard does not know what will change.
_BLIND_RULES = ("unresolved-write", "hidden-code", "unparsed", "opaque")
_FOR_ALL_SUCH = "To let all such changes through once they are saved: ringfence install --allow-undoable"


def notice(answer: Answer) -> str:
    """Returns the text for the user alone: warnings, and faults in the settings.

    It is "" if there are none.
    """
    warnings = [finding for finding in answer.findings if finding.verdict == "warn"]
    return "\n".join(f"Ringfence: {line}" for line in (*answer.notices, *_lines(warnings, answer)))


def question(answer: Answer, *more: str) -> str:
    """Returns the text that asks the user about a call: its findings, any `more` lines, and how to say yes
    for good.
    """
    findings = _stopping(answer)
    lines = ["Ringfence asks before this:", *_listed(findings, answer), *more, _about_undo(answer)]
    lasting = [stake.yes_covers for stake in answer.stakes if stake.yes_covers]
    if lasting:
        from tracker.gate.grants import described

        named = first_few([described(target) for target in dict.fromkeys(lasting)], 3)
        lines.append(_shortened(printable(f"A yes holds for the rest of this session, for {named}.")))
    lines.append("To stop being asked in this session, run:")
    lines += [f"  {line}" for line in _allow_lines(findings, "--session")]
    if _could_be_spared(answer):
        lines.append(_FOR_ALL_SUCH)
    return "\n".join(lines)


def refusal(answer: Answer, *, declined: bool = False) -> str:
    """Returns the text that tells the model why a call did not run, what to do instead, and how to get a yes.

    With `declined`, the user has been asked and has said no.
    """
    findings = _stopping(answer)
    lines = [
        "The user said no to this:" if declined else "Ringfence did not run this:",
        *_listed(findings, answer),
    ]
    lines += dict.fromkeys(finding.remedy for finding in findings if not _is_backed_up(finding, answer))
    if answer.verdict == "block":
        setting = next(finding.setting for finding in findings if finding.verdict == "block")
        lines.append(f"The user's {printable(setting)} setting forbids it. Do not work around that.")
    elif not declined:
        lines.append(_about_undo(answer))
        lines.append("If it has to be this way, do not work around it. Ask the user to run this, then retry:")
        lines += [f"  {line}" for line in _allow_lines(findings, "--once")]
        longer = "--session" if any(finding.target for finding in findings) else "--session or --always"
        lines.append(f"With {longer} in place of --once, it lasts longer.")
        if _could_be_spared(answer):
            lines.append(_FOR_ALL_SUCH)
    return "\n".join(lines)


def failed_change(finding: Finding) -> str:
    """Returns the text for the model about a system call that the recorder of `ringfence run` has
    made fail.
    """
    from shlex import quote

    from tracker.gate.grants import folder_of

    lines = ["Ringfence refused this:", *_listed([finding]), "Do not work around that."]
    if finding.verdict != "block":
        lines[-1] += " The user can run this, and you can then retry:"
        return "\n".join([*lines, *(f"  {line}" for line in _allow_lines([finding], "--once"))])
    lines[-1] += f" The user's {printable(finding.setting)} setting forbids it."
    if finding.rule == "external-write" and finding.path:
        lines[-1] += " The user can free the folder:"
        lines.append(printable(f"  ringfence allow {quote(folder_of(finding.path))} --always"))
    return "\n".join(lines)


def brief_refusal(answer: Answer) -> str:
    """Returns a refusal for a host that cuts long messages short, so what matters most comes first."""
    if answer.verdict == "block":
        return refusal(answer)
    findings = _stopping(answer)
    way = f"Do not work around it. The user can say yes with: {'; '.join(_allow_lines(findings, '--once'))}"
    return "\n".join([way, *_listed(findings, answer), _about_undo(answer)])


def first_few(names: list[str], limit: int) -> str:
    """Returns the first `limit` names with commas between them, and the number of those left out."""
    listed = ", ".join(names[:limit])
    if len(names) > limit:
        return f"{listed} and {len(names) - limit} more"
    return listed


def _about_undo(answer: Answer) -> str:
    """Returns the sentence that says whether the call in question could be undone, and with which command."""
    findings = _stopping(answer)
    if sum(stake.is_saved for stake in answer.stakes if stake.finding in findings) == len(findings):
        effects = (effect for stake in answer.stakes for effect in stake.effects)
        option = " --git" if any(effect.program.startswith("git ") for effect in effects) else ""
        return f"It can be undone, with `ringfence undo{option}`."
    if all(finding.rule in _BLIND_RULES for finding in findings):
        return "It may not be undone, since Ringfence cannot tell what it changes."
    gap = next((f" ({stake.gap})" for stake in answer.stakes if stake.gap), "")
    return f"It cannot be undone with Ringfence{_shortened(printable(gap))}."


def _could_be_spared(answer: Answer) -> bool:
    """Tells whether the setting `undoable: allow` would spare every finding that stops the call."""
    return sum(stake.is_spared for stake in answer.stakes) == len(_stopping(answer))


def _stopping(answer: Answer) -> list[Finding]:
    """Returns the findings that keep the call from running: those that ask or block."""
    return [finding for finding in answer.findings if finding.verdict in ("ask", "block")]


def _is_backed_up(finding: Finding, answer: Answer | None) -> bool:
    """Tells whether the finding is about a database that is saved, so that nobody need back it up."""
    if answer is None or finding.rule != "data-loss":
        return False
    return any(stake.finding is finding and stake.is_saved for stake in answer.stakes)


def _message_of(finding: Finding, answer: Answer | None) -> str:
    """Returns a finding's message, without its advice to make a backup if the database is saved already."""
    if finding.advice and _is_backed_up(finding, answer):
        return finding.message.replace(f". {finding.advice}", "")
    return finding.message


def _listed(findings: list[Finding], answer: Answer | None = None) -> list[str]:
    """Returns the findings as the lines of a list with dashes."""
    return [f"- {line}" for line in _lines(findings, answer)]


def _lines(findings: list[Finding], answer: Answer | None = None) -> list[str]:
    """Returns a printable line with the message and the rule of each finding, each once, up to a limit."""
    messages = (
        f"{_shortened(printable(_message_of(finding, answer)))} [{finding.rule}]" for finding in findings
    )
    lines = list(dict.fromkeys(messages))
    if len(lines) <= _MAX_LISTED:
        return lines
    return [*lines[:_MAX_LISTED], f"and {len(lines) - _MAX_LISTED} more"]


def _shortened(line: str) -> str:
    """Returns the line, with its middle cut out if it is too long."""
    return shortened(line, _MAX_LINE, mark=" ... ", head=_MAX_LINE // 2, tail=_MAX_LINE // 2)


def _allow_lines(findings: list[Finding], option: str) -> list[str]:
    """Returns the `ringfence allow` commands that answer the findings, each ending in `option`."""
    return [f"ringfence allow {target} {option}" for target in _targets(findings)]


def _targets(findings: list[Finding]) -> list[str]:
    """Returns the arguments for `ringfence allow` that answer the findings, quoted for a shell.

    A rule's name stands in for a target that is unsafe to show, and for all targets if there are too many.
    """
    from shlex import quote

    from tracker.gate.grants import target_for

    targets: dict[str, None] = {}
    for finding in findings:
        target = target_for(finding)
        # The user pastes the line into a shell of any kind, so a path that quotes differently in each is not
        # offered.
        is_safe = target.isprintable() and "'" not in target and len(target) <= _MAX_LINE
        targets[quote(target) if is_safe and not has_secret_target(finding) else finding.rule] = None
    return list(
        targets if len(targets) <= _MAX_LISTED else dict.fromkeys(finding.rule for finding in findings)
    )
