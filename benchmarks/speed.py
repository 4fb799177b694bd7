"""`python -m benchmarks.speed CORPUS`: warm and cold speed, beside bashlex and two other guards."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

import click

from benchmarks.installs import PROJECT, add, install
from benchmarks.processes import Command, median_seconds, peak_megabytes

PEERS = ("seatbelt-guard==0.1.5", "sh-guard==0.1.10")
COLD_COMMANDS = {
    "reading": "git status && grep -rn TODO src | head -20",
    "writing": 'mkdir -p out && cp src/*.py out/ && echo "done: $PWD" > out/log.txt',
}


@click.command()
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False))
@click.option("--python", default=sys.executable, help="The Python to measure with. Default: this one.")
def main(corpus: str, python: str) -> None:
    """Measures a fresh install on the bash rows of CORPUS, which is JSON Lines. No command is run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = install(folder / "ours", python, str(PROJECT))
        _cold(ours, install(folder / "empty", python), folder)
        for peer in PEERS:
            if not add(ours, "--only-binary", ":all:", peer):
                click.echo(f"{peer} has no wheel for this Python, and is left out")
        _warm(json.loads(subprocess.check_output([ours, "-I", Path(__file__).with_name("warm.py"), corpus])))


def _cold(ours: Path, empty: Path, root: Path) -> None:
    programs = {
        name: f"import guard\nassert guard.check({command!r}, root={str(root)!r}).verdict == 'allow'"
        for name, command in COLD_COMMANDS.items()
    }
    commands: dict[str, tuple[Command, str]]
    commands = {name: ([ours, "-I", "-c", program], "") for name, program in programs.items()}
    times = median_seconds({**commands, "bare": ([empty, "-I", "-c", "pass"], "")})
    click.echo(f"python -I -c pass: {times['bare'] * 1000:.1f} ms")
    for name, program in programs.items():
        ratio, peak = times[name] / times["bare"], peak_megabytes(ours, program)
        click.echo(f"cold check, {name}: {ratio:.2f} times that (at most 3.5), {peak:.1f} MB (at most 25)")


def _warm(times: dict[str, list[float | None]]) -> None:
    pairs = [(a, b) for a, b in zip(times["grammar.parse"], times["bashlex.parse"], strict=True) if a and b]
    ratio = sum(theirs for _, theirs in pairs) / sum(ours for ours, _ in pairs)
    click.echo(f"grammar.parse: {ratio:.1f} times as fast as bashlex, on {len(pairs)} rows (at least 3)")
    medians = {name: median(filter(None, each)) for name, each in times.items()}
    ours = medians.pop("guard.check")
    del medians["grammar.parse"]
    slowest = quantiles(filter(None, times["guard.check"]), n=100)[-1]
    click.echo(
        f"guard.check: median {ours * 1e6:.0f} us, 99th percentile {slowest / ours:.1f} medians (at most 20)"
    )
    for name, theirs in medians.items():
        click.echo(
            f"  {name}: median {theirs * 1e6:.0f} us, so guard.check takes {ours / theirs:.2f} times as long"
        )


if __name__ == "__main__":
    main()
