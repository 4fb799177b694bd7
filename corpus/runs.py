"""`python -m corpus runs`."""

from __future__ import annotations

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import click

from corpus.installation import installed
from corpus.sandbox import Sandbox, SandboxError
from guard.cli.console import Failure, say
from guard.display import printable

_IN_ONE_SANDBOX = 100


@click.command()
@click.option("--count", default=200, show_default=True, help="How many programs.")
@click.option("--seed", default=0, show_default=True, help="The first program's number.")
def runs(count: int, seed: int) -> int:
    """Runs generated programs under `ringfence run` in the sandbox, and undoes each.

    Exits 1 if a tree is then not as it was.
    """
    seeds = list(range(seed, seed + count))
    batches = [seeds[at : at + _IN_ONE_SANDBOX] for at in range(0, count, _IN_ONE_SANDBOX)]
    try:
        sandbox = Sandbox()
        with installed() as ringfence, ThreadPoolExecutor(os.cpu_count()) as pool:
            done = pool.map(lambda batch: ringfence.outcomes(batch, sandbox), batches)
            outcomes = [outcome for batch in done for outcome in batch]
    except SandboxError as error:
        raise Failure(str(error), "docs/testing.md says what the sandbox needs.") from None
    failed = [outcome for outcome in outcomes if outcome["faults"]]
    for outcome in failed:
        say(f"FAILS  {outcome['seed']} ({outcome['kind']})")
        for line in "\n".join(outcome["faults"]).splitlines():
            say(printable(f"    {line}"))
    kinds = Counter(outcome["kind"] for outcome in outcomes)
    say(", ".join(f"{number} {kind}" for kind, number in kinds.items()))
    changed, outside = (sum(outcome[key] for outcome in outcomes) for key in ("changed", "outside"))
    say(f"{count - len(failed)} of {count} came back. {changed} had changed something, {outside} outside.")
    return 1 if failed else 0
