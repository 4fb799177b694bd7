"""What checkpoints cost here, as a multiple of what they cost in another installation."""

from __future__ import annotations

import os
import sysconfig
import time
from pathlib import Path

import click

from benchmarks.agents import EDIT_TOOL, KINDS, NAMED, OPAQUE, READING, TASK_ENDS, Agent, Cost
from benchmarks.repositories import Repository

_SMALL = 20
_TASKS = 100
_UNCHANGED_BYTES = 8_000_000
# The other installation may need many seconds for each call among so many untracked files.
_UNTRACKED_ROUNDS = 3
# Each of our steps, the other's step that it is held against, and the target.
_RATIOS = (
    (READING, READING, " (at most 1)"),
    (EDIT_TOOL, EDIT_TOOL, " (at most 1)"),
    (NAMED, OPAQUE, " (at most 1.25)"),
    (OPAQUE, OPAQUE, " (at most 1.25)"),
    (TASK_ENDS, TASK_ENDS, ""),
)


class Comparison:
    def __init__(self, folder: Path, other: Path) -> None:
        self._folder = folder
        self._scripts = {"ours": Path(sysconfig.get_path("scripts")), "other": other.resolve()}
        # So that no measured hook compiles its code or builds its tables.
        for side in self._scripts:
            agent = self._agent(side, "warm-up", _SMALL)
            agent.task(*KINDS)
            agent.task(*KINDS)

    def run(self, sizes: tuple[int, ...], untracked: int, rounds: int) -> None:
        opaque_per_file = {size: self._calls(size, rounds) for size in sizes}
        if untracked:
            self._untracked(untracked, min(rounds, _UNTRACKED_ROUNDS), opaque_per_file[max(sizes)])
        self._store()

    def _calls(self, size: int, rounds: int) -> Cost:
        """Returns the other's cost for an opaque command, per file."""
        ignored = size // 10
        click.echo(f"{size:,} files and {ignored:,} ignored ones")
        ours, other = agents = [self._agent(side, f"tracked-{size}", size) for side in self._scripts]
        for agent in agents:
            agent.repository.add_uncommitted("data", ignored, ignored=True)
        _take_turns(ours, other, KINDS, rounds)
        for step, against, target in _RATIOS:
            ratio = ours.median(step).against(other.median(against))
            click.echo(f"  {step}: {ours.median(step)}; against its {against}, {ratio}{target}")
        return other.median(OPAQUE).divided_by(size + ignored)

    def _untracked(self, count: int, rounds: int, other_per_file: Cost) -> None:
        click.echo(f"{count:,} untracked files")
        ours, other = agents = [self._agent(side, "untracked", _SMALL) for side in self._scripts]
        for agent in agents:
            agent.repository.add_uncommitted("loose", count, ignored=False)
        _take_turns(ours, other, (OPAQUE,), rounds)
        cost = ours.median(OPAQUE)
        per_file = cost.divided_by(count)
        click.echo(f"  {OPAQUE}: {cost}; against its own here, {cost.against(other.median(OPAQUE))}")
        ratio = f"{per_file.against(other_per_file)} (at most 1.25)"
        click.echo(f"  per file: {per_file.wall * 1e6:.1f} µs; against its in the largest project, {ratio}")

    def _store(self) -> None:
        agent = self._agent("ours", "store", _SMALL)
        agent.repository.add_uncommitted("data", _SMALL, ignored=True)
        (agent.repository.path / "data" / "large").write_bytes(os.urandom(_UNCHANGED_BYTES))
        agent.task(OPAQUE)
        agent.wait_until_alone()
        first = agent.store_bytes()
        for _ in range(_TASKS - 1):
            agent.task(OPAQUE)
        last = agent.store_bytes()
        click.echo(f"the store, with an unchanged file of {_UNCHANGED_BYTES / 1e6:.0f} MB in the project")
        click.echo(f"  {first / 1e6:.2f} MB after one task, and {last / 1e6:.2f} MB after {_TASKS}")

    def _agent(self, side: str, name: str, size: int) -> Agent:
        repository = Repository(self._folder / f"{side}-{name}", size)
        return Agent(self._scripts[side], repository, self._folder / f"{side}-caches")


def _take_turns(ours: Agent, other: Agent, kinds: tuple[str, ...], rounds: int) -> None:
    """Leaves both with the costs of `rounds` tasks that follow their first."""
    _first_baseline(ours)
    other.task(OPAQUE)
    other.wait_until_alone()
    ours.costs.clear()
    other.costs.clear()
    for number in range(rounds):
        for agent in (ours, other) if number % 2 else (other, ours):
            agent.task(*kinds)


def _first_baseline(agent: Agent) -> None:
    start = time.perf_counter()
    # The second call comes while the baseline may still be in the making.
    agent.task(OPAQUE, OPAQUE)
    end = "no process is left after" if agent.wait_until_alone() else "A PROCESS IS LEFT after"
    wait = f"holds a hook up for {agent.longest_wait:.2f} s (at most 5)"
    click.echo(f"  first baseline: {wait}; {end} {time.perf_counter() - start:.1f} s")
