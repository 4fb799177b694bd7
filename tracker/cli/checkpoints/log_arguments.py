"""This module has what the commands on the log share: their project, and arguments that name a point or a
time.
"""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import wraps
from itertools import islice
from typing import Any, TypeVar, cast

import click
from click.shell_completion import CompletionItem

from grammar.errors import RingfenceError
from guard.cli.console import Failure, complain
from guard.display import printable
from guard.spellings import real_path
from tracker.base.paths import is_within
from tracker.checkpoints import (
    Point,
    Project,
    all_projects,
    log,
    project_around,
    project_named,
    project_with_log,
)
from tracker.cli.current_folder import require_current_folder
from tracker.git.repositories import is_top
from tracker.hosts.endings import catch_up

Callback = TypeVar("Callback", bound=Callable[..., Any])

_MAX_OFFERED = 30
_PROJECT = "ringfence.project"
_ADVISED_COMMAND = re.compile(
    r"(?:(?<=`)|(?<=: ))ringfence (?:back|diff|forget|log|restore|rollback|show|status|undo)\b"
    r"(?! --project|(?<=log) --all|(?<=forget) --all)"
)
_DAYS_AGO = {"today": 0, "yesterday": 1}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SPAN = r"([0-9]+(?:\.[0-9]+)?)([smhdw])"
_SINCE_EXAMPLES = "2026-03-14, '2026-03-14 22:00', yesterday, today, 30m, 8h or 2d"


def project_option(command: Callback) -> Callback:
    """Adds `--project`, which `current_project`, `base_folder` and `aimed` then follow."""

    @wraps(command)
    def with_aimed_errors(*arguments: Any, **options: Any) -> Any:
        try:
            return command(*arguments, **options)
        except Failure as error:
            raise Failure(aimed(error.message), error.hint and aimed(error.hint)) from error
        except RingfenceError as error:
            raise Failure(aimed(str(error))) from error

    option = click.option(
        "--project",
        metavar="DIR",
        is_eager=True,
        expose_value=False,
        callback=_keep_project,
        shell_complete=_complete_projects,
        help="The project in that folder, which may be gone. A relative PATH starts there.",
    )
    return cast(Callback, option(with_aimed_errors))


def named_folder() -> str | None:
    """Returns the folder of `--project` as it was typed, or None without that option."""
    context = click.get_current_context(silent=True)
    return context.meta.get(_PROJECT) if context else None


def base_folder() -> str:
    """Returns the folder in which relative paths start."""
    name = named_folder()
    if name is not None and os.path.isabs(name):
        return real_path(name)
    return real_path(os.path.join(require_current_folder(), name or ""))


def current_project() -> Project:
    """Returns the project that the command is about: the one that `--project` names, or the one around the
    user.

    It first asks the hosts what has become of open calls. In a worktree with no log, it is the main work
    tree's.
    """
    catch_up()
    here = base_folder()
    project = project_with_log(here) if named_folder() is None else project_named(here)
    if not is_within(here, project.folder):
        complain("Note", f"No agent has worked in this worktree, so this is about {project.folder}.")
    return project


def own_project() -> Project:
    """Returns the command's project, but never takes a worktree with no log for its main one."""
    here = base_folder()
    project = None if named_folder() is None else project_named(here)
    return project if project and not is_top(project.folder) else project_around(here)


def aimed(text: str, folder: str | None = None) -> str:
    """Returns the text with `--project FOLDER` added to each `ringfence` command that it advises.

    The folder is by default the one that the user named. With neither, the text stays as it is.
    """
    folder = folder or named_folder()
    if folder is None:
        return text
    option = printable(f"--project {shell_word(folder)}")
    return _ADVISED_COMMAND.sub(lambda found: f"{found[0]} {option}", text)


def short_name(folder: str) -> str:
    """Returns the folder's path from the current one if it is below that one's parent, and else its absolute
    path.
    """
    try:
        here = real_path(os.getcwd())
    except FileNotFoundError:
        return folder
    name = os.path.relpath(folder, here) if is_within(folder, os.path.dirname(here)) else folder
    return name.replace(os.sep, "/")


def shell_word(text: str) -> str:
    """Returns the text quoted so that the user's shell takes it as one word."""
    if os.name == "nt":
        # cmd knows no single quotes, and a name there cannot have a double one.
        return text if shlex.quote(text) == text else f'"{text}"'
    # zsh takes a word that starts with = for a program's name.
    return shlex.quote(f"./{text}" if text.startswith("=") else text)


def _keep_project(context: click.Context, _parameter: click.Parameter, name: str | None) -> None:
    """Stores the value of `--project` in click's context, where `named_folder` finds it."""
    if name == "":
        raise click.BadParameter("The name of the folder is empty.")
    # No shell expands the tilde of `--project=~/shop`.
    context.meta[_PROJECT] = name if name is None or os.path.lexists(name) else os.path.expanduser(name)


def _complete_projects(
    _context: click.Context, _parameter: click.Parameter, typed: str
) -> list[CompletionItem]:
    """Offers the shell the known projects' folders that start with what was typed, or else any folder."""
    folders = [project.folder for project in all_projects()]
    names = folders if os.path.isabs(typed) else map(short_name, folders)
    offered = [CompletionItem(name) for name in names if name.startswith(typed) and name.isprintable()]
    return offered or [CompletionItem(typed, type="dir")]


class SinceType(click.ParamType):  # type: ignore[type-arg]  # Only later releases of click take one.
    """This is the type of `--since`. It converts a moment in local time to seconds since the epoch."""

    name = "WHEN"

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not isinstance(value, str):
            return value
        try:
            return _moment_of(value.strip())
        except (ValueError, OverflowError, OSError):
            self.fail(f"{value!r} is not a time such as {_SINCE_EXAMPLES}.")

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(word) for word in _DAYS_AGO if word.startswith(incomplete)]


def _moment_of(text: str) -> float:
    """Returns the seconds since the epoch for "today", "yesterday", a span back from now such as "1d8h", or
    an ISO date.

    Any other text raises `ValueError`.
    """
    word = text.lower()
    if word in _DAYS_AGO:
        day = date.today() - timedelta(days=_DAYS_AGO[word])
        return datetime(day.year, day.month, day.day).timestamp()
    if re.fullmatch(f"(?:{_SPAN})+", word):
        spans = re.findall(_SPAN, word)
        return max(time.time() - sum(float(number) * _SECONDS[unit] for number, unit in spans), 0)
    return datetime.fromisoformat(text).timestamp()


class PointType(click.ParamType):  # type: ignore[type-arg]  # Only later releases of click take one.
    """This is the type of an argument that names an entry such as 3, or a step such as 3.2."""

    name = "N or N.M"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Point:
        fault = f"{value!r} is not an entry such as 3, or a step such as 3.2."
        if os.path.lexists(value):
            fault += " `ringfence log PATH` lists the steps that changed a file."
        return Point.parse(value) or self.fail(fault)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return complete_points(ctx, param, incomplete)


def complete_points(context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """Offers the shell the entries and steps that start with what was typed, also as the end of a range
    `A..B`.
    """
    start, dots, last = typed.rpartition("..")
    try:
        with context.scope(cleanup=False):
            points = _points(with_steps=bool(last))
            fitting = ((name, text) for name, text in points if name.startswith(last))
            return [
                CompletionItem(start + dots + name, help=printable(log.subject_of(text)) or None)
                for name, text in islice(fitting, _MAX_OFFERED)
            ]
    except (OSError, RingfenceError, click.ClickException):
        return []


def complete_entries(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """Offers the shell the entries that start with what was typed, and no steps."""
    return [item for item in complete_points(context, parameter, typed) if "." not in item.value]


def complete_point_then_paths(
    context: click.Context, parameter: click.Parameter, typed: str
) -> list[CompletionItem]:
    """Offers the shell entries and steps for the first word, and files for the others or if no point fits."""
    points = [] if context.params.get("words") else complete_points(context, parameter, typed)
    return points or [CompletionItem(typed, type="file")]


def _points(*, with_steps: bool) -> Iterator[tuple[str, str]]:
    """Yields each entry's number with its prompt, newest first, and `with_steps` each step's name with its
    command.
    """
    project = project_with_log(base_folder()) if named_folder() is None else project_named(base_folder())
    for entry in log.entries(project):
        if entry.concerns(project.root):
            yield str(entry.id), entry.prompt
            for number, step in enumerate(entry.steps if with_steps else (), 1):
                yield f"{entry.id}.{number}", step.command
