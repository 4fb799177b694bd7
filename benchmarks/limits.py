"""`python -m benchmarks.limits`: time and memory on long inputs and blow-ups."""

from __future__ import annotations

import json
import subprocess
import sys
from typing import NamedTuple

import click

from benchmarks.processes import PRINT_PEAK
from benchmarks.shapes import BLOW_UPS, LONG

_PROGRAM = f"""
import json, sys, time, guard
shell, warm_up, command = json.load(sys.stdin)
guard.check(warm_up, root="/home/dev/project", shell=shell)
start = time.process_time()
report = guard.check(command, root="/home/dev/project", shell=shell)
print(report.verdict if report.parsed else "unparsed", time.process_time() - start)
{PRINT_PEAK}
"""


class Cost(NamedTuple):
    answer: str
    seconds: float
    megabytes: float


def measure(shell: str, command: str, warm_up: str = "ls", rounds: int = 1) -> Cost:
    costs = []
    for _ in range(rounds):
        text = json.dumps([shell, warm_up, command])
        answer, seconds, peak = subprocess.check_output(
            [sys.executable, "-c", _PROGRAM], input=text, text=True
        ).split()
        costs.append(Cost(answer, float(seconds), int(peak) / 1000))
    return min(costs, key=lambda cost: cost.seconds)


@click.command()
def main() -> None:
    """Prints the answer, the processor time and the whole process's peak memory for each input."""
    for name, (shell, size, make) in LONG.items():
        small, large = (measure(shell, make(count), make(1), rounds=3) for count in (size // 10, size))
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        growth = f"{time:.1f} times the time, {memory:.1f} times the memory"
        click.echo(f"{_line(name, large)}   ten times the input: {growth}")
    for name, (shell, command) in BLOW_UPS.items():
        click.echo(_line(name, measure(shell, command)))


def _line(name: str, cost: Cost) -> str:
    return f"{name:30} {cost.answer:9}{cost.seconds:6.2f} s {cost.megabytes:4.0f} MB"


if __name__ == "__main__":
    main()
