"""`ringfence allow`: lets through what the guard has stopped."""

from __future__ import annotations

import os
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
from tracker.cli.current_folder import require_current_folder
from tracker.gate import grants
from tracker.hosts import registry
from tracker.install.preferences import plan_settings


@click.command()
@click.argument("word", metavar="PATH|RULE|data-loss:TARGET")
@click.option("--once", is_flag=True, help="For one call (the default).")
@click.option("--session", is_flag=True, help="Until the agent's session ends.")
@click.option("--always", is_flag=True, help="For every agent and project, by way of your settings.")
def allow(word: str, once: bool, session: bool, always: bool) -> None:
    """Say yes to something that the guard asks about.

    A PATH covers all that is below it, but for what is protected. A RULE is an id such as git-history. A
    TARGET is one database, bucket, stack or the like, as the question named it. The yes goes to the session
    that was last refused it, or else to the next one in this project that needs it.
    """
    if once + session + always > 1:
        raise click.UsageError("Choose one of --once, --session and --always.")
    folder = require_current_folder()
    target = _target(word, folder)
    what = f"what the rule {target} asks about" if target in RULES else f"changes at or below {target}"
    if target.startswith(grants.LOSS):
        what = f"the loss of data in {target.removeprefix(grants.LOSS)}"
        if always:
            raise Failure("A target cannot be allowed for good.", "Use --once or --session.")
    refusal = _refusal_answered_by(target, folder)
    protected = _refusal_answered_by(grants.protected(target), folder)
    if protected and ["protected-path", target] in protected["refused"]:
        if always:
            raise Failure(
                f"{target} is protected, so it cannot be allowed for good.", "Use --once or --session."
            )
        refusal, target, what = protected, grants.protected(target), f"changes to the protected path {target}"
    if always:
        _allow_always(target, what, folder)
        return
    grants.add(target, once=not session, session=refusal["session"] if refusal else None, folder=folder)
    say(printable(f"Allowed {'until the session ends' if session else 'for one call'}: {what}."))
    if refusal:
        host = registry.hosts().get(refusal["session"].partition("-")[0])
        whose = f"the {host.title if host else 'agent'} session in {refusal['root']}"
        say(printable(f"This is for {whose}, which can now try again."))
    else:
        say(printable(f"No session was refused this, so it is for the first that needs it in {folder}."))


def _target(word: str, folder: str) -> str:
    if not word.strip():
        raise click.UsageError("PATH|RULE is empty.")
    if word in RULES or re.match(r"[A-Za-z]:[\\/]|\\\\", word):
        return word
    if word.startswith(grants.LOSS):
        if word == grants.LOSS or "*" in word:
            raise Failure(
                f'"{word}" does not name one target.', "To allow any, use: ringfence allow data-loss"
            )
        return word
    if _refusal_answered_by(grants.LOSS + word, folder):
        return grants.LOSS + word
    guess = did_you_mean(word, RULES)
    if guess and not re.search(r"[\\/]", word) and not os.path.lexists(word):
        raise Failure(
            f'"{word}" is neither a rule nor an existing path{guess}', f"For a path, write ./{word}"
        )
    return os.path.abspath(os.path.expanduser(word))


def _refusal_answered_by(target: str, folder: str) -> dict[str, Any] | None:
    answered = [
        refusal
        for refusal in sessions.refusals()
        if any(grants.covers(target, rule, path, refusal["root"]) for rule, path in refusal["refused"])
    ]
    here = [item for item in answered if grants.covers(item["root"], "external-write", folder, item["root"])]
    return next(iter(here or answered), None)


def _allow_always(target: str, what: str, folder: str) -> None:
    try:
        edit = plan_settings(rule=target) if target in RULES else plan_settings(folders=[target])
        edit.apply()
    except SettingsError as error:
        raise Failure(f"{user_file()}: {error}. The file is left as it is.") from error
    key = f"rules.{target}" if target in RULES else "allowWrite"
    say(printable(f"Allowed from now on, for every agent and project: {what}."))
    say(printable(f"To take it back, edit {key} in {user_file()}"))
    settings = load_settings(folder)
    if target in RULES and (verdict := settings.policy.verdict_for(target)[0]) != "allow":
        complain("Warning", f"In this project it is still {verdict}, because of {settings.sources[key]}")
