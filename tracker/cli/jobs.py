"""`ringfence jobs`: lists, follows and stops background jobs."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import click

from guard.cli.console import Failure, complain, say
from guard.display import printable
from tracker.base.paths import ancestors, is_within
from tracker.cli.current_folder import require_current_folder
from tracker.git.repositories import top_of
from tracker.hosts.presence import is_run_by_agent
from tracker.jobs import core, reports, store, tails
from tracker.jobs.board import Board
from tracker.jobs.core import Job
from tracker.secrets.remembered import remembered_secrets

_LOOK_SECONDS = 0.1
_MAX_NAMED = 20


@click.group(invoke_without_command=True)
@click.option("--all", "everywhere", is_flag=True, help="List the jobs of every project.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.pass_context
def jobs(context: click.Context, everywhere: bool, as_json: bool) -> None:
    """List this project's background jobs, or show, follow or kill one.

    An ID is a job's durable id, or its short one (3 or '#3') if only one job in this project has that.
    """
    if context.invoked_subcommand:
        if everywhere or as_json:
            raise click.UsageError("--all and --json before a subcommand are only for the list.")
        return
    listed = _all_jobs() if everywhere else _in_project(_all_jobs())
    now = time.time()
    for key in store.session_keys():
        for folder in store.damaged_folders(key):
            complain("Warning", f"The job in {folder} is damaged, or from a later release, and is left out.")
    if as_json:
        say(json.dumps([_job_document(job, now) for job in listed], indent=2))
    elif listed:
        for job in listed:
            line = reports.line(job, now)
            say(f"{line}  in {printable(job.root)}" if everywhere else line)
    else:
        say(
            "There are no jobs." if everywhere else "This project has no jobs. `--all` lists every project's."
        )


@jobs.command()
@click.argument("ref", metavar="ID")
def show(ref: str) -> None:
    """Show a job, with the end of its output."""
    job = _job_named(ref, _all_jobs())
    heading, _, rest = reports.details(job, time.time(), is_for_model=is_run_by_agent()).partition("\n")
    command = [f"$ {line}" for line in job.command.split("\n")]
    say(_printable_text([heading, f"In {job.root}, for {job.session}", *command, *rest.split("\n")]))


@jobs.command()
@click.argument("ref", metavar="ID")
def follow(ref: str) -> int:
    """Print a job's output until it ends. Exits with 0 if it completed, and otherwise with 1."""
    job = _job_named(ref, _all_jobs())
    with open(job.log, "rb") as log:
        if tails.seek_tail(log):
            complain("Note", f"The output starts earlier, in {job.log}")
        reader = tails.LineReader(log)
        is_for_model = is_run_by_agent()
        while True:
            # The record comes first, since all that a job printed is in the log before its end is on disk.
            job = _reloaded(job)
            for lines in reader.new_lines(is_last=job.ended is not None):
                say(
                    tails.masked_output(job, _printable_text(lines))
                    if is_for_model
                    else _printable_text(lines)
                )
            if job.ended is not None:
                break
            time.sleep(_LOOK_SECONDS)
    complain("Ended", reports.line(job, time.time()))
    return 0 if job.state(time.time()) == core.COMPLETED else 1


@jobs.command()
@click.argument("refs", metavar="[ID]...", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Kill every running job of this project.")
def kill(refs: tuple[str, ...], every: bool) -> None:
    """Stop jobs, with all their processes."""
    if every == bool(refs):
        raise click.UsageError("Give either the ids of jobs or --all.")
    known = _all_jobs()
    if every:
        chosen = [job for job in _in_project(known) if job.ended is None]
    else:
        chosen = list(dict.fromkeys(_job_named(ref, known) for ref in refs))
    for key in {job.session for job in chosen}:
        Board(key).kill([job for job in chosen if job.session == key])
    lines = [reports.line(store.load(job.session, job.id) or job, time.time()) for job in chosen]
    say("\n".join(lines) or "No job of this project is running.")


def _all_jobs() -> list[Job]:
    """Returns the jobs of every session, with their commands masked.

    Running ones come first, and then the newest.
    """
    found = []
    for job in (job for key in store.session_keys() for job in store.jobs_of(key)):
        # An earlier release stored the command as it was given.
        found.append(job._replace(command=remembered_secrets(job.root).masked(job.command)))
    return sorted(found, key=lambda job: (not job.is_live, -job.started))


def _in_project(known: Sequence[Job]) -> list[Job]:
    """Returns the jobs started in this repository, or else in the nearest folder above that has any."""
    here = os.path.realpath(require_current_folder())
    roots = {root: os.path.realpath(root) for root in {job.root for job in known}}
    above = [here, *ancestors(here)]
    top = top_of(here)
    if top is not None:
        return [job for job in known if is_within(roots[job.root], top)]
    nearest = next((folder for folder in above if folder in roots.values()), None)
    return [job for job in known if roots[job.root] == nearest]


def _job_named(ref: str, known: Sequence[Job]) -> Job:
    """Returns the job with that durable id, or this project's job with that short number.

    It raises `Failure` unless exactly one fits.
    """
    text = ref.strip().lower().removeprefix("#")
    found = [job for job in known if job.id == text]
    near = _in_project(known) if len(found) != 1 else found
    found = found or [job for job in near if str(job.number) == text]
    if len(found) == 1:
        return found[0]
    if found:
        raise Failure(f'"{ref}" fits jobs of several sessions. Use one of {_id_list(found)}.')
    valid = f"Valid ids: {_id_list(near)}." if near else "This project has none."
    raise Failure(f'There is no job "{ref[:40]}". {valid}', "`ringfence jobs --all` lists every project's.")


def _id_list(listed: Sequence[Job]) -> str:
    """Returns the ids of the first few jobs, and how many more there are."""
    ids = reports.ids(listed[:_MAX_NAMED])
    return f"{ids} and {len(listed) - _MAX_NAMED} more" if len(listed) > _MAX_NAMED else ids


def _reloaded(job: Job) -> Job:
    """Returns the job as its record has it now, and raises `Failure` if that cannot be read."""
    current = store.load(job.session, job.id)
    if current is None:
        raise Failure(f"The record of job {job.id} has been removed or damaged.")
    return current


def _printable_text(lines: Sequence[str]) -> str:
    """Joins the lines, with every control character but the tab escaped."""
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def _job_document(job: Job, now: float) -> dict[str, Any]:
    """Returns the job as `ringfence jobs --json` prints it."""
    return {
        "id": job.id,
        "number": job.number,
        "session": job.session,
        "root": job.root,
        "name": job.name,
        "command": job.command,
        "shell": job.shell,
        "state": job.state(now),
        "exit_code": job.exit_code,
        "timed_out": job.timed_out,
        "started": datetime.fromtimestamp(job.started).astimezone().isoformat(timespec="seconds"),
        "elapsed": round(job.elapsed(now), 3),
        "patience": job.patience,
        "pid": job.pid if job.is_live else None,
        "log": job.log,
    }
