"""`ringfence roadmap`: shows the plans that agents keep."""

from __future__ import annotations

import json
from typing import Any

import click

from guard.cli.console import WRONG_CALL, complain, open_input, say
from guard.display import printable
from tracker.base.events import Session
from tracker.base.tools import Use
from tracker.cli.current_folder import require_current_folder
from tracker.features import tools_of
from tracker.roadmap import changes, messages, queries, store
from tracker.roadmap.choices import Choice
from tracker.roadmap.drafts import InvalidPlan
from tracker.roadmap.items import ROADMAP_STATUSES, progress_of, tags_of
from tracker.roadmap.store import Roadmap

_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_ROADMAP = click.argument("roadmap_id", metavar="ROADMAP")
_TASK = click.argument("task_id", metavar="TASK")


@click.group(invoke_without_command=True)
@click.option("--all", "with_finished", is_flag=True, help="Show completed and archived roadmaps too.")
@_JSON
@click.pass_context
def roadmap(context: click.Context, with_finished: bool, as_json: bool) -> None:
    """Show the roadmaps as trees, or change one.

    A TASK is a task's id, such as E0.S1.T2, or its eid.
    """
    if context.invoked_subcommand:
        if with_finished or as_json:
            raise click.UsageError("--all and --json before a subcommand are only for the trees.")
        return
    warnings: list[str] = []
    found = [each for each in queries.listed("", "", warnings) if with_finished or not each.is_finished]
    _warn(warnings)
    if as_json:
        _say_json([_roadmap_document(each) | {"epics": each.document["epics"]} for each in found])
    elif found:
        _say_trees(found, in_full=False)
    else:
        say("There are no roadmaps." if with_finished else "No roadmap is under way. `--all` shows the rest.")


@roadmap.command("list")
@click.option("--status", type=click.Choice(ROADMAP_STATUSES), help="Only those with this status.")
@click.option("--tag", default="", help="Only those with this tag.")
@_JSON
def list_roadmaps(status: str | None, tag: str, as_json: bool) -> None:
    """List every roadmap, with each epic's progress."""
    if not as_json:
        _run_tool("roadmap_list", status=status, tag=tag)
        return
    warnings: list[str] = []
    _say_json(list(map(_roadmap_document, queries.listed(status or "", tag, warnings))))
    _warn(warnings)


@roadmap.command()
@_ROADMAP
@_JSON
def show(roadmap_id: str, as_json: bool) -> None:
    """Show a roadmap in full. Its JSON can be edited and given to `plan`."""
    found = queries.shown(roadmap_id)
    if as_json:
        _say_json(found.document)
    else:
        _say_trees([found], in_full=True)


@roadmap.command()
@_ROADMAP
@click.argument("file", default="-")
@click.option("--action", type=click.Choice(["create", "update"]), help="By default, whichever fits.")
def plan(roadmap_id: str, file: str, action: str | None) -> int:
    """Create or update a roadmap, from the JSON in FILE or on standard input."""
    with open_input(file) as stream:
        content = stream.read()
    action = action or ("update" if store.existing_path(roadmap_id) else "create")
    try:
        _run_tool("roadmap_plan", roadmapId=roadmap_id, action=action, content=content)
    except InvalidPlan as error:
        for line in (*error.faults, error.HEADING):
            complain("Error", line)
        return WRONG_CALL
    return 0


@roadmap.command("next")
@click.argument("roadmap_id", metavar="[ROADMAP]", default="")
@click.option("--limit", type=click.IntRange(1), default=queries.DEFAULT_LIMIT, show_default=True)
@_JSON
def next_tasks(roadmap_id: str, limit: int, as_json: bool) -> None:
    """List the tasks that can be worked on now."""
    if not as_json:
        _run_tool("roadmap_next", roadmapId=roadmap_id, limit=limit)
        return
    warnings: list[str] = []
    _say_json(list(map(_task_document, queries.upcoming(roadmap_id, limit, warnings))))
    _warn(warnings)


@roadmap.command()
@_ROADMAP
@_TASK
@click.option("--note", default="", help="The result, or a link to it.")
def done(roadmap_id: str, task_id: str, note: str) -> None:
    """Mark a task as done."""
    _run_tool("roadmap_done", roadmapId=roadmap_id, taskId=task_id, note=note)


@roadmap.command()
@_ROADMAP
@_TASK
def reopen(roadmap_id: str, task_id: str) -> None:
    """Make a done task todo again, and open its story and epic."""
    _say_lines(messages.changed(changes.reopen(_cli_session(), roadmap_id, task_id)))


def _cli_session() -> Session:
    """Returns a stand-in for an agent's session, by which the roadmap's tools act for a person in this
    folder.
    """
    return Session("cli", "", require_current_folder())


def _run_tool(name: str, **arguments: object) -> None:
    """Runs the roadmap tool of that name as an agent would, and prints its answer."""
    tool = next(tool for tool in tools_of("roadmap") if tool.name == name)
    _say_lines(tool.run(Use(_cli_session(), arguments)))


def _say_lines(text: str) -> None:
    """Prints the text, with the control characters in each line escaped."""
    say("\n".join(map(printable, text.split("\n"))))


def _say_json(value: object) -> None:
    say(json.dumps(value, indent=2))


def _say_trees(found: list[Roadmap], *, in_full: bool) -> None:
    """Prints the roadmaps as trees.

    Unless `in_full`, archived items are left out and finished ones are folded.
    """
    # No other command should wait for rich to load.
    from tracker.cli.roadmap_trees import drawn

    say(drawn(found, in_full=in_full))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        complain("Warning", warning)


def _roadmap_document(found: Roadmap) -> dict[str, Any]:
    """Returns the roadmap's facts and progress as `--json` prints them, without its epics."""
    progress = progress_of(found.document["epics"])
    facts = {"id": found.id, "title": found.title, "status": found.status, "tags": tags_of(found.document)}
    return facts | {"path": found.path, "progress": progress._asdict() | {"percent": progress.percent}}


def _task_document(choice: Choice) -> dict[str, Any]:
    """Returns a task that can be worked on as `--json` prints it, with the ids of what it belongs to."""
    task, (epic, story) = choice.place
    where = {"roadmapId": choice.roadmap_id, "epicId": epic["id"], "storyId": story["id"]}
    return task | where | {"priority": choice.place.priority}
