"""`python -m benchmarks.opaque`: the two hooks of an opaque command, against two runs of `git status`."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

import click

from benchmarks.agents import GIT_STATUS, OPAQUE, Agent, Cost
from benchmarks.installs import fresh_scripts, scripts_option
from benchmarks.repositories import Repository

# git ignores one file in this many, so that 55,000 files are 50,000 tracked ones and 5,000 others.
_IGNORED_ONE_IN = 11


@click.command()
@click.option("--files", type=click.IntRange(2), default=55_000, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=11, show_default=True)
@scripts_option
def main(files: int, rounds: int, scripts: Path | None) -> None:
    """Takes turns between a command that changes one file and adds one, and `git status`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        ignored = files // _IGNORED_ONE_IN
        repository = Repository(folder / "project", files - ignored)
        repository.add_uncommitted("data", ignored, ignored=True)
        agent = Agent(scripts or fresh_scripts(folder / "venv"), repository, folder / "caches")
        agent.warm_up()
        for _ in range(rounds):
            agent.task(OPAQUE)
            agent.git_status()
            agent.git_status()
        [entry] = json.loads(agent.ringfence("log", "--json", "-n", "1"))
        if repository.names[-1] not in [file["path"] for file in entry["files"]]:
            raise click.ClickException("the hooks did not record what the command changed")

    hooks, status = agent.median(OPAQUE), agent.median(GIT_STATUS)
    twice = Cost(2 * status.wall, 2 * status.cpu)
    click.echo(f"{files:,} files, of which git ignores {ignored:,}")
    click.echo(f"  two runs of git status: {twice}")
    click.echo(f"  both hooks of an opaque command: {hooks}; {hooks.against(twice)} (at most 1.75)")


if __name__ == "__main__":
    main()
