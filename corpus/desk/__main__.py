"""`python -m corpus.desk`: plays many seeds and counts the faults, or tells the story of one."""

from __future__ import annotations

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click

from corpus.desk.faults import Kind
from corpus.desk.runs import Run, run

_EXAMPLES = 5


@click.command()
@click.option("--runs", "count", type=click.IntRange(min=1), default=100, show_default=True)
@click.option("--first-seed", default=0, show_default=True)
@click.option("--jobs", type=click.IntRange(min=1), default=os.cpu_count() or 1, help="How many processes.")
@click.option("--seed", type=int, help="Play this seed alone, and print its story.")
@click.option(
    "--base",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder in which the scratch homes are made.",
)
def main(count: int, first_seed: int, jobs: int, seed: int | None, base: Path | None) -> None:
    """Simulate a desk with several writers, undo tasks there, and exit 1 if that shows a fault."""
    if seed is not None:
        runs = [run(seed, base)]
        _print_story(runs[0])
    else:
        with ProcessPoolExecutor(jobs) as pool:
            runs = list(pool.map(partial(run, base=base), range(first_seed, first_seed + count)))
        _print_summary(runs)
    sys.exit(1 if any(played.faults for played in runs) else 0)


def _print_story(played: Run) -> None:
    click.echo("\n".join(played.story))
    for fault in played.faults:
        click.echo(f"\nFault {fault.kind.value}:\n  {fault.detail}")
    if not played.faults:
        click.echo("\nNo fault.")


def _print_summary(runs: list[Run]) -> None:
    click.echo("Mixed in:")
    for label, count in sorted(sum((played.mix for played in runs), Counter[str]()).items()):
        click.echo(f"{count:7}  {label}")
    click.echo("\nRuns with a fault, by kind, and the shortest of them:")
    for kind in Kind:
        faulty = [played for played in runs if any(fault.kind is kind for fault in played.faults)]
        click.echo(f"{len(faulty):7}  fault {kind.value}")
        for played in sorted(faulty, key=lambda played: len(played.story))[:_EXAMPLES]:
            detail = next(fault.detail for fault in played.faults if fault.kind is kind)
            click.echo(f"{'':11}--seed {played.seed}: {detail.splitlines()[-1]}")
    click.echo(f"\n{sum(bool(played.faults) for played in runs)} of {len(runs)} runs have a fault.")


if __name__ == "__main__":
    main()
