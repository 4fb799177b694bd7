"""`ringfence allow`: lets through what the guard has stopped."""

from __future__ import annotations

import os
import posixpath
import re
from typing import Any

import click

from guard.cli.console import Failure, complain, say
from guard.display import printable
from guard.rules import RULES
from guard.settings import SettingsError, load_settings
from guard.settings.files import user_file
from guard.settings.schema import did_you_mean
from tracker.base import sessions
from tracker.cli.allowed import is_in_project, list_allowed, session_in_words, take_back
from tracker.cli.current_folder import require_current_folder
from tracker.gate import grants
from tracker.git.repositories import top_of
from tracker.install.preferences import plan_settings


@click.command()
@click.argument("word", metavar="[PATH|RULE|RULE:TARGET]", required=False)
@click.option("--once", is_flag=True, help="For one call (the default).")
@click.option("--session", is_flag=True, help="Until the agent's session ends.")
@click.option("--always", is_flag=True, help="For every agent and project, by way of your settings.")
@click.option("--list", "lists", is_flag=True, help="Show what you have allowed.")
@click.option("--revoke", is_flag=True, help="Take it back. Alone: each yes for a call or a session here.")
def allow(word: str | None, once: bool, session: bool, always: bool, lists: bool, revoke: bool) -> None:
    """Say yes to something that the guard asks about.

    A PATH covers all that is below it, but for what is protected. A RULE is an id such as git-history. A
    TARGET is one database, site, process or the like, as the question named it. The yes goes to the running
    session that was last asked about it, or else to the next one in the project that needs it.
    """
    if [once, session, always, lists, revoke].count(True) > 1:
        raise click.UsageError("Choose one of --once, --session, --always, --list and --revoke.")
    folder = require_current_folder()
    if lists and word is not None:
        raise click.UsageError("--list takes no PATH or RULE.")
    if lists:
        list_allowed()
    elif revoke:
        take_back(None if word is None else _target_named_by(word, folder), folder)
    elif word is None:
        raise click.UsageError("Name a PATH or a RULE, or use --list.")
    else:
        _say_yes(_target_named_by(word, folder), folder, session=session, always=always)


def _say_yes(target: str, folder: str, *, session: bool, always: bool) -> None:
    """Records the user's yes to a path, a rule or a rule's target, and prints whom it is for.

    It lasts for one call, for a `session`, or `always`. It goes to the running session that was last refused
    this, and otherwise to the next one in the project that needs it.
    """
    if always and target.startswith(grants.TARGET_MARKS):
        raise Failure("A target cannot be allowed for good.", "Use --once or --session.")
    refusal = _refusal_answered_by(target, folder)
    judged = grants.as_judged(target)
    protected = _refusal_answered_by(grants.protected(judged), folder)
    if protected and ["protected-path", judged] in protected["refused"]:
        if always:
            raise Failure(
                f"{target} is protected, so it cannot be allowed for good.", "Use --once or --session."
            )
        refusal, target = protected, grants.protected(judged)
    if always:
        _allow_always(target, folder)
        return
    key = refusal["session"] if refusal and sessions.is_live(refusal) else None
    root = refusal["root"] if refusal else folder
    grants.add(target, once=not session, session=key, folder=root)
    how_long = "until the session ends" if session else "for one call"
    say(printable(f"Allowed {how_long}: {grants.described(target)}."))
    if key:
        say(printable(f"This is for {session_in_words(key, root)}, which can now try again."))
    else:
        why = "The session that was refused has ended" if refusal else "No session was refused this"
        say(printable(f"{why}, so it is for the first that needs it in {root}."))


def _target_named_by(word: str, folder: str) -> str:
    """Returns what the typed word stands for: a rule's id, a `RULE:TARGET`, or an absolute path.

    A bare name is a rule's target if a session was refused that. A near miss of a rule's id is an error.
    """
    if not word.strip():
        raise click.UsageError("PATH|RULE is empty.")
    if word in RULES or re.match(r"[A-Za-z]:[\\/]|\\\\", word):
        return word
    if word.startswith(grants.TARGET_MARKS):
        rule, _, name = word.partition(":")
        if not name or not grants.names_one_thing(name):
            raise Failure(f'"{word}" does not name one target.', f"To allow any, use: ringfence allow {rule}")
        return word
    for mark in grants.TARGET_MARKS:
        if _refusal_answered_by(mark + word, folder):
            return mark + word
    guess = did_you_mean(word, RULES)
    if guess and not re.search(r"[\\/]", word) and not os.path.lexists(word):
        raise Failure(
            f'"{word}" is neither a rule nor an existing path{guess}', f"For a path, write ./{word}"
        )
    if os.name == "nt" and re.match("/[^/]", word):
        # A question names Git Bash's `/tmp` so, and that is not on the current drive.
        return posixpath.normpath(word)
    return os.path.abspath(os.path.expanduser(word))


def _refusal_answered_by(target: str, folder: str) -> dict[str, Any] | None:
    """Returns the record of a session's refusal that a yes to `target` would lift, or None if there is none.

    The project at `folder` comes before others, and a running session before one that has ended.
    """
    answered = [
        refusal
        for refusal in sessions.refusals()
        if any(grants.covers(target, rule, path, refusal["root"]) for rule, path in refusal["refused"])
    ]
    in_project = [refusal for refusal in answered if is_in_project(folder, refusal["root"])]
    for refusal in in_project or answered:
        if sessions.is_live(refusal):
            return refusal
    if in_project:
        return in_project[0]
    # Whoever stands in a repository means that one, unless a session elsewhere is waiting.
    return answered[0] if answered and not top_of(folder) else None


def _allow_always(target: str, folder: str) -> None:
    """Writes the rule or the folder into the user's settings, and warns if the project's override it."""
    try:
        edit = plan_settings(rule=target) if target in RULES else plan_settings(folders=[target])
        edit.apply()
    except SettingsError as error:
        raise Failure(f"{user_file()}: {error}. The file is left as it is.") from error
    key = f"rules.{target}" if target in RULES else "allowWrite"
    say(printable(f"Allowed from now on, for every agent and project: {grants.described(target)}."))
    say(printable(f"To take it back, use --revoke, or edit {key} in {user_file()}"))
    settings = load_settings(folder)
    if target in RULES and (verdict := settings.policy.verdict_for(target)[0]) != "allow":
        complain("Warning", f"In this project it is still {verdict}, because of {settings.sources[key]}")
