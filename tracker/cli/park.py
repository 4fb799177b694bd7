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
    _warn_of_skipped(faults + foreign if every else faults)
    if foreign and not every:
        complain("Note", f"Parks of other projects are left out: {len(foreign)}. {_LIST_HINT}")
    listed = [saved for saved in parks if every or saved.status == ACTIVE]
    if as_json:
        say(json.dumps(list(map(_park_document, listed)), indent=2))
        return
    for saved in listed:
        say(saved.label if saved.status == ACTIVE else f"{saved.label} [{saved.status}]")
        say(f"  {printable(saved.name)}")
    if not listed:
        say("This project has no parks." if every else "This project has no active parks.")


@park.command()
@_name_argument
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, with each field as it was saved."
)
def show(name: str, as_json: bool) -> None:
    """Show a park."""
    saved = _park_named(Shelf(require_current_folder()), name)
    if as_json:
        say(json.dumps(_park_document(saved) | body.contents_of(saved.body), indent=2))
    else:
        heading = printable(f"{saved.label}, {saved.status}, in {saved.path}")
        _say_text(f"{heading}\n\n{body.readable(saved.title, saved.body)}")


def _field_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds an option to the command for each section of a handoff."""
    for section in reversed(SECTIONS):
        flag = _OPTIONS.get(section.key, f"--{section.key}")
        purpose = f"{section.purpose} Repeat it for each entry." if section.is_list else section.purpose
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
    saved = _park_named(Shelf(require_current_folder()), name)
    if saved.status != ACTIVE:
        hint = f"`ringfence park show` still shows it. To revive it, set its status to {ACTIVE} in the file."
        raise Failure(f"{saved.path} is {saved.status}.", hint)
    _say_text(prompts.resumption(saved))


@park.command()
@_name_argument
def obsolete(name: str) -> None:
    """Hide a park from the list. Its file stays."""
    shelf = Shelf(require_current_folder())
    saved = _park_named(shelf, name)
    shelf.mark_obsolete(saved)
    say(f"{saved.label} is obsolete. Its file stays: {printable(saved.path)}")


def _park_named(shelf: Shelf, name: str) -> Park:
    """Returns the park whose file has that name, or whose name or title part starts so.

    An empty name means the newest active park. Among several that fit, only the active ones count. It raises
    `Failure` unless that leaves exactly one.
    """
    if not name:
        parks, faults = shelf.active()
        _warn_of_skipped(faults)
        if not parks:
            raise Failure("This project has no active parks.", _LIST_HINT)
        return parks[0]
    if os.path.dirname(name) and os.path.realpath(os.path.dirname(name)) == shelf.folder:
        name = os.path.basename(name)
    names = shelf.names()
    fitting = [file_name for file_name in names if file_name in (name, f"{name}.md")] or [
        file_name
        for file_name in names
        if file_name.startswith(name) or file_name.partition("Z-")[2].startswith(name.lower())
    ]
    if len(fitting) > 1:
        fitting = [saved.name for saved in shelf.active()[0] if saved.name in fitting] or fitting
    if not fitting:
        raise Failure(f'This project has no park "{name[:200]}".', _LIST_HINT)
    if len(fitting) > 1:
        raise Failure(f'"{name}" fits {len(fitting)} parks, such as {", ".join(fitting[:5])}.', _LIST_HINT)
    return shelf.load(fitting[0])


def _object_in(source: str) -> dict[str, object]:
    """Returns the JSON object in the file `source`, where `-` is standard input.

    Anything else raises `Failure`.
    """
    where = "Standard input" if source == "-" else source
    with open_input(source) as file:
        try:
            value = json.load(file, strict=False)
        except (ValueError, RecursionError) as error:
            raise Failure(f"{where} is not valid JSON: {error}. Nothing was saved.") from error
    if not isinstance(value, dict):
        raise Failure(f"{where} must hold one JSON object.", "See `ringfence park save --help`.")
    return value


def _warn_of_skipped(lines: list[str]) -> None:
    for line in lines:
        complain("Warning", f"{line} It is skipped.")


def _say_text(text: str) -> None:
    """Prints prose of several lines, with the characters that could steer a terminal escaped."""
    say(_ESCAPABLE.sub(lambda run: printable(run[0]), text.removesuffix("\n")))


def _park_document(saved: Park) -> dict[str, Any]:
    """Returns the park as `--json` prints it, without its body."""
    return {
        "name": saved.name,
        "path": saved.path,
        "title": saved.title,
        "status": saved.status,
        "projectPath": saved.project,
        "branch": saved.branch or None,
        "createdAt": saved.created.isoformat(),
        "head": saved.head or None,
        "changedFiles": None if saved.changed_files is None else list(saved.changed_files),
        "jobs": saved.jobs,
    }
