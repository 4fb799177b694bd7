"""`python -m benchmarks.growth`: how the cost of a task grows with the number of files that it changed."""

from __future__ import annotations

import itertools
import json
import shutil
import tempfile
from pathlib import Path

import click

from benchmarks.agents import Agent, Cost
from benchmarks.installs import fresh_scripts, scripts_option
from benchmarks.repositories import TREES, Repository

_ACTIONS = ("created", "modified", "deleted")
_FEW_FILES = 20
# Each step that is timed, with its aim for the time per file in the large task against that in the small one.
_STEPS = {
    "PostToolUse": "",
    "Stop": "",
    "log": " (at most 1.25)",
    "show": "",
    "undo --yes": " (at most 1.25)",
}


@click.command()
@click.option(
    "--files",
    "sizes",
    type=click.IntRange(1),
    nargs=2,
    default=(25_000, 250_000),
    show_default=True,
    help="How many files the small task changes, and how many the large one.",
)
@click.option("--action", "actions", type=click.Choice(_ACTIONS), multiple=True, default=_ACTIONS)
@click.option("--tree", "trees", type=click.Choice(list(TREES)), multiple=True, default=["usual"])
@scripts_option
def main(
    sizes: tuple[int, int], actions: tuple[str, ...], trees: tuple[str, ...], scripts: Path | None
) -> None:
    """Compares the time per file of a large task with that of a small one. Linear growth gives 1."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        scripts = scripts or fresh_scripts(folder / "venv")
        # No measured process should have to compile its code.
        _measure(folder, scripts, "modified", "usual", _FEW_FILES)
        for action, tree in itertools.product(actions, trees):
            click.echo(f"{sizes[0]:,} and {sizes[1]:,} files {action}, in a {tree} tree")
            small, large = (_measure(folder, scripts, action, tree, size) for size in sizes)
            for step, aim in _STEPS.items():
                per_file = f"{small[step].wall * 1e6:.0f} and {large[step].wall * 1e6:.0f} µs a file"
                click.echo(f"  {step}: {per_file}; {large[step].against(small[step])}{aim}")


def _measure(folder: Path, scripts: Path, action: str, tree: str, size: int) -> dict[str, Cost]:
    """Returns each step's cost for one file of the task's entry."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        repository = Repository(Path(name, "project"), _FEW_FILES if action == "created" else size, tree)
        agent = Agent(scripts, repository, folder / "caches")
        agent.warm_up()
        before = _uncommitted(repository)
        agent.opaque_task(lambda: _change(repository, action, tree, size))
        agent.wait_until_alone()

        agent.ringfence("log")
        agent.ringfence("show")
        [entry] = json.loads(agent.ringfence("log", "--json", "-n", "1"))
        recorded = sum(file["action"] == action and not file["folder"] for file in entry["files"])
        if not recorded:
            raise click.ClickException(f"the task's entry has no file that was {action}")
        agent.ringfence("undo", "--yes")
        left = len(_uncommitted(repository) ^ before)
        agent.wait_until_alone()

    # A task can pass the limits of a baseline, and work that was left out must not look like speed.
    if recorded < size or left:
        click.echo(f"  OF {size:,} FILES, THE ENTRY HAS {recorded:,}, AND THE UNDO LEFT {left:,}")
    return {step: agent.median(step).divided_by(recorded) for step in _STEPS}


def _uncommitted(repository: Repository) -> set[str]:
    return set(repository.git("status", "--porcelain", "--untracked-files=all").splitlines())


def _change(repository: Repository, action: str, tree: str, size: int) -> None:
    if action == "created":
        repository.edit(*(f"made/{TREES[tree](number)}" for number in range(size)))
    elif action == "modified":
        repository.edit(*repository.names)
    else:
        shutil.rmtree(repository.path / "src")


if __name__ == "__main__":
    main()
