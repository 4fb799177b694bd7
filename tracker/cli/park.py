"""`ringfence park`: saves, lists and resumes handoffs."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import click

from guard.cli.console import Failure, complain, is_terminal, open_input, say
from guard.display import printable
from tracker.cli.current_folder import require_current_folder
from tracker.parks import body, prompts
from tracker.parks.handoff import SECTIONS, handoff_in
from tracker.parks.park import ACTIVE, Park
from tracker.parks.store import Shelf

_LIST_HINT = "`ringfence park list --all` names every park."
# Lines, tabs, wide spaces and the joiners of emoji and Persian are part of ordinary prose.
_ESCAPABLE = re.compile("[^\n\t\xa0\u2002-\u200a\u200c\u200d\u202f\u3000]+")
_OPTIONS = {
    "leftToDo": "--left-to-do",
    "decisions": "--decision",
    "relevantFiles": "--file",
    "notes": "--note",
}

_name_argument = click.argument("name", metavar="[PARK]", required=False, default="")


@click.group(invoke_without_command=True)
@click.pass_context
def park(context: click.Context) -> None:
    """Save a handoff of unfinished work, and take it up later in any agent.

    A PARK is a file's name, or a unique start of that name or of its title part. The default is the newest
    active park. With no command, this lists the parks.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_parks)


@park.command("list")
@click.option("--all", "every", is_flag=True, help="List the obsolete ones too.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def list_parks(every: bool, as_json: bool) -> None:
    """List this project's active parks, newest first."""
    parks, faults, foreign = Shelf(require_current_folder()).survey()
    _warn(faults + foreign * every)
    if foreign and not every:
        complain("Note", f"Parks of other projects are left out: {len(foreign)}. {_LIST_HINT}")
    listed = [found for found in parks if every or found.status == ACTIVE]
    if as_json:
        say(json.dumps(list(map(_summary, listed)), indent=2))
        return
    lines = [
        f"{found.label}{f' [{found.status}]' * (found.status != ACTIVE)}\n  {printable(found.name)}"
        for found in listed
    ]
    say("\n".join(lines) or f"This project has no {'active ' * (not every)}parks.")


@park.command()
@_name_argument
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, with each field as it was saved."
)
def show(name: str, as_json: bool) -> None:
    """Show a park."""
    found = _find(Shelf(require_current_folder()), name)
    if as_json:
        say(json.dumps(_summary(found) | body.contents_of(found.body), indent=2))
    else:
        heading = printable(f"{found.label}, {found.status}, in {found.path}")
        _say_text(f"{heading}\n\n{body.readable(found.title, found.body)}")


def _field_options(command: Callable[..., None]) -> Callable[..., None]:
    for section in reversed(SECTIONS):
        flag = _OPTIONS.get(section.key, f"--{section.key}")
        purpose = section.purpose + " Repeat it for each entry." * section.is_list
        command = click.option(flag, section.key, multiple=section.is_list, help=purpose)(command)
    return command


@park.command()
@click.argument("source", metavar="[FILE]", required=False)
@click.option("--title", help="A short name for the work.")
@_field_options
def save(source: str | None, **options: str | tuple[str, ...] | None) -> None:
    """Save a park from options, or from a JSON object in FILE or on standard input.

    The object has the text of title, background and task, and lists of text for progress, leftToDo and, if
    you like, decisions, relevantFiles, verification and notes. An option replaces the field in FILE.
    """
    given = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in options.items()
        if value not in (None, ())
    }
    if source is None and not given:
        if is_terminal(sys.stdin):
            raise click.UsageError(
                "Give the handoff as options, as a JSON file, or as JSON on standard input."
            )
        source = "-"
    handoff = handoff_in(given if source is None else _object_in(source) | given)
    say(printable(f"Parked in {Shelf(require_current_folder()).save(handoff)}"))


@park.command()
@_name_argument
def resume(name: str) -> None:
    """Print a park for an agent to take up, with what has changed since. The park stays active."""
    found = _find(Shelf(require_current_folder()), name)
    if found.status != ACTIVE:
        hint = f"`ringfence park show` still shows it. To revive it, set its status to {ACTIVE} in the file."
        raise Failure(f"{found.path} is {found.status}.", hint)
    _say_text(prompts.resumption(found))


@park.command()
@_name_argument
def obsolete(name: str) -> None:
    """Hide a park from the list. Its file stays."""
    shelf = Shelf(require_current_folder())
    found = _find(shelf, name)
    shelf.mark_obsolete(found)
    say(f"{found.label} is obsolete. Its file stays: {printable(found.path)}")


def _find(shelf: Shelf, name: str) -> Park:
    if not name:
        parks, faults = shelf.active()
        _warn(faults)
        if not parks:
            raise Failure("This project has no active parks.", _LIST_HINT)
        return parks[0]
    if os.path.dirname(name) and os.path.realpath(os.path.dirname(name)) == shelf.folder:
        name = os.path.basename(name)
    names = shelf.names()
    fitting = [each for each in names if each in (name, f"{name}.md")] or [
        each for each in names if each.startswith(name) or each.partition("Z-")[2].startswith(name.lower())
    ]
    if len(fitting) > 1:
        fitting = [found.name for found in shelf.active()[0] if found.name in fitting] or fitting
    if not fitting:
        raise Failure(f'This project has no park "{name[:200]}".', _LIST_HINT)
    if len(fitting) > 1:
        raise Failure(f'"{name}" fits {len(fitting)} parks, such as {", ".join(fitting[:5])}.', _LIST_HINT)
    return shelf.load(fitting[0])


def _object_in(source: str) -> dict[str, object]:
    where = "Standard input" if source == "-" else source
    with open_input(source) as file:
        try:
            value = json.load(file, strict=False)
        except (ValueError, RecursionError) as error:
            raise Failure(f"{where} is not valid JSON: {error}. Nothing was saved.") from error
    if not isinstance(value, dict):
        raise Failure(f"{where} must hold one JSON object.", "See `ringfence park save --help`.")
    return value


def _warn(lines: list[str]) -> None:
    for line in lines:
        complain("Warning", f"{line} It is skipped.")


def _say_text(text: str) -> None:
    say(_ESCAPABLE.sub(lambda run: printable(run[0]), text.removesuffix("\n")))


def _summary(found: Park) -> dict[str, Any]:
    return {
        "name": found.name,
        "path": found.path,
        "title": found.title,
        "status": found.status,
        "projectPath": found.project,
        "branch": found.branch or None,
        "createdAt": found.created.isoformat(),
        "head": found.head or None,
        "changedFiles": None if found.changed_files is None else list(found.changed_files),
        "jobs": found.jobs,
    }
