"""Keeps grants: the user's yes to a path, a rule or the target of a loss, for one call or for one session.

Each grant is a file of its own, so hooks that run at once need no lock: whichever renames a one-time grant
has it.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from guard.analysis import changes
from guard.analysis.site import Site
from guard.masking import MASK
from guard.report import Finding
from guard.rules import RULES, RULES_WITH_TARGETS
from guard.spellings import Spellings
from tracker.base.events import Session, ToolCall
from tracker.base.removals import rename
from tracker.base.stakes import Stake
from tracker.base.storage import key_of, read_record, records_in, state_folder, write_record
from tracker.git.repositories import top_of

# The rules that are about where a path is. A yes to a folder is no yes to the `.git` in it.
ABOUT_PLACES = ("external-write", "external-repo", "payload-path")
_PROTECTED = "protected-path"
# In a target, one of these stands before the name of a database, a site, a process or the like.
TARGET_MARKS = tuple(f"{rule}:" for rule in RULES_WITH_TARGETS)
# These stand before the path of one file, and of a repository for routine git. A yes in a dialog leaves them.
FILE = "file:"
GIT = "git:"
_USED = ".used"
_KINDS: dict[str, Any] = {"target": str, "once": bool, "session": str | None, "folder": str}


def add(target: str, *, once: bool, session: str | None, folder: str) -> None:
    """Stores a grant: the user's yes to `target`, for one call if `once`, and otherwise for a session.

    `target` is a rule, an absolute path, `protected(path)`, `RULE:TARGET`, or starts with FILE or GIT.
    `session` is a session's key. With none, the grant goes to the first that needs it and whose root holds
    `folder`.
    """
    path = state_folder("grants", f"{time.time_ns()}-{os.urandom(4).hex()}.json")
    write_record(path, {"target": target, "once": once, "session": session, "folder": folder})


def add_for(session: Session, targets: Iterable[str]) -> None:
    """Stores the user's yes to each of the targets, for the rest of the session."""
    for target in targets:
        add(target, once=False, session=key_of(session.host, session.id), folder=session.root)


def stored() -> list[tuple[str, dict[str, Any]]]:
    """Returns the grants that are not spent, oldest first, each after the path of its record."""
    return records_in("grants", {"session": None}, **_KINDS)


def covered_by_a_yes(stake: Stake) -> str:
    """Returns the target of the grant that a yes to this question leaves for the rest of the session.

    It returns "" unless the question is about a write to one file, or about routine git in one repository.
    """

    path = stake.finding.path
    actions = {effect.action for effect in stake.effects}
    if stake.finding.rule != "external-write" or not path or "*" in path or not actions:
        return ""
    if actions == {changes.REPOSITORY}:
        top = top_of(path)
        return GIT + top if top else ""
    is_tree = any(effect.recursive for effect in stake.effects) and not os.path.isfile(path)
    if is_tree or os.path.isdir(path) or changes.REPOSITORY in actions:
        return ""
    return FILE + path


def target_for(finding: Finding) -> str:
    """Returns the narrowest target for `ringfence allow` that answers a finding: a named thing, a path or a
    rule.
    """
    if finding.target is not None and names_one_thing(finding.target):
        return f"{finding.rule}:{finding.target}"
    if finding.rule == _PROTECTED and finding.path is not None:
        return finding.path
    if finding.rule not in ABOUT_PLACES or finding.path is None:
        return finding.rule
    path = finding.path
    return folder_of(path[: path.find("*") + 1]) if "*" in path else path


def names_one_thing(target: str) -> bool:
    """Tells whether no part of a loss's target is unknown or masked, so that it cannot stand for another."""

    return "*" not in target and MASK not in target


def described(target: str) -> str:
    """Returns words for what a grant with that target lets through."""
    if target in RULES:
        return f"what the rule {target} asks about"
    words = {
        "data-loss:": "the loss of data in",
        "irreversible:": "what cannot be recalled, for",
        "foreign-process:": "killing",
        "secret-leak:": "sending secrets to",
        FILE: "changes to the file",
        GIT: "routine git in",
        protected(""): "changes to the protected path",
    }
    mark = next(filter(target.startswith, words), "")
    return f"{words.get(mark, 'changes at or below')} {target.removeprefix(mark)}"


def protected(path: str) -> str:
    """Returns the target of a grant for one protected path, and nothing below it."""
    return f"{_PROTECTED} {path}"


def as_judged(target: str) -> str:
    """Returns a path as a finding would spell it: as its disk does, and past the links on its way.

    A target that is no absolute path is returned as it is.
    """
    if not os.path.isabs(target):
        return target
    folder, name = os.path.split(target)
    return Spellings().of(os.path.join(os.path.realpath(folder), name))


def folder_of(path: str) -> str:
    """Returns the folder of a POSIX or a Windows path. That of `/a` or `C:/a` keeps its separator."""
    separator = max(path.rfind("/"), path.rfind("\\"))
    is_in_root = separator == 0 or path[separator - 1] == ":"
    return path[: separator + 1] if is_in_root else path[:separator]


def covers(target: str, rule: str, path: str | None, root: str) -> bool:
    """Tells whether a grant for `target` answers a finding of that `rule` about `path`.

    For a loss, `path` is what would be lost. No grant names one that is partly unknown, since it may be
    anything.
    """
    if target in RULES:
        return target == rule
    if target.startswith(TARGET_MARKS):
        return target == f"{rule}:{path}" and names_one_thing(target)
    if target.startswith((FILE, GIT)):
        return False  # Only the effects tell: see `covered_by_a_yes`.
    if target.startswith(protected("")):
        return target == protected(path or "") and rule in (_PROTECTED, *ABOUT_PLACES)
    site = Site(root, None, None)
    return (
        rule in ABOUT_PLACES
        and path is not None
        and site.paths.is_within(site.located(path), site.located(target))
    )


def not_granted(
    session: Session, call: ToolCall, findings: list[Finding], stakes: list[Stake]
) -> list[Finding]:
    """Returns the findings that the user has not said yes to. No grant answers a finding that blocks.

    One-time grants are spent only if the call can then run.
    """
    key = key_of(session.host, session.id)
    grants = [(path, grant) for path, grant in stored() if _is_for(grant, key, session.root)]
    # Lasting grants come first, so that no one-time grant is spent needlessly.
    grants = sorted(grants, key=lambda item: item[1]["once"]) + _spent_on(call, key)
    exact_targets = {id(stake.finding): stake.yes_covers for stake in stakes if stake.yes_covers}
    left, needed = [], {}
    for finding in findings:
        fitting = _grant_for(finding, grants, exact_targets.get(id(finding)), session.root)
        if fitting is None:
            left.append(finding)
        elif finding.verdict == "ask":
            path, grant = fitting
            needed[path] = grant
    if any(finding.verdict != "warn" for finding in left):
        return left
    has_all_grants = all(_use_grant(path, grant, key, call) for path, grant in needed.items())
    return left if has_all_grants else findings


def _grant_for(
    finding: Finding, grants: list[tuple[str, dict[str, Any]]], exact_target: str | None, root: str
) -> tuple[str, dict[str, Any]] | None:
    """Returns the path and the record of the first grant that answers a finding, or None.

    `exact_target` is the target that an earlier yes to the same question would have left.
    """
    if finding.verdict == "block":
        return None
    for path, grant in grants:
        target = grant["target"]
        if target == exact_target or covers(target, finding.rule, finding.path or finding.target, root):
            return path, grant
    return None


def _is_for(grant: dict[str, Any], key: str, root: str) -> bool:
    """Tells whether a grant belongs to the session `key`, or to none yet and was given within its root."""
    if grant["session"] is None:
        return covers(root, "external-write", grant["folder"], root)
    return bool(grant["session"] == key)


def _use_grant(path: str, grant: dict[str, Any], key: str, call: ToolCall) -> bool:
    """Binds the grant stored at `path` to the session `key`, and spends it on the call if it is for one time.

    It tells whether the call may rely on the grant, which another hook may have spent first.
    """
    try:
        if not grant["once"]:
            write_record(path, grant | {"session": key})
        elif not path.endswith(_USED):
            spent = grant | {
                "session": key,
                "call": call.id,
                "mark": _digest_of_call(call),
                "time": time.time(),
            }
            rename(path, path + _USED)
            write_record(path + _USED, spent)
    except FileNotFoundError:
        # Another hook has just taken it, perhaps for this same call.
        time.sleep(0.05)
        return any(used == path + _USED for used, _ in _spent_on(call, key))
    except OSError:
        return not grant["once"]
    return True


def _spent_on(call: ToolCall, key: str) -> list[tuple[str, dict[str, Any]]]:
    """Returns the path and the record of each one-time grant that this very call has spent already.

    A call can come twice: Codex sends a patch as a command and then as that command's part.
    """
    folder = state_folder("grants")
    names = [name for name in os.listdir(folder) if name.endswith(_USED)] if os.path.isdir(folder) else []
    spent = []
    for name in names:
        path = os.path.join(folder, name)
        grant = read_record(path, call=str, mark=str, time=float, **_KINDS)
        if not grant or grant["session"] != key:
            continue
        is_spent_by_parent = call.parent and call.parent == grant["call"]
        if is_spent_by_parent or _is_duplicate(call, grant):
            spent.append((path, grant))
    return spent


def _is_duplicate(call: ToolCall, spent: dict[str, Any]) -> bool:
    """Tells whether another hook has spent a grant on this same call, while this hook was already running.

    A host starts two hooks for a call, at once, if one is installed for the user and one for the project. An
    id may be missing or used again. But a repeat of a call is sent only after the answer to the first, so its
    hook starts after the grant was spent. A process that lives on gets each call once.
    """
    if call.stamp is None or spent["mark"] != _digest_of_call(call):
        return False
    from tracker.base.processes import own_age

    return bool(own_age() > time.time() - spent["time"] >= 0)


def _digest_of_call(call: ToolCall) -> str:
    """Returns a hash of a call's id, time and content, by which a second copy of the call is recognised."""

    known_by = call.id, call.stamp
    content = call.cwd, call.command, call.writes, call.deletes, call.served_text()
    return sha256(ascii((known_by, content)).encode()).hexdigest()
